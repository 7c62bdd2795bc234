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


ACTIVATION_NAMES = [
    np.tanh,
    lambda x: np.maximum(x, 0),
    lambda x: 1 / (1 + np.exp(np.minimum(-x, 99))),
    np.sin,
    lambda x: np.exp(-(x**2)),
    lambda x: x,
    np.abs,
]


def parted(genome, inputs, outputs):
    """Return a genome's weights, and each hidden node's activation function."""
    hidden = genome.shape[1] - outputs
    kinds = genome[-1, :hidden] if len(genome) > 1 + inputs + hidden else [0] * hidden
    return genome[: 1 + inputs + hidden].astype(float), [
        ACTIVATION_NAMES[int(kind)] for kind in kinds
    ]


def backward(genome, rows, pulls, stop_at_hidden, outputs):
    """The gradient of sum(results * pulls), by the chain rule."""
    (count, inputs), gradient = rows.shape, np.zeros(genome.shape)
    genome, functions = parted(genome, inputs, outputs)
    hidden = len(functions)
    values = np.column_stack([np.ones(count), rows, np.zeros((count, hidden))])
    for node, function in enumerate(functions):
        values[:, 1 + inputs + node] = function(values @ genome[:, node])
    slopes = np.zeros((count, genome.shape[1]))
    slopes[:, slice(hidden) if stop_at_hidden else slice(hidden, None)] = pulls
    for node, function in reversed(list(enumerate(functions))):
        total = values @ genome[:, node]
        slopes[:, node] += slopes @ genome[1 + inputs + node]
        slopes[:, node] *= (function(total + 1e-7) - function(total - 1e-7)) / 2e-7
    exists = (genome != 0) | (np.arange(len(genome)) == 0)[:, None]
    gradient[: len(genome)] = values.T @ slopes * exists
    return gradient


def forward(genome, row, outputs=None):
    """Run a genome on one row. A genome with a row of activations needs the count of `outputs`."""
    outputs = outputs or genome.shape[1] - (len(genome) - 1 - len(row))
    genome, functions = parted(genome, len(row), outputs)
    values = [1, *row]
    for node, function in enumerate(functions):
        values.append(function(np.dot(values, genome[: len(values), node])))
    return np.dot(values, genome[:, len(functions) :])


def rollout(env, genome, scaling, seed, max_steps, noise=(), output_count=None):
    """(return, steps) of a CompiledEnv's own Python functions, in float64."""
    state, total, space = env.start(np.random.default_rng(seed)), 0.0, env.action_space
    for steps in range(1, max_steps + 1):
        seen = np.array(env.observe(state) if env.observe else state)
        outputs = forward(genome, (seen - scaling[0]) * scaling[1], output_count)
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
