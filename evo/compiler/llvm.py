"""Generate LLVM assembly from the IR, for a SIMD vector of lanes.

A generated function takes a pointer for each `Space`, and then a pointer to an int32 for each lane,
which is negative if the lane is to be left alone. It works through the lanes a vector at a time.
The lanes' memory is laid out [vector, word, lane], and the signals and the report [row, lane].

Pointers are typed, because the LLVM of Numba 0.61 does not read `ptr`.
"""

import struct
from collections.abc import Callable, Mapping, Sequence
from functools import cache
from typing import Any

import numpy as np

from .ir import (
    BOOL,
    FLOAT32,
    FLOAT64,
    FLOATS,
    INT32,
    INT64,
    Body,
    Constant,
    Function,
    Kind,
    Operand,
    Operation,
    Space,
    called_by,
)
from .lanes import is_worth_skipping, uniform_values

_TYPES = {BOOL: "i1", INT32: "i32", INT64: "i64", FLOAT32: "float", FLOAT64: "double"}
_BITS = {BOOL: 1, INT32: 32, INT64: 64, FLOAT32: 32, FLOAT64: 64}
_OF_FLOATS = {"add": "fadd", "sub": "fsub", "mul": "fmul", "div": "fdiv", "neg": "fneg"}
_OF_FLOATS |= {"lt": "fcmp olt", "le": "fcmp ole", "eq": "fcmp oeq", "ne": "fcmp une"}
_OF_INTEGERS = {"lt": "icmp slt", "le": "icmp sle", "eq": "icmp eq", "ne": "icmp ne"}
_OF_INTEGERS |= {"quotient": "sdiv", "remainder": "srem"}
_INTRINSICS = {"abs": "fabs", **{n: n for n in ("sqrt", "floor", "rint", "copysign", "fma")}}
_RARELY = ', !prof !{!"branch_weights", i32 1, i32 2000}'


def modules(
    entries: Sequence[Function], width: int, lanes: int, sizes: Mapping[Space, int]
) -> tuple[str, str]:
    """Return a module of the entry points, and one of their callees, which needs no optimising."""
    printer = _Masked if width > 1 else _Printer
    own: dict[str, None] = {}
    others: dict[str, None] = {}
    texts = [printer(each, width, sizes, own).entry(lanes) for each in entries]
    called = [_Printer(each, width, sizes, others).subroutine() for each in called_by(*entries)]
    return "\n".join([*own, *texts]), "\n".join([*others, *called])


class _Printer:
    """Prints LLVM assembly without masks: all the lanes take a branch if any lane does."""

    def __init__(
        self, function: Function, width: int, sizes: Mapping[Space, int], declared: dict[str, None]
    ) -> None:
        self.function, self.width, self.sizes, self.declared = function, width, sizes, declared
        self.lines: list[str] = []
        self.slots: list[str] = []
        self.names: dict[Any, str] = {}  # LLVM's names for values, variables and blocks' ends
        self.uniform: set[Operation] = set()  # the same in every lane, and so held as scalars
        self.is_entry = False

    def entry(self, lanes: int) -> str:
        self.is_entry, self.uniform = True, uniform_values(self.function.body)
        self.lanes = lanes
        self.repeat(lanes, self.width, self.one_vector)
        given = ", ".join(f"i32* noalias %all_{space}" for space in Space)
        return self.finished(f"{given}, i32* noalias %chosen")

    def one_vector(self, first: str) -> None:
        self.first_line, offset = len(self.lines), self.emit(f"zext i32 {first} to i64")
        own = self.emit(f"mul i64 {offset}, {self.sizes[Space.MEMORY]}")
        starts = {Space.MEMORY: own, Space.SIGNALS: offset, Space.REPORT: offset}
        for space in Space:
            start = starts.get(space, 0)
            self.lines.append(f"%{space} = getelementptr i32, i32* %all_{space}, i64 {start}")
        words = self.type(INT32)
        place = self.emit(f"getelementptr i32, i32* %chosen, i64 {offset}")
        chosen = self.emit(f"load {words}, {words}* {self.cast(place, words)}, align 4")
        mask = self.emit(f"icmp sge {words} {chosen}, zeroinitializer")
        self.guarded(self.any(mask), lambda: self.start(mask))

    def start(self, mask: str) -> None:
        self.body(self.function.body)

    def subroutine(self) -> str:
        self.body(self.function.body)
        return self.finished(f"i32* noalias %{Space.SCRATCH}")

    def finished(self, parameters: str) -> str:
        header = f"define void @{self.function.name}({parameters}) noinline nounwind {{"
        return "\n".join([header, *self.slots, *self.lines, "ret void }"])

    # Text

    def emit(self, text: str) -> str:
        self.lines.append(f"{(name := f'%v{len(self.lines)}')} = {text}")
        return name

    def label(self) -> str:
        self.lines.append("")  # lengthen the list, so that the next label is different
        return f"at{len(self.lines)}"

    def slot(self, type_: str) -> str:
        self.slots.append(f"{(name := f'%slot{len(self.slots)}')} = alloca {type_}")
        return name

    def type(self, kind: Kind, is_vector: bool = True) -> str:
        return f"<{self.width} x {_TYPES[kind]}>" if is_vector and self.width > 1 else _TYPES[kind]

    def value(self, operand: Operand, is_vector: bool = True) -> str:
        width = self.width if is_vector else 1
        if isinstance(operand, Constant):
            return _literal(*operand, width)
        if width == 1 or operand not in self.uniform:
            return self.names[operand]
        own, scalar = self.type(operand.kind), _TYPES[operand.kind]
        first = self.emit(f"insertelement {own} undef, {scalar} {self.names[operand]}, i32 0")
        return self.emit(
            f"shufflevector {own} {first}, {own} undef, <{width} x i32> zeroinitializer"
        )

    def cast(self, place: str, type_: str) -> str:
        return self.emit(f"bitcast i32* {place} to {type_}*")

    def any(self, truths: str) -> str:
        if self.width == 1:
            return truths
        return self.emit(f"icmp ne i{self.width} {self.bits(truths)}, 0")

    def bits(self, truths: str) -> str:
        return self.emit(f"bitcast {self.type(BOOL)} {truths} to i{self.width}")

    def invoke(self, result: str, name: str, *given: tuple[str, str]) -> str:
        self.declared[f"declare {result} @{name}({', '.join(type_ for type_, _ in given)})"] = None
        return f"call {result} @{name}({', '.join(map(' '.join, given))})"

    def guarded(self, test: str, then: Callable[[], object], hint: str = "") -> None:
        inside, after = self.label(), self.label()
        self.lines.append(f"br i1 {test}, label %{inside}, label %{after}{hint}\n{inside}:")
        then()
        self.lines.append(f"br label %{after}\n{after}:")

    def repeat(self, count: Any, step: int, body: Callable[[str], object]) -> None:
        """Emit a loop. `count` is a number, or a function that emits the test for an iteration."""
        counter, top, inside, after = self.slot("i32"), self.label(), self.label(), self.label()
        self.lines.append(f"store i32 0, i32* {counter}\nbr label %{top}\n{top}:")
        index = self.emit(f"load i32, i32* {counter}")
        goes_on = count(index) if callable(count) else self.emit(f"icmp slt i32 {index}, {count}")
        self.lines.append(f"br i1 {goes_on}, label %{inside}, label %{after}\n{inside}:")
        body(index)
        following = self.emit(f"add nsw i32 {index}, {step}")
        self.lines.append(f"store i32 {following}, i32* {counter}\nbr label %{top}\n{after}:")

    # Operations

    def body(self, body: Body) -> None:
        for each in body:
            if name := getattr(self, f"_{each.name}", self.arithmetic)(each):
                self.names[each] = name

    def arithmetic(self, operation: Operation) -> str:
        name, kind = operation.name, operation.operands[-1].kind
        is_vector = operation not in self.uniform
        own, result = self.type(kind, is_vector), self.type(operation.kind, is_vector)
        given = [self.value(operand, is_vector) for operand in operation.operands]
        if name == "select":
            test = self.type(BOOL, is_vector)
            return self.emit(f"select {test} {given[0]}, {own} {given[1]}, {own} {given[2]}")
        if name in ("convert", "bits"):
            how = "bitcast" if name == "bits" else _conversion(kind, operation.kind)
            found = self.emit(f"{how} {own} {given[0]} to {result}")
            return self.emit(f"freeze {result} {found}") if how == "fptosi" else found
        if name in _INTRINSICS:
            lanes = f"v{self.width}" * (is_vector and self.width > 1)
            intrinsic = f"llvm.{_INTRINSICS[name]}.{lanes}f{_BITS[kind]}"
            return self.emit(self.invoke(own, intrinsic, *((own, each) for each in given)))
        if kind in FLOATS:
            flag = "" if self.is_entry or operation.kind is BOOL else " contract"
            return self.emit(f"{_OF_FLOATS[name]}{flag} {own} {', '.join(given)}")
        found = self.emit(f"{_OF_INTEGERS.get(name, name)} {own} {', '.join(given)}")
        # An inactive lane may shift by too much, which gives poison. Freeze the result, so that the
        # poison cannot reach a branch that the other lanes depend on.
        is_shift = name.endswith(("shl", "shr")) and not isinstance(operation.operands[1], Constant)
        return self.emit(f"freeze {own} {found}") if is_shift else found

    def _library(self, operation: Operation) -> str:
        is_vector, scalar = operation not in self.uniform, _TYPES[operation.kind]
        own = self.type(operation.kind, is_vector)
        name = operation.detail + "f" * (scalar == "float")
        given = [self.value(operand, is_vector) for operand in operation.operands]
        if own == scalar:
            return self.emit(self.invoke(scalar, name, *((scalar, each) for each in given)))
        results = self.slot(own)

        def one_lane(lane: str) -> None:
            parts = [(scalar, self.emit(f"extractelement {own} {x}, i32 {lane}")) for x in given]
            found = self.emit(self.invoke(scalar, name, *parts))
            before = self.emit(f"load {own}, {own}* {results}")
            after = self.emit(f"insertelement {own} {before}, {scalar} {found}, i32 {lane}")
            self.lines.append(f"store {own} {after}, {own}* {results}")

        self.repeat(self.width, 1, one_lane)
        return self.emit(f"load {own}, {own}* {results}")

    def variable(self, operation: Operation) -> tuple[str, str]:
        variable = operation.detail
        if variable not in self.names:
            slot = self.names[variable] = self.slot(own := self.type(variable.kind))
            self.lines[self.first_line] += f"\nstore {own} zeroinitializer, {own}* {slot}"
        return self.type(variable.kind), self.names[variable]

    def _get(self, operation: Operation) -> str:
        own, slot = self.variable(operation)
        return self.emit(f"load {own}, {own}* {slot}")

    def _set(self, operation: Operation) -> None:
        self.write(*self.variable(operation), self.value(operation.operands[0]))

    def write(self, own: str, place: str, value: str) -> None:
        self.lines.append(f"store {own} {value}, {own}* {place}, align 4")

    def place(self, access: Operation, own: str) -> str:
        """Return a pointer to an address that is the same in every lane."""
        space, word = access.detail.space, self.address(access)
        stride = {Space.MEMORY: self.width, Space.SCRATCH: self.width}.get(space, 1)
        if space in (Space.SIGNALS, Space.REPORT):
            word = self.emit(f"mul nsw i32 {word}, {self.lanes}")
        elif stride > 1 and word.isdigit():
            word = str(int(word) * stride)
        elif stride > 1:
            word = self.emit(f"mul i32 {word}, {stride}")
        return self.cast(self.emit(f"getelementptr i32, i32* %{space}, i32 {word}"), own)

    def address(self, access: Operation) -> str:
        return self.value(access.operands[0], False)

    def _load(self, operation: Operation) -> str:
        own = self.type(operation.kind, operation not in self.uniform)
        return self.emit(f"load {own}, {own}* {self.place(operation, own)}, align 4")

    def _store(self, operation: Operation) -> None:
        own = self.type(operation.operands[1].kind)
        self.write(own, self.place(operation, own), self.value(operation.operands[1]))

    def _if(self, operation: Operation) -> None:
        test, labels = self.any(self.value(operation.operands[0])), [self.label() for _ in range(3)]
        odds = _RARELY if operation.detail else ""
        self.lines.append(f"br i1 {test}, label %{labels[0]}, label %{labels[1]}{odds}")
        for label, body in zip(labels, operation.bodies, strict=False):
            self.lines.append(f"{label}:")
            self.body(body)
            self.lines.append(f"br label %{labels[2]}")
        self.lines.append(f"{labels[2]}:")

    def _loop(self, operation: Operation) -> None:
        count = self.value(operation.operands[0], False)
        self.repeat(count, 1, lambda index: self.iteration(operation, index))

    def iteration(self, loop: Operation, count: str) -> None:
        self.names[loop] = count
        self.body(loop.bodies[0])

    def _block(self, operation: Operation) -> None:
        end = self.names[operation] = self.label()
        self.body(operation.bodies[0])
        self.lines.append(f"br label %{end}\n{end}:")

    def _leave(self, operation: Operation) -> None:
        self.lines.append(f"br label %{self.names[operation.detail]}\n{self.label()}:")

    def _call(self, operation: Operation) -> None:
        name = operation.detail.name
        if self.is_entry:
            self.declared[f"declare void @{name}(i32*)"] = None
        self.lines.append(f"call void @{name}(i32* %{Space.SCRATCH})")


class _Masked(_Printer):
    """Prints both sides of a branch, each under a mask of the lanes that take it."""

    def start(self, mask: str) -> None:
        self.truths = self.type(BOOL)
        self.active = self.slot(self.truths)
        self.set_mask(mask)
        self.body(self.function.body)

    def mask(self, slot: str = "") -> str:
        return self.emit(f"load {self.truths}, {self.truths}* {slot or self.active}")

    def set_mask(self, mask: str, slot: str = "") -> None:
        self.lines.append(f"store {self.truths} {mask}, {self.truths}* {slot or self.active}")

    def combined(self, how: str, first: str, second: str) -> str:
        return self.emit(f"{how} {self.truths} {first}, {second}")

    def where_active(self, own: str, then: str, otherwise: str) -> str:
        return self.emit(f"select {self.truths} {self.mask()}, {own} {then}, {own} {otherwise}")

    def is_varying(self, operand: Operand) -> bool:
        return isinstance(operand, Operation) and operand not in self.uniform

    def arithmetic(self, operation: Operation) -> str:
        divisor = operation.operands[-1]
        if operation.name not in ("quotient", "remainder") or isinstance(divisor, Constant):
            return super().arithmetic(operation)
        own, dividend = self.type(operation.kind), self.value(operation.operands[0])
        safe = self.where_active(own, self.value(divisor), _literal(1, operation.kind, self.width))
        return self.emit(f"{_OF_INTEGERS[operation.name]} {own} {dividend}, {safe}")

    def write(self, own: str, place: str, value: str) -> None:
        before = self.emit(f"load {own}, {own}* {place}, align 4")
        super().write(own, place, self.where_active(own, value, before))

    def address(self, access: Operation) -> str:
        """Return an address that is forced into bounds, as code may run with no lane active."""
        word, size = super().address(access), self.sizes.get(access.detail.space)
        if size is None or isinstance(access.operands[0], Constant):
            return word
        is_inside = self.emit(f"icmp ult i32 {word}, {size}")
        return self.emit(f"select i1 {is_inside}, i32 {word}, i32 0")

    def words(self, access: Operation) -> str:
        """Return each lane's address, in words from the start of the space."""
        words, word = self.type(INT32), self.value(access.operands[0])
        if access.detail.space is not Space.MEMORY:
            return word
        word = self.emit(f"mul {words} {word}, {_literal(self.width, INT32, self.width)}")
        return self.emit(
            f"add {words} {word}, <{', '.join(f'i32 {n}' for n in range(self.width))}>"
        )

    def _load(self, operation: Operation) -> str:
        if not self.is_varying(operation.operands[0]):
            return super()._load(operation)
        own, words, scalar = self.type(operation.kind), self.type(INT32), _TYPES[operation.kind]
        # Clamp the addresses instead of masking the gather, so that the CPU can load before it
        # knows the mask.
        space, word = operation.detail.space, self.words(operation)
        size = self.sizes[space] * (self.width if space is Space.MEMORY else 1)
        last, least = _literal(size - 1, INT32, self.width), f"llvm.umin.v{self.width}i32"
        safe = self.emit(self.invoke(words, least, (words, word), (words, last)))
        first = self.cast(f"%{space}", scalar)
        places = self.emit(f"getelementptr {scalar}, {scalar}* {first}, {words} {safe}")
        suffix = "f32" if operation.kind is FLOAT32 else "i32"
        name = f"llvm.masked.gather.v{self.width}{suffix}.v{self.width}p0{suffix}"
        given = (f"<{self.width} x {scalar}*>", places), ("i32", "4")
        every = (self.truths, _literal(True, BOOL, self.width)), (own, "zeroinitializer")
        return self.emit(self.invoke(own, name, *given, *every))

    def by_lane(self, vector: str, kind: Kind) -> Callable[[str], str]:
        """Return a reader of one lane. `extractelement` would spill the vector at every read."""
        own, scalar = self.type(kind), _TYPES[kind]
        self.lines.append(f"store {own} {vector}, {own}* {(kept := self.slot(own))}")

        def read(lane: str) -> str:
            place = self.emit(f"getelementptr {own}, {own}* {kept}, i32 0, {lane}")
            return self.emit(f"load {scalar}, {scalar}* {place}")

        return read

    def _store(self, operation: Operation) -> None:
        """Emit a store. A loop over the active lanes is quicker than a CPU's scatter."""
        place, value = operation.operands
        if operation.detail.space is Space.SCRATCH:
            # Subroutines run on inactive lanes too. Give those lanes NaN, which compares false and
            # so triggers none of the subroutine's branches.
            own, idle = self.type(value.kind), _literal(np.nan, value.kind, self.width)
            given = self.where_active(own, self.value(value), idle)
            return _Printer.write(self, own, self.place(operation, own), given)
        if not self.is_varying(place):
            return super()._store(operation)
        scalar, bits = _TYPES[value.kind], f"i{self.width}"
        word_in = self.by_lane(self.words(operation), INT32)
        number_in, left = self.by_lane(self.value(value), value.kind), self.slot(bits)
        self.lines.append(f"store {bits} {self.bits(self.mask())}, {bits}* {left}")

        def one_lane(_: str) -> None:
            before = self.emit(f"load {bits}, {bits}* {left}")
            lane = self.emit(self.invoke(bits, f"llvm.cttz.{bits}", (bits, before), ("i1", "1")))
            word, number = word_in(f"{bits} {lane}"), number_in(f"{bits} {lane}")
            target = self.cast(self.emit(f"getelementptr i32, i32* %memory, i32 {word}"), scalar)
            after = self.emit(f"and {bits} {before}, {self.emit(f'sub {bits} {before}, 1')}")
            self.lines += (
                f"store {scalar} {number}, {scalar}* {target}",
                f"store {bits} {after}, {bits}* {left}",
            )

        def any_left(_: str) -> str:
            return self.emit(f"icmp ne {bits} {self.emit(f'load {bits}, {bits}* {left}')}, 0")

        self.repeat(any_left, 1, one_lane)

    def _if(self, operation: Operation) -> None:
        before = self.mask()
        taken = self.combined("and", before, self.value(operation.operands[0]))
        if operation.detail:
            return self.guarded(
                self.any(taken), lambda: self.both_ways(operation, before, taken), _RARELY
            )
        self.both_ways(operation, before, taken)

    def both_ways(self, operation: Operation, before: str, taken: str) -> None:
        masks, left = (taken, self.combined("xor", before, taken)), []
        for mask, body in zip(masks, operation.bodies, strict=True):
            self.set_mask(mask)
            if is_worth_skipping(body) and not operation.detail:
                self.guarded(self.any(mask), lambda body=body: self.body(body))  # type: ignore[misc]
            else:
                self.body(body)
            left.append(self.mask())
        self.set_mask(self.combined("or", *left))

    def _loop(self, operation: Operation) -> None:
        (count,), done = operation.operands, self.slot(self.truths)

        def goes_on(iteration: str) -> str:
            self.names[operation], before = iteration, self.mask()
            if not self.is_varying(count):
                is_due = self.emit(f"icmp slt i32 {iteration}, {self.value(count, False)}")
                return self.emit(f"and i1 {is_due}, {self.any(before)}")
            iterations, counts = self.value(operation), self.value(count)
            are_due = self.emit(f"icmp slt {self.type(INT32)} {iterations}, {counts}")
            self.set_mask(left := self.combined("and", before, are_due))
            ended = self.combined("xor", before, left)
            self.set_mask(self.combined("or", self.mask(done), ended), done)
            return self.any(left)

        self.set_mask("zeroinitializer", done)
        self.repeat(goes_on, 1, lambda iteration: self.iteration(operation, iteration))
        self.set_mask(self.combined("or", self.mask(), self.mask(done)))

    def _block(self, operation: Operation) -> None:
        arrived = self.names[operation] = self.slot(self.truths)
        self.set_mask("zeroinitializer", arrived)
        self.body(operation.bodies[0])
        self.set_mask(self.combined("or", self.mask(), self.mask(arrived)))

    def _leave(self, operation: Operation) -> None:
        arrived = self.names[operation.detail]
        self.set_mask(self.combined("or", self.mask(arrived), self.mask()), arrived)
        self.set_mask("zeroinitializer")

    def _call(self, operation: Operation) -> None:
        self.guarded(self.any(self.mask()), lambda: _Printer._call(self, operation))


def _conversion(given: Kind, wanted: Kind) -> str:
    is_wider = _BITS[wanted] > _BITS[given]
    if given in FLOATS:
        return "fptosi" if wanted not in FLOATS else "fpext" if is_wider else "fptrunc"
    if given is BOOL:
        return "uitofp" if wanted in FLOATS else "zext"
    return "sitofp" if wanted in FLOATS else "sext" if is_wider else "trunc"


def _literal(value: Any, kind: Kind, width: int) -> str:
    if kind not in FLOATS:
        return _repeated(str(int(value)), kind, width)
    with np.errstate(over="ignore"):
        exact = np.float32(value) if kind is FLOAT32 else value
    return _repeated(f"0x{struct.pack('>d', exact).hex()}", kind, width)


@cache
def _repeated(text: str, kind: Kind, width: int) -> str:
    return text if width == 1 else f"<{', '.join([f'{_TYPES[kind]} {text}'] * width)}>"
