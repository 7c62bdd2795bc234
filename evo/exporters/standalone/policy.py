"""From a raw observation to a valid action."""

import math
from array import array
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice, product, zip_longest
from typing import Any

from .network import Network, clip


@dataclass
class Space:
    structure: Any  # an array's shape as a list, or else a dict or a tuple of structures
    kinds: list[Any]  # of each array: "numbers", "choices", "codes", "unused", or a picture's sizes
    entries: list[tuple[int, float, float]]  # choices (0 for a number), low, high; ints if whole

    def encode(self, value: Any) -> list[float]:
        inputs: list[float] = []
        entries = iter(self.entries)
        for kind, (shape, part) in zip(self.kinds, _parts(self.structure, value), strict=True):
            flat = [] if kind == "unused" else _of_shape(part, shape)
            flat = _pooled(flat, *kind) if isinstance(kind, tuple) else flat
            for x, (choices, low, high) in zip(flat, entries, strict=False):
                if kind == "choices" and not (low <= x <= high and x == int(x)):
                    raise ValueError(f"expected {low} to {high}, got {x}")
                inputs += [x == low + choice for choice in range(choices)] or [x]
        return inputs

    def decode(self, outputs: list[float], mask: Any, largest: float) -> Any:
        rest, allowed, flat = iter(outputs), iter(self._allowed(mask)), []
        for choices, low, high in self.entries:
            if choices:
                scores = [score if next(allowed) else -math.inf for score in islice(rest, choices)]
                flat.append(low + scores.index(max(scores)))
            else:
                x = _squashed(next(rest), low, high, largest)
                flat.append(clip(round(x) if isinstance(low, int) else x, low, high))
        return _structured(self.structure, iter(flat))

    def _allowed(self, mask: Any) -> list[Any]:
        """A flag for each choice."""
        entries = iter(self.entries)
        allowed: list[Any] = []
        for shape, part in _parts(self.structure, mask):
            count = sum(choices for choices, _, _ in islice(entries, math.prod(shape)))
            flags = [True] * count if part is None or not count else _flattened(part)
            if len(flags) != count:
                raise ValueError(f"expected a mask of {count} flags, got {len(flags)}")
            allowed += flags
        return allowed


@dataclass
class Policy:
    observations: Space
    actions: Space
    offsets: list[float]  # if any: taken off each observed number, in full precision
    scaling: list[tuple[float, float]]  # each input's centre and gain
    memory: int  # so many last outputs are the next step's last inputs
    mask_inputs: list[int]  # where the observation holds the action mask, if it does
    network: Network

    def __post_init__(self) -> None:
        self.reset()

    def reset(self) -> None:
        """Call at the start of an episode. It clears the memory, if there is any."""
        self._cells = [0.0] * self.memory

    def act(self, observation: Any, action_mask: Any = None) -> Any:
        """The action, with lists for arrays. Pass on info["action_mask"], if there is one."""
        observed = zip_longest(self.observations.encode(observation), self.offsets, fillvalue=0)
        seen = array("f", [x - offset for x, offset in observed] + self._cells)  # as in training
        inputs = [(x - centre) * gain for x, (centre, gain) in zip(seen, self.scaling, strict=True)]
        outputs = self.network(inputs)
        if action_mask is None and self.mask_inputs:
            action_mask = [seen[place] for place in self.mask_inputs]
        action = self.actions.decode(outputs, action_mask, self.network.largest)
        self._cells = [math.tanh(x) for x in outputs[len(outputs) - self.memory :]]
        return action


def _pooled(pixels: list[float], *sizes: Any) -> list[float]:
    """The mean of each cell of a grid, in each frame and channel."""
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
    """Each array's shape with its value, which is None where `value` is."""
    if isinstance(structure, list):
        yield structure, value
        return
    if value is not None and len(value) != len(structure):
        raise ValueError(f"expected {len(structure)} parts, got {len(value)}")
    for key in structure if isinstance(structure, dict) else range(len(structure)):
        yield from _parts(structure[key], None if value is None else value[key])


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
