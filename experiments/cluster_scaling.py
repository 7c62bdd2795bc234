"""Measure the speed-up of many Dask workers. The environment sleeps, so few cores suffice."""

import argparse
import time

import gymnasium
import numpy as np
from cluster_common import Cluster
from common import print_machine, whole_run_pace
from distributed import Client

# An idle Dask worker spends about 4% of a core on watching itself, and these share a few cores.
CALM = {
    "DASK_DISTRIBUTED__ADMIN__TICK__INTERVAL": "1s",
    "DASK_DISTRIBUTED__ADMIN__SYSTEM_MONITOR__INTERVAL": "10s",
    "DASK_DISTRIBUTED__WORKER__MEMORY__MONITOR_INTERVAL": "10s",
    "DASK_DISTRIBUTED__WORKER__PROFILE__ENABLED": "False",
}


class Sleeper(gymnasium.Env):
    observation_space = action_space = gymnasium.spaces.Box(-1, 1, (1,))

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.cue = self.np_random.uniform(-1, 1, 1).astype(np.float32)
        return self.cue, {}

    def step(self, action):
        time.sleep(0.01)
        return self.cue, -abs(float(action[0] - self.cue[0])), False, False, {}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--workers", type=int, default=32)
    parser.add_argument("--threads", type=int, default=1, help="of each worker")
    parser.add_argument("--generations", type=int, default=3)
    args = parser.parse_args()
    print_machine()

    def one_local_worker() -> float:
        few = {"strategy": "ga", "population": 4, "finalist_episodes": 0, "validation_episodes": 1}
        return whole_run_pace(Sleeper, max_steps=2, generations=4, workers=1, **few)

    before = one_local_worker()
    with Cluster() as cluster, Client(cluster.address, set_as_default=False) as client:
        for _ in range(args.workers):
            cluster.add(args.threads, **CALM)
        client.wait_for_workers(args.workers)
        together = whole_run_pace(
            Sleeper, strategy="ga", max_steps=10, generations=args.generations, scheduler=client
        )
    alone, count = max(before, one_local_worker()), args.workers * args.threads
    print(f"one local worker: {alone:.1f} steps/s")
    print(f"{args.workers} Dask workers, {count} threads: {together:,.0f} steps/s")
    print(f"{together / alone:.1f} times as fast: {together / alone / count:.0%} of linear")


if __name__ == "__main__":
    main()
