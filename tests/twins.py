"""Slow, obvious versions of the fast paths."""

import numpy as np

WORD = 0xFFFFFFFF


def mix(word):
    word = np.asarray(word, np.uint64) & WORD
    word = (word ^ word >> 16) * 0x7FEB352D & WORD
    word = (word ^ word >> 15) * 0x846CA68B & WORD
    return word ^ word >> 16


def bits(key, genome, index):
    genome, index = np.asarray(genome, np.uint64), np.asarray(index, np.uint64)
    start = mix(key ^ genome)
    return mix(mix(start + index) ^ mix(key >> 32 ^ start))


def uniform(key, genome, index):
    return (bits(key, genome, index) >> 8) / 2**24


def normal(key, genome, index):
    radius = np.sqrt(-2 * np.log(1 - uniform(key, genome, index)))
    return radius * np.cos(2 * np.pi * uniform(key, genome, index + 1))


def places(size, layout):
    """The genome number and first draw of every gene."""
    return np.arange(size)[:, None, None], 4 * np.arange(layout.genes).reshape(layout.shape)


def allowed(layout):
    """[source, target], cut from the square matrix."""
    sources = layout.inputs + layout.hidden
    square = np.triu(np.ones((sources + layout.outputs,) * 2, bool), k=1)
    return square[:sources, layout.inputs :]


def initialise(key, size, layout):
    genome, draw = places(size, layout)
    genes = normal(key, genome, draw + 1)
    node = layout.inputs + np.arange(layout.hidden + layout.outputs)
    genes[:, 0] *= 0.5
    genes[:, 1:] *= np.sqrt(4 / np.minimum(node, layout.inputs + layout.hidden))
    genes[:, 1:] *= allowed(layout) & (uniform(key, genome, draw)[:, 1:] < 0.5)
    return genes


def select(key, size, candidates, crossover_rate):
    child = np.arange(size)[:, None]
    ranks = (bits(key, child, np.arange(4)) * candidates >> 32).reshape(size, 2, 2).min(axis=2)
    return np.where(uniform(key, child, 4) < np.float32(crossover_rate), ranks, ranks[:, :1])


def cross(key, genes, couples):
    from_first = uniform(key, np.arange(len(couples))[:, None, None], np.arange(genes.shape[2]))
    return np.where(from_first < 0.5, genes[couples[:, 0]], genes[couples[:, 1]])


def mutate(key, genes, layout, steps, options):
    genome, draw = places(len(genes), layout)
    gate, noise = uniform(key, genome, draw), steps[:, None, None] * normal(key, genome, draw + 1)
    is_bias = np.arange(layout.shape[0])[:, None] == 0
    is_link = np.vstack([np.zeros(layout.shape[1], bool), allowed(layout)])
    present, absent = is_link & (genes != 0), is_link & (genes == 0)
    mutated = genes + noise * (
        is_bias * (gate < np.float32(options.bias_rate)) * options.bias_scale
        + present * (gate < np.float32(options.perturb_rate)) * options.perturb_scale
        + absent * (gate < np.float32(options.add_rate)) * options.add_scale
    )
    return mutated * ~(present & (uniform(key, genome, draw + 3) < np.float32(options.delete_rate)))


def rewire(key, genes, layout, steps, add_rate, add_scale, cut_scale):
    genome, draw = places(len(genes), layout)
    gate, noise = uniform(key, genome, draw)[:, 1:], normal(key, genome, draw + 1)[:, 1:]
    (cutting, adding), weights = steps.reshape(-1, 2).T[..., None, None], genes[:, 1:]
    kept = weights * (np.abs(weights) >= np.abs(noise) * cut_scale * cutting)
    added = add_scale * noise * (allowed(layout) & (weights == 0) & (gate < add_rate * adding))
    return np.concatenate([genes[:, :1], kept + added], axis=1)


def backward(genome, rows, pulls, stop_at_hidden):
    """The gradient of sum(results * pulls), by the chain rule."""
    genome, (count, inputs) = genome.astype(float), rows.shape
    hidden = len(genome) - 1 - inputs
    values = np.column_stack([np.ones(count), rows, np.zeros((count, hidden))])
    for node in range(hidden):
        values[:, 1 + inputs + node] = np.tanh(values @ genome[:, node])
    slopes = np.zeros((count, genome.shape[1]))
    slopes[:, slice(hidden) if stop_at_hidden else slice(hidden, None)] = pulls
    for node in reversed(range(hidden)):
        slopes[:, node] += slopes @ genome[1 + inputs + node]
        slopes[:, node] *= 1 - values[:, 1 + inputs + node] ** 2
    return values.T @ slopes * ((genome != 0) | (np.arange(len(genome)) == 0)[:, None])


def forward(genome, row):
    biases, weights = genome[0].astype(float), genome[1:].astype(float)
    hidden = len(weights) - len(row)
    values = list(row)
    for node in range(hidden):
        values.append(np.tanh(biases[node] + np.dot(values, weights[: len(values), node])))
    return biases[hidden:] + np.dot(values, weights[:, hidden:])


def rollout(env, genome, scaling, seed, max_steps, noise=()):
    """(return, steps) of a CompiledEnv's own Python functions, in float64."""
    state, total, space = env.start(np.random.default_rng(seed)), 0.0, env.action_space
    for steps in range(1, max_steps + 1):
        seen = np.array(env.observe(state) if env.observe else state)
        outputs = forward(genome, (seen - scaling[0]) * scaling[1])
        outputs += noise[steps - 1] if steps <= len(noise) else 0
        if hasattr(space, "n"):
            action = space.start + outputs.argmax()
        else:
            action = tuple(space.low + (space.high - space.low) * (np.tanh(outputs) + 1) / 2)
        state, reward, terminated = env.step(state, action)
        total += reward
        if terminated:
            return total, steps
    return total, max_steps
