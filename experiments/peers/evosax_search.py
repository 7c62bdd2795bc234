"""evosax + gymnax, tuned for CPUs, on the same kind of network as ours. It prints one JSON object.

The tuning: one XLA device for each core, genomes on the last axis, each shared by its episodes, no
auto-reset, and a rollout that stops once every episode has.

    evosax_search.py speed TASK POPULATION HIDDEN EPISODES SECONDS   times whole generations
    evosax_search.py copies ...                                      with a genome's copy an episode
    evosax_search.py cached ...                                      a few genomes at a time
    evosax_search.py solve TASK GOAL SEED CACHE_FOLDER               ends once Gymnasium agrees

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

import gymnasium
import gymnax
import jax
import jax.numpy as jnp
import numpy as np
import optax
from confirming import SCALES, confirmed, play
from evosax.algorithms import Open_ES
from jax.sharding import Mesh, NamedSharding, PartitionSpec

# For solving, the quickest that we found: population, hidden nodes, episodes, step, rate.
SETTINGS = {
    "CartPole-v1": (256, 0, 4, 1.0, 0.3),
    "Acrobot-v1": (256, 0, 4, 1.0, 0.3),
    "MountainCar-v0": (512, 4, 8, 2.0, 0.3),
    "Pendulum-v1": (256, 16, 4, 0.1, 0.05),
}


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
    task, population, hidden, episodes, spread=0.1, rate=0.1, seed=0, scale=1, copies=1, cache=0
) -> Iterator[tuple[int, float, Callable]]:
    """Yield each generation's live steps, best fitness, and best genome as a NumPy policy."""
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
            seen, state, reward, ended = step(keys, state, policy(seen * np.float32(scale)))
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
        return key, state, steps.sum(), -losses.min(), genomes[losses.argmin()]

    def as_policy(genome: jax.Array) -> Callable:
        genes, high = np.append(genome, 0)[table], float(getattr(actions, "high", 1))

        def act(seen: np.ndarray) -> object:
            sums = genes[0] + (seen * scale) @ genes[1 : 1 + inputs]
            for node in range(hidden):
                sums += genes[1 + inputs + node] * np.tanh(sums[node])
            return sums[hidden:].argmax() if outputs > 1 else high * np.tanh(sums[hidden:])

        return act

    key = jax.random.key(seed)
    # The first state has weak types and later ones have not, which would compile it all twice.
    carried = key, jax.tree.map(np.asarray, es.init(key, mean, es.default_params))
    carried = jax.device_put(carried, NamedSharding(mesh, PartitionSpec()))
    while True:
        *carried, steps, fitness, best = jax.block_until_ready(generation(*carried))
        yield int(steps), float(fitness), lambda best=best: as_policy(best)


def speed(
    task: str, population: str, hidden: str, episodes: str, seconds: str, copied=False, cache=0
) -> dict:
    nodes = list(map(int, hidden.split(","))) if "," in hidden else int(hidden)
    sizes = int(population), nodes, int(episodes)
    search = generations(task, *sizes, copies=int(episodes) if copied else 1, cache=cache)
    next(search), next(search)  # compilation is not timed
    steps, count, began = 0, 0, time.perf_counter()
    while time.perf_counter() < began + float(seconds) or count < 3:
        steps, count = steps + next(search)[0], count + 1
    return {"steps_per_second": steps / (time.perf_counter() - began)}


def solve(task: str, goal: str, seed: str, cache: str) -> dict:
    jax.config.update("jax_compilation_cache_dir", cache)
    jax.config.update("jax_persistent_cache_min_compile_time_secs", 0)
    env, scale = gymnasium.make(task), np.array(SCALES.get(task, 1))
    search = generations(task, *SETTINGS[task], int(seed), scale)
    due = 0
    for number, (_, fitness, policy) in enumerate(search):
        if fitness >= float(goal) and number >= due:
            score = confirmed(partial(map, partial(play, env, policy())), float(goal), number)
            if score is not None:
                return {"score": score}
            due = number + 1 + number // 8  # a confirmation costs hundreds of generations


if __name__ == "__main__":
    modes = {"speed": speed, "copies": partial(speed, copied=True), "solve": solve}
    modes["cached"] = partial(speed, cache=2**22)  # the quickest of 2**17, 2**19 and 2**22
    figures = modes[sys.argv[1]](*sys.argv[2:])
    versions = {name: version(name) for name in ("evosax", "gymnax", "jax")}
    print(json.dumps(figures | {"versions": versions}))
