"""An episode of a game, from the seat of the network that is scored, for any device.

`m` is the episode's memory. `shared` is the same for all episodes: see `shared_by`.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from ..activations import activate
from ..maths import tanh
from ..scalar import Array, Integer, Real, float32, scalar
from ..signals import scaled
from .arrays import EXACT
from .dynamics import (
    FAULT,
    OPPONENT_KEY,
    OTHERS_RETURN,
    OVER,
    REWARD,
    SEAT,
    TURN_LIMIT,
    TURNS,
    GameDynamics,
)
from .opponents import Opponents, member_for, output_noise

_MAX_STEPS, _MEMBERS, _LAST_SHARE, _HIDDEN, _MIXED, _BLOCKS, _GENES, _IMAGE = range(8)
_BLOCK_FIELDS = 6
_whole = np.int64


class Match(NamedTuple):
    """Scalar functions. `totals` is room for the nodes of an opponent."""

    prepare: Callable[..., None]  # (m, shared), once for a memory
    play: Callable[..., None]  # (m, shared, totals, has_outputs): up to the network's next turn
    settle: Callable[..., Real]  # (m): the reward since the last time
    input: Callable[..., Real]  # (m, source, centre, gain)
    is_masked: Callable[..., bool]  # (m, output)
    descriptor: Callable[..., Real]  # (m, part)


def shared_by(dynamics: GameDynamics, opponents: Opponents | None, max_steps: int) -> Array:
    """A header, the memory's image, and the opponents' scaling, blocks and genes."""
    parts: list[Array] = [np.zeros(_IMAGE), dynamics.image]
    parts[0][_MAX_STEPS] = min(max_steps, EXACT)
    if opponents:
        own, (members, genes) = opponents.architecture, opponents.genes.shape
        sizes = members, opponents.last_share, own.hidden, own.mixed, len(own.blocks), genes
        parts[0][_MEMBERS:] = sizes
        parts += [opponents.scaling, np.array(own.blocks)[:, :_BLOCK_FIELDS], opponents.genes]
    return np.concatenate([part.ravel() for part in parts], dtype=np.float32)


def match_of(dynamics: GameDynamics) -> Match:
    observe, mask, decide, step, describe = dynamics.functions
    recalled, seen, given, legal, _, rewards, ending = dynamics.places
    players, memory, observed = (
        dynamics.rules.players,
        dynamics.rules.memory,
        dynamics.rules.observed,
    )
    choices, size, described = dynamics.choices, len(dynamics.image), len(dynamics.rules.places)
    can_move, scaling = legal + players * choices, _IMAGE + size
    blocks = scaling + 2 * observed

    def prepare(m: Array, shared: Array) -> None:
        for cell in range(size):
            m[cell] = shared[_IMAGE + cell]

    @scalar
    def respond(m: Array, shared: Array, totals: Array, member: Integer) -> None:
        count, hidden, genes = (
            _whole(shared[_BLOCKS]),
            _whole(shared[_HIDDEN]),
            _whole(shared[_GENES]),
        )
        first = blocks + count * _BLOCK_FIELDS + member * genes
        kinds = first + genes - hidden - choices
        for block in range(blocks, blocks + count * _BLOCK_FIELDS, _BLOCK_FIELDS):
            first_source, own = _whole(shared[block]), _whole(shared[block + 2]) - observed
            targets, row = _whole(shared[block + 3]), first + _whole(shared[block + 4])
            for target in range(targets):
                totals[own + target] = shared[row + target]
            for source in range(first_source, first_source + _whole(shared[block + 1])):
                node, row = source - observed, row + targets
                if source < observed:
                    centre, gain = shared[scaling + source], shared[scaling + observed + source]
                    value = scaled(m[seen + source], centre, gain)
                elif shared[_MIXED]:
                    value = activate(shared[kinds + node], totals[node])
                else:
                    value = tanh(totals[node])
                for target in range(targets):
                    totals[own + target] += shared[row + target] * value
        for output in range(choices):
            m[given + output] = totals[hidden + output]

    @scalar
    def take_turn(m: Array, shared: Array, totals: Array) -> Integer:
        seat, key, turn = _whole(m[SEAT]), _whole(m[OPPONENT_KEY]), _whole(m[TURNS])
        if players > 1:
            member = member_for(key, turn, _whole(shared[_MEMBERS]), shared[_LAST_SHARE])
            is_networks = m[can_move + 1 - seat] != 0 and member >= 0
            if is_networks:
                fault = observe(m, 1 - seat)
                if fault:
                    return fault
                respond(m, shared, totals, member)
            for output in range(choices if m[can_move + 1 - seat] else 0):
                own = m[given + output] if is_networks else float32(0)
                m[given + output] = own + output_noise(key, turn, output, member)
            decide(m, 1 - seat)
        fault = step(m, seat)
        m[REWARD] += m[rewards + seat]
        m[OTHERS_RETURN] += m[rewards + 1 - seat]
        m[TURNS] += float32(1)
        is_out_of_turns = m[TURNS] >= shared[_MAX_STEPS] and m[TURNS] >= m[TURN_LIMIT]
        if is_out_of_turns or m[REWARD] != m[REWARD]:
            m[OVER] = float32(1)
        return fault

    @scalar
    def until_own_turn(m: Array, shared: Array, totals: Array, has_outputs: bool) -> Integer:
        seat = _whole(m[SEAT])
        for cell in range(memory if has_outputs else 0):
            m[recalled + cell] = tanh(m[given + choices + cell])
        while not m[OVER]:
            if has_outputs:
                decide(m, seat)
                fault = take_turn(m, shared, totals)
                if fault:
                    return fault
            for player in range(0 if m[OVER] else players):
                fault = mask(m, player)
                if fault:
                    return fault
            if players == 1 or m[can_move + seat]:
                break
            has_outputs = True  # with no legal action, any outputs do
        fault = observe(m, seat)
        return describe(m, seat) if m[OVER] and not fault else fault

    def play(m: Array, shared: Array, totals: Array, has_outputs: bool) -> None:
        fault = until_own_turn(m, shared, totals, has_outputs)
        if fault:
            m[FAULT], m[OVER], m[REWARD] = float32(fault), float32(1), float32(np.nan)

    def settle(m: Array) -> Real:
        reward, m[REWARD] = m[REWARD], float32(0)
        return reward

    def input_of(m: Array, source: Integer, centre: Real, gain: Real) -> Real:
        if source >= observed:
            return m[recalled + source - observed]
        if m[seen + source] != m[seen + source]:
            m[REWARD] = float32(np.nan)
        return scaled(m[seen + source], centre, gain)

    def is_masked(m: Array, output: Integer) -> bool:
        return output < choices and not m[legal + _whole(m[SEAT]) * choices + output]

    def descriptor(m: Array, part: Integer) -> Real:
        if part < described:
            return m[ending + part]
        return m[OTHERS_RETURN] if part < described + players - 1 else m[FAULT]

    parts: tuple[Any, ...] = prepare, play, settle, input_of, is_masked, descriptor
    return Match(*map(scalar, parts))
