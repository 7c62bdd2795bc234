"""Play single episodes one after another in one real environment, with no trial steps."""

from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager

from ...network.policy import Policy
from ..games.seat import steps_per_round
from ..seeding import generators_restored, seed_generators
from ..settings import TaskSettings
from ..task import LONGEST_EPISODE, require_same_spaces
from .replay import Episode
from .spaces import interface_of
from .spec import EnvironmentSpec, time_limit


@contextmanager
def sequential_episodes(
    settings: TaskSettings, champion: Policy
) -> Iterator[Callable[[Policy, int], Episode]]:
    """Yield a function that plays one whole episode, for any policy with `champion`'s spaces.

    Unlike opening an evaluator, this takes no extra steps in the environment: there is no survey,
    and no episode is replayed to check workers.
    """
    spec, interface = EnvironmentSpec.of(settings), champion.interface
    with generators_restored():
        seed_generators(0)  # the environment's constructor may use the global generators
        with closing(spec.make()) as env:
            own = interface_of(env, interface.memory, earlier=interface.observations)
            require_same_spaces("the changed task", own, interface)
            limit = settings.max_steps or time_limit(env) or champion.info.get("cut_at")
            max_steps = limit * steps_per_round(env) if limit else LONGEST_EPISODE

            def play(policy: Policy, seed: int) -> Episode:
                seed_generators(seed)
                episode = Episode(env, policy, seed, max_steps)
                for _ in episode:
                    pass
                return episode

            yield play
