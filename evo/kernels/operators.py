"""The genetic operators. Each gives one entry of an array, and a device fills the whole of it.

`genes[population, gene]` is a population with each genome flattened. `roles[gene]` says whether a
gene is a link, a bias, or FORBIDDEN to mutate.
"""

import math
from typing import Any

from .draws import below, normal, uniform
from .scalar import Array, Integer, Real, float32, scalar

FORBIDDEN, LINK, BIAS = 0, 1, 2
DRAWS_PER_GENE = 4


@scalar
def initialise(genome: Integer, gene: Integer, chances: Array, scales: Array, key: Integer) -> Real:
    """Draw a gene from N(0, scales[gene]^2) with probability chances[gene], or else return zero."""
    draw = gene * DRAWS_PER_GENE
    value = scales[gene] * normal(key, genome, draw + 1)
    return value if uniform(key, genome, draw) < chances[gene] else float32(0)


@scalar
def select(
    child: Integer, parent: Integer, candidates: Integer, crossover_rate: Real, key: Integer
) -> Integer:
    """Draw the rank of a child's first or second parent. Without crossover they are the same."""
    draw = 2 * parent if uniform(key, child, 4) < crossover_rate else 0
    # The better of two uniform draws: a rank's chance falls linearly from best to worst.
    return min(below(key, child, draw, candidates), below(key, child, draw + 1, candidates))


@scalar
def cross(
    child: Integer, gene: Integer, genes: Array, couples: Array, targets: Array, key: Integer
) -> Real:
    """Inherit each node, with its bias and all its incoming links, from either parent."""
    first, second = genes[couples[child, 0], gene], genes[couples[child, 1], gene]
    return first if uniform(key, child, targets[gene]) < float32(0.5) else second


@scalar
def draw_step(
    child: Integer, column: Integer, smallest: Real, log_ratio: Real, key: Integer
) -> Real:
    """Draw a child's mutation step size, log-uniformly."""
    return smallest * float32(math.exp(log_ratio * uniform(key, child, column)))


@scalar
def mutate(
    child: Integer, gene: Integer, genes: Array, roles: Array, steps: Array, how: Any, key: Integer
) -> Real:
    """Perturb, add or delete a link, or perturb a bias.

    `how` holds the rates and scales that `_change` unpacks. Each scale is multiplied by the child's
    step size, steps[child].
    """
    value = genes[child, gene]
    moves, deleted, scale = _change(child, gene, value, roles[gene], how, key)
    moved = value + steps[child] * scale * normal(key, child, gene * DRAWS_PER_GENE + 1)
    return float32(0) if deleted else moved if moves else value


@scalar
def mutates(
    child: Integer, gene: Integer, genes: Array, roles: Array, steps: Array, how: Any, key: Integer
) -> Any:
    """Say whether `mutate` changes this gene, which is far cheaper than computing the change."""
    moves, deleted, _ = _change(child, gene, genes[child, gene], roles[gene], how, key)
    return moves | deleted


@scalar
def _change(
    child: Integer, gene: Integer, value: Real, role: Integer, how: Any, key: Integer
) -> Any:
    perturb_rate, perturb_scale, add_rate, add_scale, delete_rate, bias_rate, bias_scale = how
    exists, draw = value != float32(0), gene * DRAWS_PER_GENE
    rate, scale = (perturb_rate, perturb_scale) if exists else (add_rate, add_scale)
    if role == BIAS:
        rate, scale = bias_rate, bias_scale
    moves = (role != FORBIDDEN) & (uniform(key, child, draw) < rate)
    return moves, (role == LINK) & exists & (uniform(key, child, draw + 3) < delete_rate), scale


@scalar
def rewire(
    child: Integer,
    gene: Integer,
    genes: Array,
    roles: Array,
    steps: Array,
    add_rate: Real,
    add_scale: Real,
    cut_scale: Real,
    key: Integer,
) -> Real:
    """Delete a link whose weight is smaller than a scaled normal draw, or add an absent link."""
    value, draw = genes[child, gene], gene * DRAWS_PER_GENE
    noise = normal(key, child, draw + 1)
    cut = abs(value) < abs(noise) * cut_scale * steps[2 * child]
    added = uniform(key, child, draw) < add_rate * steps[2 * child + 1]
    if value == float32(0):
        return add_scale * noise if added & (roles[gene] == LINK) else value
    return float32(0) if cut & (roles[gene] == LINK) else value


@scalar
def redraw_activation(
    child: Integer, node: Integer, present: Array, kinds: Array, rate: Real, key: Integer
) -> Real:
    """Replace a node's activation by any of `kinds`, with a probability of `rate`."""
    drawn = kinds[below(key, child, 2 * node + 1, kinds.shape[0])]
    return drawn if uniform(key, child, 2 * node) < rate else present[child, node]


@scalar
def perturb(
    row: Integer,
    gene: Integer,
    samples: Array,
    mean: Array,
    deviations: Array,
    draws: Array,
    key: Integer,
) -> Real:
    """Return a gene of the Gaussian sample numbered samples[row].

    Sampling is antithetic: an odd-numbered sample negates the noise of the sample before it.
    """
    sample = samples[row]
    noise = normal(key, sample - sample % 2, 2 * draws[gene])
    return mean[gene] + deviations[gene] * (-noise if sample % 2 else noise)


@scalar
def draw_normal(genome: Integer, gene: Integer, key: Integer) -> Real:
    return normal(key, genome, 2 * gene)
