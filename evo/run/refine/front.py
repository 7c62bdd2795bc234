"""A run's Pareto front of score against links, from which a user can pick a smaller network."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ...arrays import Array
from ...network.policy import Policy
from ...network.wiring import without_dead_links
from ..loop.evolution import Evolution
from ..loop.interruption import repeat_interrupt
from ..records import Score
from ..store.champion_file import described

_TRIED_OF_EACH_SIZE = 3


class Member(NamedTuple):
    """A network on the front, with its validation score and any test score."""

    policy: Policy
    validation: Score
    test: Score | None


def validated_front(evolution: Evolution, champion: Policy, test: Score) -> list[Member]:
    """Return the front that validation has kept. Only the champion has been tested."""
    members = []
    for each in evolution.judge.front:
        own = test if each.policy is champion else None
        members.append(Member(described(each.policy, evolution, own), each.validation, own))
    return members


def front_of_survivors(evolution: Evolution) -> list[Member]:
    """Validate the survivors, and test each that is better than every smaller one."""
    judge, layout = evolution.judge, evolution.plan.layout
    assert judge.champion
    genomes = [
        judge.champion.policy.genome,
        *(each.policy.genome for each in judge.front),
        *_candidates(evolution),
    ]
    lean = np.unique([without_dead_links(genome, layout) for genome in genomes], axis=0)
    policies = [Policy(genome, judge.interface, layers=layout.layers) for genome in lean]

    best: dict[int, tuple[Policy, Score]] = {}
    bar = -math.inf
    for policy in sorted(policies, key=lambda policy: policy.links):
        repeat_interrupt()
        validation = judge.validation_score(judge.network_of(policy))
        if validation.score > bar:
            best[policy.links], bar = (policy, validation), validation.score
    front = []
    for policy, validation in best.values():
        test = judge.test(judge.network_of(policy))
        front.append(Member(described(policy, evolution, test), validation, test))
    return front


def _candidates(evolution: Evolution) -> Iterator[Array]:
    """Yield the fittest few survivors of each link count, unless a smaller network is fitter."""
    if "fitness" not in evolution.state:  # the run ended within its warm start
        return
    networks = evolution.method.strategy.parents(evolution.state)
    fitness = evolution.state["fitness"]
    links, bar = networks.device.to_host(networks.links), -math.inf
    for size in np.unique(links):
        alike = np.flatnonzero((links == size) & (fitness >= bar))
        for survivor in alike[np.argsort(-fitness[alike], kind="stable")][:_TRIED_OF_EACH_SIZE]:
            bar = max(bar, fitness[survivor])
            yield networks.genome(int(survivor))
