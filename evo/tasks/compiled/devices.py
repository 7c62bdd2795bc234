"""Try a compiled environment on a device, and choose the device for a cluster's worker."""

from typing import Any

import numpy as np

from ...arrays import Array
from ...kernels.choose import choose_device, workload_obstacle
from ...kernels.device import Device
from ...network.interface import Interface
from ...network.layout import Layout
from ...network.population import Population
from ..parallel.jobs import Chunk
from ..task import zero_noise

TRIAL_NETWORKS = 8
_TRIAL_EPISODES, _TRIAL_STEPS, _TRIAL_ENVIRONMENTS = 2, 4, 32


def trial_rollouts(evaluator: Any, networks: Population, interface: Interface) -> dict[str, Array]:
    """Play the first steps of a few episodes, and return the outcome's arrays by name.

    Whole episodes could not be compared, because chaos magnifies a difference in the last bit.
    """
    brief = evaluator.cut_short(_TRIAL_STEPS)
    noise = zero_noise(interface, _TRIAL_EPISODES, brief.max_steps)
    outcome = brief.play(networks, interface, range(_TRIAL_EPISODES), noise)
    return {f"the episodes' {name}": array for name, array in outcome._asdict().items()}


def trial_transitions(
    evaluator: Any, networks: Population, interface: Interface
) -> dict[str, Array]:
    """Collect a few transitions, as learners do, and return the batch's arrays by name."""
    shape = len(networks), interface.outputs, _TRIAL_STEPS, _TRIAL_ENVIRONMENTS
    seeds, noise = range(_TRIAL_EPISODES), networks.device.xp.zeros(shape, np.float32)
    batch, _ = evaluator.collect(networks, interface, seeds, noise, {}, np.uint64(0), 0)
    parts = "inputs", "outputs", "rewards", "kinds"
    return {f"the transitions' {name}": getattr(batch, name) for name in parts}


class WorkerDevices:
    """Chooses the device on which a worker plays each chunk, as `device="auto"` would.

    A chunk's size depends on the workers' speed, so the choice uses the whole evaluation's size.
    """

    def __init__(self, name: str, evaluator: Any) -> None:
        self._name, self._evaluator = name, evaluator
        self._chosen: dict[tuple[Layout, int], Device] = {}

    def for_chunk(self, chunk: Chunk) -> Device:
        if (work := (chunk.layout, chunk.total)) not in self._chosen:
            self._chosen[work] = self._choose(chunk)
        return self._chosen[work]

    def _choose(self, chunk: Chunk) -> Device:
        operations = self._evaluator.dynamics.length

        def trial(device: Device) -> dict[str, Array]:
            genes = device.xp.asarray(chunk.genes[:TRIAL_NETWORKS])
            networks = Population(chunk.layout, genes, device)
            return trial_rollouts(self._evaluator, networks, chunk.interface)

        return choose_device(
            self._name, 1, lambda driver: workload_obstacle(driver, chunk.total, operations), trial
        )
