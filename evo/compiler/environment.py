"""Compile an environment's functions, with the scaling, decoding and masks around them.

A kernel calls four functions, which keep an episode in its memory:

| Function | What it does |
|---|---|
| begin | Takes a memory that holds a start state, and goes on to the first move. |
| sense | Writes the network's scaled inputs as the signals, and reports which outputs are masked. |
| advance | Takes the network's outputs from the signals, and goes on to the next move. |
| finish | Reports the descriptors and the reward terms of an episode that is over or cut. |

In a game of two, `begin` and `advance` may report that they are `WAITING` for the opponent. The
kernel then senses with the opponent's scaling, gives its outputs, and advances again.
"""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from . import opponents
from .abi import (
    LARGEST,
    LAST_SHARE,
    MASKED,
    MAX_STEPS,
    MEMBERS,
    OVER,
    REWARD,
    SCALING,
    WAITING,
)
from .builder import current
from .frontend import mappings
from .frontend.arithmetic import applied, greatest, least
from .frontend.arrays import View, assign, broadcast_loop, constant, empty, flat, positions
from .frontend.context import Build, Retry, Unsupported, Value
from .frontend.equality import class_of
from .frontend.interpreter import called
from .frontend.memory import words_in
from .frontend.python_library import FUNCTIONS, truth
from .frontend.random import WORDS as WORDS
from .frontend.random import Random
from .frontend.scalars import (
    Variable,
    cast,
    floats,
    is_number,
    lowered,
    negated,
    repeat,
    require,
    select,
    when,
    within,
)
from .frontend.sequences import as_array, items_of
from .frontend.subscripts import subscript
from .frontend.unions import by_case
from .ir import FLOAT32, INT32, Function, Memory, Space
from .program import Program, recording_obstacles

TERMS_KEY = "reward_terms"  # in the info of a step
# The indices of the integers that begin a start state. The random generator's words, the network's
# memory units and the environment's state follow them.
# A two-player game ends after MAX_STEPS turns, or after TURN_LIMIT turns if that is more.
SEAT, OPPONENT_KEY, TURNS, TURN_LIMIT, FIRST_WORD = range(5)


@dataclass(frozen=True)
class Rules:
    """The user's functions, and how a network's rows become their arguments and results."""

    observe: Callable[..., Any] | None
    step: Callable[..., Any] | None
    mask: Callable[..., Any] | None
    describe: Callable[..., Any] | None
    players: int
    takes_random: bool
    observed: int  # the number of inputs that the observation gives
    encode: Callable[[Value, View], None]  # writes an observation into a row
    heads: Sequence[tuple[int, float, float]]  # choices (0 for a number), low, high
    decode: Callable[[list[Value]], Value]  # makes an action from a number for each head
    may_see_nan: bool = True
    mask_key: str | None = None  # the key of the mask within the observation
    memory: int = 0
    offsets: Any = None  # subtracted from the observation before it is rounded to float32
    places: Sequence[int] = ()  # descriptors' indices, in `describe`'s result or the observation
    terms: tuple[str, ...] = ()  # the reward terms' names; any that `step` returns are added
    observe_privileged: Callable[..., Any] | None = None
    privileged: int = 0  # how many numbers `observe_privileged` gives

    @property
    def has_mask(self) -> bool:
        return bool(self.mask or self.mask_key)


class Dynamics(Program):
    """An environment as a compiled program. Raises Refusal or StructureMismatch.

    `state` says how the state is laid out. The reported descriptors are followed by the other
    player's return or the sum of each reward term, if there are any, and then by the number of any
    fault. `described` counts all of these.
    """

    def __init__(self, rules: Rules, state: Any, build: Build) -> None:
        self.rules, self.state = rules, state
        self.choices = sum(max(1, choices) for choices, _, _ in rules.heads)
        self.inputs, self.outputs = rules.observed + rules.memory, self.choices + rules.memory
        super().__init__(build)

    @property
    def described(self) -> int:
        return len(self.rules.places) + len(self.rules.terms) + self.rules.players

    @property
    def first_privileged(self) -> int:
        return MASKED + self.outputs + self.described

    @property
    def reported(self) -> int:
        return self.first_privileged + self.rules.privileged

    def numbers_of(self, state: Any) -> Any:
        """Return a start as a row of float64, with zeros for the header and the memory units."""
        first = FIRST_WORD + WORDS + self.rules.memory
        return np.array((*[0] * first, *self.state.numbers_of(state)), float)

    def words_of(self, starts: Any) -> Any:
        """Convert starts[start, number] to the initial int32 words of each episode's memory."""
        first, state = FIRST_WORD + WORDS, FIRST_WORD + WORDS + self.rules.memory
        recalled = np.zeros((len(starts), self.rules.memory * self._float_words), np.int32)
        parts = starts[:, :first].astype(np.int32), recalled, self.state.words_of(starts[:, state:])
        return np.concatenate(parts, axis=1)

    def reserve(self) -> list[View]:
        rules, self._float_words = self.rules, words_in(float)
        self._header, self._words = empty((FIRST_WORD,), np.int32), empty((WORDS,), np.int32)
        self._recalled, state = empty((rules.memory,), float), self.state.reserve()
        self._seen = empty((rules.observed,), float)
        self._legal = empty((rules.players, self.choices), bool)
        self._fault = empty((), np.int32)
        # Only a two-player game uses the next six arrays.
        self._actions = empty((2, len(rules.heads)), float)
        self._unpaid, self._others_return = empty((), float), empty((), float)
        self._is_over, self._has_moved = empty((), bool), empty((), bool)
        self._waiting = empty((), np.int32)
        if rules.terms:
            self._terms = empty((len(rules.terms),), float)  # their sums so far
        if rules.privileged:
            self._privileged = empty((rules.privileged,), float)
        return [*state, *(each for each in vars(self).values() if isinstance(each, View))]

    def write(self) -> list[Function]:
        def fail_episode(fault: Value) -> None:
            with when(fault != 0):
                self._fault.put((), fault)
                for row, number in (REWARD, math.nan), (OVER, 0 - fault), (WAITING, 0):
                    write(Space.REPORT, row, number)

        return [
            self.function("begin", self._begin, fail_episode),
            self.function("advance", self._advance, fail_episode, self._fault),
            self.function("sense", self._sense),
            self.function("finish", self._describe, self._report_ending, self._fault),
        ]

    def results(self) -> list[object]:
        return [Space.SIGNALS, Space.REPORT]

    def _begin(self) -> None:
        self._find_moves()
        if self.rules.players == 1:
            return self._observe(0)
        self._look(negated(self._can_move(self._seat)))

    def _sense(self) -> None:
        rules = self.rules
        for (source,) in positions((rules.observed,)):
            centre, gain = (read(Space.SHARED, SCALING + n + source) for n in (0, self.inputs))
            seen = self._seen.get(source)
            seen = seen if rules.offsets is None else seen - constant(rules.offsets).get(source)
            write(Space.SIGNALS, source, _finite((seen - centre) * gain))
        for (cell,) in positions((rules.memory,)) if rules.memory else ():
            write(Space.SIGNALS, rules.observed + cell, self._recalled.get(cell))
        for (output,) in positions((self.choices,)) if rules.has_mask else ():
            write(Space.REPORT, MASKED + output, negated(self._is_legal(self._seat, output)))
        for (place,) in positions((rules.privileged,)) if rules.privileged else ():
            write(Space.REPORT, self.first_privileged + place, _finite(self._privileged.get(place)))

    def _advance(self) -> None:
        rules, output = self.rules, partial(read, Space.SIGNALS)
        for (cell,) in positions((rules.memory,)) if rules.memory else ():
            self._recalled.put([cell], applied("tanh", output(self.choices + cell)))
        if rules.players > 1:
            return self._advance_game()
        (reward, *_), is_over = self._step([self._decided(0, output)])
        write(Space.REPORT, REWARD, reward)
        write(Space.REPORT, OVER, is_over)
        with when(negated(is_over)):
            self._find_moves()
        self._observe(0, is_over)

    def _describe(self) -> None:
        rules, first = self.rules, MASKED + self.outputs
        with recording_obstacles():
            own = _flat(called(rules.describe, self.state.read())) if rules.describe else self._seen
            for part, place in enumerate(rules.places):
                write(Space.REPORT, first + part, subscript(own, place))
        for term in range(len(rules.terms)):
            write(Space.REPORT, first + len(rules.places) + term, self._terms.get(term))

    def _report_ending(self, fault: Value) -> None:
        if self.rules.players > 1:
            write(Space.REPORT, self.first_privileged - 2, self._others_return.get())
        write(Space.REPORT, self.first_privileged - 1, fault)

    # The user's functions

    def _asked(self, function: Callable[..., Any] | None, player: Value) -> Value:
        state = self.state.read()
        return called(function, *(state, player)[: self.rules.players]) if function else state

    def _observe(self, player: Value, is_over: Value = False) -> None:
        with recording_obstacles():
            self.rules.encode(self._asked(self.rules.observe, player), self._seen)
            if self.rules.privileged:
                assign(self._privileged, _flat(self._asked(self.rules.observe_privileged, player)))
        with when(negated(is_over)):
            self._refuse_nan_in_observation()

    def _refuse_nan_in_observation(self) -> None:
        if self.rules.may_see_nan:
            cells = broadcast_loop(self._seen.shape, self._seen)
            _refuse_nan((cell.get() for (cell,) in cells), "observation")

    def _find_moves(self) -> None:
        rules = self.rules
        for player in range(rules.players) if rules.has_mask else ():
            with recording_obstacles():
                mask = self._asked(rules.mask or rules.observe, player)
                self._set_legal(player, mask if rules.mask else subscript(mask, rules.mask_key))

    def _set_legal(self, player: int, mask: Value) -> None:
        if mask is not True:
            problem = f"the mask needs {self.choices} flags, one a choice"
            require((mask := _flat(mask)).size == self.choices, problem)
        assign(self._legal.at(player), mask)

    def _decided(self, player: Value, output: Callable[[Value], Value]) -> list[Value]:
        """Decode a number for each action head, as `signals.argmax` and `signals.squash` do."""
        numbers, first = [], 0
        for choices, low, high in self.rules.heads:
            best, largest = Variable(0, max(choices - 1, 0)), Variable(-math.inf)
            for (choice,) in positions((choices,)) if choices else ():
                own = output(first + choice)
                with when(self._is_legal(player, first + choice) & (own > largest.value)):
                    best.value, largest.value = choice, own
            numbers.append(
                best.value if choices else _squashed(output(first), float(low), float(high))
            )
            first += max(1, choices)
        return numbers

    def _is_legal(self, player: Value, choice: Value) -> Value:
        if not self.rules.has_mask:
            return True
        flags = [self._legal.get(each, choice) for each in range(self.rules.players)]
        return select(player == 0, flags[0], flags[-1])

    def _step(self, decided: list[list[Value]]) -> tuple[list[Value], Value]:
        """Take a step, and return each player's reward, and whether it was the last."""
        rules, actions = self.rules, tuple(map(self.rules.decode, decided))
        given = self.state.read(), actions if rules.players > 1 else actions[0], Random(self._words)
        with recording_obstacles():
            assert rules.step
            result = called(rules.step, *given[: 2 + rules.takes_random])
            if not (isinstance(result, tuple) and len(result) == 3):
                raise Unsupported("step must return (state, reward, terminated)")
            state, reward, is_over = result
            reward = by_case(self._summed, reward)
            rewards = [reward] if is_number(reward) else items_of(reward, rules.players)
            rewards, is_over = [cast(each, float) for each in rewards], truth(is_over)
            self.state.write(state)
            # A NaN compares false, so the episode would never meet its termination condition.
            _refuse_nan(self.state.floats(), "state")
            return [*rewards, -rewards[0]], is_over
        return [0.0, 0.0], False

    def _summed(self, reward: Value) -> Value:
        """Return a reward as it is, or the sum of its terms if it is a dict."""
        if class_of(reward) is not dict:
            return reward
        names, known = list(mappings.entries(reward)), self.rules.terms
        if self.rules.players > 1:
            raise Unsupported("reward terms are for one player; return a number or a pair")
        if not all(isinstance(name, str) for name in names):
            raise Unsupported("the reward's terms need constant strings as their names")
        if new := [name for name in names if name not in known]:
            self.rules = replace(self.rules, terms=(*known, *new))
            raise Retry
        return self._add_terms(reward)

    def _add_terms(self, terms: Value) -> Value:
        """Add a dict's terms to the episode's sums, and return their total. A missing term is 0."""
        total: Value = 0.0
        for place, name in enumerate(self.rules.terms):
            term = by_case(FUNCTIONS[float], mappings.value_of(terms, name, lambda: 0.0))
            self._terms.put([place], self._terms.get(place) + term)
            total = total + term
        return total

    # Two-player games

    @property
    def _seat(self) -> Value:
        return within(cast(self._header.get(SEAT), int), 0, 1) if self.rules.players > 1 else 0

    def _can_move(self, player: Value) -> Value:
        if not self.rules.has_mask:
            return True
        return select(player == 0, *map(FUNCTIONS[np.any], items_of(self._legal)))

    def _advance_game(self) -> None:
        """Take the network's move, and then its opponent's, each only if that player can move."""
        is_other, seat = cast(self._waiting.get() > 0, bool), self._seat
        self._has_moved.put((), self._has_moved.get() | negated(is_other))
        with when(negated(self._is_over.get())):  # the opponent may have ended the game already
            self._choose(seat ^ is_other, is_other)
            is_others_move = Variable(negated(is_other) & self._can_move(1 - seat))
            with when(negated(is_others_move.value)):
                self._take_turn()
                is_others_move.value = negated(self._is_over.get() | self._can_move(seat))
            self._look(is_others_move.value)
        # Any reward from before the network's first move is reported with that move.
        with when((self._waiting.get() == 0) & self._has_moved.get()):
            write(Space.REPORT, REWARD, self._unpaid.get())
            write(Space.REPORT, OVER, self._is_over.get())
            self._unpaid.put((), 0)

    def _choose(self, player: Value, is_other: Value) -> None:
        outputs, member = empty((self.choices,), float), cast(self._waiting.get(), int) - 2
        for output in repeat(self.choices):
            outputs.put([output], select(member == -1, 0.0, read(Space.SIGNALS, output)))
            with when(is_other):
                noise = called(opponents.output_noise, *self._draw(), output, member)
                outputs.put([output], outputs.get(output) + noise)
        numbers = as_array(self._decided(player, outputs.get), float)
        for each in range(2):
            with when(player == each):
                assign(self._actions.at(each), numbers)

    def _take_turn(self) -> None:
        rewards, is_over = self._step([items_of(row) for row in items_of(self._actions)])
        assign(self._actions, 0)  # a player who cannot move is given action 0
        own, others = (select(self._seat == each, *rewards[:2]) for each in range(2))
        self._unpaid.put((), self._unpaid.get() + own)
        self._others_return.put((), self._others_return.get() + others)
        self._header.put([TURNS], turns := self._header.get(TURNS) + 1)
        is_late = (turns >= read(Space.SHARED, MAX_STEPS)) & (turns >= self._header.get(TURN_LIMIT))
        self._is_over.put((), is_over := is_over | is_late | (own != own))
        with when(negated(is_over)):
            self._find_moves()

    def _look(self, is_others_move: Value) -> None:
        """Observe for the player who moves next, unless that player moves at random."""
        waiting = Variable(0)
        with when(is_others_move):
            members = within(cast(read(Space.SHARED, MEMBERS), int), 0, 2**15)
            member = called(
                opponents.member_for, *self._draw(), members, read(Space.SHARED, LAST_SHARE)
            )
            waiting.value = select(self._can_move(1 - self._seat), member + 2, 1)
        self._waiting.put((), waiting.value)
        write(Space.REPORT, WAITING, waiting.value)
        with when(waiting.value != 1):
            self._observe(self._seat ^ cast(is_others_move, bool), self._is_over.get())

    def _draw(self) -> list[Value]:
        """Return the key and the turn number that determine the opponent's random draws."""
        return [within(cast(self._header.get(n), int), 0, 2**30) for n in (OPPONENT_KEY, TURNS)]


def read(space: Space, row: Value) -> Value:
    return floats(current().load(FLOAT32, Memory(space), lowered(row, INT32)))


def write(space: Space, row: Value, number: Value) -> None:
    current().store(Memory(space), lowered(row, INT32), lowered(number, FLOAT32))


def _refuse_nan(numbers: Iterable[Value], what: str) -> None:
    is_sound = Variable(True)
    for number in numbers:
        is_sound.value &= number == number
    require(is_sound.value, f"the {what} is NaN", may_be_rounding=True)


def _finite(x: Value) -> Value:
    return select(x == x, least(greatest(x, -LARGEST), LARGEST), 0.0)


def _squashed(output: Value, low: float, high: float) -> Value:
    if low > -LARGEST and high < LARGEST:
        spread = (high + low) / 2 + (high - low) / 2 * applied("tanh", output)
        return least(greatest(spread, low), high)
    own = _finite(output)
    return low + abs(own) if low > -LARGEST else high - abs(own) if high < LARGEST else own


def _flat(value: Value) -> Value:
    """Flatten a value to a vector. A MultiDiscrete mask comes as one array for each part."""
    if isinstance(value, tuple | list) and not all(map(is_number, value)):
        return FUNCTIONS[np.concatenate](value, None)
    return flat(as_array(value))
