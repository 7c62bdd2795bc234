"""Run one seed locally and on Dask workers that join, lag and die, and compare the results."""

import argparse
import signal
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Iterator
from pathlib import Path

from cluster_common import Cluster
from common import EVOLVE, print_machine
from distributed import Client
from kill_and_resume import outcome

import evo

TASKS = {
    "LunarLander-v3": {"population": 48, "max_steps": 200, "validation_episodes": 16},
    "Pendulum-v1": {"population": 2048},
}
COMMON = {
    "strategy": "ga",
    "generations": 6,
    "stop_at": float("inf"),
    "tune_every": 3,
    "tune_rounds": 2,
    "tune_steps": 512,
    "finalist_episodes": 4,
    "test_episodes": 4,
    "device": "cpu",
    "progress": False,
}


def trials(task: str, folder: Path) -> Iterator[tuple[str, Path]]:
    """What was done to each run, and its directory. The first is the local one."""

    def evolve(name: str, **settings: object) -> Path:
        return evo.evolve(task, out=folder / name, **COMMON, **TASKS[task], **settings).out

    yield "locally", evolve("local")
    with Cluster() as cluster, Client(cluster.address, set_as_default=False) as client:
        for count in (1, 2, 3):
            cluster.add()
            client.wait_for_workers(count)
            yield f"on {count} of Dask's workers", evolve(f"on-{count}", scheduler=client)

        def disturb(record: tuple) -> None:
            victim, laggard = cluster.workers[:2]
            if record.generation == 2:  # held with its chunks, so that it dies in mid-generation
                victim.send_signal(signal.SIGSTOP)
                threading.Timer(1, victim.kill).start()
                cluster.add()
            if record.generation == 4:
                laggard.send_signal(signal.SIGSTOP)
                threading.Timer(5, laggard.send_signal, [signal.SIGCONT]).start()

        disturbed = evolve("disturbed", scheduler=client, callback=disturb)
        yield "a worker killed, one added and one paused for 5 s", disturbed
        client.close()

        killed_at = []

        def kill_the_scheduler(record: tuple) -> None:
            if record.generation == 3:
                cluster.scheduler.kill()
                killed_at.append(time.perf_counter())

        try:
            evolve("orphan", scheduler=cluster.address, callback=kill_the_scheduler)
        except evo.EvoError as error:
            print(f"  {time.perf_counter() - killed_at[0]:.1f} s after the kill: {error}")
        else:
            sys.exit("the run went on without its scheduler")
    subprocess.run([*EVOLVE, "resume", folder / "orphan"], check=True, capture_output=True)
    yield "the scheduler killed, then evolve resume", folder / "orphan"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tasks", nargs="+", choices=TASKS, default=list(TASKS))
    args, different = parser.parse_args(), 0
    print_machine()
    for task in args.tasks:
        with tempfile.TemporaryDirectory() as folder:
            runs = trials(task, Path(folder))
            expected = outcome(next(runs)[1])
            for how, run in runs:
                same = outcome(run) == expected
                different += not same
                print(f"{task}, {how}: {'identical' if same else 'DIFFERENT'}", flush=True)
    sys.exit(1 if different else 0)


if __name__ == "__main__":
    main()
