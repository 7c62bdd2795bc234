"""The interface between a network and its task: the two spaces, and their scaling."""

import copy
from collections.abc import Callable, Collection
from functools import cache, cached_property, partial
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray

from ..arrays import Array, ArrayLibrary
from ..checks import whole
from ..errors import UsageError
from ..kernels.cpu.act import act
from ..kernels.signals import LARGEST
from ..storage import Arrays, shaped
from .layout import MAX_INPUTS, Layout
from .spaces import (
    Choices,
    Group,
    Head,
    Numbers,
    Row,
    Space,
    filled,
    named,
    raw_shape,
    raw_size,
    with_choice_names,
)

MAX_MEMORY = 64
Entries = int | tuple[str, ...]  # their count, or their names
MASK_KEY = "action_mask"
NOTHING_MASKED = np.zeros((0, 0), np.int8)
NO_NOISE = np.zeros((0, 0), np.float32)


def checked_entries(name: str, value: Any) -> Entries:
    """Check a fitness function's inputs or outputs, which are a count or a list of names."""
    if not isinstance(value, list | tuple):
        return int(whole(1, MAX_INPUTS)(name, value))
    are_names = all(isinstance(each, str) and each for each in value)
    if not (are_names and 0 < len(set(value)) == len(value) <= MAX_INPUTS):
        raise UsageError(f"{name} cannot be {value!r:.60}; give a count, or names that all differ")
    return tuple(value)


def fitting_names(name: str, value: Any, count: int, choices: int = 0) -> list[str]:
    """Check names for the `count` numbers of a flat value, or for the `choices` of a Discrete."""
    names = value.tolist() if isinstance(value, np.ndarray) else value
    if not (isinstance(names, list | tuple) and all(isinstance(n, str) and n for n in names)):
        raise UsageError(
            f"{name} cannot be {value!r:.60}; give a list of strings, none of them empty, such as "
            '["gyro x (rad/s)", ...]'
        )
    if len(names) not in (count, choices or count):
        wanted = f"{count:,}, one for each number"
        if choices:
            wanted = f"{choices:,}, one for each choice, or 1 for the whole Discrete"
        raise UsageError(f"{name} has {len(names):,} name{'s' * (len(names) != 1)}; give {wanted}")
    return list(map(str, names))


def with_names(space: Space, name: str, value: Any) -> Space:
    """Name the numbers of a space, or the choices of a Discrete. None leaves it as it is."""
    if value is None:
        return space
    choices = space.heads[0][0] if isinstance(space, Choices) and not space.shape else 0
    names = fitting_names(name, value, raw_size(space), choices)
    is_each_number = len(names) == raw_size(space)
    return named(space, names) if is_each_number else with_choice_names(space, {0: names})


class Interface:
    """A network's observation and action spaces, with the scaling of its inputs and outputs.

    An input is (observation - offset - centre) * gain, and `scaling` is [centres, gains].
    With `memory`, that many more outputs pass through tanh and are the next step's last inputs.
    """

    # The next three attributes are optional, and are set through `replaced`.
    # float64 [observed]. Subtracted before the cast to float32, which would lose small changes in a
    # large value.
    offsets: Array | None = None
    output_scaling: Array | None = None  # [shifts, gains]: an output y is decoded as shift + gain y
    control_period: float | None = None  # seconds from one action to the next, if the task says

    def __init__(
        self,
        observations: Space,
        actions: Space,
        scaling: NDArray[np.float32] | None = None,
        memory: int = 0,
    ) -> None:
        self.observations, self.actions, self.memory = observations, actions, memory
        self.inputs, self.outputs = observations.width + memory, actions.width + memory
        self.heads: list[Head] = [*actions.heads, *[(0, -1.0, 1.0)] * memory]
        if scaling is None:
            scaling = np.array([[0] * self.inputs, [1] * self.inputs], np.float32)
        self.scaling = scaling
        with np.errstate(over="ignore"):  # a bound beyond float32 is as good as none
            self._heads = np.array(self.heads, np.float32)

    @staticmethod
    @cache
    def of_vectors(inputs: Entries, outputs: Entries, memory: int = 0) -> "Interface":
        """Return the interface between two unbounded vectors, with no scaling."""
        return Interface(Numbers.unbounded(inputs), Numbers.unbounded(outputs), None, memory)

    def spaces_json(self) -> dict[str, Any]:
        spaces = {"observations": self.observations.to_json(), "actions": self.actions.to_json()}
        return spaces | ({"memory": self.memory} if self.memory else {})

    def replaced(self, **attributes: Any) -> "Interface":
        """Return a copy with other scaling, another control period, or its spaces renamed."""
        changed = copy.copy(self)
        vars(changed).update(attributes)
        return changed

    def arrays(self) -> Arrays:
        """Return the scaling, as the arrays that a stored file holds."""
        arrays = {name: getattr(self, name) for name in ("scaling", "offsets", "output_scaling")}
        return {name: array for name, array in arrays.items() if array is not None}

    def with_arrays(self, stored: Arrays) -> "Interface":
        """Return a copy with the scaling from `arrays`. Raises ValueError if it does not fit."""
        offsets, outputs = stored.get("offsets"), stored.get("output_scaling")
        if offsets is not None:
            shaped(offsets, (self.observations.width,), np.float64)
        if outputs is not None:
            shaped(outputs, (2, self.outputs))
        scaling = shaped(stored["scaling"], (2, self.inputs))
        return self.replaced(scaling=scaling, offsets=offsets, output_scaling=outputs)

    @cached_property
    def observed_mask(self) -> bool:
        """True if a part of the observation is an action mask that the actions can obey."""
        try:
            return self.check_observed_mask()
        # A new run refuses such a mask, but a stored network treated it as ordinary inputs.
        except ValueError:
            return False

    def check_observed_mask(self) -> bool:
        """Return whether the observation holds a mask. Raises ValueError if that cannot fit."""
        seen = self.observations
        if not (isinstance(seen, Group) and seen.keys and MASK_KEY in seen.keys):
            return False
        self.actions.forbidden(filled(seen.parts[seen.keys.index(MASK_KEY)], _allowing_all))
        return True

    def masked(self, masks: Collection[Any], slots: int) -> Array:
        """Return masked[slot, output] for `act`, from an action mask for each slot."""
        if len(masks) != slots:
            raise ValueError(f"expected a mask for each of {slots} rows, got {len(masks)}")
        forbidden = np.array([self.actions.forbidden(mask) for mask in masks])
        return np.pad(forbidden, [(0, 0), (0, self.memory)])

    @property
    def encode(self) -> Callable[[Any, Row], None]:
        """The function that writes an observation, less the offsets, into a row."""
        return self.observations.encode if self.offsets is None else self._encode_exactly

    def _encode_exactly(self, observation: Any, row: Row) -> None:
        exact: Any = np.empty(len(row))
        self.observations.encode(observation, exact)
        row[:] = exact - self.offsets

    def scaling_with_offsets(self) -> Array:
        """Return float64 [centres, gains], for observations that still have their offsets."""
        scaling = self.scaling.astype(np.float64)
        scaling[0, : self.observations.width] += 0 if self.offsets is None else self.offsets
        return scaling

    def folded(self, layout: Layout, genes: Array, xp: ArrayLibrary = np) -> Array:
        """Return genes[genome, ...] with the output scaling folded in, as kernels need them."""
        if self.output_scaling is None:
            return genes
        genes, (shifts, gains) = genes.copy(), map(xp.asarray, self.output_scaling)
        last = layout.blocks[-1].of(genes)
        last[..., -self.outputs :] *= gains
        last[:, 0, -self.outputs :] += shifts
        return genes

    def act(
        self,
        layout: Layout,
        genes: Array,
        genomes: Array,
        observations: Array,
        masked: Array = NOTHING_MASKED,
        noise: Array = NO_NOISE,
    ) -> Array:
        """Return each slot's encoded action: that of genes[genomes[slot]] on observations[slot].

        The genes come from `folded`, and the observations from `encode`. The memory at the end of
        each row of observations moves on by a step.
        """
        actions = self.new_actions(len(genomes))
        self.actor(layout, genes, genomes, observations, masked, noise, actions)()
        return actions

    def new_actions(self, slots: int) -> Array:
        return np.empty((slots, len(self._heads)), np.float32)

    def actor(
        self,
        layout: Layout,
        genes: Array,
        genomes: Array,
        observations: Array,
        masked: Array,
        noise: Array,
        actions: Array,
    ) -> Callable[[], int]:
        """Bind `act` to arrays that are reused. Each call returns a slot that saw NaN, or -1."""
        networks = genes.reshape(len(genes), -1), layout.whole_tiles
        fixed = self.scaling, self._heads, layout.hidden, layout.mixed, self.memory
        arguments: Any = *networks, genomes, observations, masked, noise, *fixed, actions
        return partial(act, *arguments)

    def scaled(self, observations: Array) -> Array:
        """Return the inputs that a network gets for observations[..., input]."""
        return cast(
            Array, np.clip((observations - self.scaling[0]) * self.scaling[1], -LARGEST, LARGEST)
        )


def _allowing_all(part: Numbers | Choices) -> Array:
    """Return a mask that allows every action: all 2 if the part's bounds reach 2, else all True."""
    holds_two = any(high >= 2 for _, _, high in part.heads)
    return np.full(raw_shape(part), 2 if holds_two else True)
