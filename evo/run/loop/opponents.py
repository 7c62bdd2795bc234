"""Self-play: the archive of a run's earlier champions, from which its opponents come.

Against its latest self alone a search goes round in circles, so training meets the archive too.
Validation is against the archive alone. The history shows a rating in place of that score, which
stays flat against opponents who improve.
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
_GROWTH, _LONGEST_WAIT = 1.2, 15  # of the generations, from one member to the next
_LATEST_SHARE = 0.5  # of training games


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
    # The same games for both, and new ones, since the champion was chosen on the usual.
    count = judge.validation_episodes
    seeds = episode_seeds(judge.settings.seed, "validation", count, judge.generation)
    new, old = (match_score(judge.play(each, seeds), judge.device) for each in networks)
    members = np.concatenate([earlier, champion.genome[None]])
    if len(members) > _MOST_MEMBERS:  # the first stays, so that weak play is not forgotten
        dropped = judge.random("archive").integers(1, _MOST_MEMBERS - _NEWEST_KEPT)
        members = np.delete(members, dropped, 0)
    return archive_of(members, judge.opponents["rating"][0] + new.elo - old.elo, judge.generation)
