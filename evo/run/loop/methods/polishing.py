"""Breeding with polishing: at a stall, an evolution strategy refines the champion.

After a stall, the remaining gain lies in rare, hard initial states, which a few random episodes
seldom include. So the seeds on which the network does worst are played most often. The network is
polished first with every link. It is then pruned and polished again, for as long as the smaller
network becomes the champion.
"""

import numpy as np

from ....arrays import Array
from ....kernels.operators import FORBIDDEN
from ....learn.rewiring import FAINT, grown
from ....learn.thinning import link_count, thinned
from ....network.population import Population
from ....search.ask_tell import rank
from ....search.strategies.es import Es
from ....search.strategy import Scores
from ....storage import Arrays, under, within
from ..episodic import EpisodeJudge
from ..scoring import episode_seeds
from ..stopping import has_plateaued
from .breeding import Breeding
from .method import Generation

_SAMPLES, _EPISODES = 128, 8  # networks in each update of `es`, and episodes for each network
_STEP, _STEP_RANGE = 2, (0.35, 1)  # the step size is this over the cube root of the links
_UPDATES = 50  # in each generation of the run
_STARTS = 2048  # the seeds in a stage's pool of episodes
# The share of the seeds' probability that is uniform, and how steeply the rest favours hard seeds.
_UNIFORM_SHARE, _SHARPNESS = 0.4, 14
_PATIENCE, _LONGEST = 4, 20  # a stage ends after so many generations without a record, or in all
_LEAST_GAIN = 2  # standard errors, by which the search must have gained before polishing
_SHARE_KEPT = 0.6  # of the links, at each cut


class Polishing(Breeding):
    """Breeding that also runs `es` on the champion, in stages of ever fewer links.

    The state of that `es` is under "polishing/". Its "progress" holds the generation at which the
    latest stage began, the best score of that stage's mean, and the generation of that score.
    """

    own_keys = ("polishing/",)

    def improve(self, generation: Generation) -> None:
        super().improve(generation)
        judge, state = generation.judge, within("polishing", generation.state)
        if "centre" not in state and self._is_due(generation):
            genome = judge.champion.policy.genome.copy()
            genome[(genome == 0) & (self.layout.roles != FORBIDDEN)] = FAINT
            state = self._stage(Population._of(genome, self.layout, self.device), generation.number)
        if "centre" in state:
            bred = {n: a for n, a in generation.state.items() if not n.startswith(self.own_keys)}
            generation.state = bred | under("polishing", self._continued(state, generation))
            generation.population._put(0, judge.champion.policy.genome)

    def is_unfinished(self, state: Arrays) -> bool:
        return "polishing/centre" in state

    def _es_for(self, network: Population) -> Es:
        step = float(np.clip(_STEP / max(link_count(network), 1) ** (1 / 3), *_STEP_RANGE))
        return Es(self.strategy.operators, _SAMPLES, Es.Options(initial_step=step))

    def _is_due(self, generation: Generation) -> bool:
        """Return whether the search has gained and then stalled, and was not polished lately."""
        judge, history, stall = generation.judge, generation.history, self.phase.polishing_stall
        last_began = generation.state.get("polishing/progress", [0])[0]
        if not (stall and len(history) > max(judge.changed_at, 3 * last_began)):
            return False
        gain = history[-1].validation - history[judge.changed_at].validation
        has_gained = gain > _LEAST_GAIN * judge.champion.validation.standard_error
        return bool(has_gained and has_plateaued(stall, judge.progress(history)))

    def _stage(self, network: Population, generation: int) -> Arrays:
        state = self._es_for(network).inherit(network)
        progress = np.array([generation, -np.inf, generation])
        return _on_host(state) | {"average": state["centre"], "progress": progress}

    def _continued(self, state: Arrays, generation: Generation) -> Arrays:
        """Return the state after a generation's updates. A mean that sets a record is nominated."""
        judge, now = generation.judge, generation.number
        began, record, record_at = state["progress"].tolist()
        seeds = np.array(episode_seeds(judge.settings.seed, "training", _STARTS, -1 - int(began)))
        genome = state["average"].astype(np.float32).reshape(self.layout.shape)
        mean = Population._of(genome, self.layout, self.device)
        returns = self.device.to_host(judge.play(mean, seeds.tolist()).returns)[0]
        fits = link_count(mean) <= (self.plan.links or np.inf)
        if returns.mean() > record:
            record, record_at = float(returns.mean()), now
            generation.candidates += [mean] * fits
        if now - record_at >= _PATIENCE or now - began >= (_LONGEST if fits else _LONGEST // 2):
            return self._next_stage(mean, judge) or {"progress": state["progress"]}

        es, random = self._es_for(mean), self.strategy.operators.generator("hard starts", now)
        drawn = random.choice(seeds, (_UPDATES, _EPISODES), p=_chances(returns)).tolist()
        average = np.zeros_like(state["centre"])  # each update is noisy, and this is less so
        for update, hard_seeds in enumerate(drawn, now * _UPDATES):
            samples = es.ask(state, update)
            fitness = judge.play(samples, hard_seeds).returns.mean(axis=1)
            if np.isfinite(fitness).any():
                state = es.tell(state, samples, Scores(fitness, rank(self.device, fitness), None))
            average += state["centre"] / _UPDATES
        progress = np.array([began, record, record_at])
        return _on_host(state) | {"average": average, "progress": progress}

    def _next_stage(self, polished: Population, judge: EpisodeJudge) -> Arrays | None:
        """Prune a polished network and return the next stage's state, or None if polishing is over.

        Pruning goes on while the network is over the user's budget or, with no budget, while the
        champion is no larger than it.
        """
        assert judge.champion
        links, floor = link_count(polished), self.plan.links or self.plan.fewest_links
        if links <= floor or not (self.plan.links or judge.champion.policy.links <= links):
            return None
        given = judge.typical_inputs(polished), judge.distribution, judge.random("cutting")
        kept = max(floor, int(_SHARE_KEPT * links))
        # Pruning can leave dead links, which are removed too, so grow back to `kept` links.
        genome = grown(thinned(polished, kept, *given).genome(0), self.layout, kept, given[-1])
        return self._stage(Population._of(genome, self.layout, self.device), judge.generation)


def _on_host(state: Arrays) -> Arrays:
    return {name: array for name, array in state.items() if name != "parents"}


def _chances(returns: Array) -> Array:
    """Return the chance of each start, which falls exponentially with its rank from the worst."""
    weights = np.exp(-_SHARPNESS * np.argsort(np.argsort(returns, kind="stable")) / len(returns))
    chances: Array = _UNIFORM_SHARE / len(returns) + (1 - _UNIFORM_SHARE) * weights / weights.sum()
    return chances
