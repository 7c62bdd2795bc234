"""Which episodes are played for what. Training, validation and test episodes never overlap."""

from typing import Literal

from ...kernels.device import Device
from ...kernels.draws import stream
from ...network.policy import Policy
from ...network.population import Population
from ...tasks.task import Task
from ..records import Score

Purpose = Literal["warm-up", "training", "validation", "test"]
_PURPOSES: tuple[Purpose, ...] = ("warm-up", "training", "validation", "test")


def episode_seeds(seed: int, purpose: Purpose, count: int, generation: int = 0) -> range:
    """Seeds below 2**31, whose remainder modulo four tells their purpose."""
    first = 4 * (int(stream(seed, purpose, generation)) % 2**28) + _PURPOSES.index(purpose)
    return range(first, first + 4 * count, 4)


def held_out_score(task: Task, policy: Policy, seed: int, episodes: int, device: Device) -> Score:
    alone = Population._of(policy.genome, policy.layout, device)
    seeds = episode_seeds(seed, "test", episodes)
    return Score.of(
        device.to_host(task.test_evaluator.play(alone, policy.interface, seeds).returns)
    )
