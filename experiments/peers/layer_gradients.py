"""Time the gradient of a few layered networks in JAX or PyTorch, in its quickest form.

layer_gradients.py jax|torch POPULATION ROWS REPEATS WIDTH...
"""

import json
import os
import sys
import timeit
from collections.abc import Callable, Iterator
from itertools import pairwise

import numpy as np

library, (population, count, repeats, *widths) = sys.argv[1], map(int, sys.argv[2:])
random = np.random.default_rng(0)
shapes = [(population, rows, to) for of, to in pairwise(widths) for rows in (1, of)]
arrays = [np.float32(random.normal(0, 0.1, shape)) for shape in shapes]  # biases, weights, ...
rows = np.float32(random.normal(size=(count, widths[0])))
labels = random.integers(widths[-1], size=count)


def by_jax() -> Iterator[Callable]:
    """Yield two forms: one device with its threads, and a device for each core."""
    cores = len(os.sched_getaffinity(0))
    os.environ["XLA_FLAGS"] = f"--xla_force_host_platform_device_count={cores}"
    import jax
    from jax.sharding import Mesh, NamedSharding, PartitionSpec

    def loss(own: list, values: jax.Array, shares: jax.Array) -> jax.Array:
        for biases, weights in zip(own[::2], own[1::2], strict=True):
            sums = biases + values @ weights
            values = jax.numpy.tanh(sums)
        return -(jax.nn.log_softmax(sums) * shares).sum(axis=-1).mean()

    batched = jax.vmap(jax.value_and_grad(loss), (0, None, None))
    data, split = (rows, np.eye(widths[-1], dtype=np.float32)[labels]), PartitionSpec("genome")
    for devices in {1, np.gcd(cores, population)}:
        mesh, whole = Mesh(np.array(jax.devices()[:devices]), ("genome",)), PartitionSpec()
        specs = {"in_specs": (split, whole, whole), "out_specs": split, "check_vma": False}
        step = jax.jit(jax.shard_map(batched, mesh=mesh, **specs))
        own = jax.device_put(arrays, NamedSharding(mesh, split))
        given = jax.device_put(data, NamedSharding(mesh, whole))
        yield lambda step=step, own=own, given=given: jax.block_until_ready(step(own, *given))


def by_torch() -> Iterator[Callable]:
    """Yield two forms: all the networks in batched products, and one network at a time."""
    import torch

    given, answers = torch.from_numpy(rows), torch.from_numpy(labels)

    def step(own: list) -> object:
        values = given.expand(len(own[0]), -1, -1)
        for layer, (biases, weights) in enumerate(zip(own[::2], own[1::2], strict=True)):
            values = torch.baddbmm(biases, values.tanh() if layer else values, weights)
        loss = torch.nn.functional.cross_entropy(values.mT, answers.expand(len(values), -1))
        return torch.autograd.grad(loss, own)

    for size in (population, 1):
        groups = [
            [torch.tensor(array[first : first + size], requires_grad=True) for array in arrays]
            for first in range(0, population, size)
        ]
        yield lambda groups=groups: list(map(step, groups))


forms = {"jax": by_jax, "torch": by_torch}[library]()
seconds = min(np.median(timeit.repeat(form, number=1, repeat=repeats)) for form in forms)
print(json.dumps({"seconds": seconds}))
