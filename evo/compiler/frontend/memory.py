"""Load and store numbers as 32-bit words. A 64-bit number takes two, with the low half first."""

from functools import cache
from typing import Any

import numpy as np

from ..builder import apply, converted, current
from ..ir import FLOAT32, FLOAT64, INT32, INT64, Constant, Memory
from . import arithmetic  # noqa: F401 (it gives scalars their operators)
from .context import Value
from .scalars import ANY_INT32, Scalar, ScalarType, any_of, kind_for, lowered, typed


def words_in(dtype: Any) -> int:
    return _words_in(dtype, current().is_precise)


@cache
def _words_in(dtype: Any, is_precise: bool) -> int:
    is_wide = is_precise and (kind_for(dtype) is float or np.dtype(dtype).itemsize == 8)
    return 2 if is_wide or np.dtype(dtype) == np.uint32 else 1


def element_type(dtype: Any) -> ScalarType:
    """Return the scalar type of an array's entries. An int64 has 32 bits unless `is_precise`."""
    own = any_of(np.dtype(dtype).type)
    if words_in(dtype) == 2:
        return own
    return ScalarType(own.classes, max(own.low, ANY_INT32[0]), min(own.high, ANY_INT32[1]))


def as_words(array: Any, words: int) -> Any:
    """Return an array's numbers as flat int32, with `words` words for each number."""
    machine = f"<{'f' if array.dtype.kind == 'f' else 'i'}{4 * words}"
    with np.errstate(over="ignore"):
        return np.ascontiguousarray(array, machine).reshape(-1).view(np.int32)


def load(memory: Memory, address: Value, dtype: Any) -> Value:
    own, program = element_type(dtype), current()
    if words_in(dtype) == 1:
        word = program.load(
            FLOAT32 if own.kind is float else INT32, memory, lowered(address, INT32)
        )
        # The builder has forwarded a stored constant.
        if isinstance(word, Constant) and own.kind is int:
            return np.array(word.value).astype(dtype)[()]
        return typed(Scalar(word, own), own)
    low, high = (
        converted(program.load(INT32, memory, lowered(address + half, INT32)), INT64)
        for half in (0, 1)
    )
    bits = apply("or", apply("and", low, 2**32 - 1), apply("shl", high, 32))
    return Scalar(converted(bits, FLOAT64, "bits") if own.kind is float else bits, own)


def store(memory: Memory, address: Value, dtype: Any, number: Value) -> None:
    """Store a number, with no check that it fits the dtype."""
    is_float, program = kind_for(dtype) is float, current()
    if words_in(dtype) == 1:
        word = lowered(number, FLOAT32 if is_float else INT32)
        return program.store(memory, lowered(address, INT32), word)  # type: ignore[no-any-return]
    bits = converted(lowered(number, FLOAT64 if is_float else INT64), INT64, "bits")
    for half, part in enumerate([bits, apply("lshr", bits, 32)]):
        program.store(memory, lowered(address + half, INT32), converted(part, INT32))
