"""Self-play: the archive of a run's earlier champions, from which its opponents come.

A search that plays only its latest champion can cycle, so training also plays the archive.
Validation is against the archive alone. The history shows an Elo rating in place of the validation
score, because that score stays flat when the opponents improve too.
"""

from typing import TYPE_CHECKING

import numpy as np

from ...arrays import Array
from ...kernels.opponents import Opponents
from ...network.policy import Policy
from ...network.population import Population
from ...storage import Arrays
from .scoring import episode_seeds, match_score

if TYPE_CHECKING:
    from .arena import Arena

_MOST_MEMBERS, _NEWEST_KEPT = 12, 4
# A new member is due once the generation count has grown by this factor, or by this many.
_GROWTH, _LONGEST_WAIT = 1.2, 15
_LATEST_SHARE = 0.5  # the share of training games that are against the latest network


def archive_of(members: Array, rating: float = 0.0, generation: int = 0) -> Arrays:
    """Return an archive, with the rating of its last member and the generation when that joined."""
    return {"genes": members, "rating": np.array([rating]), "generation": np.array([generation])}


def opponents_of(judge: "Arena", latest: Array | None) -> Opponents | None:
    """Return the opponents: the archive's members and, in half of the games, `latest`."""
    members = [*judge.opponents.get("genes", ()), *([] if latest is None else [latest])]
    if not members:
        return None
    layout, share = judge.plan.layout, 0.0 if latest is None else _LATEST_SHARE
    genes = judge.interface.folded(layout, np.array(members))
    return Opponents(layout, genes.reshape(len(members), -1), judge.interface.scaling, share)


def is_archiving_due(archive: Arrays, champion: Policy, generation: int) -> bool:
    if not archive:
        return True
    last = int(archive["generation"][0])
    is_new = not np.array_equal(champion.genome, archive["genes"][-1])
    return is_new and generation >= min(_GROWTH * last, last + _LONGEST_WAIT)


def with_champion(judge: "Arena", champion: Policy) -> Arrays:
    """Return the archive with the champion as its last member, rated against the one before."""
    if not judge.opponents:
        return archive_of(champion.genome[None], 0, judge.generation)
    earlier = judge.opponents["genes"]
    networks = (
        judge.network_of(champion),
        Population._of(earlier[-1], judge.plan.layout, judge.device),
    )
    # Both play the same games. The seeds are new, since the champion was chosen on the usual ones.
    count = judge.validation_episodes
    seeds = episode_seeds(judge.settings.seed, "validation", count, judge.generation)
    new, old = (match_score(judge.play(each, seeds), judge.device) for each in networks)
    members = np.concatenate([earlier, champion.genome[None]])
    if len(members) > _MOST_MEMBERS:  # the first stays, so that weak play is not forgotten
        dropped = judge.random("archive").integers(1, _MOST_MEMBERS - _NEWEST_KEPT)
        members = np.delete(members, dropped, 0)
    return archive_of(members, judge.opponents["rating"][0] + new.elo - old.elo, judge.generation)
