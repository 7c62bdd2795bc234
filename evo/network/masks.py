"""The forms in which an action mask comes, and what it does to a network's outputs.

`Space.forbidden` turns any mask into an int8 for each output: 0 leaves the output free, 1 replaces
it with -inf, and -1 replaces it with +inf. So a choice is ruled out by 1, and a bit of a
MultiBinary is held off by 1 and held on by -1.
"""

from typing import Any, cast

import numpy as np
from numpy.typing import NDArray

from ..arrays import Array

Forbidden = NDArray[np.int8]


def obeying(outputs: Array, forbidden: Array) -> Array:
    """Return outputs[..., output] changed so that they decode to an action that is allowed."""
    obeyed: Array = np.where(forbidden > 0, -np.inf, np.where(forbidden < 0, np.inf, outputs))
    return obeyed


def flattened(mask: Any) -> NDArray[Any]:
    """Return the values of a mask in one row, however they are nested."""
    is_nested = isinstance(mask, list | tuple) or getattr(mask, "dtype", None) == np.object_
    if is_nested and not all(map(np.isscalar, mask)):
        return np.concatenate([flattened(part) for part in mask])
    values = np.ravel(list(mask) if is_nested else np.asarray(mask))
    if values.dtype.kind not in "biuf":
        raise ValueError(f"expected a mask of flags, got {mask!r:.60}")
    return values


def forbidden_choices(values: NDArray[Any], count: int) -> Forbidden:
    """Read a flag for each of `count` choices, which is 0 where that choice is ruled out."""
    if len(values) != count:
        raise ValueError(f"expected a mask of {count} flags, one a choice, got {len(values)}")
    # Refuse an additive mask (0 or -inf), in which 0 means allowed and would be misread.
    if not values.min() >= 0:
        raise ValueError(f"the mask holds {values.min()}; give 1 for what is allowed, and else 0")
    return cast(Forbidden, np.logical_not(values).view(np.int8))


def forbidden_bits(values: NDArray[Any], count: int) -> Forbidden:
    """Read the mask of a MultiBinary of `count` bits, in Gymnasium's form or in sb3-contrib's."""
    if len(values) == 2 * count:
        not_off, not_on = forbidden_choices(values, 2 * count).reshape(count, 2).T
        return np.where(not_on, not_on, -not_off)
    is_off, is_on = values == 0, values == 1
    # In Gymnasium's form a boolean mask would fix every bit, so it is taken to be a mistake.
    if len(values) != count or values.dtype == np.bool_ or (values[~(is_off | is_on)] != 2).any():
        raise ValueError(
            f"the mask of a MultiBinary needs {count} numbers (0 holds a bit off, 1 holds it on, 2 "
            f"leaves it free), or {2 * count} flags (for each bit, whether it may be off and "
            "whether it may be on)"
        )
    return cast(Forbidden, is_off.view(np.int8) - is_on.view(np.int8))
