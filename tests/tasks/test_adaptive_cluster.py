import dask
import sample_envs
from distributed import Client, LocalCluster
from helpers import small_run

from evo.tasks.parallel.cluster.connection import WORKER_WAIT

LOOPBACK = {"host": "127.0.0.1", "protocol": "tcp://", "dashboard_address": "127.0.0.1:0"}


def test_a_cluster_scales_up_from_zero_and_again_after_losing_its_workers():
    with (
        dask.config.set({WORKER_WAIT: "20s"}),
        LocalCluster(n_workers=0, threads_per_worker=1, processes=False, **LOOPBACK) as cluster,
        Client(cluster, set_as_default=False) as client,
    ):
        cluster.adapt(minimum=0, maximum=1, interval="50ms", wait_count=10**6)
        workers = []

        def retire(record):
            workers.extend(cluster.scheduler.workers)
            if record.generation == 1:
                cluster.sync(cluster.scale_down, list(cluster.workers))

        function = {"task": sample_envs.xor_fitness, "inputs": 2, "outputs": 1, "generations": 2}
        there = small_run(**function, scheduler=client, callback=retire)
    assert there.generations == len(set(workers)) == 2
