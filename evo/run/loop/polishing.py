"""Polishing: where the search has stalled, an evolution strategy refines the champion's weights.

What is left to gain then lies in rare, hard starts, which a few random episodes seldom hold. So
the starts in which the current network does worst are played most often.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from ...arrays import Array
from ...kernels.operators import FORBIDDEN
from ...network.population import Population
from ...search.ask_tell import rank
from ...search.operators import Operators
from ...search.strategies.es import Es
from ...search.strategy import Scores
from ...storage import Arrays, under, within
from .scoring import episode_seeds

_SAMPLES, _EPISODES, _DEVIATION = 128, 8, 0.35
_UPDATES = 50  # in each generation of the run
_STARTS = 2048
_UNIFORM_SHARE, _SHARPNESS = 0.4, 14  # of the chances with which starts are drawn
_PATIENCE, _LONGEST = 6, 20  # generations
_FAINT = 1e-4  # a weight that changes nothing, but makes a link exist


@dataclass(frozen=True)
class Polishing:
    """Where the latest one stands."""

    began_at: int  # a generation
    state: Arrays  # that of `es`; empty once it has ended
    record: float = -np.inf  # the best score of its mean, over all the starts
    record_at: int = 0

    @classmethod
    def of(cls, network: Population, operators: Operators, generation: int) -> "Polishing":
        """Every allowed link takes part."""
        genome = network.genome(0)
        genome[(genome == 0) & (network.layout.roles != FORBIDDEN)] = _FAINT
        dense = Population._of(genome, network.layout, network.device)
        return cls(generation, _on_host(_strategy(operators).inherit(dense)))

    def continued(
        self,
        play: Callable[[Population, Sequence[int]], Array],
        operators: Operators,
        generation: int,
    ) -> tuple["Polishing", Population | None]:
        """A generation's updates. Also gives the result of the last, if that has set a record.

        `play` gives returns[network, episode].
        """
        es, state, device = _strategy(operators), self.state, operators.device
        seeds = np.array(episode_seeds(operators.seed, "training", _STARTS, -1 - self.began_at))
        mean = es.favourite({"centre": state.get("average", state["centre"])})
        returns = device.to_host(play(mean, seeds.tolist()))[0]
        is_record = bool(returns.mean() > self.record)
        record = (float(returns.mean()), generation) if is_record else (self.record, self.record_at)
        if generation - record[1] >= _PATIENCE or generation - self.began_at >= _LONGEST:
            return Polishing(self.began_at, {}), mean if is_record else None

        random, chances = operators.generator("hard starts", generation), _chances(returns)
        drawn = random.choice(seeds, (_UPDATES, _EPISODES), p=chances).tolist()
        average = np.zeros_like(state["centre"])  # each update is noisy, and this is less so
        for update, hard_seeds in enumerate(drawn, generation * _UPDATES):
            samples = es.ask(state, update)
            fitness = play(samples, hard_seeds).mean(axis=1)
            if np.isfinite(fitness).any():
                state = es.tell(state, samples, Scores(fitness, rank(device, fitness), None))
            average += state["centre"] / _UPDATES
        state = _on_host(state) | {"average": average}
        return Polishing(self.began_at, state, *record), mean if is_record else None

    def arrays(self) -> Arrays:
        counters = np.array([self.began_at, self.record, self.record_at], np.float64)
        return {"counters": counters} | under("state", self.state)

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> "Polishing":
        began_at, record, record_at = arrays["counters"].tolist()
        return cls(int(began_at), within("state", arrays), record, int(record_at))


def _strategy(operators: Operators) -> Es:
    return Es(operators, _SAMPLES, Es.Options(initial_step=_DEVIATION))


def _on_host(state: Arrays) -> Arrays:
    return {name: array for name, array in state.items() if name != "parents"}


def _chances(returns: Array) -> Array:
    """They fall exponentially with a return's rank, from the worst."""
    weights = np.exp(-_SHARPNESS * np.argsort(np.argsort(returns, kind="stable")) / len(returns))
    chances: Array = _UNIFORM_SHARE / len(returns) + (1 - _UNIFORM_SHARE) * weights / weights.sum()
    return chances
