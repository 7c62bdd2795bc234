"""One environment in each form that evo evaluates: single, in a vector, or as PettingZoo's team.

A form takes a factory of a single environment, and gives a task whose true score is the same.
"""

from functools import partial

import numpy as np
from gymnasium.vector import AutoresetMode, SyncVectorEnv, VectorEnv
from pettingzoo import ParallelEnv
from pettingzoo.utils import parallel_to_aec

_MEMBERS = 4


def single(make):
    return make


def vector(make, mode=AutoresetMode.NEXT_STEP, kind=SyncVectorEnv):
    return lambda num_envs: kind([make] * _MEMBERS, autoreset_mode=mode)


class Native(VectorEnv):
    """A vector environment that shows nothing of its members, as a simulator's own does."""

    def __init__(self, make, num_envs):
        inner = SyncVectorEnv([make] * num_envs)
        self.reset, self.step, self.num_envs = inner.reset, inner.step, num_envs
        self.metadata = inner.metadata
        self.single_observation_space = inner.single_observation_space
        self.single_action_space = inner.single_action_space
        if inner.envs[0].has_wrapper_attr("action_masks"):
            self.action_masks = lambda: np.array(inner.call("action_masks"))


class Team(ParallelEnv):
    """Two players with a copy each of one episode. Both are paid the mean of their rewards."""

    possible_agents, metadata, render_mode = ("left", "right"), {}, None

    def __init__(self, make):
        self.envs = {agent: make() for agent in self.possible_agents}

    def observation_space(self, agent):
        return self.envs[agent].observation_space

    def action_space(self, agent):
        return self.envs[agent].action_space

    def reset(self, seed=None, options=None):
        self.agents = list(self.possible_agents)
        return self.by_agent([env.reset(seed=seed) for env in self.envs.values()])

    def step(self, actions):
        stepped = [env.step(actions[agent]) for agent, env in self.envs.items()]
        observations, rewards, terminations, truncations, infos = self.by_agent(stepped)
        shared = dict.fromkeys(self.agents, np.mean(list(rewards.values())))
        if any(terminations.values()) or any(truncations.values()):
            self.agents = []
        return observations, shared, terminations, truncations, infos

    def by_agent(self, results):
        return [dict(zip(self.envs, each, strict=True)) for each in zip(*results, strict=True)]


FORMS = {
    "single": single,
    "vector": vector,
    "same-step vector": partial(vector, mode=AutoresetMode.SAME_STEP),
    "unresetting vector": partial(vector, mode=AutoresetMode.DISABLED),
    "native vector": lambda make: lambda num_envs: Native(make, _MEMBERS),
    "parallel team": lambda make: lambda: Team(make),
    "team in turn": lambda make: lambda: parallel_to_aec(Team(make)),
}
