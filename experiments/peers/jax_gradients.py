"""Time jit(vmap(grad)) on our kind of network, with an XLA device for each core."""

import json
import os
import sys
import time

os.environ["XLA_FLAGS"] = f"--xla_force_host_platform_device_count={len(os.sched_getaffinity(0))}"

import jax
import jax.numpy as jnp
import numpy as np
from jax.sharding import Mesh, NamedSharding, PartitionSpec

population, inputs, hidden, outputs, count, repeats = map(int, sys.argv[1:])
random = np.random.default_rng(0)
genes = jnp.float32(random.normal(0, 0.2, (population, 1 + inputs + hidden, hidden + outputs)))
rows = jnp.float32(random.normal(size=(count, inputs)))
labels = jax.nn.one_hot(random.integers(outputs, size=count), outputs).T


def loss(genome):
    biases, weights = genome
    totals = (biases + rows @ weights[:inputs]).T
    for node in range(hidden):
        totals = totals[1:] + weights[inputs + node, node + 1 :, None] * jnp.tanh(totals[0])
    return -(jax.nn.log_softmax(totals, axis=0) * labels).sum(axis=0).mean()


mesh, split = Mesh(np.array(jax.devices()), ("genome",)), PartitionSpec("genome")
batched = jax.vmap(jax.value_and_grad(loss))
step = jax.jit(jax.shard_map(batched, mesh=mesh, in_specs=split, out_specs=split, check_vma=False))
genomes = jax.device_put((genes[:, 0], genes[:, 1:]), NamedSharding(mesh, split))
seconds = []
for _ in range(repeats):
    began = time.perf_counter()
    jax.block_until_ready(step(genomes))
    seconds.append(time.perf_counter() - began)
print(json.dumps({"seconds": np.median(seconds), "version": jax.__version__}))
