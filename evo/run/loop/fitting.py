"""The judge of a table: it trains and scores networks on the rows, and compares simpler models."""

from collections.abc import Mapping
from functools import cached_property
from typing import TYPE_CHECKING, Any, cast

import numpy as np

from ...arrays import Array
from ...kernels.draws import stream
from ...learn.supervised import descend
from ...network.layout import Layout
from ...network.policy import Policy
from ...network.population import Population
from ...network.wiring import without_dead_links
from ...search.ask_tell import rank
from ...tasks.table.examples import Examples
from ...tasks.table.losses import BatchLoss, batch_loss
from ...tasks.table.trees import boosted_trees_score, estimated_seconds
from ..records import RowScore, Score
from .front import Champion, better_of
from .judge import Judge

if TYPE_CHECKING:
    from ...tasks.table.task import TableTask

_RATE = 0.03  # the peak learning rate
_CHAMPION_LINK_COST = 0.125  # times `link_cost` in validation, so the smaller of near equals wins
_SCORED_ROWS, _SCORED_OUTPUTS = 2**14, 2**23  # the most that a generation is scored on
_LINEAR_GENERATIONS = 10  # the linear baseline gets this many generations' gradient steps
_MANY_OUTPUTS = 32
_NOT_HELD_OUT = "from rows that the earlier run may have trained on, so it may be optimistic"
_TREES_SECONDS = 8  # the most that the baseline of boosted trees should take


class TableJudge(Judge["TableTask"]):
    """A judge whose score is the share of a trivial model's loss that a network removes.

    For a regression, that is R squared. Parents are chosen by their likelihood on the training and
    the validation rows, less a cost for each link. Champions are chosen on the validation rows.
    """

    task: "TableTask"
    _known_errors: Mapping[Population, list[Array]] = {}

    def enter_simple_models(self, first_generation: Population) -> None:
        """Validate the simple models that the first champion must beat."""
        if self._has_many_outputs:
            self._start_linear(first_generation)
        if self.task.split.time and not self.champion:
            self._enter_baselines()

    def train(self, population: Population, generations: int = 1) -> None:
        """Train every network in place, for the gradient steps of so many `generations`."""
        steps = generations * self.settings.training_steps
        self._descend(population, steps, self.random("training"))
        self.evaluations += len(population)

    def fitness_of(self, population: Population) -> tuple[Array, Array, Population]:
        """Return each network's fitness, each one's score for the history, and the best network.

        The best network is returned without dead links, and its errors are cached for validation.
        """
        training, unseen = self.task.training, _capped(self.task.validation)
        scored = _capped(training, int(self.random("judging").integers(len(training))))
        errors, unseen_errors = scored.errors(population), unseen.errors(population)
        loss = (_loss(scored, errors) + _loss(unseen, unseen_errors)) / 2
        fitness, layout = -loss - self._link_costs(population), population.layout
        best = int(rank(self.device, fitness)[0])
        genome = without_dead_links(population.genome(best), layout)
        winner = Population._of(genome, layout, self.device)
        self._known_errors = {winner: [own[best : best + 1] for own in unseen_errors]}
        return fitness, self._explained(scored, errors).mean(axis=1), winner

    def validation_score(self, network: Population) -> Score:
        self.evaluations += 1
        rows = _capped(self.task.validation)
        errors = self._known_errors.get(network) or rows.errors(network)
        explained = self._explained(rows, errors)[0]
        cost = 0 if self._has_many_outputs else float(self._link_costs(network)[0])
        return Score.of(network.device.to_host(explained) - _CHAMPION_LINK_COST * cost)

    def paired_gain(self, challenger: Policy, incumbent: Policy) -> Score:
        rows = _capped(self.task.validation)
        new, old = (rows.errors(self.network_of(each)) for each in (challenger, incumbent))
        gains = self._explained(rows, new) - self._explained(rows, old)
        return Score.of(self.device.to_host(gains))

    def champion_score(self) -> Score:
        assert self.champion
        return score_on(self.task.validation, self.network_of(self.champion.policy))

    def test(self, network: Population) -> Score:
        return score_on(self.task.test, network)

    def details(self, network: Population) -> dict[str, Any]:
        task = self.task
        scores = task.test.scores(network)
        simpler = {"trivial": self._trivial(), "linear": self._linear_model}
        baselines = {name: score_on(task.test, each).score for name, each in simpler.items()}
        seconds = min(_TREES_SECONDS, max(1, (self.settings.time_limit or np.inf) / 10))
        is_multi_label = any(target.kind == "multi-label" for target in task.test.targets)
        if estimated_seconds(task.training) <= seconds and not is_multi_label:
            baselines["trees"] = boosted_trees_score(task.training, task.test)
        return {
            "metric": ", ".join(dict.fromkeys(target.metric for target in task.test.targets)),
            "baselines": baselines,
            "targets": {
                target.name: {"task": target.kind} | {n: float(s.mean()) for n, s in own.items()}
                for target, own in zip(task.encoding.targets, scores, strict=True)
            },
            "rows": task.row_counts,
            "ordered_by": task.split.time,
            "left_out": task.encoding.features.left_out,
        } | ({"score_is": _NOT_HELD_OUT} if task.split.may_overlap else {})

    def tuned(self, networks: Population) -> Population:
        copy = networks.copy()
        self.train(copy, generations=3)
        return copy

    def typical_inputs(self, network: Population) -> Array:
        return network.device.xp.asarray(_capped(self.task.training).inputs)

    def validate(self, network: Population) -> None:
        policy = self.policy_of(network)
        if policy.links < int(network.links[0]):  # it was over the budget
            network = self.network_of(policy)
        winner = better_of(self.champion, Champion(policy, self.validation_score(network)))
        is_better = winner is not self.champion and not self._linear_model_holds(network)
        if is_better and self._may_replace(winner):
            self.champion = winner

    def _linear_model_holds(self, challenger: Population) -> bool:
        """Return whether a linear champion is as accurate as a challenger with a lower loss."""
        if not (self._has_many_outputs and self.champion and _uses_hidden_nodes(challenger)):
            return False
        if _uses_hidden_nodes(holder := self.network_of(self.champion.policy)):
            return False
        ours, theirs = (score_on(_capped(self.task.validation), n) for n in (holder, challenger))
        return theirs.score <= ours.score + ours.standard_error

    @property
    def _has_many_outputs(self) -> bool:
        """Whether classes are so many that evolution would take long to match a linear model."""
        return self.plan.layout.outputs > _MANY_OUTPUTS and not self.task.encoding.legacy

    def _start_linear(self, population: Population) -> None:
        """Start every network as the linear model, which becomes the first champion."""
        layout = population.layout
        if not _holds_linear_models(layout):
            return
        linear = layout.resized(self._linear_model.genome(0)[None], self._linear_model.layout)
        self.validate(Population._of(linear[0], layout, self.device))
        outputs = population.genes[..., layout.hidden :]
        outputs *= 0.01
        outputs += self.device.xp.asarray(linear[..., layout.hidden :])

    def _enter_baselines(self) -> None:
        """Validate the trivial and the linear model, which can forecast better than a close fit."""
        if _holds_linear_models(layout := self.plan.layout):
            for model in (self._trivial(), self._linear_model):
                genome = layout.resized(model.genome(0)[None], model.layout)[0]
                self.validate(Population._of(genome, layout, self.device))

    @cached_property
    def _linear_model(self) -> Population:
        layout = _linear(self.plan.layout)
        linear = Population._of(np.full(layout.shape, 1e-6, np.float32), layout, self.device)
        random = np.random.default_rng(stream(self.settings.seed, "linear"))
        self._descend(linear, _LINEAR_GENERATIONS * self.settings.training_steps, random)
        return linear

    def _descend(self, population: Population, steps: int, random: np.random.Generator) -> None:
        training, settings = self.task.training, self.settings

        def next_loss() -> BatchLoss:
            batch = training
            if settings.batch_rows < len(training):
                rows = random.choice(len(training), settings.batch_rows, replace=False)
                batch = training.take(rows)
            return batch_loss(population, batch, settings.sampled_classes, random)

        descend(population, next_loss, steps, _RATE, settings.weight_decay / len(training))

    def _link_costs(self, population: Population) -> Array:
        """Return what each network's links cost, in nats for each training row."""
        return population.links * (self.settings.link_cost / len(self.task.training))

    def _explained(self, examples: Examples, errors: list[Array]) -> Array:
        """Return the share[network, row] of the trivial loss that is removed, over all targets."""
        trivial = (error.mean() + 1e-12 for error in examples.errors(self._trivial()))
        shares = [1 - ours / theirs for ours, theirs in zip(errors, trivial, strict=True)]
        return cast(Array, sum(shares) / len(shares))

    def _trivial(self) -> Population:
        """Return a model with no links, which predicts the mean or each class's frequency."""
        layout = _linear(self.plan.layout)
        genome = np.zeros(layout.shape, np.float32)
        genome[0] = np.concatenate([t.trivial_outputs(a) for t, a, _ in self.task.training.placed])
        return Population._of(genome, layout, self.device)


def score_on(examples: Examples, network: Population) -> Score:
    """Return a network's accuracy or R squared on some rows, averaged over the targets."""
    pairs = zip(examples.targets, examples.scores(network), strict=True)
    return RowScore.of(np.mean([own[target.metric] for target, own in pairs], axis=0))


def _linear(layout: Layout) -> Layout:
    return Layout(layout.inputs, 0, layout.outputs)


def _holds_linear_models(layout: Layout) -> bool:
    return layout.biased and not layout.layers


def _uses_hidden_nodes(network: Population) -> bool:
    layout = network.layout
    return bool(layout.layers or network.genes[:, 1 : 1 + layout.inputs, : layout.hidden].any())


def _loss(examples: Examples, errors: list[Array]) -> Array:
    pairs = zip(examples.targets, errors, strict=True)
    return cast(Array, sum(target.loss(own.mean(axis=1)) for target, own in pairs))


def _capped(examples: Examples, first: int = 0) -> Examples:
    """Return the rows or, if they are many, a stretch of them. They are already shuffled."""
    most = min(_SCORED_ROWS, _SCORED_OUTPUTS // examples.outputs)
    if len(examples) <= most:
        return examples
    return examples.take((first + np.arange(most)) % len(examples))
