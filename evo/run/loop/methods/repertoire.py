"""An archive of a robot's behaviours, most of whose children come from learners.

Mutation alone is far too slow for a robot. So PPO trains learners that observe a target behaviour,
and are rewarded for showing it. A target that is folded into a learner's biases gives an ordinary
network. Such networks compete for the cells with the mutated children of the elites.

The state is the strategy's, with the learners' arrays under "learners/".
"""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from ....arrays import Array
from ....learn.learners import FIRST_WEIGHTS, Learners
from ....learn.rewiring import FAINT, FIRST_UPDATES, cut_to, rewired
from ....network.layout import Layout
from ....network.population import Population
from ....storage import Arrays, under, within
from ....tasks.compiled.goals import goal_interface
from ..judge import Judge
from ..targets import aims_for
from ..training import KEPT_STARTS, train
from .breeding import Breeding
from .method import Generation

# The share of the population that learners' children replace, from the front. It is under half,
# because the elites that are replayed lie in the second half.
_LEARNT_SHARE = 7 / 16


class Repertoire(Breeding):
    """Breeding for an archive, with children from goal-conditioned learners."""

    own_keys = ("learners/",)

    def improve(self, generation: Generation) -> None:
        """Train the learners on target behaviours, and put their children in the population."""
        state, judge = generation.state, generation.judge
        # The first generation finds the scale of the scores and of the descriptors.
        if "edges" not in state or generation.number % (self.phase.tune_every or 1):
            return
        learners = within("learners", state) or self._new_learners(state, judge)
        random = judge.random("targets")
        learners = self._rewired(learners, judge, random)
        bounds, count = judge.task.traits.descriptor_bounds, len(learners["actor"])
        aims = aims_for(count, KEPT_STARTS, state, bounds, judge.max_steps, random)
        learners, genes, _ = train(judge, learners, self._hyperparameters, aims=aims)
        generation.state = state | under("learners", learners)

        population, xp = generation.population, self.device.xp
        places = np.arange(math.ceil(_LEARNT_SHARE * len(population)))
        teachers = (generation.number + places) % count
        targets = np.array([own.target for own in aims], np.float32)[teachers, places % KEPT_STARTS]
        children = self._folded(genes[xp.asarray(teachers)], xp.asarray(targets), judge)
        if self.plan.links:
            cut_to(children, self.plan.links)
        population.genes[: len(places)] = children.genes

    def _own_template(self, state: Arrays, judge: Judge[Any]) -> Arrays:
        has_learners = within("learners", state)
        return under("learners", self._new_learners(state, judge)) if has_learners else {}

    def _aimed_layout(self, judge: Judge[Any]) -> Layout:
        """Return the learners' layout, which has a further input for each descriptor."""
        return replace(self.layout, inputs=self.layout.inputs + _descriptors(judge))

    def _target_genes(self, judge: Judge[Any]) -> slice:
        """Return where the links from the target lie among a learner's flattened genes."""
        first, stride = 1 + judge.interface.observations.width, self.layout.blocks[0].stride
        return slice(first * stride, (first + _descriptors(judge)) * stride)

    def _new_learners(self, state: Arrays, judge: Judge[Any]) -> Arrays:
        """Return new learners, made from the best elite in a run `--from` another."""
        layout, count = self._aimed_layout(judge), self.plan.settings.tuned
        operators = self.strategy.operators.on(layout)
        is_trained = bool(self.plan.settings.from_run)
        networks = operators.initialise(count, FIRST_WEIGHTS)
        if is_trained:
            genes, own = networks.genes.reshape(count, -1), self._target_genes(judge)
            best = state["parents"][0].ravel()
            genes[:, : own.start], genes[:, own.stop :] = best[: own.start], best[own.start :]
            genes[:, own] = FAINT
        interface = goal_interface(judge.interface, _descriptors(judge))
        given = interface, self._hyperparameters, self.plan.settings.seed
        return Learners.new(networks, np.full(count, is_trained), *given).state

    def _rewired(self, learners: Arrays, judge: Judge[Any], random: np.random.Generator) -> Arrays:
        """Cut the learners as their schedule says, until they have the links that they may keep."""
        layout, hyperparameters = self._aimed_layout(judge), self._hyperparameters
        steps, updates = self.device.to_host(learners["counts"]).min(axis=0).tolist()
        if updates < FIRST_UPDATES:
            return learners
        floor = self.plan.links or hyperparameters.kept_links(layout.links)
        budget = hyperparameters.scheduled_links(layout.links, floor, steps)
        links = self.device.to_host(Population(layout, learners["actor"], self.device).links)
        budgets, is_child = np.clip(links, floor, budget), np.zeros(len(links), bool)
        return rewired(learners, layout, self.device, budgets, is_child, random)

    def _folded(self, genes: Array, targets: Array, judge: Judge[Any]) -> Population:
        """Return the networks that act as these learners do when each observes its target."""
        genes, own = genes.reshape(len(genes), -1), self._target_genes(judge)
        kept = np.concatenate([genes[:, : own.start], genes[:, own.stop :]], axis=1)
        weights = genes[:, own].reshape(*targets.shape, -1)
        kept[:, : weights.shape[2]] += (targets[..., None] * weights).sum(axis=1)
        return Population(self.layout, kept.reshape(-1, *self.layout.shape), self.device)


def _descriptors(judge: Judge[Any]) -> int:
    return len(judge.task.traits.descriptor_names)
