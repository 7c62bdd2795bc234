"""Play a chunk of episodes in Gymnasium environments, several side by side."""

import copy
import math
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import count
from numbers import Real
from typing import Any

import numpy as np
from gymnasium.wrappers import OrderEnforcing, TimeLimit

from ...compiler.environment import TERMS_KEY
from ...errors import EvoError
from ...kernels.device import Outcome
from ...network.interface import NO_NOISE, NOTHING_MASKED
from ..baselines import RandomOutputs, baseline_generator
from ..compiled.behaviours import Behaviour
from ..failures import BrokenContract, failure
from ..games.opponent import seat_opposite
from ..games.players import archived_player
from ..games.seat import seat_with_rivals
from ..parallel.jobs import Chunk, Heartbeat, Scorer, as_descriptors
from ..seeding import release_generators, seed_generators_for
from ..task import BEHAVIOURS, BY_OBSERVATION, undescribed
from .behaviours import Tally, behaviour_in
from .spec import Env, EnvironmentSpec


class GymnasiumScorer(Scorer):
    """Plays chunks in Gymnasium. It keeps an environment for each slot between chunks."""

    def __init__(self, spec: EnvironmentSpec) -> None:
        self.spec = spec
        self._envs: dict[int, Env] = {}
        self._places: dict[int, int] = {}  # each slot's count of resets so far
        self._behaviours: dict[str, Behaviour] = {}

    def __call__(self, chunk: Chunk, heartbeat: Heartbeat) -> Outcome:
        if (body := next(iter(chunk.rules.bodies), None)) != self.spec.body:
            self.close()
            self.spec = replace(self.spec, body=body)
        try:
            return _Slots(self, chunk, heartbeat).play()
        except EvoError:
            if not chunk.rules.is_baseline:
                raise
        self._envs.clear()  # an exception may have left an environment in any state
        return chunk.blank_outcome()._replace(returns=np.full(len(chunk.seeds), math.nan))

    def env(self, slot: int, rebuild: bool, place: int | None = None) -> tuple[Env, int]:
        """Return a slot's environment, and how many extra resets bring it to `place`.

        `place` is an index in the cycle of starting points that the environment's resets go
        through. An environment that is already past it is rebuilt.
        """
        is_past = place is not None and place < self._places.get(slot, 0)
        if (rebuild or is_past) and slot in self._envs:
            self._envs.pop(slot).close()
        if slot not in self._envs:
            self._envs[slot], self._places[slot] = self.spec.make(), 0
        skipped = 0 if place is None else place - self._places[slot]
        self._places[slot] += skipped + 1
        return self._envs[slot], skipped

    def behaviour(self, env: Env, kind: str) -> Behaviour:
        """Return how a robot is measured, which is the same in every slot."""
        if kind not in self._behaviours:
            self._behaviours[kind] = behaviour_in(env, kind)
        return self._behaviours[kind]

    def close(self) -> None:
        release_generators(self)
        while self._envs:
            self._envs.popitem()[1].close()


@dataclass(slots=True)
class _Episode:
    """An episode that is being played in a slot."""

    slot: int
    job: int
    seed: int
    step: Callable[[Any], Any]
    # This and `action` are views of the slot's rows, without the network's memory units.
    observation: Any
    action: Any
    terms: list[float]  # the sum of each reward term so far
    steps: int = 0
    total: float = 0.0
    random: np.random.Generator | None = None  # set for a baseline that plays at random
    tally: Tally | None = None  # accumulates a robot's behaviour descriptors


class _Slots:
    """The state of one chunk. A slot holds a live episode, and takes the next when that ends."""

    def __init__(self, scorer: GymnasiumScorer, chunk: Chunk, heartbeat: Heartbeat) -> None:
        self.scorer, self.chunk, self.heartbeat = scorer, chunk, heartbeat
        jobs, interface = len(chunk.seeds), chunk.interface
        self.outcome, self.recorded_steps = chunk.unplayed_outcome(), chunk.noise.shape[1]
        self.waiting = iter(_in_cycle_order(chunk))
        self.random_outputs = RandomOutputs(interface.heads) if chunk.rules.at_random else None
        self.live: dict[int, _Episode] = {}  # by slot
        self.endings: dict[int, Any] = {}  # the descriptors of each job that has ended
        self.seated: set[Any] = set()  # the seats whose opponent has been set for this chunk
        self.encode = interface.encode
        self.current = chunk.seeds[0], 0  # (seed, steps) to report if an episode raises

        slots = min(chunk.rules.slots, jobs)
        self.genomes = np.full(slots, -1, np.int64)  # -1 in a slot that has no episode
        self.observations = np.zeros((slots, interface.inputs), np.float32)
        self.actions = interface.new_actions(slots)
        is_noisy = self.recorded_steps or self.random_outputs
        self.noise = np.zeros((slots, interface.outputs), np.float32) if is_noisy else NO_NOISE
        self._use_masks(NOTHING_MASKED)

    def play(self) -> Outcome:
        if time.time() > self.chunk.rules.deadline:
            return self.outcome
        self.act()  # compile the forward pass now, before the stall timeout starts
        try:
            for slot in range(len(self.genomes)):
                self._begin(slot)
            self._step_until_done()
        except EvoError:
            raise
        except (Exception, SystemExit) as error:
            episode = "seed {}, after {} steps".format(*self.current)
            raise failure(f"the environment (reset with {episode})", error) from None
        inputs = self.outcome.inputs
        lived = np.arange(self.recorded_steps) < self.outcome.steps[:, None]
        lived |= self.outcome.masked.all(axis=2)
        inputs[lived] = self.chunk.interface.scaled(inputs[lived])
        if not self.endings:
            return self.outcome
        given = as_descriptors(np, list(self.endings.values()), len(self.endings))
        descriptors = np.full((len(inputs), given.shape[1]), np.nan, np.float32)
        descriptors[list(self.endings)] = given
        return self.outcome._replace(descriptors=descriptors)

    def _step_until_done(self) -> None:
        """Play all the episodes. This loop is inlined for speed."""
        interface, max_steps, live = self.chunk.interface, self.chunk.rules.max_steps, self.live
        decode, calling = interface.actions.decode, self.heartbeat.calling
        recorded, deadline = self.recorded_steps, self.chunk.rules.deadline
        episode = None
        try:
            while live and time.time() < deadline:
                episode = None
                for episode in (
                    tuple(live.values()) if self.act() < 0 else self._fail_nan_episodes()
                ):
                    calling(episode.seed)
                    stepped = episode.step(decode(episode.action))
                    observation, reward, terminated, truncated, info = stepped
                    episode.steps += 1
                    episode.total += (reward := checked_reward(reward))
                    if episode.terms:
                        self._add_terms(episode, info)
                    if episode.tally:
                        episode.tally.add_step()
                    if episode.steps <= recorded:
                        self.outcome.rewards[episode.job, episode.steps - 1] = reward
                    has_failed = episode.total != episode.total
                    if terminated or truncated or has_failed or episode.steps >= max_steps:
                        self._describe(episode, observation, info)
                        if episode.steps < recorded and not (terminated or has_failed):
                            self._record_cut(episode, observation)
                        ended, episode = episode, None
                        self._end(ended)
                    else:
                        self._observe(episode, observation, info)
        finally:
            self.current = (episode.seed, episode.steps) if episode else self.current

    def _fail_nan_episodes(self) -> list[_Episode]:
        """Fail the episodes that observe NaN, and return the others."""
        others = []
        for episode in tuple(self.live.values()):
            if np.isnan(episode.observation).any():
                episode.total = math.nan
                self._end(episode)
            else:
                others.append(episode)
        return others

    def _add_terms(self, episode: _Episode, info: Any) -> None:
        given = reward_terms_in(info)
        for place, name in enumerate(self.chunk.rules.terms):
            episode.terms[place] += given.get(name, 0)

    def _describe(self, episode: _Episode, observation: Any, info: Any) -> None:
        wanted = self.chunk.rules.descriptors
        if episode.tally:
            self.endings[episode.job] = episode.tally.descriptors()
        elif wanted == "task":
            if "descriptors" not in (info or {}):
                raise undescribed(f'put them in info["descriptors"], or {BY_OBSERVATION}')
            self.endings[episode.job] = copy.copy(info["descriptors"])
        elif wanted:
            self.chunk.interface.observations.encode(observation, episode.observation)
            self.endings[episode.job] = episode.observation[wanted]

    def _end(self, episode: _Episode) -> None:
        self.outcome.returns[episode.job] = episode.total
        self.outcome.steps[episode.job] = episode.steps
        self.outcome.terms[episode.job] = episode.terms
        self.heartbeat.finished()
        self._begin(episode.slot)

    def _begin(self, slot: int) -> None:
        if (job := next(self.waiting, None)) is None:
            self.genomes[slot] = -1
            del self.live[slot]
            return
        seed, rules = self.chunk.seeds[job], self.chunk.rules
        self.current = seed, 0
        self.heartbeat.calling(seed)
        place = place_in_cycle(seed, rules.cycle) if rules.cycle > 1 else None
        rebuild = job == 0 if rules.is_sequential else rules.rebuild
        env, skipped = self.scorer.env(slot, rebuild, place)
        if seat := seat_with_rivals(env):
            self._seat_opponent(seat)
        for _ in range(skipped):
            self.heartbeat.calling(seed)
            env.reset(seed=seed)
        step = without_guards(env, rules.max_steps).step
        interface = self.chunk.interface
        observation, memory = np.split(self.observations[slot], [interface.observations.width])
        action, memory[:] = self.actions[slot, : len(interface.actions.heads)], 0
        episode = _Episode(slot, job, seed, step, observation, action, [0.0] * len(rules.terms))
        if self.random_outputs:
            episode.random = baseline_generator(seed)
        if rules.descriptors in BEHAVIOURS:
            episode.tally = Tally(env, self.scorer.behaviour(env, str(rules.descriptors)))
        self.live[slot], self.genomes[slot] = episode, self.chunk.genomes[job]
        seed_generators_for(self.scorer, seed % 2**32)  # many environments use np.random unseeded
        observation, info = env.reset(seed=seed)
        self._observe(episode, observation, info)

    def _seat_opponent(self, seat: Any) -> None:
        if seat in self.seated:
            return
        rules = self.chunk.rules
        self.seated.add(seat)
        if rules.is_test:
            seat_opposite(seat, self.scorer.spec.opponent.value)
        else:
            seat.face(rules.opponents and archived_player(rules.opponents, self.chunk.interface))

    def _observe(self, episode: _Episode, observation: Any, info: Any) -> None:
        try:
            self.encode(observation, episode.observation)
        except (ValueError, TypeError, KeyError) as error:
            raise BrokenContract(f"its observation does not fit its space: {error}") from None
        if self.has_masks or (info and info.get("action_mask") is not None):
            self._mask(episode.slot, info.get("action_mask") if info else None)
        if self.recorded_steps and episode.steps <= self.recorded_steps:
            self._record(episode)
        elif episode.random and self.random_outputs:
            self.noise[episode.slot] = self.random_outputs(episode.random)

    def _mask(self, slot: int, mask: Any) -> None:
        interface = self.chunk.interface
        if not self.has_masks:
            self._use_masks(np.zeros((len(self.genomes), interface.outputs), np.int8))
        try:
            self.masked[slot, : interface.actions.width] = interface.actions.forbidden(mask)
        except (ValueError, TypeError, KeyError) as error:
            raise BrokenContract(f"its action_mask does not fit its space: {error}") from None

    def _use_masks(self, masked: Any) -> None:
        self.masked, self.has_masks = masked, bool(masked.size)
        arrays = self.genomes, self.observations, masked, self.noise, self.actions
        self.act = self.chunk.interface.actor(self.chunk.layout, self.chunk.genes, *arrays)

    def _record(self, episode: _Episode) -> None:
        place, slot = (episode.job, episode.steps), episode.slot
        if episode.steps == self.recorded_steps:
            self.noise[slot] = 0
            return
        self.outcome.inputs[place] = self.observations[slot]
        self.noise[slot] = self.chunk.noise[place]
        if self.has_masks:
            self.outcome.masked[place] = self.masked[slot]

    def _record_cut(self, episode: _Episode, observation: Any) -> None:
        """Record a truncated episode's last observation, unless that is only a placeholder."""
        place = episode.job, episode.steps
        with suppress(ValueError, TypeError, KeyError):
            self.encode(observation, episode.observation)
            self.outcome.inputs[place] = self.observations[episode.slot]
            self.outcome.masked[place] = True


def place_in_cycle(seed: int, cycle: int) -> int:
    """Return the starting point for a seed's episode, as an index in a cycle of `cycle` resets.

    The seeds of consecutive episodes differ by 4. Fibonacci hashing (multiplying by the golden
    ratio) spreads any consecutive episodes evenly over the cycle.
    """
    return (seed // 4 * 0x9E3779B9 % 2**32) * cycle >> 32


def _in_cycle_order(chunk: Chunk) -> list[int]:
    """Order the jobs in sweeps through the cycle, since going back needs a new environment."""
    jobs = range(len(chunk.seeds))
    if chunk.rules.cycle == 1:
        return list(jobs)
    places = [place_in_cycle(seed, chunk.rules.cycle) for seed in chunk.seeds]
    visits = {place: count() for place in places}
    sweeps = [next(visits[place]) for place in places]
    return sorted(jobs, key=lambda job: (sweeps[job], places[job]))


def without_guards(env: Any, max_steps: int) -> Any:
    """Strip OrderEnforcing and a redundant TimeLimit, since the caller does their work."""
    while type(env) is OrderEnforcing or (
        type(env) is TimeLimit and env._max_episode_steps >= max_steps
    ):
        env = env.env
    return env


def reward_terms_in(info: Any) -> dict[str, float]:
    """Return the named numbers among a step's reward terms. Anything else there is left out."""
    terms = info.get(TERMS_KEY) if isinstance(info, Mapping) else None
    return {
        name: float(term)
        for name, term in (terms.items() if isinstance(terms, Mapping) else ())
        if isinstance(name, str) and isinstance(term, float | np.bool_ | Real)
    }


def checked_reward(reward: Any) -> float:
    if getattr(reward, "shape", None) == (1,):
        reward = reward[0]
    try:
        return float(reward) if math.isfinite(reward) else math.nan
    except TypeError:
        raise BrokenContract(f"its reward is {reward!r}; return one finite number") from None
