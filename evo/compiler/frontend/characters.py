"""A stand-in for a mutable array of single characters, such as a board or a map.

The compiler inlines its methods, as it does those of the stand-ins for pandas.
"""

from typing import Any, NamedTuple

import numpy as np

from ..builder import current
from .context import Unsupported, Value
from .scalars import checked, select
from .sequences import select_item
from .unions import by_case


class Characters(NamedTuple):
    """An array of dtype U1, held as Unicode code points."""

    codes: Any

    @property
    def shape(self) -> Any:
        return self.codes.shape

    def own_len(self) -> int:
        return len(self.codes)

    def own_getitem(self, key: Any) -> Any:
        part = self.codes[key]
        return Characters(part) if np.ndim(part) else _character(part)

    def own_setitem(self, key: Any, value: Any) -> None:
        self.codes[key] = _codes_of(value)

    def own_iter(self) -> Any:
        return (self.own_getitem(place) for place in range(len(self.codes)))

    def own_matches(self, other: Any) -> Any:
        return self.codes == _codes_of(other)

    def own_contains(self, item: Any) -> Any:
        return self.own_matches(item).any()

    def own_array(self) -> Any:
        return _refuse()

    def own_getattr(self, name: str) -> Any:
        return _refuse()

    def copy(self) -> "Characters":
        return Characters(self.codes.copy())

    def fill(self, value: Any) -> None:
        self.codes.fill(_codes_of(value))


def are_characters(value: Any) -> bool:
    return isinstance(value, np.ndarray) and value.dtype == "U1" and value.ndim > 0


def _alphabet() -> set[str]:
    """Return the characters seen in attributes after the sampled resets, or written by a step."""
    program = current()
    if Characters not in program.facts.notes:
        snapshots = (x for each in program.instances.values() for x in each.snapshots)
        arrays = (x for each in snapshots for x in each.attributes.values() if are_characters(x))
        program.facts.notes[Characters] = {x for each in arrays for x in each.ravel().tolist()}
    found: set[str] = program.facts.notes[Characters]
    return found


def _code_of(character: str) -> int:
    return ord(character) if character else 0


def _character(code: Value) -> Value:
    alphabet, place = sorted(_alphabet()), -1
    for number, each in enumerate(alphabet):
        place = select(code == _code_of(each), number, place)
    message = "an array holds a character that the first resets did not"
    return select_item(list(alphabet), checked(place, (0, max(len(alphabet) - 1, 0)), message))


def _codes_of(value: Value) -> Value:
    def codes(case: Value) -> Value:
        if isinstance(case, Characters):
            return case.codes
        if not isinstance(case, str) or len(case) > 1:
            raise Unsupported(
                "a character array holds one character per entry; use lists, or numbers"
            )
        if case not in _alphabet():
            _alphabet().add(case)
            current().request_pass()
        return _code_of(case)

    return by_case(codes, value)


def _refuse() -> Any:
    raise Unsupported("an array of characters can be indexed, compared and copied; use numbers")


for _function in _character, _codes_of, _refuse:
    vars(_function)["intrinsic"] = _function
