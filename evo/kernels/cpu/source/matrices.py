"""Matrix products and transposes of small blocks, which stay in the cache and in registers.

A matrix is passed as a tuple (address of its first entry, row stride). The left operand of a
product has its column stride as a third item, and the other matrices' columns are contiguous.
"""

# mypy: disable-error-code="no-untyped-def, untyped-decorator"

from itertools import product
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, register_jitable

from ...scalar import FLAGS, Integer, scalar
from ..lanes import LANES, REGISTER, WIDEST
from .vectors import FUSED, at, shuffled

Matrix = tuple[Any, ...]

# The size of a patch of the product. Its eight registers of sums keep a core's FMA units busy.
_ROWS = 4
_COLUMNS = 2 * WIDEST


@register_jitable(**FLAGS)
def add_product(
    out: Matrix, left: Matrix, right: Matrix, rows: Integer, columns: Integer, depth: Integer
) -> None:
    """Add left[row, k] * right[k, column] to out[row, column], for each k in turn.

    Columns are processed a register at a time, so up to seven past `columns` are read and written.
    """
    whole_rows = rows - rows % _ROWS
    whole_columns = (columns + REGISTER - 1) // _COLUMNS * _COLUMNS
    for column in range(0, whole_columns, _COLUMNS):
        for row in range(0, whole_rows, _ROWS):
            _add_patch(out, left, right, row, column, depth, _ROWS, _COLUMNS)
    for column in range(whole_columns, columns, REGISTER):
        for row in range(0, whole_rows, _ROWS):
            _add_patch(out, left, right, row, column, depth, _ROWS, REGISTER)

    whole_columns = (columns + REGISTER - 1) // LANES * LANES
    for row in range(whole_rows, rows):
        for column in range(0, whole_columns, LANES):
            _add_patch(out, left, right, row, column, depth, 1, LANES)
        for column in range(whole_columns, columns, REGISTER):
            _add_patch(out, left, right, row, column, depth, 1, REGISTER)


@scalar
def padded(columns: Integer) -> Integer:
    """Round a count of columns up where one wide patch is quicker than two narrow ones."""
    return columns if columns % _COLUMNS <= REGISTER else columns + -columns % _COLUMNS


@scalar
def transpose(out: Any, given: Any, rows: Integer) -> None:
    """Transpose the first `rows` rows of a LANES x LANES matrix into `out`, in 8 x 8 patches."""
    for row in range(0, rows, REGISTER):
        for column in range(0, LANES, REGISTER):
            _transpose_patch(at(out, column * LANES + row), at(given, row * LANES + column))


@intrinsic(prefer_literal=True)
def _add_patch(_, out, left, right, row, column, depth, rows, columns):
    """Add the product for a patch of constant size, whose sums never leave the registers."""
    width = columns.literal_value

    def emit(context, builder, signature, args):
        def entry(matrix: int, first: Any, second: Any) -> Any:
            address, *strides = cgutils.unpack_tuple(builder, args[matrix])
            across = builder.mul(second, strides[1]) if len(strides) > 1 else second
            offset = builder.add(builder.mul(first, strides[0]), across)
            return builder.gep(address, [offset], inbounds=True)

        first_row, first_column, count = args[3:6]
        own_rows = [builder.add(first_row, first_row.type(n)) for n in range(rows.literal_value)]
        places = [_vector_at(builder, entry(0, own, first_column), width) for own in own_rows]
        sums = [cgutils.alloca_once_value(builder, builder.load(p, align=4)) for p in places]
        with cgutils.for_range(builder, count) as loop:
            source = _vector_at(builder, entry(2, loop.index, first_column), width)
            vector = builder.load(source, align=4)
            for own, total in zip(own_rows, sums, strict=True):
                factor = builder.load(_vector_at(builder, entry(1, own, loop.index), 1), align=4)
                term = builder.fmul(shuffled(builder, factor, [0] * width), vector, flags=FUSED)
                builder.store(builder.fadd(builder.load(total), term, flags=FUSED), total)
        for place, total in zip(places, sums, strict=True):
            builder.store(builder.load(total), place, align=4)

    address = types.CPointer(types.float32)
    matrices = (types.Tuple([address, *[types.intp] * strides]) for strides in (1, 2, 1))
    return types.void(*matrices, *[types.intp] * 3, rows, columns), emit


@intrinsic
def _transpose_patch(_, out, given):
    """Transpose a square of one register's width, by swapping quarters recursively."""

    def emit(context, builder, signature, args):
        def row_of(address: Any, row: int) -> Any:
            return _vector_at(builder, builder.gep(address, [ir.IntType(64)(row * LANES)]))

        rows = [builder.load(row_of(args[1], row), align=4) for row in range(REGISTER)]
        for half, upper in product((1, 2, 4), range(REGISTER)):
            if not upper & half:
                pair = rows[upper], rows[upper + half]
                picks = [j + REGISTER - half if j & half else j for j in range(REGISTER)]
                for shift in (0, half):
                    mask = ir.VectorType(ir.IntType(32), REGISTER)([j + shift for j in picks])
                    rows[upper + shift] = builder.shuffle_vector(*pair, mask)
        for row, vector in enumerate(rows):
            builder.store(vector, row_of(args[0], row), align=4)

    return types.void(out, given), emit


def _vector_at(builder: Any, address: Any, width: int = REGISTER) -> Any:
    return builder.bitcast(address, ir.VectorType(ir.FloatType(), width).as_pointer())
