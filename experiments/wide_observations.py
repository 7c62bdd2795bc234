"""Measure the peak memory of a run with 8,192 observations, in its first generation."""

import resource

import gymnasium
import numpy as np
from common import evolve_briefly, print_machine

POPULATION = 128


class Wide(gymnasium.Env):
    observation_space = gymnasium.spaces.Box(0, 1, (8192,))
    action_space = gymnasium.spaces.Box(-1, 1, (1,))

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        return self.np_random.random(8192, np.float32), {}

    def step(self, action):
        return self.np_random.random(8192, np.float32), float(action[0]), False, False, {}


def main() -> None:
    print_machine()
    peaks = []

    def note_peak(record: object) -> bool:
        peaks.append(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024)
        return True

    result = evolve_briefly(
        Wide, strategy="ga", max_steps=500, population=POPULATION, callback=note_peak
    )
    genes = POPULATION * result.policy.genome.nbytes / 2**20
    worker = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1024
    print(f"genes {genes:.0f} MiB, peak {peaks[0]:.0f} MiB; the largest worker's {worker:.0f} MiB")


if __name__ == "__main__":
    main()
