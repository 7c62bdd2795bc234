"""Choose the scaling of observations from a sample of them, and of actions from their bounds."""

import numpy as np

from ..arrays import Array
from ..kernels.signals import LARGEST
from .interface import Interface
from .spaces import Picture, arrays_in

# An outlier lies outside the middle 90% of the values by more than this many times their range.
_OUTLIER = 100
_SMALLEST_OFFSET = 64  # an observation of smaller magnitude gets no offset
_OFFSET_PER_SPREAD = 2**16  # past this, float32 has under 8 bits left for what varies
# An action is wide if half its range is at least this. Its bounds may then be far larger than any
# useful action.
WIDE = 10


def with_trial_offsets(interface: Interface, observed: Array) -> Interface:
    """Give an offset to each large entry of observed[sample, entry] that float32 would round.

    The offset is the entry's value in the first sample.
    """
    with np.errstate(over="ignore"):
        rounded = (observed != observed.astype(np.float32)).any(axis=0)
    needed = rounded & ((np.abs(observed) >= _SMALLEST_OFFSET) & np.isfinite(observed)).all(axis=0)
    return interface.replaced(offsets=np.where(needed, observed[0], 0) if needed.any() else None)


def without_needless_offsets(interface: Interface) -> Interface:
    """Move each offset into its input's centre, where float32 is precise enough for that."""
    if interface.offsets is None:
        return interface
    centres, gains = interface.scaling_with_offsets()[:, : len(interface.offsets)]
    needed = (np.abs(centres) * gains > _OFFSET_PER_SPREAD) & (interface.offsets != 0)
    scaling = interface.scaling.copy()
    scaling[0, : len(needed)] = np.where(needed, scaling[0, : len(needed)], centres)
    return interface.replaced(
        scaling=scaling, offsets=interface.offsets * needed if needed.any() else None
    )


def standardised(interface: Interface, inputs: Array, centred: bool = True) -> Interface:
    """Rescale so that inputs[sample, input], seen under this scaling, get mean 0 and spread 1.

    One-hot and yes-or-no inputs stay as they are: a rare one would otherwise be enormous. So do
    pictures and the memory. Outliers and infinities are not counted. Unless `centred`, zero stays
    zero, so that networks without biases keep a task's symmetry.
    """
    usual = _is_usual(inputs)
    measured = usual.any(axis=0) & ~np.isin(inputs, (0, 1)).all(axis=0)
    parts = list(arrays_in(interface.observations))
    is_scaled = [isinstance(part, Picture) for part in parts] + [True]
    measured &= ~np.repeat(is_scaled, [part.width for part in parts] + [interface.memory])
    usual |= ~measured
    centres, gains = interface.scaling.astype(np.float64)
    means = centres + inputs.mean(axis=0, dtype=np.float64, where=usual) / gains
    spreads = inputs.std(axis=0, dtype=np.float64, where=usual) / gains
    if not centred:
        means, spreads = np.zeros_like(means), np.hypot(means, spreads)
    # What barely varies is rounding noise: centre it, but do not magnify it.
    rounding = 1e-6 * np.abs(means) + 1e-14 * np.abs(interface.scaling_with_offsets()[0]) + 1e-12
    spreads = np.where(spreads > rounding, spreads, 1)
    scaling = np.where(measured, [means, 1 / spreads], interface.scaling)
    return interface.replaced(scaling=scaling.astype(np.float32))


def _is_usual(inputs: Array) -> Array:
    low, high = np.quantile(inputs, [0.05, 0.95], axis=0).astype(np.float32)
    reach = np.where(high > low, _OUTLIER * (high - low), np.inf)
    usual: Array = (inputs >= low - reach) & (inputs <= high + reach) & (np.abs(inputs) < LARGEST)
    return usual


def widest_action(interface: Interface) -> float:
    """Return half the range of the widest action that has two bounds, or 0."""
    halves = [(high - low) / 2 for choices, low, high in interface.heads if not choices]
    return max((half for half in halves if half < LARGEST / 2), default=0)


def narrowed(interface: Interface, size: float) -> Interface:
    """Scale each wide action so that outputs near 1 give about `size`, yet can reach its bounds."""
    shifts, gains = [], []
    for choices, low, high in interface.heads:
        middle, half, shift, gain = (low + high) / 2, (high - low) / 2, 0.0, 1.0
        if not choices and max(WIDE, size) <= half < LARGEST / 2:
            rest = min(max(0, low), high)
            least, most = max(low, rest - size), min(high, rest + size)
            place = np.clip(((least + most) / 2 - middle) / half, -1 + 1e-6, 1 - 1e-6)
            shift, gain = np.arctanh(place), (most - least) / 2 / (half * (1 - place**2))
        shifts += [shift] * max(choices, 1)
        gains += [gain] * max(choices, 1)
    return interface.replaced(output_scaling=np.array([shifts, gains], np.float32))
