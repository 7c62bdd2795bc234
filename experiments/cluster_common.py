"""A Dask cluster of real processes, every port of which is on loopback."""

import json
import os
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

from distributed import Client

LOOPBACK = ["--host=127.0.0.1", "--dashboard-address=127.0.0.1:0", "--no-dashboard"]


class Cluster:
    """A Dask scheduler, and a worker for each call of `add`, in a temporary folder."""

    def __init__(self, workers: int = 0) -> None:
        self._first_workers = workers
        self.workers: list[subprocess.Popen] = []

    def __enter__(self) -> "Cluster":
        self._folder = tempfile.TemporaryDirectory()
        file = Path(self._folder.name, "scheduler.json")
        self.scheduler = self._start("scheduler", "--port=0", f"--scheduler-file={file}")
        try:
            self.address = self._address_in(file)
            for _ in range(self._first_workers):
                self.add()
            if self.workers:
                with Client(self.address, set_as_default=False) as client:
                    client.wait_for_workers(len(self.workers), timeout=600)
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        for process in [*self.workers, self.scheduler]:
            process.kill()
            process.wait()
        self._folder.cleanup()

    def add(self, threads: int = 1, **variables: str) -> None:
        options = f"--nthreads={threads}", "--no-nanny", f"--local-directory={self._folder.name}"
        self.workers.append(self._start("worker", self.address, *options, **variables))

    def send(self, signal: int) -> None:
        for process in [self.scheduler, *self.workers]:
            process.send_signal(signal)

    def _start(self, *arguments: str, **variables: str) -> subprocess.Popen:
        return subprocess.Popen(
            [sys.executable, "-m", "dask", *arguments, *LOOPBACK],
            cwd=self._folder.name,
            env={"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1", **os.environ, **variables},
            stderr=subprocess.DEVNULL,
        )

    def _address_in(self, file: Path) -> str:
        while self.scheduler.poll() is None:
            with suppress(FileNotFoundError, ValueError):
                return json.loads(file.read_text())["address"]
            time.sleep(0.05)
        raise SystemExit("the scheduler did not start")
