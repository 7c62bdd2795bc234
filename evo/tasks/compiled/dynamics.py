"""Compile a CompiledEnv, and convert its states to a kernel's start states."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

from ...arrays import Array
from ...compiler.environment import (
    FIRST_WORD,
    OPPONENT_KEY,
    SEAT,
    TURN_LIMIT,
    TURNS,
    Dynamics,
    Rules,
)
from ...compiler.frontend.context import Build
from ...compiler.frontend.random import WORDS, seeded
from ...compiler.frontend.state import StateLayout, StructureMismatch
from ...compiler.opponents import seating
from ...network.interface import MASK_KEY, Interface
from ..failures import BrokenContract, failure, users_code
from ..games.compiled import CompiledGame, holds_robot, takes_random
from ..task import BY_OBSERVATION, Descriptors, undescribed
from . import spaces
from .env import CompiledEnv, parts_of

_EXAMPLES = 8  # the number of start states from which the state's types are inferred


def first_state(env: CompiledEnv, seed: int = 0) -> Any:
    with users_code(f"the environment (reset with seed {seed})"):
        return env.start(np.random.default_rng(seed))


def dynamics_of(
    env: CompiledEnv,
    interface: Interface,
    descriptors: Descriptors = None,
    is_precise: bool = False,
) -> Dynamics:
    """Compile the functions as they are now. Raises Refusal."""
    if descriptors == "task" and not env.describe:
        raise undescribed(f"give it a describe function, or {BY_OBSERVATION}")
    examples = [first_state(env, seed) for seed in range(_EXAMPLES)]
    describe = env.describe if descriptors == "task" else None
    with users_code("the environment (reset with seed 0)"):
        places: Sequence[Any] = range(len(describe(examples[0]))) if describe else descriptors or ()
        privileged = np.size(env.observe_privileged(examples[0])) if env.observe_privileged else 0
    seen, actions = interface.observations, interface.actions
    rules = Rules(
        *(env.observe, env.step, env.mask, describe, env.players, takes_random(env)),
        observed=seen.width,
        encode=partial(spaces.encode, seen),
        heads=actions.heads,
        decode=partial(spaces.decode, actions, holds_robot(examples[0])),
        may_see_nan=any(part.dtype.kind == "f" for part in parts_of(env.observation_space)),
        mask_key=MASK_KEY if interface.observed_mask else None,
        memory=interface.memory,
        places=places,
        observe_privileged=env.observe_privileged,
        privileged=privileged,
    )
    try:
        return Dynamics(rules, StateLayout(examples), Build(is_precise))
    except StructureMismatch as error:
        raise failure("the environment's start", BrokenContract(error)) from None


def start_of(env: CompiledEnv, dynamics: Dynamics, seed: int) -> Array:
    """Return an episode's first state, exactly as Gymnasium's `reset(seed=seed)` would draw it."""
    generator = np.random.default_rng(seed)
    try:  # not `users_code`, whose overhead would equal the time of a simple `start`
        row = dynamics.numbers_of(env.start(generator))
    except Exception as error:
        cause = BrokenContract(error) if isinstance(error, StructureMismatch) else error
        raise failure(f"the environment (reset with seed {seed})", cause) from None
    if dynamics.rules.takes_random:
        row[FIRST_WORD : FIRST_WORD + WORDS] = seeded(generator).words
    if env.players > 1:
        row[SEAT], row[OPPONENT_KEY] = seating(seed)
    return row  # type: ignore[no-any-return]


def resumed(start: Array, dynamics: Dynamics, game: CompiledGame, is_first_move: bool) -> Array:
    """Return a start state from which a kernel continues a game that is under way in Python.

    Before the network's first move, the episode's own `start` is used. The kernel then replays any
    earlier moves of the opponent, and counts their rewards.
    """
    row = start.copy() if is_first_move else dynamics.numbers_of(game.state)
    row[:TURNS], row[TURN_LIMIT] = start[:TURNS], game.max_steps
    if not is_first_move:
        row[TURNS] = game.steps * (game.players > 1)
        for random in game.randoms:
            row[FIRST_WORD : FIRST_WORD + WORDS] = random.words
    return row
