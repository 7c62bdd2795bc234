"""Compile a Gymnasium environment's own `step` into the functions that a kernel calls.

The class's `reset` runs as Python. The state that it leaves and its observation are packed into a
*start*: the initial words of an episode's memory.
"""

from dataclasses import replace
from typing import Any

import numpy as np

from .abi import CUT, ENDED, OVER, REWARD
from .builder import current
from .environment import FIRST_WORD, TERMS_KEY, WORDS, Dynamics, Rules, read, write
from .frontend import mappings
from .frontend.arithmetic import applied
from .frontend.arrays import View, positions
from .frontend.context import Build, Retry, Unsupported, Value
from .frontend.equality import class_of
from .frontend.fields import Field
from .frontend.interpreter import called
from .frontend.object_state import ObjectState
from .frontend.objects import attribute
from .frontend.packing import Packer, TypeMismatch, Words, packer_for
from .frontend.python_library import FUNCTIONS, truth
from .frontend.scalars import negated, select, when
from .frontend.snapshots import is_large, is_same
from .frontend.unions import by_case
from .frontend.unknown import Unknown
from .frontend.values import found_in
from .ir import Space
from .program import recording_obstacles

Array = np.ndarray[Any, Any]


class ClassDynamics(Dynamics):
    """A user's class as a compiled program. Raises Refusal.

    The class's own `step` is compiled, so `rules.observe`, `step`, `mask` and `describe` are None.
    """

    def __init__(self, rules: Rules, state: ObjectState, build: Build, mask_key: str) -> None:
        self._mask_key = mask_key
        super().__init__(rules, state, build)

    def start_of(self, env: Any, observed: Array, legal: Array | None, draws: Array) -> Array:
        """Pack an environment's present state as a start for a kernel. Raises TypeMismatch."""
        persistent = {self.state.root: env}
        for link in self.state.links:
            child = persistent.setdefault(link.child, link.value_in(persistent[link.owner]))
            if type(child) is not link.child.class_:
                raise TypeMismatch(f"{link.name} is a {type(child).__name__}")
        for field, is_by_identity in self._constants:
            value = field.value_in(persistent[field.owner])
            if value is field.snapshots[0] or (is_by_identity and value is self._large[field]):
                continue
            if not is_same(value, field.snapshots[0], self.state.by_snapshot):
                raise TypeMismatch(f"{field.name} has changed")
        words = Words(self._start_words, persistent)
        for field, pack, at, storage in self._packers:
            try:
                pack(words, field.value_in(persistent[field.owner]), at, storage)
            except TypeMismatch as misfit:
                cause, *shortages = misfit.args
                raise TypeMismatch(f"{field.name} does not fit: {cause}", *shortages) from None
        row = np.frombuffer(words.bytes, np.int32)
        row[FIRST_WORD : FIRST_WORD + WORDS] = draws
        first = self._seen.offset
        seen = row[first : first + len(observed) * self._float_words]
        seen.view(f"f{4 * self._float_words}")[:] = observed
        row[self._legal.offset :][: self.choices] = 1 if legal is None else legal
        return row

    def words_of(self, starts: Array) -> Array:
        return starts

    def reserve(self) -> list[View]:
        views = super().reserve()
        self._start_words, current().random = self._fault.offset, self._words
        return views

    def finalise(self) -> None:
        kept, poisoned = set(self.kept.tolist()), current().facts.poisoned
        self._packers: list[tuple[Field, Packer, int, int]] = []
        for field in self.state.loaded:
            at = 0 if field in poisoned else field.cells.offset
            # A start must hold each attribute that the compiled code reads. It also holds each
            # container attribute that `is_live`. The compiler first assumes that `step` only writes
            # to such an attribute, as to a log, and drops those writes. It marks the attribute live
            # if its contents prove to be needed, or it may have an alias (frontend/write_only.py).
            is_needed = field.is_live or not kept.isdisjoint(range(at, at + field.words))
            if field not in poisoned and is_needed:
                pack = packer_for(field.type_with_ids, self.state.changed)
                self._packers.append((field, pack, at, field.storage_start))
        constants = [f for f in self.state.fields if f.is_read and not (f.is_state or f.child)]
        reached = {self.state.root, *(link.child for link in self.state.links)}
        constants = [field for field in constants if field.owner in reached]
        self._large = {field: field.value_in(field.owner.original) for field in constants}
        self._constants = [(field, is_large(self._large[field])) for field in constants]

    def _begin(self) -> None:
        pass

    def _advance(self) -> None:
        rules, program = self.rules, current()
        program.body.append(program.prologue)
        for (cell,) in positions((rules.memory,)) if rules.memory else ():
            self._recalled.put([cell], applied("tanh", read(Space.SIGNALS, self.choices + cell)))
        with recording_obstacles():
            action = rules.decode(self._decided(0, lambda row: read(Space.SIGNALS, row)))
            result = called(attribute(self.state.root, "step"), action)
            if not (isinstance(result, tuple) and len(result) == 5):
                raise Unsupported(
                    "step must return (observation, reward, terminated, truncated, info)"
                )
            self._take(*result)

    def _take(self, seen: Value, reward: Value, ended: Value, is_cut: Value, info: Value) -> None:
        program, rules = current(), self.rules
        # Forget the uncompilable values seen so far, such as those in `info`, so that a later error
        # is not blamed on them.
        program.unknowns.clear()
        if unknowns := list(found_in((seen, reward), Unknown)):
            # The front end runs over `step` in repeated passes. Storing the attributes' new values
            # may widen an inferred type, as from None to a float, so that the next pass succeeds.
            self.state.commit()
            return Unknown.among(unknowns).need()
        ended, is_cut = truth(ended), truth(is_cut)
        write(Space.REPORT, REWARD, by_case(FUNCTIONS[float], reward))
        write(Space.REPORT, OVER, select(ended, ENDED, select(is_cut, CUT, 0)))
        if rules.terms:
            by_case(self._take_terms, info)
        with when(negated(ended) | bool(rules.places)):
            rules.encode(seen, self._seen)
        with when(negated(ended | is_cut)):
            self._refuse_nan_in_observation()
            by_case(self._take_mask, by_case(self._mask_in, info))
            self.state.commit()

    def _take_terms(self, info: Value) -> None:
        def take(terms: Value) -> None:
            parts = mappings.entries(terms) if class_of(terms) is dict else terms
            if unknowns := list(found_in(parts, Unknown)):
                Unknown.among(unknowns).need()
            elif class_of(terms) is dict:
                self._add_terms(terms)

        if isinstance(info, Unknown):
            info.need()
        elif class_of(info) is dict:
            by_case(take, mappings.value_of(info, TERMS_KEY, lambda: None))

    def _mask_in(self, info: Value) -> Value:
        if isinstance(info, Unknown):
            return info if self.rules.has_mask else None
        is_dict = class_of(info) is dict
        return mappings.value_of(info, self._mask_key, lambda: None) if is_dict else None

    def _take_mask(self, mask: Value) -> None:
        if isinstance(mask, Unknown):
            return mask.need()
        if mask is not None and not self.rules.has_mask:
            self.rules = replace(self.rules, mask_key=self._mask_key)
            raise Retry
        if self.rules.has_mask:
            if not all(choices for choices, _, _ in self.rules.heads):
                raise Unsupported("a mask is compiled for Discrete and MultiDiscrete actions only")
            self._set_legal(0, True if mask is None else mask)
