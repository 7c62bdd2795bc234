"""The names of a network's inputs and outputs, and where each input lies in an observation."""

import math
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from ...arrays import Array
from ...network.model import Model
from ...network.policy import Policy
from ...network.spaces import Choices, Group, Numbers, OpenCodes, Picture, Space


class Port(NamedTuple):
    """One input or output value: a number, with one node, or a choice, with a node per option."""

    name: str
    code: str = ""  # a Python expression that reads it from an observation or a table's row
    choices: Sequence[Any] = ()
    labels: Sequence[str] = ()  # the names of the choices, if they have any
    bounds: tuple[float, float] = (-math.inf, math.inf)  # of a number's usual values
    is_whole: bool = False
    is_spline: bool = False  # its "choices" are knots, of which two at a time can be active

    @property
    def node_names(self) -> list[str]:
        joint = " " if self.is_spline else " = "
        return [f"{self.name}{joint}{each}" for each in self.labels or self.choices] or [self.name]


def input_names(policy: Policy) -> list[str]:
    return [name for port in input_ports(policy) for name in port.node_names]


def input_ports(policy: Policy) -> list[Port]:
    if isinstance(policy, Model):
        columns = policy._encoding.features.inputs
        return [port for column in columns for port in _column_ports(column)] or [Port("nothing")]
    root = root_names(policy)[0]
    return [*_ports(policy.interface.observations, root, root), *_memory(policy)]


def output_ports(policy: Policy) -> list[Port]:
    if isinstance(policy, Model):
        return [Port(t.name, choices=getattr(t, "labels", ())) for t in policy._encoding.targets]
    root = root_names(policy)[1]
    return [*_ports(policy.interface.actions, root, root), *_memory(policy)]


def placed(ports: Sequence[Port]) -> Iterator[tuple[Port, range]]:
    """Pair each port with the numbers of its nodes."""
    first = 0
    for port in ports:
        yield port, range(first, first := first + (len(port.choices) or 1))


def root_names(policy: Policy) -> tuple[str, str]:
    """Return the variable names for the whole input and output.

    They are "input" and "output" for unbounded numbers, as a fitness function has.
    """
    spaces = policy.interface.observations, policy.interface.actions
    is_plain = all(isinstance(s, Numbers) and np.isinf([s.low, s.high]).all() for s in spaces)
    return ("input", "output") if is_plain else ("observation", "action")


def input_scaling(policy: Policy) -> Array:
    """Return float64 [centres, gains]. An input node holds (its port's value - centre) * gain."""
    scaling = policy.interface.scaling_with_offsets()
    for column, part in policy._encoding.features.placed if isinstance(policy, Model) else ():
        if scale := getattr(column, "scale", None):
            scaling[:, part.start] = scale.centre, 1 / scale.spread
    return scaling


def entry_codes(space: Space, code: str) -> Iterator[str]:
    """Yield an expression for each number of a raw value of the space, which `code` names."""
    if isinstance(space, Group):
        for key, part in _keyed(space):
            yield from entry_codes(part, f"{code}[{key!r}]")
    else:
        shape = space.raw if isinstance(space, Picture) else space.shape
        yield from (_indexed(code, place) for place in np.ndindex(shape))


def _keyed(space: Group) -> Iterator[tuple[Any, Space]]:
    return zip(space.keys or range(len(space.parts)), space.parts, strict=True)


def _indexed(code: str, place: Sequence[object]) -> str:
    return f"{code}[{', '.join(map(str, place))}]" if place else code


def _ports(space: Space, name: str, code: str, is_root: bool = True) -> Iterator[Port]:
    if isinstance(space, Group):
        for key, part in _keyed(space):
            keyed = str(key) if is_root else f"{name}.{key}"
            own = keyed if isinstance(key, str) else f"{name}[{key}]"
            yield from _ports(part, own, f"{code}[{key!r}]", False)
        return
    # An image's names refer to single pixels, so they do not apply to the pooled inputs.
    given = iter(() if isinstance(space, Picture) else space.names)
    for number, place in enumerate(np.ndindex(space.shape)):
        count, low, high = space.heads[number]
        own = next(given, _indexed(name, place) if len(space.heads) > 1 else name)
        entry = _pooled(space, code, place) if isinstance(space, Picture) else _indexed(code, place)
        if isinstance(space, Choices):
            choices = range(int(space.starts[place]), int(space.starts[place]) + count)
            yield Port(own, entry, choices, space.choice_names.get(number, ()))
            if isinstance(space, OpenCodes):
                other = f"0 if {entry} in {choices} else {entry}"
                yield Port(f"{own}, if other", other, bounds=(0, 0))
        else:
            entry = f"float({entry})" if space.dtype == np.float16 else entry
            yield Port(own, entry, bounds=(low, high), is_whole=space.dtype.kind != "f")


def _pooled(picture: Picture, code: str, place: tuple[int, ...]) -> str:
    """Return an expression for the mean brightness of the pixels that are pooled into one input."""
    index: list[object] = list(place)
    for axis, members in enumerate(picture.members, picture.axis):
        pixels = np.flatnonzero(members[place[axis]])
        index[axis] = f"{pixels[0]}:{pixels[-1] + 1}"
    return f"{_indexed(code, index)}.mean() / {picture.brightest:g}"


def _column_ports(column: Any) -> Iterator[Port]:
    code = cell = f"row[{column.name!r}]"
    if column.kind != "category":
        code = f"{column.fill!r} if {cell} is None else {cell}"
        code = f"signed_log({code}, {unit!r})" if (unit := column.scale.log_unit) else code
    if column.kind != "category" or column.categories:
        yield Port(column.name, code, getattr(column, "categories", ()))
    if column.marks_missing:
        yield Port(f"{column.name} is missing", f"{cell} is None", bounds=(0, 0))
    for spline in getattr(column, "splines", ()):
        name = f"{column.name}, {spline.name}"
        yield Port(name, f"row[{name!r}]", range(spline.knots), is_spline=True)


def _memory(policy: Policy) -> list[Port]:
    names = (f"memory[{unit}]" for unit in range(policy.interface.memory))
    return [Port(name, name, bounds=(-1, 1)) for name in names]
