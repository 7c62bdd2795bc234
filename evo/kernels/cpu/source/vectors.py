"""A 32-wide float32 vector type for Numba, which cannot vectorise a forward pass by itself.

Memory for lanes is a flat array of rows, each LANES wide: row r, lane l is at r * LANES + l. Such
an array is a bank. Given a tuple of banks, `load` and `store` treat their rows as one vector.
"""

# mypy: disable-error-code="misc, no-untyped-def, untyped-decorator"

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable
from numba.np.arrayobj import _empty_nd_impl

from ...scalar import Array, Integer, scalar
from ..lanes import LANES, REGISTER

FUSED = ("contract",)


class _LanesType(types.Type):
    def __init__(self, width: int = LANES) -> None:
        super().__init__(f"Lanes{width}")
        self.width = width


_LANES = _LanesType()


@register_model(_LanesType)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, numba_type: Any) -> None:
        super().__init__(manager, numba_type, ir.VectorType(ir.FloatType(), numba_type.width))


@intrinsic
def zeros(_, count, dtype):
    """Allocate a flat array of zeros. np.zeros takes a third of a second to compile per type."""
    kind = types.Array(dtype.dtype, 1, "C")

    def emit(context, builder, signature, args):
        array = _empty_nd_impl(context, builder, kind, [args[0]])
        cgutils.memset(builder, array.data, builder.mul(array.itemsize, array.nitems), 0)
        return array._getvalue()

    return kind(types.intp, dtype), emit


@scalar
def new_rows(count: Integer) -> Array:
    """Allocate zeroed rows that start on a cache line, so that no load straddles two."""
    spare: Array = zeros(count * LANES + 16, np.float32)
    first = (16 - np.int64(spare.ctypes.data) // 4 % 16) % 16
    return spare[first : first + count * LANES]


@intrinsic
def at(_, array, place):
    """Return a pointer to array[place], by flat index, for use in place of array[place:].

    Unlike a slice, the pointer holds no reference, so the array must outlive it.
    """

    def emit(context, builder, signature, args):
        return builder.gep(_data(context, builder, signature, args), [args[1]], inbounds=True)

    return types.CPointer(array.dtype)(array, types.intp), emit


@intrinsic
def load(_, rows, row):
    def emit(context, builder, signature, args):
        places = _row_pointers(context, builder, signature, args)
        return _joined(builder, [builder.load(place, align=4) for place in places])

    return _vector_of(rows)(rows, types.intp), emit


@intrinsic
def load_repeated(_, rows, row):
    """Load a row that is one register wide, and repeat it across all the lanes."""

    def emit(context, builder, signature, args):
        (place,) = _row_pointers(context, builder, signature, args, REGISTER)
        return _repeated(builder, builder.load(place, align=4), LANES)

    return _LANES(rows, types.intp), emit


@intrinsic
def for_each(_, banks, vector):
    """Repeat a vector once for each of the banks."""

    def emit(context, builder, signature, args):
        return _repeated(builder, args[1], signature.return_type.width)

    return _vector_of(banks)(banks, _LANES), emit


@intrinsic
def store(_, rows, row, vector):
    def emit(context, builder, signature, args):
        for bank, place in enumerate(_row_pointers(context, builder, signature, args)):
            builder.store(_part(builder, args[2], bank * LANES, LANES), place, align=4)

    return types.void(rows, types.intp, _vector_of(rows)), emit


@intrinsic
def spread(_, number):
    def emit(context, builder, signature, args):
        return _as_vector(context, builder, number, args[0], LANES)

    return _LANES(number), emit


@intrinsic
def accumulate_product(_, accumulators, number, left, right):
    """Add two vectors' product to an accumulator, leaving the horizontal sum to `take_sum`."""

    def emit(context, builder, signature, args):
        (place,) = _row_pointers(context, builder, signature, args, REGISTER)
        total = builder.load(place, align=4)
        for first in range(0, LANES, REGISTER):
            factors = (_part(builder, vector, first, REGISTER) for vector in args[2:])
            total = builder.fadd(total, builder.fmul(*factors, flags=FUSED), flags=FUSED)
        builder.store(total, place, align=4)

    return types.void(accumulators, types.intp, _LANES, _LANES), emit


@intrinsic
def take_sum(_, accumulators, number):
    """Return the sum across an accumulator, and reset it to zero."""

    def emit(context, builder, signature, args):
        (place,) = _row_pointers(context, builder, signature, args, REGISTER)
        total = builder.load(place, align=4)
        builder.store(ir.Constant(total.type, None), place, align=4)
        while half := total.type.count // 2:
            total = builder.fadd(*(_part(builder, total, first, half) for first in (0, half)))
        return builder.extract_element(total, ir.IntType(32)(0))

    return types.float32(accumulators, types.intp), emit


def _data(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    if isinstance(signature.args[0], types.CPointer):
        return args[0]
    return context.make_array(signature.args[0])(context, builder, args[0]).data


def _vector_of(rows: Any) -> _LanesType:
    return _LanesType(LANES * rows.count) if isinstance(rows, types.UniTuple) else _LANES


def _row_pointers(
    context: Any, builder: Any, signature: Any, args: Any, width: int = LANES
) -> list[Any]:
    """Return a pointer to the row in each bank."""
    if isinstance(signature.args[0], types.UniTuple):
        banks = cgutils.unpack_tuple(builder, args[0])
    else:
        banks = [_data(context, builder, signature, args)]
    offset, kind = builder.mul(args[1], args[1].type(width)), ir.VectorType(ir.FloatType(), width)
    return [
        builder.bitcast(builder.gep(bank, [offset], inbounds=True), kind.as_pointer())
        for bank in banks
    ]


def _joined(builder: Any, vectors: list[Any]) -> Any:
    """Concatenate vectors, whose count must be a power of two."""
    if not (half := len(vectors) // 2):
        return vectors[0]
    first, second = _joined(builder, vectors[:half]), _joined(builder, vectors[half:])
    lanes = list(range(2 * first.type.count))
    return builder.shuffle_vector(first, second, ir.VectorType(ir.IntType(32), len(lanes))(lanes))


def _repeated(builder: Any, vector: Any, width: int) -> Any:
    return shuffled(builder, vector, [lane % vector.type.count for lane in range(width)])


def _part(builder: Any, vector: Any, first: int, count: int) -> Any:
    return shuffled(builder, vector, list(range(first, first + count)))


def shuffled(builder: Any, vector: Any, lanes: list[int]) -> Any:
    places = ir.Constant(ir.VectorType(ir.IntType(32), len(lanes)), lanes)
    return builder.shuffle_vector(vector, vector, places)


def _as_vector(context: Any, builder: Any, numba_type: Any, value: Any, width: int) -> Any:
    if isinstance(numba_type, _LanesType):
        return value
    value = context.cast(builder, value, numba_type, types.float32)
    nothing = ir.VectorType(ir.FloatType(), 1)(None)
    return _repeated(builder, builder.insert_element(nothing, value, ir.IntType(32)(0)), width)


def _teach(function: Callable[..., Any], instruction: Callable[[Any, Any, Any], Any]) -> None:
    """Make a binary function work on lanes, broadcasting an operand that is a number.

    It is lowered in place, since Numba would compile an overload once for each pair of types.
    """

    @type_callable(function)
    def result_type(context):
        return lambda left, right: next(
            (each for each in (left, right) if isinstance(each, _LanesType)), None
        )

    @lower_builtin(function, _LanesType, _LanesType)
    @lower_builtin(function, _LanesType, types.Number)
    @lower_builtin(function, types.Number, _LanesType)
    def emit(context, builder, signature, args):
        operands, width = zip(signature.args, args, strict=True), signature.return_type.width
        return instruction(builder, *(_as_vector(context, builder, *o, width) for o in operands))


_teach(operator.add, lambda builder, x, y: builder.fadd(x, y, flags=FUSED))
_teach(operator.sub, lambda builder, x, y: builder.fsub(x, y, flags=FUSED))
_teach(operator.mul, lambda builder, x, y: builder.fmul(x, y, flags=FUSED))
_teach(operator.truediv, lambda builder, x, y: builder.fdiv(x, y))
_teach(min, lambda builder, x, y: builder.select(builder.fcmp_ordered("<", y, x), y, x))
_teach(max, lambda builder, x, y: builder.select(builder.fcmp_ordered(">", y, x), y, x))
