"""Self-play: any search, with opponents from an archive of its own earlier champions."""

import math
from typing import Any

import numpy as np

from ...arrays import Array
from ...kernels.device import Outcome
from ...kernels.games.opponents import Opponents
from ...network.interface import Interface
from ...network.population import Population
from ...tasks.task import Evaluator, Seeds
from ..records import MatchScore, Record
from .episodic import EpisodicEvolution
from .learning import LearningEvolution
from .scoring import episode_seeds, is_validation, match_score
from .starting_small import GrowingEvolution

_MOST_MEMBERS, _NEWEST_KEPT = 12, 4
_GROWTH, _LONGEST_WAIT = 1.2, 15  # of the generations, from one member to the next
_LATEST_SHARE = 0.5  # of training games


class SelfPlay(EpisodicEvolution):
    """Against its latest self alone a search goes round in circles, so the archive is met too.

    Validation is against the archive alone. The history shows a rating in its place, since a
    score against opponents who improve stays flat.
    """

    def advance(self, history: list[Record]) -> Record:
        record = super().advance(history)
        if self._is_due(record.generation):
            self._archive_champion(record.generation)
        totals: Any = {"evaluations": self.evaluations, "env_steps": self.env_steps}
        return record._replace(validation=float(self.opponents["rating"][0]), **totals)

    def details(self, network: Population) -> dict[str, Any]:
        test = self._latest_test and self._latest_test.score
        assert isinstance(test, MatchScore)
        counts = {"wins": test.wins, "draws": test.draws, "losses": test.losses}
        return counts | super().details(network)

    def _validate_best(self, best: Population, fitness: float) -> None:
        """Its fitness was against other opponents, and so says nothing of its validation."""
        super()._validate_best(best, math.inf)

    def _is_due(self, generation: int) -> bool:
        assert self.champion
        if not self.opponents:
            return True
        last = int(self.opponents["generation"][0])
        is_new = not np.array_equal(self.champion.policy.genome, self.opponents["genes"][-1])
        return is_new and generation >= min(_GROWTH * last, last + _LONGEST_WAIT)

    def _archive_champion(self, generation: int) -> None:
        assert self.champion
        champion, rating = self._champion_network(), 0.0
        members = self.champion.policy.genome[None]
        if self.opponents:
            earlier = self.opponents["genes"]
            last = Population._of(earlier[-1], self.plan.layout, self.device)
            # The same games for both, and new ones, since the champion was chosen on the usual.
            count = self.validation_episodes
            seeds = episode_seeds(self.settings.seed, "validation", count, generation)
            new, old = (
                match_score(self._play(each, seeds), self.device) for each in (champion, last)
            )
            rating = self.opponents["rating"][0] + new.elo - old.elo
            members = np.concatenate([earlier, members])
        if len(members) > _MOST_MEMBERS:  # the first stays, so that weak play is not forgotten
            members = np.delete(
                members, self._random("archive").integers(1, _MOST_MEMBERS - _NEWEST_KEPT), 0
            )
        self.opponents = {
            "genes": members,
            "rating": np.array([rating]),
            "generation": np.array([generation]),
        }
        self.champion = self._validated(champion)

    def _play(
        self,
        population: Population,
        seeds: Seeds,
        noise: Array | None = None,
        by: Evaluator | None = None,
        interface: Interface | None = None,
    ) -> Outcome:
        members, share = list(self.opponents.get("genes", ())), 0.0
        if self.warmed_up and not is_validation(seeds[0]):
            if noise is not None and len(population) == 1:  # a learner
                members, share = [*members, self._policy_of(population).genome], _LATEST_SHARE
            elif self.champion:
                members, share = [*members, self.champion.policy.genome], _LATEST_SHARE
        (by or self.task.evaluator).face(self._opponents_of(members, share))
        return super()._play(population, seeds, noise, by, interface)

    def _opponents_of(self, members: list[Array], last_share: float) -> Opponents | None:
        if not members:
            return None
        genes = self.interface.folded(self.plan.layout, np.array(members))
        flat = genes.reshape(len(members), -1)
        return Opponents(self.plan.layout, flat, self.interface.scaling, last_share)


class LearningSelfPlay(SelfPlay, LearningEvolution):
    pass


class GrowingSelfPlay(SelfPlay, GrowingEvolution):
    pass


WITH_SELF_PLAY: dict[type, type[SelfPlay]] = {
    EpisodicEvolution: SelfPlay,
    LearningEvolution: LearningSelfPlay,
    GrowingEvolution: GrowingSelfPlay,
}
