"""Breeding from a champion that PPO trained, which is pruned at each stall while its score holds.

A pruned network is trained to imitate the champion, and its children may have no more links than
it has. If one of them becomes the champion, it is pruned in turn. If none does, milder pruning is
tried, and after the mildest has failed, breeding goes on with no limit on links.

Networks may use only the champion's hidden nodes and a few more. A pruned network uses a small part
of its layers, and runs many times as fast without the unused nodes.
"""

from typing import Any, NamedTuple

import numpy as np

from ....arrays import Array
from ....learn.rewiring import cut_to
from ....learn.thinning import thinned
from ....network.layout import Layout
from ....network.population import Population
from ....storage import Arrays
from ..episodic import EpisodeJudge
from ..judge import Judge
from ..stopping import has_plateaued
from .breeding import Breeding
from .method import Generation

_FEWEST_NODES = 12  # in each layer
_SHARES_KEPT = 0.6, 0.8, 0.9  # of the links, at the first, second and third attempt to prune
_RECOVERY = 24  # the generations in which a cut network must become the champion
_RARE_TUNING = 128  # the generations between fine-tunings, once every cut has failed


class _Stage(NamedTuple):
    """A span of generations with one budget of links. The state holds it as "stage"."""

    began: int  # the generation at which the stage began
    links: int = 0  # the budget of links; 0 means no limit
    failures: int = 0  # the cuts of this champion that have failed

    @property
    def has_given_up(self) -> bool:
        return self.failures == len(_SHARES_KEPT)


class Shrinking(Breeding):
    """Breeding that tries to cut the champion's links whenever its score stalls."""

    own_keys = ("stage",)

    def vary(self, generation: Generation) -> None:
        judge, stored = generation.judge, generation.state.get("stage", [generation.number])
        stage = _Stage(*map(int, stored))
        if following := self._next_stage(stage, generation):
            stage, network = following, judge.network_of(judge.champion.policy)
            if stage.links:
                network = self._thinned(network, stage.links, judge)
                generation.candidates.append(network)
            generation.state = self.strategy.inherit(network)
        super().vary(generation)
        narrow = self._narrow(generation.population, judge)
        if stage.links:
            cut_to(narrow, stage.links)
        generation.population = self._whole(narrow, judge)
        generation.state = generation.state | {"stage": np.array(stage)}

    def improve(self, generation: Generation) -> None:
        """Fine-tune the champion or, after a cut, the best network within the budget."""
        stage, done = _Stage(*generation.state["stage"]), generation.number + 1
        if not stage.links:
            is_due = not stage.has_given_up or done % _RARE_TUNING == 0
            if is_due and "parents" in generation.state:  # the first generation has none
                super().improve(generation)
        elif self.phase.tune_every and (done - stage.began) % self.phase.tune_every == 0:
            tuned = generation.judge.tuned(self.strategy.parents(generation.state).take(slice(1)))
            generation.population._put(0, tuned.genes[0])
            generation.candidates.append(tuned)

    def score(self, generation: Generation) -> None:
        whole = generation.population
        generation.population = self._narrow(whole, generation.judge)
        super().score(generation)
        generation.population = whole

    def select(self, generation: Generation) -> None:
        """Keep the parents, and nominate a cut network too if it might join the front."""
        super().select(generation)
        judge, best = generation.judge, generation.best_return
        links = _Stage(*generation.state["stage"]).links
        if links and judge.is_promising(best, links) and not judge.is_promising(best):
            generation.candidates.append(generation.population.take(generation.best_index))

    def is_unfinished(self, state: Arrays) -> bool:
        return bool(self.phase.shrinking_stall) and not _Stage(*state["stage"]).has_given_up

    def _own_template(self, state: Arrays, judge: Judge[Any]) -> Arrays:
        return {"stage": np.array(_Stage(0), np.int64)}

    def without_scores(self, state: Arrays) -> Arrays:
        return super().without_scores(state) | {"stage": state["stage"]}

    def _next_stage(self, stage: _Stage, generation: Generation) -> _Stage | None:
        """Return the stage that begins now, if any."""
        now, failures = generation.number, stage.failures
        links, fewest = generation.judge.champion.policy.links, self.plan.fewest_links
        if not stage.links:
            if not self._has_stalled(stage, generation):
                return None
            failures = 0
        elif links > stage.links:
            if now - stage.began < _RECOVERY:
                return None
            failures += 1
        if failures == len(_SHARES_KEPT) or links <= fewest:
            return _Stage(now, 0, len(_SHARES_KEPT))
        return _Stage(now, max(int(_SHARES_KEPT[failures] * links), fewest), failures)

    def _has_stalled(self, stage: _Stage, generation: Generation) -> bool:
        """Return whether breeding has stalled. The patience grows once all pruning has failed."""
        judge, stall = generation.judge, self.phase.shrinking_stall
        if stall and stage.has_given_up:
            stall = stall._replace(generations=max(stall.generations, stage.began))
        return bool(stall and has_plateaued(stall, judge.progress(generation.history, stage.began)))

    def _thinned(self, champion: Population, links: int, judge: EpisodeJudge) -> Population:
        given = judge.typical_inputs(champion), judge.distribution, judge.random("cutting")
        return self._whole(thinned(self._narrow(champion, judge), links, *given), judge)

    def _narrow(self, networks: Population, judge: EpisodeJudge) -> Population:
        """Return the networks without the hidden nodes that they may not use."""
        if not self.layout.layers:  # the kernels skip a triangle's dead nodes
            return networks
        layout, places = self._in_use(judge)
        return Population(layout, np.take(networks.genes, places, axis=-1), self.device)

    def _whole(self, narrow: Population, judge: EpisodeJudge) -> Population:
        """Undo `_narrow`."""
        if not self.layout.layers:
            return narrow
        genes = self.device.xp.zeros((len(narrow), self.layout.genes), np.float32)
        genes[..., self._in_use(judge)[1]] = narrow.genes
        return Population(self.layout, genes, self.device)

    def _in_use(self, judge: EpisodeJudge) -> tuple[Layout, Array]:
        """Return the layers of the nodes that networks may use, and the places of their genes."""
        assert judge.champion
        is_kept = [np.ones(self.layout.inputs, bool)]
        for block in self.layout.blocks[1:]:
            is_used = (block.of(judge.champion.policy.genome[None])[0, 1:] != 0).any(axis=1)
            is_kept.append(is_used | (np.cumsum(~is_used) <= _FEWEST_NODES - is_used.sum()))
        layout, places = self.layout.narrowed(np.concatenate(is_kept))
        return layout, self.device.xp.asarray(places)
