"""Population-based training: PPO trains the weights, while wiring and hyperparameters evolve.

A contest is one round of selection, in which children of the better half replace the worse half.

The state holds the learners' own arrays under "learners/", and these on the host:

    recent_fitness  [learner], a moving average
    contest_steps   the steps of a learner at which the next contest comes
    link_share      the share of the scheduled links that the learners keep
    unmatched       the generations since the champion last had about as many links as they have
"""

import math
from typing import Any

import numpy as np

from ....arrays import Array
from ....learn.hyperparameters import EVOLVED
from ....learn.learners import Learners
from ....learn.rewiring import FIRST_UPDATES, rewired
from ....learn.symmetry import layer_mirror
from ....network.population import Population
from ....search.ask_tell import rank
from ....storage import Arrays, under, within
from ...config.plan import Phase, Plateau
from ...records import Score
from ..episodic import EpisodeJudge
from ..front import ENOUGH_EPISODES, TOLERANCE
from ..judge import Judge
from ..stopping import has_plateaued
from ..training import train
from .breeding import Breeding
from .method import Generation

# The factors on the budget of links after a stall, and after pruning that gave no new champion.
_FURTHER_CUT, _REGROWTH = 0.85, 1.1
_STALL = Plateau(16, standard_errors=1 / 2, progress_share=0.01)  # which leads to a further cut
_RECOVERY = 12  # the generations in which a cut learner must become the champion
# A stall causes no extra pruning until a learner has trained for this many times `annealing_steps`.
_ANNEALINGS = 10
# The gap between two contests is this share of the steps so far, or at least this many generations.
_CONTEST_GROWTH, _SHORTEST_CONTEST = 0.15, 6
# The factor by which one mutation changes a hyperparameter, and the most that all of them may.
_MUTATION, _WIDEST_FACTOR = 1.25, 2.0
# Without a fixed number of iterations, a generation trains for this share of the run's steps so
# far, up to this many steps. It is longer if that is needed to keep validation cheap.
_GENERATION_SHARE, _LONGEST_GENERATION = 0.08, 2**15
_TRAINING_PER_VALIDATION = 4  # the training steps wanted for each step of validation
# A network with more than this many times the budget of links is seldom validated, since pruning it
# to the budget at once would ruin it.
_MOST_EXCESS = 1.25
_LENGTH_RATE = 0.2  # of the moving average of episodes' lengths


class Learning(Breeding):
    """A generation of learners, which `learn/` trains. A single learner is plain PPO."""

    def vary(self, generation: Generation) -> None:
        """Replace the losers of a contest by children of the winners, and rewire the learners."""
        state = dict(generation.state)
        if "recent_fitness" not in state:
            state = self._first_state(state, generation.judge)
        learners, random = within("learners", state), generation.judge.random("learners")
        steps, updates = self.device.to_host(learners["counts"]).min(axis=0).tolist()
        is_child = np.zeros(self.phase.population, bool)
        if steps >= state["contest_steps"][0] and len(is_child) > 1:
            learners, is_child = self._next_contest(state, learners, steps, random)
        if updates >= FIRST_UPDATES and self._hyperparameters.cutting_steps:
            budgets = self._budgets(generation, state, learners, steps)
            reflections = self._hyperparameters.mirror
            mirror = layer_mirror(self.layout, *reflections) if reflections else None
            given = self.layout, self.device, budgets, is_child, random, mirror
            learners = rewired(learners, *given)
        generation.state = state | under("learners", learners)

    def improve(self, generation: Generation) -> None:
        """Train every learner by PPO. Their actors are this generation's population."""
        judge, learners = generation.judge, within("learners", generation.state)
        steps = math.inf if self._hyperparameters.iterations else self._growing_steps(judge)
        learners, genes, returns = train(judge, learners, self._hyperparameters, steps)
        generation.state = generation.state | under("learners", learners)
        generation.population = Population(self.layout, genes, self.device)
        generation.training_returns = returns

    def score(self, generation: Generation) -> None:
        """Play new episodes without noise or, if steps are expensive, use the training returns."""
        judge, before = generation.judge, generation.judge.env_steps
        if self._episodes:
            super().score(generation)
        else:
            means = [Score.of(np.array(returns)).score for returns in generation.training_returns]
            generation.fitness = self.device.xp.asarray(np.array(means))
            generation.record_quartiles(generation.fitness)
        # A phase that `continues` an earlier one trains on fixed-length segments, and sees no whole
        # episodes. So it estimates their length from the scoring episodes above.
        if self.phase.continues:
            length = (judge.env_steps - before) / (self._episodes * self.phase.population)
            judge.episode_length += _LENGTH_RATE * (max(length, 1) - judge.episode_length)
        # Without an `episodes` setting, the fitness comes from training returns or a few episodes,
        # and is too noisy to compare with validation scores. An infinite `best_return` makes the
        # best learner always pass the `is_promising` test in `select`.
        if not self.plan.settings.episodes:
            generation.best_index = rank(self.device, generation.fitness)[:1]
            generation.best_return = math.inf

    def select(self, generation: Generation) -> None:
        """Update each learner's average fitness for the next contest, and nominate the best."""
        judge, networks = generation.judge, generation.population
        now, before = self.device.to_host(generation.fitness), generation.state["recent_fitness"]
        recent = np.where(np.isfinite(before + now), (before + now) / 2, np.fmax(before, now))
        parents = networks.genes[rank(self.device, generation.fitness)]
        generation.state = generation.state | {"recent_fitness": recent, "parents": parents}

        best, done = networks.take(generation.best_index), generation.number + 1
        links = int(best.links[0])
        # A network far over the budget is validated only in generations 1, 2, 4, 8 and so on.
        is_due = links <= _MOST_EXCESS * (self.plan.links or links) or done.bit_count() == 1
        if not judge.champion or (is_due and judge.is_promising(generation.best_return, links)):
            generation.candidates.append(best)

    def state_after(self, earlier: Phase, state: Arrays, judge: Judge[Any]) -> Arrays:
        """Keep the earlier phase's learners, with their critics, if this phase continues it."""
        if not (self.phase.continues and earlier.learning):
            return {}
        given = self.layout, judge.interface, self.device, earlier.learning
        learners = Learners(within("learners", state), *given)
        learners.change_flag_deviation(self._hyperparameters.flag_deviation)
        share = earlier.learning.highest_rate / self._hyperparameters.highest_rate
        learners.state["rate"] = learners.state["rate"] * np.float32(share)
        return state | under("learners", learners.state)

    def _own_template(self, state: Arrays, judge: Judge[Any]) -> Arrays:
        return self._first_state({}, judge) if "recent_fitness" in state else {}

    def without_scores(self, state: Arrays) -> Arrays:
        """Forget the fitness, and the episodes in progress, which began under the old rules."""
        kept = {name: array for name, array in state.items() if "/open/" not in name}
        return kept | {name: kept[name] * np.nan for name in kept.keys() & {"recent_fitness"}}

    def _first_state(self, inherited: Arrays, judge: Judge[Any]) -> Arrays:
        """Return new learners, made from an earlier run's networks if there are any."""
        count, xp = self.phase.population, self.device.xp
        networks, is_trained = self.strategy.ask({}, 0), np.full(count, bool(inherited))
        if inherited:
            places = xp.asarray(np.arange(count) % len(inherited["parents"]))
            networks = self.strategy.parents(inherited).take(places)
        given = judge.interface, self._hyperparameters, self.plan.settings.seed
        return under("learners", Learners.new(networks, is_trained, *given).state) | {
            "recent_fitness": np.full(count, np.nan),
            "contest_steps": np.array([self._hyperparameters.contest_steps], np.float64),
            "link_share": np.array([1.0]),
            "unmatched": np.array([0]),
        }

    def _next_contest(
        self, state: Arrays, learners: Arrays, steps: int, random: np.random.Generator
    ) -> tuple[Arrays, Array]:
        """Replace the worse half of the learners by children. Return them, and a child mask."""
        hyperparameters, xp = self._hyperparameters, self.device.xp
        factors, fitness = self.device.to_host(learners["factors"]), state["recent_fitness"]
        # Penalise size: one mutation's worth of fewer links makes up for TOLERANCE of the fitness.
        size = np.log(factors[:, EVOLVED.index("links")])
        cost = TOLERANCE * abs(fitness) * size / np.log(_MUTATION)
        order = np.argsort(np.nan_to_num(cost - fitness, nan=np.inf), kind="stable")
        winners, losers = np.split(order, [len(order) - len(order) // 2])
        parents = np.arange(len(order))
        parents[losers] = winners[: len(losers)]
        is_child = parents != np.arange(len(order))

        is_free = np.array([name not in hyperparameters.fixed for name in EVOLVED])
        changes = _MUTATION ** (random.integers(-1, 2, factors.shape) * is_free * is_child[:, None])
        factors = np.clip(factors[parents] * changes, 1 / _WIDEST_FACTOR, _WIDEST_FACTOR)
        generation = hyperparameters.iteration_steps(steps) * (hyperparameters.iterations or 1)
        length = max(_CONTEST_GROWTH * steps, _SHORTEST_CONTEST * generation)
        state |= {
            "recent_fitness": fitness[parents],
            "contest_steps": np.array([steps + length], np.float64),
        }
        copied = {name: array[xp.asarray(parents)] for name, array in learners.items()}
        return copied | {"factors": xp.asarray(factors)}, is_child

    def _budgets(
        self, generation: Generation, state: Arrays, learners: Arrays, steps: int
    ) -> Array:
        """Return how many links each learner may keep.

        The budget falls on a schedule, to the user's budget or else to the preset's `kept_share`.
        Without a user's budget it falls again at each stall, provided that a network of the current
        size has become the champion. If none does within `_RECOVERY` generations, the budget rises.
        """
        assert self._hyperparameters.cutting_steps
        dense, judge = self.layout.links, generation.judge
        floor = self.plan.links or self._hyperparameters.kept_links(dense)
        scheduled = self._hyperparameters.scheduled_links(dense, floor, steps)
        links = self.device.to_host(Population(self.layout, learners["actor"], self.device).links)
        if self.plan.links or scheduled > floor:  # an inherited network may be smaller already
            return np.clip(links, floor, scheduled)

        # Prune no further in self-play, where the opponents change and no score shows the cost.
        # While learners anneal, their gains are too slow to be told from a stall.
        is_annealing = steps < _ANNEALINGS * (self._hyperparameters.annealing_steps or 0)
        if judge.task.traits.has_rivals or self._hyperparameters.kept_share == 1 or is_annealing:
            return np.full(self.phase.population, floor)

        share, unmatched = state["link_share"], state["unmatched"] + 1
        # A far smaller champion, such as a warm start's, says nothing of the learners' size.
        if _FURTHER_CUT * links.min() <= judge.champion.policy.links <= links.max():
            unmatched = np.array([0])
            has_evidence = judge.validation_episodes >= ENOUGH_EPISODES or not judge.is_noisy
            if has_evidence and has_plateaued(_STALL, judge.progress(generation.history)):
                share = np.minimum(share, links.max() / floor) * _FURTHER_CUT
        elif unmatched[0] >= _RECOVERY:
            share, unmatched = np.minimum(share * _REGROWTH, 1), np.array([0])
        state |= {"link_share": share, "unmatched": unmatched}
        factors = self.device.to_host(learners["factors"])[:, EVOLVED.index("links")]
        budgets: Array = np.clip(floor * share * factors, self.plan.fewest_links, floor)
        return budgets

    def _growing_steps(self, judge: EpisodeJudge) -> float:
        """Return each learner's steps in a generation, as a share of those that have been spent."""
        validation = judge.validation_episodes * (judge.episode_length or 0)
        steps = max(
            min(_GENERATION_SHARE * judge.env_steps, _LONGEST_GENERATION),
            min(_TRAINING_PER_VALIDATION * validation, judge.env_steps),
        )
        return steps / self.phase.population
