"""One small task with named reward terms, as a CompiledEnv and as a class."""

import gymnasium
import numpy as np
from gymnasium.spaces import Box

import evo

NAMES = ["alive", "miss", "effort", "bonus"]
SPACES = {"observation_space": Box(-np.inf, np.inf, (1,)), "action_space": Box(-1, 1, (1,))}


def terms_of(place, push):
    terms = {"alive": 1, "miss": -abs(place), "effort": -0.1 * push**2}
    if place > 0:  # a term need not be there at every step
        terms["bonus"] = 0.25
    return terms


def start(random):
    return (random.uniform(-1, 1),)


def step(state, action):
    place = state[0] + 0.5 * action[0]
    return (place,), terms_of(place, action[0]), abs(place) > 2


def summed_step(state, action):
    after, terms, is_over = step(state, action)
    return after, terms["alive"] + terms["miss"] + terms["effort"] + terms.get("bonus", 0), is_over


def homing(step=step, **given):
    return evo.CompiledEnv(start=start, step=step, max_steps=8, **SPACES | given)


HOMING = homing()


class Homing(gymnasium.Env):
    observation_space, action_space = SPACES.values()

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.place, self.steps = self.np_random.uniform(-1, 1), 0
        return np.float32([self.place]), {}

    def step(self, action):
        self.place, self.steps = self.place + 0.5 * float(action[0]), self.steps + 1
        self.terms = terms_of(self.place, float(action[0]))
        reward = sum(self.terms.get(name, 0) for name in NAMES)
        ends = abs(self.place) > 2, self.steps == 8
        return np.float32([self.place]), reward, *ends, {"reward_terms": self.terms}


class Unnamed(Homing):
    """An environment whose info holds something other than named numbers as its reward terms."""

    def __init__(self, given):
        self.given = given

    def step(self, action):
        return *super().step(action)[:4], {"reward_terms": self.given}
