"""A policy, which turns a raw observation into a valid action."""

import math
from array import array
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import islice, product, zip_longest
from typing import Any

from .network import Network, clip


@dataclass
class Space:
    structure: Any  # an array's shape as a list, or else a dict or a tuple of structures
    kinds: list[Any]  # of each array: a name, such as "numbers" or "choices", or a picture's sizes
    entries: list[tuple[int, float, float]]  # choices (0 for a number), low, high; ints if whole

    def encode(self, value: Any) -> list[float]:
        inputs: list[float] = []
        entries = iter(self.entries)
        for kind, (shape, part) in zip(self.kinds, _parts(self.structure, value), strict=True):
            flat = [] if kind == "unused" else _of_shape(part, shape)
            flat = _pooled(flat, *kind) if isinstance(kind, tuple) else flat
            for x, (choices, low, high) in zip(flat, entries, strict=False):
                chosen = [x == low + choice for choice in range(choices)]
                if kind == "choices" and not any(chosen):
                    raise ValueError(f"expected {low} to {high}, got {x}")
                inputs += chosen or [x]
                if kind == "open codes":  # one more input holds a value that is no category
                    inputs.append(0 if any(chosen) else x)
        return inputs

    def decode(self, outputs: list[float], mask: Any, largest: float) -> Any:
        rest, entries = iter(outputs), iter(self.entries)
        flat: list[float] = []
        for count, kind, allowed in self._allowed(mask):
            flags = iter(allowed)
            for choices, low, high in islice(entries, count):
                if choices or kind == "bits":
                    own = islice(rest, choices) if choices else (0.0, next(rest))
                    scores = [score if next(flags) else -math.inf for score in own]
                    flat.append(low + scores.index(max(scores)))
                else:
                    x = _squashed(next(rest), low, high, largest)
                    flat.append(clip(round(x) if isinstance(low, int) else x, low, high))
        return _structured(self.structure, iter(flat))

    def _allowed(self, mask: Any) -> Iterator[tuple[int, Any, list[Any]]]:
        """Yield each array's count of entries, its kind, and a flag for each of its choices."""
        entries, sizes = iter(self.entries), []
        counts = list(map(math.prod, _shapes(self.structure)))
        for count, kind in zip(counts, self.kinds, strict=True):
            choices = sum(choices for choices, _, _ in islice(entries, count))
            sizes.append(2 * count if kind == "bits" else choices)
        masks = _masks(self.structure, mask, sizes)
        for count, kind, size, own in zip(counts, self.kinds, sizes, masks, strict=True):
            flags = [True] * size if own is None else _flattened(own)
            is_gymnasiums = kind == "bits" and len(flags) == count
            if is_gymnasiums and all(x in (0, 1, 2) and not isinstance(x, bool) for x in flags):
                flags = [flag for x in flags for flag in (x != 1, x != 0)]  # 2 leaves a bit free
            if len(flags) != size or not all(x is not None and x >= 0 for x in flags):
                raise ValueError(f"expected a mask of {size} flags, got {own!r}")
            yield count, kind, flags


@dataclass
class Policy:
    observations: Space
    actions: Space
    offsets: list[float]  # if any: taken off each observed number, in full precision
    scaling: list[tuple[float, float]]  # each input's centre and gain
    memory: int  # the number of last outputs that become the next step's last inputs
    mask_key: str | None  # where the observation holds the action mask, if it does
    network: Network

    def __post_init__(self) -> None:
        self.reset()

    def reset(self) -> None:
        """Clear the memory, if there is any. Call this at the start of each episode."""
        self._remembered = [0.0] * self.memory

    def act(self, observation: Any, action_mask: Any = None) -> Any:
        """Return the action, with lists for arrays. Pass the environment's mask, if it has one."""
        observed = zip_longest(self.observations.encode(observation), self.offsets, fillvalue=0)
        seen = array("f", [x - offset for x, offset in observed] + self._remembered)  # float32
        inputs = [(x - centre) * gain for x, (centre, gain) in zip(seen, self.scaling, strict=True)]
        outputs = self.network(inputs)
        if action_mask is None and self.mask_key:
            action_mask = observation[self.mask_key]
        action = self.actions.decode(outputs, action_mask, self.network.largest)
        self._remembered = [math.tanh(x) for x in outputs[len(outputs) - self.memory :]]
        return action


def _pooled(pixels: list[float], *sizes: Any) -> list[float]:
    """Average-pool a picture to a grid, in each frame and channel."""
    frames, height, width, channels, rows, columns, brightest = sizes
    cells: dict[tuple[int, ...], list[float]] = {}
    places = product(*map(range, (frames, height, width, channels)))
    for pixel, (frame, y, x, channel) in zip(pixels, places, strict=True):
        cell = frame, y * rows // height, x * columns // width, channel
        cells.setdefault(cell, []).append(pixel)
    return [sum(own) / (len(own) * brightest) for own in cells.values()]


def _squashed(x: float, low: float, high: float, largest: float) -> float:
    if low > -largest and high < largest:
        return 0.5 * ((high + low) + (high - low) * math.tanh(x))
    if low > -largest:
        return low + abs(x)
    return high - abs(x) if high < largest else x


def _parts(structure: Any, value: Any) -> Iterator[tuple[list[int], Any]]:
    """Yield each array's shape with its value."""
    if isinstance(structure, list):
        yield structure, value
        return
    if len(value) != len(structure):
        raise ValueError(f"expected {len(structure)} parts, got {len(value)}")
    for key in structure if isinstance(structure, dict) else range(len(structure)):
        yield from _parts(structure[key], value[key])


def _shapes(structure: Any) -> list[list[int]]:
    if isinstance(structure, list):
        return [structure]
    parts = structure.values() if isinstance(structure, dict) else structure
    return [shape for part in parts for shape in _shapes(part)]


def _masks(structure: Any, mask: Any, sizes: list[int]) -> list[Any]:
    """Split a mask, nested or flat, into one for each array. `sizes` counts their flags."""
    if isinstance(structure, list) or mask is None:
        return [mask] * len(sizes)
    keys = list(structure) if isinstance(structure, dict) else range(len(structure))
    if not isinstance(mask, Mapping):
        if len(mask) != len(keys) or any(isinstance(_listed(x), int | float) for x in mask):
            if len(flags := _flattened(mask)) != sum(sizes):
                raise ValueError(f"expected a mask of {sum(sizes)} flags, got {mask!r}")
            rest = iter(flags)
            return [list(islice(rest, size)) for size in sizes]
        mask = dict(zip(keys, mask, strict=True))
    if any(key not in keys for key in mask):
        raise ValueError(f"expected a mask with the keys {list(keys)}, got {list(mask)}")
    masks: list[Any] = []
    for key in keys:
        own = sizes[len(masks) :][: len(_shapes(structure[key]))]
        masks += _masks(structure[key], mask.get(key), own)
    return masks


def _listed(value: Any) -> Any:
    return value.tolist() if hasattr(value, "tolist") else value


def _of_shape(value: Any, shape: list[int]) -> list[Any]:
    flat = [_listed(value)]
    for size in shape:
        if any(not hasattr(part, "__len__") or len(part) != size for part in flat):
            raise ValueError(f"expected the shape {tuple(shape)}, got {value!r}")
        flat = [_listed(item) for part in flat for item in part]
    if not all(isinstance(x, int | float) for x in flat):
        raise ValueError(f"expected numbers of the shape {tuple(shape)}, got {value!r}")
    return flat


def _flattened(nested: Any) -> list[Any]:
    nested = _listed(nested)
    is_nested = isinstance(nested, list | tuple)
    return [x for item in nested for x in _flattened(item)] if is_nested else [nested]


def _structured(structure: Any, flat: Iterator[float]) -> Any:
    if isinstance(structure, dict):
        return {key: _structured(part, flat) for key, part in structure.items()}
    if isinstance(structure, tuple):
        return tuple(_structured(part, flat) for part in structure)
    if structure:
        return [_structured(structure[1:], flat) for _ in range(structure[0])]
    return next(flat)
