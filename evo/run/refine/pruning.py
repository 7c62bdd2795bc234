"""A champion with fewer links: so many, or as few as hold its validation score."""

import math
import time
from typing import Any

import numpy as np

from ...kernels.draws import stream
from ...network.policy import Policy
from ...network.population import Population
from ...network.wiring import without_dead_links, without_dead_nodes
from ...training.exploration import Exploration
from ...training.thinning import link_count, thinned
from ..loop.evolution import Evolution
from ..loop.interruption import repeat_interrupt
from ..records import Observer, Score

_FIRST_SHARE, _FAILURES = 0.5, 3  # of the links kept; each failure halves the next cut
_TOLERANCE = 0.01  # of the score


def pruned(
    champion: Policy, links: int | str, evolution: Evolution[Any], observer: Observer
) -> Policy:
    layout, device = evolution.plan.layout, evolution.device
    (genome,) = layout.resized(champion.genome[None], champion.layout)
    random = np.random.default_rng(stream(evolution.settings.seed, "pruning"))
    exploration = Exploration(evolution.interface.heads)
    network = Population._of(without_dead_links(genome, layout), layout, device)

    def cut_to(count: int) -> Population:
        repeat_interrupt()
        return thinned(network, count, evolution.typical_inputs(network), exploration, random)

    def holds(candidate: Population) -> bool:
        score = evolution.validation(candidate).score
        observer.announce(f"{link_count(candidate):,} links validate at {score:.5g}")
        return score >= lowest

    if isinstance(links, int):
        network = cut_to(links)
    else:
        lowest = _lowest_that_holds(evolution.validation(network), evolution.plan.threshold)
        share, failures = _FIRST_SHARE, 0
        deadline = time.perf_counter() + (evolution.plan.stopping.seconds or math.inf)
        while (
            failures < _FAILURES
            and time.perf_counter() < deadline
            and (count := link_count(network))
        ):
            candidate = cut_to(goal := int(count * share))
            if holds(candidate) or holds(candidate := evolution.polished(candidate)):
                network = candidate
            else:
                share, failures = math.sqrt(share), _FAILURES if goal == count - 1 else failures + 1
    genome, smaller = without_dead_nodes(network.genome(0), layout)
    lean = Policy(genome, champion.interface, layers=smaller.layers)
    observer.announce(
        f"pruned from {champion.links:,} links and {layout.hidden:,} hidden nodes to "
        f"{lean.links:,} and {lean.layout.hidden:,}"
    )
    return lean


def _lowest_that_holds(original: Score, threshold: float | None) -> float:
    lowest = original.score - max(original.standard_error, _TOLERANCE * abs(original.score))
    return (
        max(lowest, threshold) if threshold is not None and original.score >= threshold else lowest
    )
