"""The networks that trade score against links best, chosen by validation as a champion is."""

import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from ...network.policy import Policy
from ...network.wiring import without_dead_links
from ..loop.evolution import Evolution
from ..loop.interruption import repeat_interrupt
from ..records import Score
from ..store.champion_file import described

_TRIED_OF_EACH_SIZE = 3


class Member(NamedTuple):
    policy: Policy
    validation: Score
    test: Score


def front_of(evolution: Evolution[Any]) -> list[Member]:
    """From few links to many, each validating better than the last."""
    assert evolution.champion
    search = evolution.search
    genomes = [evolution.champion.policy.genome, *_candidates(evolution)]
    lean = np.unique([without_dead_links(genome, search.layout) for genome in genomes], axis=0)
    policies = [Policy(genome, evolution.interface, layers=search.layout.layers) for genome in lean]

    best: dict[int, tuple[Policy, Score]] = {}
    bar = -math.inf
    for policy in sorted(policies, key=lambda policy: policy.links):
        repeat_interrupt()
        validation = evolution.validation(evolution.network_of(policy))
        if validation.score > bar:
            best[policy.links], bar = (policy, validation), validation.score
    front = []
    for policy, validation in best.values():
        test = evolution.test(evolution.network_of(policy))
        front.append(Member(described(policy, evolution, test), validation, test))
    return front


def _candidates(evolution: Evolution[Any]) -> Iterator[Any]:
    """The fittest few of each size, unless a smaller one is fitter."""
    survivors = evolution.search.survivors
    if not survivors or survivors.fitness is None:  # the run ended within its warm start
        return
    networks, fitness, bar = survivors.networks, survivors.fitness, -math.inf
    links = networks.device.to_host(networks.links)
    for size in np.unique(links):
        alike = np.flatnonzero((links == size) & (fitness >= bar))
        for survivor in alike[np.argsort(-fitness[alike], kind="stable")][:_TRIED_OF_EACH_SIZE]:
            bar = max(bar, fitness[survivor])
            yield networks.genome(int(survivor))
