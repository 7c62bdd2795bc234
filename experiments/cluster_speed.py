"""Compare the steps per second of one run on two Dask workers and on two local workers."""

import argparse
import signal
from statistics import median

from cluster_common import Cluster
from common import print_machine, whole_run_pace


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--task", default="LunarLander-v3")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--generations", type=int, default=9, help="every 8th has fine-tuning")
    args, ratios = parser.parse_args(), []
    settings = {"generations": args.generations, "workers": 2, "evaluator": "gymnasium"}
    settings |= {"strategy": "ga", "tune_every": 8}
    print_machine()
    with Cluster(workers=2) as cluster:
        for _ in range(args.rounds):
            remote = whole_run_pace(args.task, scheduler=cluster.address, **settings)
            cluster.send(signal.SIGSTOP)  # an idle cluster would still slow the other side
            local = whole_run_pace(args.task, **settings)
            cluster.send(signal.SIGCONT)
            ratios.append(remote / local)
            print(f"Dask {remote:,.0f}, local {local:,.0f} steps/s: {ratios[-1]:.0%}", flush=True)
    print(f"median: {median(ratios):.0%}")


if __name__ == "__main__":
    main()
