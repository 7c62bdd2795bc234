"""The code being written: its lines, its memory, and the faults that it can report."""

import itertools
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any, NamedTuple, NoReturn

Value = Any  # a constant, a Scalar, a View, a List, or a tuple, list or dict of values
Lines = list[Any]  # source, what is defined below, and further Lines to be filled in later

LARGEST_MEMORY = 2**20  # numbers, for one episode
_VARIABLE = re.compile(r"\bv\d+\b")
_ASSIGNMENT = re.compile(r" *(v\d+) = (.*)")


class Unsupported(Exception):
    """It says what to write instead. The line is added where it is caught."""


class Jumped(Exception):
    """What follows here can never run."""


class Retry(Exception):
    """Something was learned that changes the code already written."""


@dataclass(eq=False)
class Block:
    body: Lines = field(default_factory=list)
    repeats: bool = False
    is_left_early: bool = False


class Leave(NamedTuple):
    block: Block


class If(NamedTuple):
    test: str
    then: Lines
    otherwise: Lines


class For(NamedTuple):
    header: str
    body: Lines


class Fault(NamedTuple):
    message: str
    file: str
    line: int


class Program:
    def __init__(self, list_items: dict[Any, Value]) -> None:
        self.lines: Lines = []
        self.image: list[float] = []  # the memory before an episode: zeros and constants
        self.constants: dict[bytes, int] = {}  # where each lies
        self.faults: dict[Fault, int] = {}
        self.arrivals: list[Any] = []  # at the ends of the blocks that are still open
        self.list_items = list_items  # for each place that makes a list that changes, their pattern
        self.definitions: dict[Any, Any] = {}  # the syntax tree of each function that was read
        self.place = "", 0  # in the user's code
        self.serials = itertools.count(1)

    def reserve(self, count: int) -> int:
        if len(self.image) + count > LARGEST_MEMORY:
            raise Unsupported(f"its arrays need over {LARGEST_MEMORY:,} numbers; use smaller ones")
        self.image += [0.0] * count
        return len(self.image) - count

    def undo_point(self) -> Callable[[], None]:
        growing: list[Any] = [self.lines, self.image, self.arrivals]
        lengths, constants = list(map(len, growing)), dict(self.constants)

        def undo() -> None:
            self.constants = dict(constants)
            for each, length in zip(growing, lengths, strict=True):
                del each[length:]

        return undo


_current: ContextVar[Program] = ContextVar("program")
current = _current.get


@contextmanager
def writing(program: Program) -> Iterator[Program]:
    token = _current.set(program)
    try:
        yield program
    finally:
        _current.reset(token)


@contextmanager
def inside(lines: Lines) -> Iterator[None]:
    program = current()
    outer, program.lines = program.lines, lines
    try:
        yield
    finally:
        program.lines = outer


def emit(*lines: Any) -> None:
    current().lines += lines


def new_name(kind: type) -> str:
    """Its last digit tells its kind."""
    return f"v{next(current().serials)}{(bool, int, float).index(kind)}"


def reporting(message: str) -> str:
    """The line that ends the function with this fault's number."""
    faults = current().faults
    return f"return {faults.setdefault(Fault(message, *current().place), len(faults) + 1)}"


def fail(message: str) -> NoReturn:
    emit(reporting(message))
    raise Jumped


def source_of(header: str, lines: Lines) -> str:
    """A function that returns the number of a fault, or 0."""
    text = _without_dead_lines(list(_rendered(_simplified(lines, set(), {}), [], " ")))
    assigned = [found[1] for line in text if (found := _ASSIGNMENT.match(line))]
    # To Numba, some ways out of a block seem to pass these assignments by.
    zeros = "False", "0", "float32(0)"
    again = sorted(name for name, run in itertools.groupby(sorted(assigned)) if len([*run]) > 1)
    first = [f" {name} = {zeros[int(name[-1])]}" for name in again]
    return "\n".join([header, " leaving = 0", *first, *text, " return 0"])


def _flat(lines: Lines) -> Iterator[Any]:
    for line in lines:
        yield from _flat(line) if isinstance(line, list) else [line]


def _simplified(lines: Lines, ending: set[Block], same: dict[Block, Block]) -> Lines:
    """Without the jumps to where the code goes anyway: the ends of the blocks in `ending`."""
    kept: Lines = []
    for line in reversed(list(_flat(lines))):
        ends = set() if kept else ending
        match line:
            case Leave(block) if block in ends:
                continue
            case Leave(block):
                line = Leave(same.get(block, block))
                line.block.is_left_early = True
            case If(test, then, otherwise):
                line = If(test, _simplified(then, ends, same), _simplified(otherwise, ends, same))
            case For(header, body):
                line = For(header, _simplified(body, set(), same))
            case Block(repeats=True):
                line.body = _simplified(line.body, set(), same | dict.fromkeys(ends, line))
            case Block():
                line.body = _simplified(line.body, ends | {line}, same)
        kept.append(line)
    return kept[::-1]


def _rendered(lines: Lines, loops: list[Block], indent: str) -> Iterator[str]:
    """Python leaves one loop at a time, so `leaving` counts those still to be left."""
    deeper = indent + " "
    for line in lines:
        match line:
            case Leave(block):
                if block is not loops[-1]:
                    yield f"{indent}leaving = {loops[::-1].index(block)}"
                yield f"{indent}break"
            case If(test, then, otherwise):
                yield f"{indent}if {test}:"
                yield from _rendered(["pass", *then], loops, deeper)
                if otherwise:
                    yield f"{indent}else:"
                    yield from _rendered(["pass", *otherwise], loops, deeper)
            case For(header, body):
                yield f"{indent}{header}"
                yield from _rendered(["pass", *body], loops, deeper)
            case Block(body, repeats, is_left_early) if repeats or is_left_early:
                yield f"{indent}while True:"
                last = "pass" if repeats else "break"
                yield from _rendered([*body, last], [*loops, line], deeper)
                if any(block in loops for block in _blocks_left(body)):
                    yield from (f"{indent}if leaving:", f"{deeper}leaving -= 1", f"{deeper}break")
            case Block(body):
                yield from _rendered(body, loops, indent)
            case _:
                yield indent + line


def _blocks_left(lines: Lines) -> Iterator[Block]:
    for line in lines:
        match line:
            case Leave(block):
                yield block
            case If(_, then, otherwise):
                yield from _blocks_left(then + otherwise)
            case Block(body):
                yield from _blocks_left(body)


def _without_dead_lines(text: list[str]) -> list[str]:
    reads: dict[str | None, list[str]] = {}
    targets: list[str | None] = []
    for line in text:
        found = _ASSIGNMENT.match(line)
        targets.append(found[1] if found else None)
        reads.setdefault(targets[-1], []).extend(_VARIABLE.findall(found[2] if found else line))
    needed: set[str | None] = set()
    waiting: list[str | None] = [None]
    while waiting:
        needed.add(name := waiting.pop())
        waiting += reads.pop(name, [])
    return [line for line, target in zip(text, targets, strict=True) if target in needed]
