"""Environments whose true score is easy to get wrong."""

import os
import time

import gymnasium
import numpy as np
from gymnasium.spaces import Box, Dict, Discrete, MultiBinary

import evo


class Aim(gymnasium.Env):
    """Shows a cue, around an offset, and pays for an action that matches it."""

    observation_space = Box(-np.inf, np.inf, (1,), np.float64)

    def __init__(self, offset=0.0, scale=1.0, low=-1.0, high=1.0, steps=3):
        self.offset, self.scale, self.steps = offset, scale, steps
        self.action_space = Box(low, high, (1,))

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.left = self.steps
        return self.shown(), {}

    def shown(self):
        self.cue = self.np_random.uniform(-1, 1)
        return np.array([self.offset + self.scale * self.cue])

    def wanted(self):
        return self.cue / 2

    def step(self, action):
        self.left -= 1
        reward = -float((action[0] - self.wanted()) ** 2)
        return self.shown(), reward, self.left == 0, False, {}


class Days(Aim):
    """Each reset moves on to the next day of a data set, and each day wants another action."""

    def __init__(self, days=10, **options):
        super().__init__(**options)
        self.days, self.day = days, -1

    def reset(self, **options):
        self.day = (self.day + 1) % self.days
        return super().reset(**options)

    def shown(self):
        super().shown()
        return np.array([self.offset + self.scale * self.wanted()])

    def wanted(self):
        return (self.day % 10 - 4.5) / 6


class Worn(Aim):
    """An environment in which one episode's steps change the next episode."""

    wear = 0.0

    def wanted(self):
        self.wear = 0.9 * self.wear + 0.05
        return self.cue / 2 + self.wear


class BuiltAtRandom(Aim):
    """Draws its bias as it is built, from no seed."""

    def __init__(self, **options):
        super().__init__(**options)
        self.bias = np.random.default_rng().uniform(-1, 1)

    def wanted(self):
        return self.bias


class Centred(gymnasium.ObservationWrapper):
    """A home-made normaliser, which learns."""

    total = count = 0

    def observation(self, observation):
        self.total, self.count = self.total + observation, self.count + 1
        return observation - self.total / self.count


class BadToBuild(Aim):
    def __init__(self, fault, place):
        super().__init__()
        self.fault, self.place = fault, place
        self.fail("constructor")

    def close(self):
        self.fail("close")

    def fail(self, place):
        if place == self.place:
            time.sleep(600) if self.fault == "stall" else os.abort()


class Loan(Aim):
    """Pays what is borrowed at once, and takes it back twice over as it ends itself."""

    def __init__(self, steps=1500, is_truncated=False):
        super().__init__(low=0.5, steps=steps)
        self.is_truncated = is_truncated

    def reset(self, **options):
        self.debt = 0.0
        return super().reset(**options)

    def step(self, action):
        observation, _, is_over, *_ = super().step(action)
        self.debt += float(action[0])
        reward = float(action[0]) - 2 * self.debt * is_over
        ends = (False, is_over) if self.is_truncated else (is_over, False)
        return observation, reward, *ends, {}


class Shelf(gymnasium.Env):
    """Item n is worth n, and must be in stock. `way` is how the mask says which are."""

    action_space = Discrete(5)

    def __init__(self, way):
        self.way, self.observation_space = way, Box(0, 1, (1,))
        if way == "observation":
            self.observation_space = Dict(action_mask=MultiBinary(5))
        if way == "method":
            self.action_masks = lambda: self.stock

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.left = 2 + self.np_random.integers(4)
        return self.shown()

    def shown(self):
        self.stock = np.int8([1, *self.np_random.integers(0, 2, 4)])
        masks = {"info": self.stock, "list": self.stock.tolist(), "tuple": tuple(self.stock)}
        if self.way == "sometimes" and self.stock[1]:
            self.stock[:] = 1
        elif self.way == "sometimes":
            masks["sometimes"] = self.stock
        seen = {"action_mask": self.stock} if self.way == "observation" else np.ones(1, np.float32)
        return seen, {"action_mask": masks[self.way]} if self.way in masks else {}

    def step(self, action):
        assert self.stock[action], "that item is out of stock"
        self.left -= 1
        observation, info = self.shown()
        return observation, float(action), self.left == 0, False, info


class Switches(Aim):
    """Pays for each bit that is on. Its mask holds a bit off with 0 and on with 1; 2 frees it."""

    def __init__(self, kinds=3):
        super().__init__()
        self.action_space, self.kinds = MultiBinary(4), kinds

    def reset(self, **options):
        return super().reset(**options)[0], self.info()

    def info(self):
        self.mask = self.np_random.integers(self.kinds, size=4, dtype=np.int8)
        return {"action_mask": self.mask}

    def step(self, action):
        assert ((action == self.mask) | (self.mask == 2)).all(), "a held bit was changed"
        observation, _, *ends, _ = super().step(action)
        return observation, float(action.sum()), *ends, self.info()


class Placeholder(Aim):
    """Shows zeros after its last step, as many environments do."""

    def step(self, action):
        observation, reward, is_over, *rest = super().step(action)
        return observation * (not is_over), reward, is_over, *rest


class Regimes(Days):
    """The first third of the days pays 1 more, so a score of the first days alone is false."""

    def shown(self):
        return np.append(super().shown(), self.day / self.days)

    observation_space = Box(-np.inf, np.inf, (2,), np.float64)

    def step(self, action):
        observation, reward, *rest = super().step(action)
        return observation, reward + (self.day < self.days / 3), *rest


def gap(result, env, episodes=300):
    """Return the distance from the reported score to the true one, in standard errors."""
    true, error = own_loop(evo.load(result.out), env, episodes)
    return abs(result.score - true) / (
        np.hypot(error, result.standard_error) + 1e-6 * (1 + abs(true))
    )


def own_loop(policy, env, episodes=300):
    """Return the mean return and its standard error, as a user would measure them."""
    returns = np.zeros(episodes)
    for episode in range(episodes):
        (observation, info), done = env.reset(seed=10**6 + episode), False
        policy.reset()
        while not done:
            has_method = env.has_wrapper_attr("action_masks")
            mask = env.get_wrapper_attr("action_masks")() if has_method else info.get("action_mask")
            observation, reward, terminated, truncated, info = env.step(policy(observation, mask))
            returns[episode] += reward
            done = terminated or truncated
    return returns.mean(), returns.std() / np.sqrt(episodes)
