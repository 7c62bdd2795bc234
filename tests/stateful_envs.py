"""Environments whose true score is easy to get wrong."""

import os
import time

import gymnasium
import numpy as np
from gymnasium.spaces import Box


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
    """What an episode's steps leave behind changes the next."""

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


def own_loop(policy, env, episodes=300):
    """The mean return and its standard error, as a user would measure them."""
    returns = np.zeros(episodes)
    for episode in range(episodes):
        observation, done = env.reset(seed=10**6 + episode)[0], False
        policy.reset()
        while not done:
            observation, reward, terminated, truncated, _ = env.step(policy(observation))
            returns[episode] += reward
            done = terminated or truncated
    return returns.mean(), returns.std() / np.sqrt(episodes)
