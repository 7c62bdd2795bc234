"""A game's functions, compiled into functions of its memory that give a fault's number, or 0."""

import hashlib
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from ...errors import UsageError
from ..scalar import Scalar as Function
from ..scalar import define, scalar
from ..signals import squash
from ..translate import quoted_line
from . import calls, random, scalars
from .arrays import View, assign, empty, ravel, together
from .interpreter import called
from .program import Jumped, Program, Retry, Unsupported, Value, inside, source_of, writing
from .python_library import FUNCTIONS, truth
from .random import WORDS, Random
from .scalars import Scalar, Variable, applied, cast, is_number, repeat, require, select, when
from .sequences import as_array, items_of, subscript
from .state import StateLayout

# The first cells of the memory. The random words, the network's own memory and the state follow.
# A game ends after as many turns as its rollout has steps, or at TURN_LIMIT if that is later.
SEAT, OPPONENT_KEY, OTHERS_RETURN, REWARD, TURNS, TURN_LIMIT, OVER, FAULT, FIRST_WORD = range(9)


@dataclass(frozen=True)
class GameRules:
    """The user's functions, and how a network's rows become their arguments and results."""

    observe: Callable[..., Any] | None
    step: Callable[..., Any]
    mask: Callable[..., Any] | None
    describe: Callable[..., Any] | None
    players: int
    takes_random: bool
    observed: int  # inputs
    encode: Callable[[Value, View], None]  # an observation, into a row
    heads: Sequence[tuple[int, float, float]]  # choices (0 for a number), low, high
    decode: Callable[[list[Value]], Value]  # an action, from a number for each head
    mask_key: str | None = None  # of the mask within the observation
    memory: int = 0
    places: Sequence[int] = ()  # of the descriptors, in what `describe` gives or in the observation


class Places(NamedTuple):
    """Where the compiled functions find and leave their arguments."""

    recalled: int
    seen: int
    outputs: int
    legal: int  # [player, output], and then for each player whether any is
    actions: int
    rewards: int
    descriptors: int


class GameDynamics:
    """`observe`, `mask` and `decide` take (m, player), and `step` and `describe` take (m, 0)."""

    def __init__(self, rules: GameRules, example: Any) -> None:
        self.rules, self.state = rules, StateLayout(example)
        self.choices = sum(max(1, choices) for choices, _, _ in rules.heads)
        self.inputs, self.outputs = rules.observed + rules.memory, self.choices + rules.memory
        self.described = len(rules.places) + rules.players  # then the other's return, and the fault
        self.start_size = FIRST_WORD + WORDS + rules.memory + self.state.size
        list_items: dict[Any, Value] = {}
        while not hasattr(self, "sources"):
            with suppress(Retry), writing(program := Program(list_items)):
                self.sources = self._written(program)
        self.image = np.array(program.image, np.float32)
        self.state_size = len(self.image) + 1 | 1  # odd, or lanes would compete for cache sets
        self.faults = [*program.faults]
        self.files = {code.co_filename for code in program.definitions} - {random.__file__}
        facts = self.sources, self.places, self.state_size, self.start_size, self.inputs
        facts += self.outputs, self.described, rules.players, rules.memory  # type: ignore[assignment]
        self.fingerprint = hashlib.sha256(repr(facts).encode()).hexdigest()

    def __hash__(self) -> int:
        return hash(self.fingerprint)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, GameDynamics) and other.fingerprint == self.fingerprint

    @cached_property
    def functions(self) -> list[Function]:
        names = scalars.NAMES | calls.NAMES | {"squash": squash}
        try:
            return [scalar(define(source, **names)) for source in self.sources]
        except SyntaxError:
            raise UsageError("the game's loops and calls nest too deeply; flatten some") from None

    def explained(self, fault: int) -> str:
        message, file, line = self.faults[fault - 1]
        return f"{message}, at {quoted_line(file, line)}"

    def _written(self, program: Program) -> list[str]:
        rules = self.rules
        self._header, self._words = empty((FIRST_WORD,), float), empty((WORDS,), int)
        recalled = empty((rules.memory,), float)
        self.state.reserve()
        self._seen, self._outputs = empty((rules.observed,), float), empty((self.outputs,), float)
        self._legal = empty((rules.players, self.choices), bool)
        self._can_move = empty((rules.players,), bool)
        self._actions = empty((rules.players, len(rules.heads)), float)
        self._rewards, self._ending = empty((2,), float), empty((len(rules.places),), float)
        views = recalled, self._seen, self._outputs, self._legal, self._actions, self._rewards
        self.places = Places(*(view.offset for view in (*views, self._ending)))
        player = Scalar("player", int) if rules.players > 1 else 0
        sources = []
        for write in self._observe, self._mask, self._decide, self._step, self._describe:
            lines: list[Any] = []
            try:
                with inside(lines), suppress(Jumped):
                    write(player)
            except (Unsupported, TypeError, ValueError, LookupError, AttributeError) as error:
                raise UsageError(
                    f"cannot compile {quoted_line(*program.place)}; {error}"
                ) from error
            sources.append(source_of(f"def {write.__name__[1:]}(m, player):", lines))
        return sources

    def _asked(self, function: Callable[..., Any] | None, player: Value) -> Value:
        state = self.state.read()
        return called(function, *(state, player)[: self.rules.players]) if function else state

    def _observe(self, player: Value) -> None:
        self.rules.encode(self._asked(self.rules.observe, player), self._seen)

    def _mask(self, player: Value) -> None:
        rules, legal = self.rules, self._legal.at(player)
        if not (rules.mask or rules.mask_key):
            assign(legal, True)
            return self._can_move.put([player], True)
        mask = self._asked(rules.mask or rules.observe, player)
        flags = _flat(mask if rules.mask else mask[rules.mask_key])
        require(flags.size == self.choices, f"the mask needs {self.choices} flags, one a choice")
        assign(legal, flags)
        self._can_move.put([player], FUNCTIONS[np.any](legal))

    def _decide(self, player: Value) -> None:
        first, legal = 0, self._legal.at(player)
        for head, (choices, low, high) in enumerate(self.rules.heads):
            best, largest = Variable(0), Variable(-np.inf)
            for choice in repeat(choices):
                output = self._outputs.get(first + choice)
                with when(legal.get(first + choice) & (output > largest.value)):
                    best.value, largest.value = choice, output
            number = (
                best.value if choices else applied("squash", self._outputs.get(first), low, high)
            )
            self._actions.put([player, head], number)
            first += max(1, choices)

    def _step(self, _: Value) -> None:
        rules = self.rules
        actions = tuple(rules.decode(items_of(row)) for row in items_of(self._actions))
        given = self.state.read(), actions if rules.players > 1 else actions[0], Random(self._words)
        result = called(rules.step, *given[: 2 + rules.takes_random])
        if not (isinstance(result, tuple) and len(result) == 3):
            raise Unsupported("step must return (state, reward, terminated)")
        state, reward, is_over = result
        rewards = [reward, -reward] if is_number(reward) else items_of(reward, rules.players)
        self._header.put([OVER], truth(is_over))
        self.state.write(state)
        spoiled = Variable(False)  # it would fail every test for an ending, and score well
        for view in self.state.floats():
            for (cell,) in together(view.shape, view):
                spoiled.value |= cell.get() != cell.get()
        for player, own in enumerate(rewards):
            self._rewards.put([player], select(spoiled.value, np.nan, cast(own, float)))

    def _describe(self, _: Value) -> None:
        rules = self.rules
        given = (
            as_array(called(rules.describe, self.state.read())) if rules.describe else self._seen
        )
        for part, place in enumerate(rules.places):
            self._ending.put([part], subscript(given, place))


def _flat(mask: Value) -> Value:
    """A MultiDiscrete space has flags for each of its parts."""
    if isinstance(mask, tuple | list) and not all(map(is_number, mask)):
        return FUNCTIONS[np.concatenate](mask, None)
    return ravel(as_array(mask))
