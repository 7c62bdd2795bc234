"""A compiled game's dynamics, and the memory that an episode starts with."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from ...arrays import Array
from ...kernels.games.arrays import View, assign, positions, ravel
from ...kernels.games.dynamics import (
    FIRST_WORD,
    OPPONENT_KEY,
    SEAT,
    TURN_LIMIT,
    TURNS,
    GameDynamics,
    GameRules,
)
from ...kernels.games.numpy_library import nearest
from ...kernels.games.opponents import seating
from ...kernels.games.program import Unsupported, Value
from ...kernels.games.random import WORDS, seeded
from ...kernels.games.scalars import cast, repeat, require, select
from ...kernels.games.sequences import as_array, subscript
from ...network.interface import MASK_KEY, Interface
from ...network.spaces import Choices, Codes, Group, OpenCodes, Picture, Space, raw_shape
from ..failures import BrokenContract, users_code
from .env import CompiledEnv, takes_random


def game_dynamics(
    env: CompiledEnv, interface: Interface, describe: Any, places: Any
) -> GameDynamics:
    seen, actions = interface.observations, interface.actions
    with users_code("the environment (reset with seed 0)"):
        example = env.start(np.random.default_rng(0))
        places = range(len(describe(example))) if describe else places or ()
    rules = GameRules(
        *(env.observe, env.step, env.mask, describe, env.players, takes_random(env)),
        observed=seen.width,
        encode=partial(_encode, seen),
        heads=actions.heads,
        decode=partial(_decode, actions),
        mask_key=MASK_KEY if interface.observed_mask else None,
        memory=interface.memory,
        places=places,
    )
    with users_code("the environment's start"):
        try:
            return GameDynamics(rules, example)
        except ValueError as error:
            raise BrokenContract(str(error)) from None


def start_of(env: CompiledEnv, dynamics: GameDynamics, seed: int) -> Array:
    row, generator = np.zeros(dynamics.start_size, np.float32), np.random.default_rng(seed)
    with users_code(f"the environment (reset with seed {seed})"):
        state = env.start(generator)
        try:
            row[-dynamics.state.size :] = dynamics.state.row_of(state)
        except ValueError as error:
            raise BrokenContract(str(error)) from None
    if dynamics.rules.takes_random:
        row[FIRST_WORD : FIRST_WORD + WORDS] = seeded(generator).words
    if env.players > 1:
        row[SEAT], row[OPPONENT_KEY] = seating(seed)
    return row


def resumed(start: Array, dynamics: GameDynamics, game: Any, is_first_turn: bool) -> Array:
    """Return the memory with which a kernel goes on from where a `CompiledGame` stands.

    Its first turn is played from the `start`, so that what the opponent has done by then is paid.
    """
    row = start.copy()
    row[TURN_LIMIT] = game.max_steps
    if not is_first_turn:
        row[TURNS], row[-dynamics.state.size :] = game._steps, dynamics.state.numbers_of(game.state)
        for random in game._further:
            row[FIRST_WORD : FIRST_WORD + WORDS] = random.words
    return row


def _encode(space: Space, value: Value, row: View) -> None:
    """As `Space.encode` does."""
    if isinstance(space, Group):
        for key, part in zip(space.keys or range(len(space.parts)), space.parts, strict=True):
            _encode(part, subscript(value, key), replace(row, shape=(part.width,)))
            row = replace(row, offset=row.offset + part.width)
        return
    shape = raw_shape(space)
    given, problem = as_array(value), f"what is observed must have the shape {shape}"
    if given.ndim != len(shape):
        raise Unsupported(problem)
    for length, wanted in zip(given.shape, shape, strict=True):
        if isinstance(length, int) and length != wanted:
            raise Unsupported(f"{problem}, not {given.shape}")
        require(length == wanted, problem)
    if isinstance(space, Picture):
        return _pool(space, ravel(given), row)
    if not isinstance(space, Choices):
        strides = tuple(step // 8 for step in np.empty(space.shape).strides)
        return assign(replace(row, shape=space.shape, strides=strides), given)
    assign(row, 0)
    flat, counts = ravel(given), space.counts.ravel().astype(int)
    widths = counts + isinstance(space, OpenCodes)
    tables = as_array(np.array([counts, space.starts.ravel(), widths.cumsum() - widths]).T.tolist())
    for entry in repeat(len(counts)):
        count, start, first = (tables.get(entry, column) for column in range(3))
        choice = cast(flat.get(entry), int) - start
        is_known = (choice >= 0) & (choice < count)
        if isinstance(space, OpenCodes):
            row.put([first + count], select(is_known, 0, choice + start))
        elif not isinstance(space, Codes):
            require(is_known, "what is observed is outside its space")
        row.put([first + select(is_known, choice, 0)], is_known)


def _pool(picture: Picture, pixels: View, row: View) -> None:
    """Write the mean of each cell, as `Picture.encode` does."""
    (frames, height, width, channels), (rows, columns) = picture.sizes, picture.cells
    divisors = as_array(picture.divisors[..., 0].tolist())
    assign(row, 0)
    for frame, y, x, channel in positions((frames, height, width, channels)):
        down, across = y * rows // height, x * columns // width
        cell = ((frame * rows + down) * columns + across) * channels + channel
        pixel = pixels.get(((frame * height + y) * width + x) * channels + channel)
        row.put([cell], row.get(cell) + cast(pixel, float) / divisors.get(down, across))


def _decode(space: Any, numbers: list[Value]) -> Value:
    if isinstance(space, Choices):
        starts = space.starts.ravel().tolist()
        chosen = tuple(
            cast(number, int) + start for number, start in zip(numbers, starts, strict=True)
        )
        return chosen if space.shape else chosen[0]
    is_whole = space.dtype.kind != "f"
    return tuple(cast(nearest(number), int) if is_whole else number for number in numbers)
