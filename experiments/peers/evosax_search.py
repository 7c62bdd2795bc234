"""evosax + gymnax, tuned for CPUs, on the same kind of network as ours. It prints one JSON object.

The tuning: one XLA device for each core, genomes on the last axis, each shared by its episodes, no
auto-reset, and a rollout that stops once every episode has.

    evosax_search.py speed TASK POPULATION HIDDEN EPISODES SECONDS   times whole generations
    evosax_search.py copies ...                                      with a genome's copy an episode
    evosax_search.py cached ...                                      a few genomes at a time

HIDDEN is a count of nodes in a triangle, or the widths of layers, such as 64,64.
"""

import json
import os
import sys
import time
from collections.abc import Callable, Iterator
from functools import partial
from importlib.metadata import version
from itertools import pairwise

os.environ["XLA_FLAGS"] = f"--xla_force_host_platform_device_count={len(os.sched_getaffinity(0))}"

import gymnax
import jax
import jax.numpy as jnp
import numpy as np
import optax
from evosax.algorithms import Open_ES
from jax.sharding import Mesh, NamedSharding, PartitionSpec


def gene_table(inputs: int, hidden: int, outputs: int) -> tuple[np.ndarray, int]:
    """Return each link's index in the flat genome, by source and target, and that genome's size."""
    allowed = np.arange(1 + inputs + hidden)[:, None] <= inputs + np.arange(hidden + outputs)
    size = int(allowed.sum())
    table = np.full(allowed.shape, size)
    table.T[allowed.T] = np.arange(size)
    return table, size


def triangle(genomes: jax.Array, table: np.ndarray, inputs: int, hidden: int) -> Callable:
    """Return a function from observations [input, episode, genome] to outputs, likewise."""
    genes = jnp.pad(genomes, ((0, 0), (0, 1))).T[table][:, :, None]
    biases, *from_inputs = genes[: 1 + inputs]
    from_hidden = [genes[1 + inputs + node, node + 1 :] for node in range(hidden)]

    def network(seen: jax.Array) -> jax.Array:
        sums = biases + sum(links * seen[i] for i, links in enumerate(from_inputs))
        for links in from_hidden:
            sums = sums[1:] + links * jnp.tanh(sums[0])
        return sums

    return network


def layered(genomes: jax.Array, widths: list[int]) -> Callable:
    """Return a layered network, with a batched matrix product for each layer."""
    ends = np.cumsum([(1 + sources) * targets for sources, targets in pairwise(widths)])
    parts = zip(jnp.split(genomes, ends[:-1], axis=1), widths[1:], strict=True)
    blocks = [part.reshape(len(genomes), -1, targets) for part, targets in parts]
    layers = [(block[:, :1], block[:, 1:]) for block in blocks]

    def network(seen: jax.Array) -> jax.Array:
        values = seen.T
        for biases, weights in layers:
            sums = biases + values @ weights
            values = jnp.tanh(sums)
        return sums.T

    return network


def generations(
    task, population, hidden, episodes, spread=0.1, rate=0.1, seed=0, copies=1, cache=0
) -> Iterator[int]:
    """Yield each generation's live steps."""
    env, physics = gymnax.make(task)
    (inputs,) = env.observation_space(physics).shape
    actions = env.action_space(physics)
    outputs = getattr(actions, "n", 1)
    sharing = episodes // copies
    if isinstance(hidden, list):
        widths = [inputs, *hidden, outputs]
        size = sum((1 + sources) * targets for sources, targets in pairwise(widths))
        build = partial(layered, widths=widths)
    else:
        table, size = gene_table(inputs, hidden, outputs)
        build = partial(triangle, table=table, inputs=inputs, hidden=hidden)
    mesh = Mesh(np.array(jax.devices()), ("lane",))
    step = jax.vmap(lambda key, state, action: env.step_env(key, state, action, physics)[:4])

    def rollouts(genomes: jax.Array, keys: jax.Array) -> tuple[jax.Array, jax.Array]:
        keys = keys.reshape(-1, sharing).T.reshape(-1)
        network = build(genomes)

        def policy(seen: jax.Array) -> jax.Array:
            sums = network(seen.T.reshape(inputs, sharing, -1))
            return (
                sums.argmax(axis=0).ravel()
                if outputs > 1
                else actions.high * jnp.tanh(sums.reshape(-1, 1))
            )

        def unfinished(carry: tuple) -> jax.Array:
            return (carry[0] < physics.max_steps_in_episode) & carry[3].any()

        def tick(carry: tuple) -> tuple:
            clock, seen, state, live, returns, steps = carry
            seen, state, reward, ended = step(keys, state, policy(seen))
            return clock + 1, seen, state, live & ~ended, returns + live * reward, steps + live

        seen, state = jax.vmap(env.reset_env, (0, None))(keys, physics)
        zeros = jnp.zeros(len(keys))
        start = 0, seen, state, zeros == 0, zeros, zeros.astype(jnp.int32)
        ended = jax.lax.while_loop(unfinished, tick, start)[4:]
        return tuple(lanes.reshape(sharing, -1).T.ravel() for lanes in ended)

    def in_turn(genomes: jax.Array, keys: jax.Array) -> tuple[jax.Array, jax.Array]:
        """Play the genomes in blocks of `cache` bytes."""
        together = min(len(genomes), 2 ** int(np.log2(max(1, cache // (4 * size)))))
        batches = genomes.reshape(-1, together, size), keys.reshape(-1, together * sharing)
        return tuple(part.ravel() for part in jax.lax.map(lambda b: rollouts(*b), batches))

    lanes, played = PartitionSpec("lane"), in_turn if cache else rollouts
    on_cores = jax.shard_map(played, mesh=mesh, in_specs=lanes, out_specs=lanes, check_vma=False)
    mean = np.random.default_rng(seed).normal(0, 0.3, size).astype(np.float32)
    schedule = optax.constant_schedule(np.float32(spread))
    es = Open_ES(population, mean, optimizer=optax.adam(rate), std_schedule=schedule)

    @jax.jit
    def generation(key: jax.Array, state: object) -> tuple:
        key, asking, starting, telling = jax.random.split(key, 4)
        genomes, state = es.ask(asking, state, es.default_params)
        keys = jax.random.split(starting, episodes)[np.arange(population * episodes) % episodes]
        returns, steps = on_cores(genomes.repeat(copies, axis=0), keys)
        losses = -returns.reshape(population, episodes).mean(axis=1)
        state, _ = es.tell(telling, genomes, losses, state, es.default_params)
        return key, state, steps.sum()

    key = jax.random.key(seed)
    # The first state has weak types and later ones have not, which would compile it all twice.
    carried = key, jax.tree.map(np.asarray, es.init(key, mean, es.default_params))
    carried = jax.device_put(carried, NamedSharding(mesh, PartitionSpec()))
    while True:
        *carried, steps = jax.block_until_ready(generation(*carried))
        yield int(steps)


def speed(
    task: str, population: str, hidden: str, episodes: str, seconds: str, copied=False, cache=0
) -> dict:
    nodes = list(map(int, hidden.split(","))) if "," in hidden else int(hidden)
    sizes = int(population), nodes, int(episodes)
    search = generations(task, *sizes, copies=int(episodes) if copied else 1, cache=cache)
    next(search), next(search)  # compilation is not timed
    steps, count, began = 0, 0, time.perf_counter()
    while time.perf_counter() < began + float(seconds) or count < 3:
        steps, count = steps + next(search), count + 1
    return {"steps_per_second": steps / (time.perf_counter() - began)}


if __name__ == "__main__":
    modes = {"speed": speed, "copies": partial(speed, copied=True)}
    modes["cached"] = partial(speed, cache=2**22)  # the quickest of 2**17, 2**19 and 2**22
    figures = modes[sys.argv[1]](*sys.argv[2:])
    versions = {name: version(name) for name in ("evosax", "gymnax", "jax")}
    print(json.dumps(figures | {"versions": versions}))
