"""Steps per second of evosax + gymnax, tuned for CPUs, on the same kind of network as ours.

The tuning: one XLA device for each core, genomes on the last axis, no auto-reset, and a rollout
that stops once every episode has. Whole generations are timed; compilation is not.

Usage: evosax_speed.py TASK POPULATION HIDDEN EPISODES SECONDS. It prints one JSON object.
"""

import json
import os
import sys
import time
from importlib.metadata import version

os.environ["XLA_FLAGS"] = f"--xla_force_host_platform_device_count={len(os.sched_getaffinity(0))}"

import gymnax
import jax
import jax.numpy as jnp
import numpy as np
import optax
from evosax.algorithms import Open_ES
from jax.sharding import Mesh, NamedSharding, PartitionSpec


def gene_table(inputs: int, hidden: int, outputs: int) -> tuple[np.ndarray, int]:
    """table[bias or source, target] is a place in the flat genome; forbidden links get its end."""
    allowed = np.arange(1 + inputs + hidden)[:, None] <= inputs + np.arange(hidden + outputs)
    size = int(allowed.sum())
    table = np.full(allowed.shape, size)
    table.T[allowed.T] = np.arange(size)
    return table, size


def measure(task: str, population: int, hidden: int, episodes: int, seconds: float) -> float:
    env, physics = gymnax.make(task)
    (inputs,) = env.observation_space(physics).shape
    actions = env.action_space(physics)
    outputs = getattr(actions, "n", 1)
    table, size = gene_table(inputs, hidden, outputs)
    mesh = Mesh(np.array(jax.devices()), ("lane",))
    step = jax.vmap(lambda key, state, action: env.step_env(key, state, action, physics)[:4])

    def rollouts(genomes: jax.Array, keys: jax.Array) -> tuple[jax.Array, jax.Array]:
        genes = jnp.pad(genomes, ((0, 0), (0, 1))).T[table]
        biases, *from_inputs = genes[: 1 + inputs]
        from_hidden = [genes[1 + inputs + node, node + 1 :] for node in range(hidden)]

        def policy(seen: jax.Array) -> jax.Array:
            sums = biases + sum(links * seen[:, i] for i, links in enumerate(from_inputs))
            for links in from_hidden:
                sums = sums[1:] + links * jnp.tanh(sums[0])
            return sums.argmax(axis=0) if outputs > 1 else actions.high * jnp.tanh(sums.T)

        def unfinished(carry: tuple) -> jax.Array:
            return (carry[0] < physics.max_steps_in_episode) & carry[3].any()

        def tick(carry: tuple) -> tuple:
            clock, seen, state, live, returns, steps = carry
            seen, state, reward, ended = step(keys, state, policy(seen))
            return clock + 1, seen, state, live & ~ended, returns + live * reward, steps + live

        seen, state = jax.vmap(env.reset_env, (0, None))(keys, physics)
        zeros = jnp.zeros(len(keys))
        start = 0, seen, state, zeros == 0, zeros, zeros.astype(jnp.int32)
        return jax.lax.while_loop(unfinished, tick, start)[4:]

    lanes = PartitionSpec("lane")
    on_cores = jax.shard_map(rollouts, mesh=mesh, in_specs=lanes, out_specs=lanes, check_vma=False)
    mean = np.random.default_rng(0).normal(0, 0.3, size).astype(np.float32)
    es = Open_ES(
        population, mean, optimizer=optax.adam(0.1), std_schedule=optax.constant_schedule(0.1)
    )

    @jax.jit
    def generation(key: jax.Array, state: object) -> tuple:
        key, asking, starting, telling = jax.random.split(key, 4)
        genomes, state = es.ask(asking, state, es.default_params)
        keys = jax.random.split(starting, episodes)[np.arange(population * episodes) % episodes]
        returns, steps = on_cores(genomes.repeat(episodes, axis=0), keys)
        losses = -returns.reshape(population, episodes).mean(axis=1)
        state, _ = es.tell(telling, genomes, losses, state, es.default_params)
        return key, state, steps.sum()

    key = jax.random.key(0)
    carried = key, es.init(key, mean, es.default_params)
    carried = jax.device_put(carried, NamedSharding(mesh, PartitionSpec()))
    rates, deadline = [], np.inf
    while time.perf_counter() < deadline or len(rates) < 5:
        began = time.perf_counter()
        *carried, steps = jax.block_until_ready(generation(*carried))
        rates.append(int(steps) / (time.perf_counter() - began))
        deadline = min(deadline, time.perf_counter() + seconds)
    return float(np.median(rates[1:]))


if __name__ == "__main__":
    rate = measure(sys.argv[1], *map(int, sys.argv[2:5]), float(sys.argv[5]))
    versions = {name: version(name) for name in ("evosax", "gymnax", "jax")}
    print(json.dumps({"steps_per_second": rate, "versions": versions}))
