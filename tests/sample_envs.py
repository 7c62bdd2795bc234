"""Small environments, sound and broken, as users might write them."""

import os
import random
import signal
import sys
import time
from copy import deepcopy
from pathlib import Path

import gymnasium
import numpy as np
from gymnasium import spaces


class Corridor(gymnasium.Env):
    """Pays for matching a cue, for 1, 3 or 7 steps. It returns its own state array, as some do."""

    observation_space = spaces.Box(-np.inf, np.inf, (1,))
    action_space = spaces.Discrete(2)

    def __init__(self, offset=0.0, truncate=False, flat_pay=False):
        self.offset, self.truncate, self.flat_pay = offset, truncate, flat_pay
        self.cue = np.zeros(1, np.float32)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.left, self.seed = (1, 3, 7)[seed % 3], seed
        return self.next_cue(), {}

    def next_cue(self):
        self.cue[0] = self.offset + self.np_random.uniform(-1, 1)
        return self.cue

    def step(self, action):
        assert self.left > 0, "stepped past the end"
        self.left -= 1
        reward = float(self.flat_pay or action == (self.cue[0] > self.offset))
        over = self.left == 0
        return self.next_cue(), reward, over and not self.truncate, over and self.truncate, {}


class Leaky(Corridor):
    """An environment whose state survives a seeded reset."""

    episodes = 0

    def reset(self, **options):
        self.episodes += 1
        self.offset = self.episodes / 3
        return super().reset(**options)


class Unseeded(Corridor):
    def next_cue(self):
        self.cue[0] = np.random.default_rng().uniform(-1, 1)
        return self.cue


class GloballySeeded(Corridor):
    def reset(self, *, seed=None, options=None):
        random.seed(seed)
        return super().reset(seed=seed)

    def next_cue(self):
        self.cue[0] = random.uniform(-1, 1)
        return self.cue


class Endless(Corridor):
    def step(self, action):
        return self.next_cue(), 1.0, False, False, {}


class Counted(Corridor):
    alive = most_alive = 0

    def __init__(self):
        super().__init__()
        Counted.alive += 1
        Counted.most_alive = max(Counted.most_alive, Counted.alive)

    def close(self):
        Counted.alive -= 1


class Slow(Endless):
    """A slow environment that leaves a file with the id of each process that steps it."""

    def step(self, action):
        Path(f"{os.getpid()}.pid").touch()
        time.sleep(0.001)
        return super().step(action)


class Faulty(Corridor):
    """An environment that works until the file "break" exists."""

    def __init__(self, fault):
        super().__init__()
        self.fault = fault

    def step(self, action):
        stepped = list(super().step(action))
        if not Path("break").exists():
            return stepped
        with Path("seeds").open("a") as seeds:
            print(self.seed, file=seeds)
        match self.fault:
            case "raise":
                raise RuntimeError("the gears jammed")
            case "exit":
                sys.exit(3)
            case "vanish":
                os._exit(4)
            case "crash":
                os.kill(os.getpid(), signal.SIGSEGV)
            case "stall":
                time.sleep(600)
        nan, wide = np.array([np.nan]), np.zeros(2)
        return {
            "nan reward": [stepped[0], np.nan, False, False, {}],
            "wide reward": [stepped[0], wide, False, False, {}],
            "nan observation": [nan, 0, False, False, {}],
            "wide observation": [wide, 0, False, False, {}],
        }[self.fault]


class BrokenReset(Corridor):
    def reset(self, **options):
        raise RuntimeError("no start today")


class Strict(gymnasium.Env):
    """An environment with any pair of spaces, which asserts that actions belong to theirs."""

    def __init__(self, observations, actions):
        self.observation_space, self.action_space = deepcopy(observations), actions

    def reset(self, *, seed=None, options=None):
        self.observation_space.seed(seed)
        return self.observation_space.sample(), {}

    def step(self, action):
        assert action in self.action_space, action
        reward = np.tanh(spaces.flatten(self.action_space, action).astype(float)).mean()
        return self.observation_space.sample(), reward, False, False, {}


class Masked(Corridor):
    action_space = spaces.Discrete(4, start=5)

    def info(self):
        self.mask = np.int8(self.np_random.permutation([0, 0, 1, 1]))
        return {"action_mask": self.mask}

    def reset(self, **options):
        return super().reset(**options)[0], self.info()

    def step(self, action):
        assert self.mask[action - 5], "an illegal move"
        return *super().step(action)[:4], self.info()


class Doubled(gymnasium.RewardWrapper):
    def reward(self, reward):
        return 2 * reward


def xor_fitness(network):
    return -np.sum((network([[0, 0], [0, 1], [1, 0], [1, 1]])[:, 0] - [0, 1, 1, 0]) ** 2)


def batched_xor_fitness(population):
    outputs = population([[0, 0], [0, 1], [1, 0], [1, 1]])[..., 0]
    return -np.sum((outputs - [0, 1, 1, 0]) ** 2, axis=1)


def described_xor_fitness(networks):
    """Return the fitness of a network or a population, with the first output as its descriptor."""
    outputs = networks([[0, 0], [0, 1], [1, 0], [1, 1]])[..., 0].astype(float)
    return -np.mean((outputs - [0, 1, 1, 0]) ** 2, axis=-1), np.tanh(outputs[..., :1])
