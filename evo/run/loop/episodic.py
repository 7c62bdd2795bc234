"""The judge of an environment or a function: it validates candidates, and tests the champion."""

import copy
import math
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from ...arrays import Array
from ...errors import EvoError
from ...kernels.device import Outcome
from ...learn.learners import Learners
from ...network.policy import Policy
from ...network.population import Population
from ...network.wiring import without_dead_links
from ...tasks.task import Evaluator, OutOfTime, Seeds, played
from ...tasks.traits import Kind
from ..config.budgets import Budget, growing_test_episodes, growing_validation_episodes
from ..records import MatchScore, Record, Score
from .arena import Arena
from .baselines import measured_baselines
from .front import ENOUGH_EPISODES, Champion, front_among, smallest_as_good, spread_out
from .lengths import longer_limit, training_probe
from .opponents import archive_of, is_archiving_due, with_champion
from .scoring import Test, episode_seeds, held_out_score, mean_terms, paired_difference
from .stopping import clears
from .training import train

_FEWEST_BEFORE_REJECTION = 12  # validation episodes before a candidate may be rejected early
_FORGOTTEN = "earlier scores are forgotten"
_TRAINED_ON = "the function's own value, on which it was trained"
_NOISE_CHECKS, _FINAL_NOISE_CHECKS = 3, 32  # calls that check a fitness function for noise
_SAMPLED_STEPS, _SAMPLED_EPISODES, _SAMPLING_NOISE = 2**13, 16, 0.3


class EpisodeJudge(Arena):
    """A judge that compares networks on one fixed set of validation episodes."""

    _latest_test: Test | None = None

    @property
    def validation_episodes(self) -> int:
        if self.champion and self.champion.returns is not None:
            return len(self.champion.returns)
        return self.settings.validation_episodes or growing_validation_episodes(0, 1)

    @property
    def test_episodes(self) -> int:
        known = self.champion.validation if self.champion else None
        given = known, self.env_steps, self.episode_length or self.max_steps or 1
        return self.settings.test_episodes or growing_test_episodes(*given)

    @property
    def noisy_budget(self) -> Budget | None:
        """The budget of a function that seemed deterministic, once a champion has shown noise."""
        has_grown = self.validation_episodes > (self.settings.validation_episodes or 0)
        return self.plan.budget_if_noisy if has_grown else None

    @property
    def is_noisy(self) -> bool:
        """Whether the champion's returns differ between episodes."""
        return bool(self.champion and np.ptp(_returns_of(self.champion)) != 0)

    def begin_generation(self, history: list[Record]) -> None:
        if self.plan.warm_up and not self.warmed_up:
            self._warm_up()
        if self.champion and not self.task.traits.has_time_limit:
            self._raise_step_limit(history)

    def end_generation(self) -> float:
        assert self.champion
        if not self.settings.validation_episodes and self.episode_length:
            self._resize_validation(self.episode_length)
        if self.task.evaluator.reward_terms and self.champion.terms is None:
            self._measure_terms(self.champion)
        if not self.task.traits.has_rivals:
            return self.champion.validation.score
        if is_archiving_due(self.opponents, self.champion.policy, self.generation):
            self.opponents = with_champion(self, self.champion.policy)
            self._set_front([self._validated(each.policy) for each in self.front])
        return float(self.opponents["rating"][0])

    def reward_terms(self) -> dict[str, float]:
        if not (self.champion and self.champion.terms is not None):
            return {}
        names = self.task.evaluator.reward_terms
        return mean_terms(names, self.champion.terms, _returns_of(self.champion))

    def is_promising(self, fitness: float, links: float = math.inf) -> bool:
        """Return whether a network of this fitness and size might join the front."""
        rival = self._member_to_beat(links)
        # In self-play the fitness was against other opponents, and so says nothing.
        return not rival or self.task.traits.has_rivals or fitness >= rival.validation.score

    def validate(self, network: Population) -> None:
        """Play a candidate on the validation episodes, and add it to the front if it earns that."""
        policy = self.policy_of(network)
        if self.task.traits.kind is Kind.ENVIRONMENT:  # a function may look at any gene
            genome = without_dead_links(policy.genome, policy.layout)
            policy = Policy(genome, self.interface, layers=policy.layout.layers, body=policy.body)
        known = (each.policy for each in self.front if each.policy.body == policy.body)
        if any(np.array_equal(policy.genome, each.genome) for each in known):
            return
        is_validated_once = self.plan.budget_if_noisy and self.validation_episodes == 1
        if is_validated_once and self._shows_noise(network, _NOISE_CHECKS):
            self._allow_for_noise(policy)
        if self.task.traits.has_rivals and self.settings.from_run and not self.opponents:
            self.opponents = archive_of(policy.genome[None])  # the old champion must be beaten
        challenger = self._validated(policy, self._member_to_beat(policy.links))
        if challenger not in self.front and self._may_replace(challenger):
            self._set_front([*self.front, challenger])

    def validation_score(self, network: Population) -> Score:
        genome, layers = network.genome(0), network.layout.layers
        policy = Policy(genome, self.interface, layers=layers, body=self.body)
        return self._validated(policy).validation

    def paired_gain(self, challenger: Policy, incumbent: Policy) -> Score:
        # Use new episodes, since the challenger was chosen partly for its luck in validation.
        count = max(self.test_episodes, self.validation_episodes)
        seeds = episode_seeds(self.settings.seed, "validation", count, self.generation + 1)
        new, old = (self._play_alone(each, seeds) for each in (challenger, incumbent))
        return paired_difference(*(self.device.to_host(each.returns)[0] for each in (new, old)))

    def test(self, network: Population) -> Score:
        seed, episodes, if_noisy = self.settings.seed, self.test_episodes, self.plan.budget_if_noisy
        if if_noisy and episodes == 1:
            with suppress(OutOfTime):
                if self.noisy_budget or self._shows_noise(network, _FINAL_NOISE_CHECKS):
                    episodes = if_noisy.test_episodes
        policy = self.policy_of(network)
        policy.body = self.champion.policy.body if self.champion else self.body
        test = held_out_score(self.task, policy, seed, episodes, self.device, self.note)
        self._latest_test, self.tested = test, len(test.seeds)
        is_constant = if_noisy and len(np.unique(test.returns)) == 1
        return replace(test.score, score_is=_TRAINED_ON) if is_constant else test.score

    def details(self, network: Population) -> dict[str, Any]:
        test = self._latest_test and self._latest_test.score
        details: dict[str, Any] = {}
        if isinstance(test, MatchScore):
            details = {"wins": test.wins, "draws": test.draws, "losses": test.losses}
        if self._latest_test and self._latest_test.reward_terms:
            details["reward_terms"] = self._latest_test.reward_terms
        failed = self.failures.episodes
        return details | ({"failed_episodes": failed} if failed else {})

    def baselines(self, deadline: float) -> dict[str, Any]:
        if not (self._latest_test and self.task.traits.kind is Kind.ENVIRONMENT):
            return {}
        given = self._latest_test, self.env_steps, self.device, deadline
        found = measured_baselines(self.task, self.interface, *given)
        if warning := found.warning(bool(self.interface.memory)):
            self.note(warning)
        return {
            "baselines": found.scores,
            "baseline_episodes": found.episodes,
            "beats_baselines": not found.unbeaten,
        }

    def notice_changed_task(self) -> bool:
        if not ((old := self.champion) and self.task.evaluator.seeds_each_episode):
            return False
        # With a copy, so that a resume counts no more work than an unbroken run.
        new = copy.copy(self)._validated(old.policy)
        lead = paired_difference(_returns_of(new), _returns_of(old))
        # Two validations of one network differ a little on another device, or without seeding.
        if abs(lead.score) <= 1e-6 * abs(old.validation.score) + 4 * lead.standard_error:
            return False
        if math.isnan(new.validation.score):
            raise EvoError("the champion now scores only NaN; mend the task, or start a new run")
        self.note(
            f"warning: the task has changed: the champion validated at {old.validation.score:.5g} "
            f"and now at {new.validation.score:.5g}, so {_FORGOTTEN}"
        )
        self._start_anew(new)
        return True

    def tuned(self, networks: Population) -> Population:
        hyperparameters, is_trained = self.plan.tuning, np.ones(len(networks), bool)
        assert hyperparameters
        given = self.interface, hyperparameters, self.settings.seed
        _, genes, _ = train(self, Learners.new(networks, is_trained, *given).state, hyperparameters)
        return Population(networks.layout, genes, self.device)

    def typical_inputs(self, network: Population) -> Array:
        """Sample the inputs that a network sees, with action noise to cover nearby states too."""
        random, rows = self.random("inputs"), list[Array]()
        steps = min(self.task.traits.length or 1, _SAMPLED_STEPS // 4)
        while sum(map(len, rows)) < _SAMPLED_STEPS and len(rows) < _SAMPLED_EPISODES:
            count = min(_SAMPLED_STEPS // steps, 256)
            seeds = episode_seeds(int(random.integers(2**62)), "training", count)
            noise = random.normal(0, _SAMPLING_NOISE, (len(seeds), steps, self.interface.outputs))
            outcome = self.play(network, seeds, noise.astype(np.float32))
            lengths, inputs = map(self.device.to_host, (outcome.steps[0], outcome.inputs[0]))
            rows.append(inputs[np.arange(steps) < lengths[:, None]])
        return self.device.xp.asarray(random.permutation(np.concatenate(rows))[:_SAMPLED_STEPS])

    def _member_to_beat(self, links: float) -> Champion | None:
        """Return the member that a network of this size must beat to join the front."""
        return next((each for each in self.front[::-1] if each.policy.links <= links), None)

    def _set_front(self, networks: list[Champion]) -> None:
        """Rebuild the front, and make the smallest network that is near the best the champion."""
        front, target = front_among(networks), self.plan.threshold
        if self.first_score is None:
            self.first_score = front[-1].validation.score
        # A user who sets a budget of links wants the best network within it, not the smallest.
        as_good = [front[-1]] if self.plan.links else smallest_as_good(front, self.first_score)
        tests = self.settings.test_episodes or 100
        solving = [m for m in as_good if target is not None and clears(target, m.validation, tests)]
        self.champion = (solving or as_good)[0]
        self.front = spread_out(front, self.champion)

    def _start_anew(self, champion: Champion) -> None:
        """Forget all earlier scores, and keep only this network, which was validated again."""
        self.first_score, self.changed_at = None, self.generation
        self._set_front([champion])

    def _validated(self, policy: Policy, rival: Champion | None = None) -> Champion:
        """Play a policy's validation episodes. If it falls behind a `rival`, return the rival."""
        seeds = episode_seeds(self.settings.seed, "validation", self.validation_episodes)
        checks = {min(max(len(seeds) // 4, _FEWEST_BEFORE_REJECTION), len(seeds)), len(seeds)}
        # A lone validation episode is played in the real environment, since the compiled version's
        # float32 arithmetic can overrate a network.
        evaluator = self.task.test_evaluator if len(seeds) == 1 else None
        member = self._unplayed(policy)
        for stop in sorted(checks) if rival else [len(seeds)]:
            member = self._extended(member, seeds[len(_returns_of(member)) : stop], evaluator)
            returns = _returns_of(member)
            if rival and np.isfinite(returns).sum() <= np.isfinite(_returns_of(rival)[:stop]).sum():
                lead = paired_difference(returns, _returns_of(rival)[:stop])
                if lead.score + lead.standard_error / 2 < 0:
                    return rival
        return member

    def _play_alone(self, policy: Policy, seeds: Seeds, by: Evaluator | None = None) -> Outcome:
        """Have a policy play with its own body, which may differ from the run's current body."""
        bodies = [policy.body] if policy.body else []
        return self.play(self.network_of(policy), seeds, by=by, bodies=bodies)

    def _unplayed(self, policy: Policy) -> Champion:
        count = len(self.task.evaluator.reward_terms)
        terms = np.empty((0, count), np.float32) if count else None
        return Champion(policy, Score(0, 0, 1), np.empty(0), terms)

    def _extended(self, member: Champion, seeds: Seeds, by: Evaluator | None = None) -> Champion:
        """Return a member that has played these validation episodes too."""
        outcome, terms = self._play_alone(member.policy, seeds, by), member.terms
        further = self.device.to_host(outcome.returns)[0]
        if terms is not None:  # a kernel leaves the terms of a failed episode undefined
            own = np.where(np.isfinite(further)[:, None], self.device.to_host(outcome.terms)[0], 0)
            terms = np.concatenate([terms, own])
        returns = np.append(_returns_of(member), further)
        return Champion(member.policy, Score.of(returns), returns, terms)

    def _measure_terms(self, old: Champion) -> None:
        """Replay a champion that was validated before its task named these reward terms."""
        # With a copy, so that a resume counts no more work than an unbroken run.
        self.champion = new = replace(old, terms=copy.copy(self)._validated(old.policy).terms)
        self.front = tuple(new if each is old else each for each in self.front)

    def _resized(self, member: Champion, episodes: int) -> Champion:
        """Return a member that has played so many validation episodes."""
        returns = _returns_of(member)[:episodes]
        if seeds := episode_seeds(self.settings.seed, "validation", episodes)[len(returns) :]:
            return self._extended(member, seeds)
        terms = None if member.terms is None else member.terms[:episodes]
        return Champion(member.policy, Score.of(returns), returns, terms)

    def _resize_validation(self, length: float) -> None:
        """Fit the number of validation episodes to the steps spent and to their `length`."""
        are_cheap = self.plan.widens and not self.task.traits.deterministic
        wanted = growing_validation_episodes(self.env_steps, length, are_cheap)
        target = self.plan.stopping.target
        if target is not None and self.front[-1].validation.score >= target:
            wanted = max(wanted, ENOUGH_EPISODES)  # too few episodes cannot estimate the variance
        count = min(max(self.validation_episodes, wanted), 2 * wanted)
        if count != self.validation_episodes:
            # With too few episodes to compare sizes, only the best network is kept on the front.
            members = self.front if count >= ENOUGH_EPISODES else self.front[-1:]
            self._set_front([self._resized(each, count) for each in members])

    def _raise_step_limit(self, history: list[Record]) -> None:
        """Raise the limit on an episode's steps, if the champion's episodes end only beyond it."""
        assert self.max_steps and self.champion
        seeds = episode_seeds(self.settings.seed, "training", 1, -len(history) - 1)
        policy = self.champion.policy

        def play(limit: int) -> Array:
            with self._cutting_at(limit):
                return self._play_alone(policy, seeds).steps

        probe = training_probe(history, self.max_steps)
        if limit := probe and longer_limit(play, self.max_steps, probe):
            self.note(f"an episode ended by itself only after {limit // 2:,} steps; {_FORGOTTEN}")
            self.max_steps = limit
            self._start_anew(self._validated(policy))

    def _shows_noise(self, network: Population, calls: int) -> bool:
        """Return whether a function that seemed deterministic gives this network several scores."""
        seeds = episode_seeds(self.settings.seed, "training", calls, -self.generation - 2)
        outcome = played(self.task.evaluator.play, network, self.interface, seeds)
        return len(np.unique(self.device.to_host(outcome.returns))) > 1

    def _allow_for_noise(self, challenger: Policy) -> None:
        """Validate the champion again on many calls, which switches the run to `noisy_budget`."""
        assert self.plan.budget_if_noisy
        self.note(f"the function proves to be random for better networks; {_FORGOTTEN}")
        holder = self._unplayed(self.champion.policy if self.champion else challenger)
        self._start_anew(self._resized(holder, self.plan.budget_if_noisy.validation_episodes))


def _returns_of(champion: Champion) -> Array:
    assert champion.returns is not None
    return champion.returns
