"""Play a chunk of episodes in Gymnasium environments, several side by side."""

import math
from typing import Any

import numpy as np

from ..errors import EvoError
from ..kernels.cpu.act import first_row_with_nan
from ..kernels.device import Outcome
from ..network.interface import NO_NOISE, NOTHING_MASKED
from .failures import BrokenContract, failure
from .jobs import Beacon, Chunk
from .recipe import Env, Recipe


class Player:
    """Holds an environment for each slot, made as they are needed and kept between chunks."""

    def __init__(self, recipe: Recipe) -> None:
        self._recipe = recipe
        self._envs: dict[int, Env] = {}

    def __call__(self, chunk: Chunk, beacon: Beacon) -> Outcome:
        return _Table(self, chunk, beacon).play()

    def env(self, slot: int, rebuild: bool) -> Env:
        if rebuild and slot in self._envs:
            self._envs.pop(slot).close()
        if slot not in self._envs:
            self._envs[slot] = self._recipe.make()
        return self._envs[slot]

    def close(self) -> None:
        while self._envs:
            self._envs.popitem()[1].close()


class _Table:
    """The state of one chunk. A slot holds a live episode, and takes the next when that ends."""

    def __init__(self, player: Player, chunk: Chunk, beacon: Beacon) -> None:
        self.player, self.chunk, self.beacon = player, chunk, beacon
        jobs, inputs = len(chunk.seeds), chunk.interface.inputs
        self.returns, self.steps = [0.0] * jobs, [0] * jobs
        self.outcome, self.recorded_steps = chunk.blank_outcome(), chunk.noise.shape[1]
        self.waiting = iter(range(jobs))
        self.live: dict[int, tuple[int, Env]] = {}  # by slot: its job and environment
        self.job = 0  # whose environment was called last

        slots = min(chunk.rules.slots, jobs)
        self.genomes = np.zeros(slots, np.int64)  # -1 in a slot that has no episode left
        self.observations = np.zeros((slots, inputs), np.float32)
        self.masked = NOTHING_MASKED
        outputs = chunk.interface.outputs
        self.noise = np.zeros((slots, outputs), np.float32) if self.recorded_steps else NO_NOISE
        # Looked up once, as they are used at every step.
        self.rows = list(self.observations)
        self.encode, self.decode = (
            chunk.interface.observations.encode,
            chunk.interface.actions.decode,
        )

    def play(self) -> Outcome:
        self._check_observations()  # any compiling happens before the beacon's clock starts
        self._actions()
        try:
            for slot in range(len(self.genomes)):
                self._begin(slot)
            while self.live:
                self._check_observations()
                actions = self._actions()
                for slot in list(self.live):
                    self._step(slot, actions[slot])
        except EvoError:
            raise
        except (Exception, SystemExit) as error:
            episode = f"seed {self.chunk.seeds[self.job]}, after {self.steps[self.job]} steps"
            raise failure(f"the environment (reset with {episode})", error) from None
        steps, inputs = np.array(self.steps, np.int32), self.outcome.inputs
        lived = np.arange(self.recorded_steps) < steps[:, None]
        inputs[lived] = self.chunk.interface.scaled(inputs[lived])
        return self.outcome._replace(returns=np.array(self.returns), steps=steps)

    def _actions(self) -> Any:
        chunk = self.chunk
        return chunk.interface.act(
            chunk.genes, self.genomes, self.observations, self.masked, self.noise
        )

    def _begin(self, slot: int) -> None:
        if (job := next(self.waiting, None)) is None:
            self.genomes[slot] = -1
            del self.live[slot]
            return
        self.job, seed = job, self.chunk.seeds[job]
        self.beacon.calling(seed)
        env = self.player.env(slot, self.chunk.rules.rebuild)
        self.live[slot], self.genomes[slot] = (job, env), self.chunk.genomes[job]
        first: Any
        try:
            first = env.reset(seed=seed)
        except TypeError as error:
            if "unexpected keyword argument" not in str(error):
                raise
            first = None
        match first:
            case (observation, dict() as info):
                self._see(slot, observation, info)
            case _:
                raise BrokenContract(
                    "its reset follows the old Gym API; take the keywords seed and options, and "
                    "return (observation, info)"
                )

    def _step(self, slot: int, action: Any) -> None:
        job, env = self.live[slot]
        self.job = job
        self.beacon.calling(self.chunk.seeds[job])
        stepped: Any = env.step(self.decode(action))
        if len(stepped) != 5:
            raise BrokenContract(
                f"its step gave {len(stepped)} values (the old Gym API has four); return "
                "(observation, reward, terminated, truncated, info)"
            )
        observation, reward, terminated, truncated, info = stepped
        step = self.steps[job]
        self.steps[job] = step + 1
        self.returns[job] += _checked_reward(reward)
        if step < self.recorded_steps:
            self.outcome.rewards[job, step] = reward
        if terminated or truncated or self.steps[job] >= self.chunk.rules.max_steps:
            self.beacon.finished()
            self._begin(slot)
        else:
            self._see(slot, observation, info)

    def _see(self, slot: int, observation: Any, info: Any) -> None:
        interface, job = self.chunk.interface, self.job
        try:
            self.encode(observation, self.rows[slot])
        except (ValueError, TypeError, KeyError) as error:
            raise BrokenContract(f"its observation does not fit its space: {error}") from None

        mask = info.get("action_mask") if info else None
        if mask is not None and not self.masked.size:
            self.masked = np.zeros((len(self.genomes), interface.outputs), np.bool_)
        if self.masked.size:
            try:
                self.masked[slot] = interface.actions.forbidden(mask)
            except (ValueError, TypeError, KeyError) as error:
                raise BrokenContract(f"its action_mask does not fit its space: {error}") from None

        if (step := self.steps[job]) < self.recorded_steps:
            self.outcome.inputs[job, step] = self.rows[slot]
            self.noise[slot] = self.chunk.noise[job, step]
            if self.masked.size:
                self.outcome.masked[job, step] = self.masked[slot]
        elif step == self.recorded_steps > 0:
            self.noise[slot] = 0

    def _check_observations(self) -> None:
        if (slot := first_row_with_nan(self.observations)) >= 0:
            self.job, _ = self.live[slot]
            raise BrokenContract("its observation holds NaN; return numbers")


def _checked_reward(reward: Any) -> float:
    try:
        if math.isfinite(reward):
            return float(reward)
    except TypeError:
        pass
    raise BrokenContract(f"its reward is {reward!r}; return one finite number")
