"""A tiny environment whose archive is known: an elite is the point that it aims at."""

import gymnasium
import numpy as np
from gymnasium.spaces import Box
from helpers import small_run

RESETS = []  # the seed of each


class Darts(gymnasium.Env):
    """The observation is the last throw, and the reward falls with its distance from the goal."""

    metadata = {"render_modes": ["rgb_array"], "render_fps": 25}  # noqa: RUF012
    action_space = Box(-1, 1, (2,))

    def __init__(self, x=0.6, y=0.6, noise=0.02, steps=3, seen=2, label="", render_mode=None):
        self.goal, self.noise, self.length = np.array([x, y]), noise, steps
        self.observation_space, self.render_mode = Box(-1, 1, (seen,)), render_mode

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        RESETS.append(seed)
        self.steps, self.throw = 0, np.zeros(self.observation_space.shape, np.float32)
        return self.throw.copy(), {}

    def step(self, action):
        self.steps, self.throw[:2] = self.steps + 1, action
        reward = self.np_random.normal(3 - np.linalg.norm(action - self.goal), self.noise)
        return self.throw.copy(), reward, False, self.steps == self.length, {}

    def render(self):
        """Red and green show the throw, and blue the time."""
        colour = *(127 + 127 * self.throw[:2]), 60 * self.steps
        return np.full((40, 40, 3), colour, np.uint8)


def darts_archive(**settings):
    """Return the directory of a brief run."""
    brief = {"population": 150, "generations": 3, "hidden": 0, "cells": 64, "max_steps": 9}
    archive = {"strategy": "map-elites", "descriptors": [0, 1], "evaluator": "gymnasium"}
    return small_run(f"{__name__}:Darts", **brief | archive | settings).out


def write_archive(columns):
    """Write an archive.csv with just these columns."""
    rows = np.column_stack(list(columns.values()))
    np.savetxt("archive.csv", rows, delimiter=",", header=",".join(columns), comments="")
