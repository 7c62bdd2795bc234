"""Measure a generation's traffic and CPU time on Dask, and estimate where scaling ends."""

import socket
import threading
import time
from contextlib import suppress

import numpy as np
import psutil
from cluster_common import Cluster
from common import evolve_briefly, print_machine
from distributed import Client

POPULATION, CORES, CHUNKS_PER_CORE = 10_000, 1_000, 3
BYTES_PER_SECOND = 125e6  # a gigabit
# LunarLander's networks and usual episodes, cut to one step: what travels is the same.
RUN = {"episodes": 1, "finalist_episodes": 4, "validation_episodes": 100, "test_episodes": 1}


class Meter:
    """A relay on loopback, which counts what passes between a client and the scheduler."""

    def __init__(self, scheduler: str) -> None:
        self._target = "127.0.0.1", int(scheduler.rpartition(":")[2])
        self._server = socket.create_server(("127.0.0.1", 0))
        self.address = "tcp://{}:{}".format(*self._server.getsockname())
        self._tallies: list[np.ndarray] = []
        threading.Thread(target=self._accept, daemon=True).start()

    def totals(self) -> np.ndarray:
        """Return the bytes sent, bytes received, and the relay's own processor time."""
        return np.sum(self._tallies, axis=0)

    def _accept(self) -> None:
        while True:
            near, far = self._server.accept()[0], socket.create_connection(self._target)
            for way in [(near, far, 0), (far, near, 1)]:
                threading.Thread(target=self._relay, args=way, daemon=True).start()

    def _relay(self, source: socket.socket, sink: socket.socket, direction: int) -> None:
        self._tallies.append(tally := np.zeros(3))
        with suppress(OSError):
            while data := source.recv(2**20):
                tally[direction] += len(data)
                sink.sendall(data)
                tally[2] = time.thread_time()
            sink.shutdown(socket.SHUT_WR)


def main() -> None:
    print_machine()
    with Cluster(workers=2) as cluster:
        meter, scheduler, readings = (
            Meter(cluster.address),
            psutil.Process(cluster.scheduler.pid),
            [],
        )

        def reading() -> np.ndarray:
            sent, received, relaying = meter.totals()
            seconds = time.process_time() - relaying, sum(scheduler.cpu_times()[:2])
            return np.array([sent, received, *seconds])

        result = evolve_briefly(
            "LunarLander-v3",
            scheduler=meter.address,
            strategy="ga",
            population=POPULATION,
            max_steps=1,
            generations=4,
            stop_at=float("inf"),
            callback=lambda _: readings.append(reading()),
            **RUN,
        )
        sent, received, here, there = np.median(np.diff(readings, axis=0), axis=0)

        with Client(meter.address, set_as_default=False) as client:
            chunks, before = CORES * CHUNKS_PER_CORE, reading()
            client.gather(client.map(len, [b"chunk"] * chunks, pure=False))
            per_chunk = (reading() - before)[2:] / chunks

    genomes = POPULATION * result.policy.genome.nbytes
    print(f"a generation of {POPULATION:,} genomes, which hold {genomes / 1e6:.1f} MB:")
    print(f"  {sent / 1e6:.1f} MB sent, {received / 1e6:.2f} MB received")
    print(f"  processor time: {here:.2f} s in the coordinator, {there:.2f} s in the scheduler")
    print("a further chunk: {:.2f} ms and {:.2f} ms".format(*per_chunk * 1000))
    serial = here + there + chunks * per_chunk.sum() + 2 * (sent + received) / BYTES_PER_SECOND
    print(
        f"estimate for {CORES:,} cores, {chunks:,} chunks and a gigabit network, with no overlap:"
    )
    print(f"  {serial:.1f} s a generation that more cores cannot shorten")
    print(f"  the cores are half idle at {serial * CORES / POPULATION:.2f} s of play per genome")


if __name__ == "__main__":
    main()
