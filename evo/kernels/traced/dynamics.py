"""An environment's whole step as one traced program, with action decoding folded in."""

import hashlib
from collections.abc import Callable, Sequence
from functools import cached_property

import numpy as np

from ..signals import LARGEST
from .branches import merged
from .functions import tanh
from .program import SCRATCH, Line, Place, Program
from .symbols import Number, Variable, clip, if_less, less, maximum, where

MEMORIES = "state", "outputs", "report", SCRATCH  # of rows of lanes, as a program is given them
_BLOWN_UP = 1e10

# From the state and the action to the next state, observation, descriptors, reward and terminated.
Step = Callable[[list[Number], Number], list[Number]]


class TracedDynamics:
    """A lane's state is the `kept` numbers of the environment's, then the network's inputs before
    scaling, and then any descriptors. The report is the reward, and whether the episode is over.

    A state that is not finite, or is vast, ends its episode and pays NaN.
    """

    def __init__(
        self,
        step: Step,
        *,
        numbers: int,
        inputs: int,
        choices: range | None,
        bounds: Sequence[tuple[float, float]],
        memory: int,
        described: int,
    ) -> None:
        self.inputs, self.outputs = inputs + memory, len(choices or bounds) + memory
        self.described, program = described, Program()
        with program.recording():
            given = [_read("outputs", row) for row in range(self.outputs)]
            action = _chosen(given, choices) if choices else list(map(_squashed, given, bounds))
            state = [_read("whole state", row) for row in range(numbers)]
            results = merged(lambda: step(state, action))
            after, seen = results[:numbers], results[numbers : numbers + inputs]
            *descriptors, reward, terminated = results[numbers + inputs :]
            shown = [*seen, *map(tanh, given[self.outputs - memory :]), *descriptors]
            self.kept = _kept(program, after, [*shown, reward, terminated])

            size = sum(abs(after[number]) for number in self.kept)
            _write("state", [*(after[number] for number in self.kept), *shown])
            over = maximum(where(terminated, 1.0, 0.0), 1 - less(size, _BLOWN_UP))
            _write("report", [if_less(size, _BLOWN_UP, reward, np.nan), over])
        self.first_input, self.state_size = len(self.kept), len(self.kept) + len(shown)
        self.lines, self.variables = _renumbered(program.needed(), self.kept)

    files = frozenset[str]()  # whose text it reads

    @cached_property
    def fingerprint(self) -> str:
        return hashlib.sha256(repr(self.lines).encode()).hexdigest()

    def __hash__(self) -> int:
        return hash(self.fingerprint)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, TracedDynamics) and other.fingerprint == self.fingerprint


def _read(memory: str, row: int) -> Number:
    return Variable(place=Place(memory, row)).get()


def _write(memory: str, values: list[Number]) -> None:
    for row, value in enumerate(values):
        Variable(value, Place(memory, row))


def _chosen(outputs: list[Number], choices: range) -> Number:
    """As `signals.argmax` does."""
    best, largest = float(choices[0]), outputs[0]
    for choice, output in zip(choices[1:], outputs[1:], strict=False):
        best, largest = if_less(largest, output, float(choice), best), maximum(largest, output)
    return best


def _squashed(output: Number, bounds: tuple[float, float]) -> Number:
    """As `signals.squash` does."""
    low, high = bounds
    if low > -LARGEST and high < LARGEST:
        return clip((high + low) / 2 + (high - low) / 2 * tanh(output), low, high)
    return low + abs(output) if low > -LARGEST else high - abs(output) if high < LARGEST else output


def _kept(program: Program, after: list[Number], wanted: list[Number]) -> list[int]:
    """Which numbers of the state the `wanted` depend on, in this step or any later one."""
    length, kept = len(program.lines), list[int]()
    while True:
        _write("report", [*wanted, *(after[number] for number in kept)])
        loads = (line[1] for line in program.needed().values() if line[0] == "load")
        found = sorted({place.row for place in loads if place.memory == "whole state"})
        del program.lines[length:]
        if found == kept:
            return kept
        kept = found


def _renumbered(lines: dict[int, Line], kept: list[int]) -> tuple[dict[int, Line], int]:
    """With no gaps among the rows of the state or the variables, and the count of those."""
    variables: dict[Place, int] = {}

    def moved(place: Place) -> Place:
        if place.memory == SCRATCH:
            return Place(SCRATCH, variables.setdefault(place, len(variables)))
        return Place("state", kept.index(place.row)) if place.memory == "whole state" else place

    return {
        number: (line[0], moved(line[1]), *line[2:]) if line[0] in ("load", "store") else line
        for number, line in lines.items()
    }, len(variables)
