"""Prune a champion to a given number of links, or as far as its validation score allows."""

import math
import time
from typing import Any

import numpy as np

from ...errors import UsageError
from ...kernels.draws import stream
from ...learn.rewiring import thinned_at_once
from ...learn.thinning import link_count, thinned
from ...network.policy import Policy
from ...network.population import Population
from ...network.wiring import without_dead_links, without_dead_nodes
from ...tasks.traits import Kind
from ..loop.interruption import repeat_interrupt
from ..loop.judge import Judge
from ..records import Observer, Score

# The share of links that the first pruning step keeps, and the failed steps that end the search.
# Each failure roughly halves the share that the next step removes.
_FIRST_SHARE, _FAILURES = 0.5, 3
_TOLERANCE = 0.01  # the share of the score that pruning may lose, or one standard error if more


def pruned(champion: Policy, links: int | str, judge: Judge[Any], observer: Observer) -> Policy:
    """Prune the champion to `links` or, given "fewest", as far as its validation score allows."""
    layout, device = judge.plan.layout, judge.device
    (genome,) = layout.resized(champion.genome[None], champion.layout)
    random = np.random.default_rng(stream(judge.settings.seed, "pruning"))
    network = Population._of(without_dead_links(genome, layout), layout, device)

    def cut_to(count: int) -> Population:
        repeat_interrupt()
        return thinned(network, count, judge.typical_inputs(network), judge.distribution, random)

    def holds(candidate: Population) -> bool:
        score = judge.validation_score(candidate).score
        observer.announce(f"{link_count(candidate):,} links validate at {score:.5g}")
        return score >= lowest

    # Pruning by importance needs sample inputs, which a fitness function does not expose.
    if judge.task.traits.kind is Kind.FUNCTION:
        if not isinstance(links, int):
            raise UsageError("a fitness function has no gradient to prune by; give links a number")
        network = Population._of(thinned_at_once(genome, layout, links), layout, device)
    elif isinstance(links, int):
        network = cut_to(links)
    else:
        lowest = _lowest_that_holds(judge.validation_score(network), judge.plan.threshold)
        share, failures = _FIRST_SHARE, 0
        deadline = time.perf_counter() + (judge.plan.stopping.seconds or math.inf)
        while failures < _FAILURES and time.perf_counter() < deadline and link_count(network):
            count = link_count(network)
            candidate = cut_to(goal := int(count * share))
            if holds(candidate) or holds(candidate := judge.tuned(candidate)):
                network = candidate
            else:
                share, failures = math.sqrt(share), _FAILURES if goal == count - 1 else failures + 1
    genome, smaller = without_dead_nodes(network.genome(0), layout)
    lean = Policy(genome, champion.interface, layers=smaller.layers, body=champion.body)
    observer.announce(
        f"pruned from {champion.links:,} links and {layout.hidden:,} hidden nodes to "
        f"{lean.links:,} and {lean.layout.hidden:,}"
    )
    return lean


def _lowest_that_holds(original: Score, threshold: float | None) -> float:
    """Return the lowest score that a pruned network may have. A solved task must stay solved."""
    lowest = original.score - max(original.standard_error, _TOLERANCE * abs(original.score))
    if threshold is not None and original.score >= threshold:
        return max(lowest, threshold)
    return lowest
