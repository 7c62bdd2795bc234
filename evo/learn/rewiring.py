"""Prune the links that matter least, and grow new ones."""

from typing import cast

import numpy as np

from ..arrays import Array
from ..kernels.device import Device
from ..kernels.operators import LINK
from ..network.layout import Layout
from ..network.population import Population
from ..network.wiring import without_dead_links
from ..storage import Arrays
from .symmetry import Mirror

FAINT = 1e-4  # a weight that changes nothing, but makes a link exist
FIRST_UPDATES = 200  # before which a learner's gradients cannot tell which links matter
_DEEPEST_CUT = 0.6  # one generation's pruning leaves at least this share of a learner's links
_EXCHANGED = 0.05  # the share of a learner's links that a rewiring replaces by new ones
# The share of links kept at each stage of heavy pruning. Dead links are removed between stages, so
# that they do not count against the budget.
_SHARE_KEPT = 0.8


def rewired(
    learners: Arrays,
    layout: Layout,
    device: Device,
    budgets: Array,
    is_child: Array,
    random: np.random.Generator,
    mirror: Mirror | None = None,
) -> Arrays:
    """Prune or grow each actor to its budget of links.

    An actor that is a new child, or that was pruned, also has a few links replaced by new ones.
    """
    genes, fishers = device.to_host(learners["actor"]).copy(), device.to_host(learners["fisher"])
    for number, (genome, budget) in enumerate(zip(genes, budgets.astype(int), strict=True)):
        links = np.count_nonzero(genome * (layout.roles == LINK))
        budget = max(budget, int(_DEEPEST_CUT * links))
        exchanged = round(_EXCHANGED * budget) * (links > budget or is_child[number])
        fisher = fishers[number].reshape(layout.shape)
        thinned = thinned_at_once(genome, layout, int(budget - exchanged), fisher)
        genome[...] = grown(thinned, layout, budget, random, mirror)
    # Clear the averaged actor. Training writes back only the nodes that are still in use, so the
    # old weights of a pruned node would otherwise remain in the average.
    return learners | {"actor": device.xp.asarray(genes), "average": 0 * learners["average"]}


def cut_to(networks: Population, links: int) -> None:
    """Prune each network to its largest `links`, in place. Links that lead nowhere go first."""
    layout, xp, genes = networks.layout, networks.device.xp, networks.genes
    if links >= layout.links:
        return
    weights = layout.expanded(genes)[:, layout.weight_rows] != 0
    has_input = xp.ones((len(genes), layout.inputs + layout.hidden), np.bool_)
    has_output = xp.ones((len(genes), layout.targets), np.bool_)
    has_input[:, layout.inputs :] = weights[:, :, : layout.hidden].any(axis=1)
    has_output[:, : layout.hidden] = weights[:, layout.inputs :].any(axis=2)
    is_live = xp.zeros((len(genes), *layout.triangle.shape), np.bool_)
    is_live[:, layout.weight_rows] = has_input[:, :, None] & has_output[:, None]
    sizes = abs(genes) * np.where(layout.compacted(is_live), np.float32(1), np.float32(1e-9))
    genes[...] = _strongest(genes, sizes, xp.asarray(layout.roles == LINK), links)


def thinned_at_once(genome: Array, layout: Layout, links: int, fisher: Array | float = 0) -> Array:
    """Return a genome with at most so many links, and none dead. The arrays are on the host.

    `fisher` is the diagonal of the Fisher information. Times a weight squared, it estimates the KL
    divergence that cutting the link would cause. Without it, the smallest weights go.
    """
    is_link, genome = layout.roles == LINK, without_dead_links(genome, layout)
    while (count := np.count_nonzero(genome * is_link)) > links:
        costs = np.square(genome, dtype=np.float64) * (fisher + np.float64(1e-30)) * is_link
        costs += 2 * costs.max() * _strongest_path(costs, layout)
        kept = max(links, int(_SHARE_KEPT * count))
        genome = without_dead_links(_strongest(genome[None], costs[None], is_link, kept)[0], layout)
    return genome


def grown(
    genome: Array,
    layout: Layout,
    links: int,
    random: np.random.Generator,
    mirror: Mirror | None = None,
) -> Array:
    """Return a genome with up to so many links. New links have tiny weights, and join live nodes.

    With a `mirror`, new links come in mirrored pairs.
    """
    triangle = layout.expanded(genome[None]).copy()
    weights = triangle[0, layout.weight_rows]
    is_used = weights[layout.inputs :].any(axis=1)
    sources = np.append([True] * layout.inputs, is_used)
    targets = np.append(is_used, [True] * layout.outputs)
    absent = np.argwhere(layout.mask & sources[:, None] & targets & (weights == 0))
    count = max(0, links - int(np.count_nonzero(weights))) // (2 if mirror else 1)
    new = absent[random.permutation(len(absent))[:count]]
    weights[new[:, 0], new[:, 1]] = FAINT
    larger: Array = layout.compacted(triangle)[0]
    return np.where(larger == 0, mirror.mirrored(larger - genome), larger) if mirror else larger


def _strongest(genes: Array, worth: Array, is_link: Array, links: int) -> Array:
    """Return genes[genome, ...] with only the `links` of most worth, or fewer in a tie."""
    worth = (worth * is_link).reshape(len(genes), -1)
    bars = np.sort(worth, axis=1)[:, -links - 1]
    is_kept = (worth > bars[:, None]).reshape(genes.shape) | ~is_link
    return np.where(is_kept, genes, np.float32(0))


def _strongest_path(costs: Array, layout: Layout) -> Array:
    """Mark one path from an input to an output, so that no cut leaves a network unconnected."""
    triangle = layout.expanded(costs[None])
    path, by_link = np.zeros(triangle.shape), triangle[0, layout.weight_rows]
    target = layout.hidden + int(by_link[:, layout.hidden :].max(axis=0).argmax())
    while target >= 0:
        source = int(by_link[:, target].argmax())
        path[0, 1 + source, target], target = by_link[source, target] > 0, source - layout.inputs
    return cast(Array, layout.compacted(path)[0])
