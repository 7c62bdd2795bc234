"""Variants of one model. The entries that differ among them are part of a robot's state."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from copy import copy
from operator import attrgetter
from typing import Any, NamedTuple, Self

import mujoco
import numpy as np

from ..arrays import Array
from ..compiler.symbols import Variables
from ..errors import UsageError
from . import fields
from .options import Model

Vary = Callable[[Model, np.random.Generator], object]

_DRAWS_TRIED, _DRAWS_PER_EDIT = 64, 4
_VARIABLE = frozenset(fields.VARIABLE.split())
_BOUNDING_TREES = " bvh_* oct_*"  # not compared: large for meshes, and never recomputed


class Edit(NamedTuple):
    """New values for some entries of a model's arrays."""

    entries: dict[str, tuple[Array, Array]]  # for each field, flat indices and their new values

    @classmethod
    def between(cls, old: Model, new: Model, names: Iterable[str]) -> Self:
        """Return the entries of these fields in which a new model differs from an old one."""
        entries = {}
        for name in names:
            before, after = getattr(old, name), getattr(new, name)
            if before.tobytes() != after.tobytes():
                entries[name] = (places := np.flatnonzero(before != after)), after.take(places)
        return cls(entries)

    @contextmanager
    def applied(self, model: Model) -> Iterator[None]:
        """Write the new values into a model, within a `with` block."""
        arrays = [(attrgetter(name)(model), *own) for name, own in self.entries.items()]
        before = [array.take(places) for array, places, _ in arrays]
        for array, places, values in arrays:
            array.put(places, values)
        try:
            yield
        finally:
            for (array, places, _), values in zip(arrays, before, strict=True):
                array.put(places, values)


class Variation:
    """Draws the `parameters` of a variant: the values of the entries that `vary` changes.

    They include the constants that MuJoCo derives from those, such as a subtree's mass, and the
    entries that any of the `edits` change. A variant is drawn from the model as it is at the time.
    """

    def __init__(self, model: Model, vary: Vary | None, edits: Sequence[Edit] = ()) -> None:
        self.vary, self._copied = vary, np.empty(0)
        names = fields.not_among(fields.WITHOUT_EFFECT + _BOUNDING_TREES)
        self._names = [name for name in names if np.size(attrgetter(name)(model))]
        self._read = attrgetter(*self._names)
        self._ends = np.cumsum([np.size(values) for values in self._read(model)])
        self._varies = np.zeros(self._ends[-1], bool)
        self._try(model, _DRAWS_TRIED)
        for edit in edits:
            nominal = self._numbers(model)
            with edit.applied(model):
                self._varies |= self._numbers(model) != nominal
                self._try(model, _DRAWS_PER_EDIT)
        # For each field that varies, the flat indices of the entries that vary.
        self.places = {name: np.flatnonzero(own) for name, own in self._marked(self._varies)}

    def drawn(self, model: Model, random: np.random.Generator) -> Array:
        """Return the parameters of a new variant."""
        if not self.vary:
            return self.read(model)
        numbers = self._variant(model, random)
        for name, _ in self._marked((numbers != self._copied) & ~self._varies):
            raise UsageError(
                f"vary changed an entry of {name} that it left alone in {_DRAWS_TRIED} trials; "
                "have it change the same entries in most draws"
            )
        return np.compress(self._varies, numbers)

    def read(self, model: Model) -> Array:
        """Return the parameters that a model has now."""
        own = (attrgetter(name)(model).take(places) for name, places in self.places.items())
        return np.concatenate([[], *own])

    def write(self, model: Model, parameters: Array) -> None:
        for name, places, own in self._split(parameters):
            attrgetter(name)(model).put(places, own)

    def applied(self, model: Model, parameters: Array) -> AbstractContextManager[None]:
        """Make a model the variant with these parameters, within a `with` block."""
        return Edit({name: (at, own) for name, at, own in self._split(parameters)}).applied(model)

    def traced(self, model: Model) -> tuple["TracedModel", Variables]:
        """Return the model as the tracer reads it, and the variables that hold its parameters."""
        parameters, varied = Variables(np.full(self._varies.sum(), None)), {}
        for name, places, own in self._split(parameters.parts):
            varied[name] = variables = Variables(attrgetter(name)(model), changing=False)
            for place, variable in zip(places, own, strict=True):
                variables.parts[place] = variable
        return TracedModel(model, varied), parameters

    def _try(self, model: Model, draws: int) -> None:
        """Mark the entries that `vary` changes in so many draws."""
        for seed in range(draws if self.vary else 0):
            self._varies |= self._variant(model, np.random.default_rng(seed)) != self._copied

    def _numbers(self, model: Model) -> Array:
        return np.concatenate(self._read(model), axis=None, dtype=float)

    def _split(self, parameters: Any) -> Iterator[tuple[str, Array, Any]]:
        first = 0
        for name, places in self.places.items():
            yield name, places, parameters[first : (first := first + len(places))]

    def _marked(self, marks: Array) -> list[tuple[str, Array]]:
        """Return the name of each field that has a marked entry, with its own marks."""
        if not marks.any():
            return []
        by_field = zip(self._names, np.split(marks, self._ends[:-1]), strict=True)
        return [(name, own) for name, own in by_field if own.any()]

    def _variant(self, model: Model, random: np.random.Generator) -> Array:
        """Return all of a variant's numbers. Meshes are slow to copy, so one copy is kept."""
        assert self.vary
        nominal = self._numbers(model)
        if not np.array_equal(nominal, self._copied):
            self._model = copy(model)
            self._data = mujoco.MjData(self._model)
        self._copied = np.empty(0)  # the copy is spoilt if `vary` fails
        self.vary(self._model, random)
        mujoco.mj_setConst(self._model, self._data)
        numbers = self._numbers(self._model)
        for name, _ in self._marked(numbers != nominal):
            if not isinstance(values := attrgetter(name)(self._model), np.ndarray):
                raise UsageError(f"vary cannot change {name}; set it once, on the robot's model")
            values[...] = attrgetter(name)(model)
        self._copied = nominal
        return numbers


class TracedModel:
    """A model whose `fields.VARIABLE` are arrays of the tracer's numbers.

    An entry that varies is loaded where it is used. The others are constants, and fold away.
    """

    def __init__(self, model: Model, varied: dict[str, Variables], prefix: str = "") -> None:
        self.nominal, self._varied, self._prefix = model, varied, prefix

    def __getattr__(self, name: str) -> Any:
        value, path = getattr(self.nominal, name), self._prefix + name
        if name == "opt":
            return TracedModel(value, self._varied, "opt.")
        if path not in _VARIABLE:
            return value
        return self._varied[path].get() if path in self._varied else value.astype(object)
