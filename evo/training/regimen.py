"""How a learner is trained: for steps that are cheap, and for steps that are dear."""

from dataclasses import dataclass, replace

_SHORT_GAME = 100  # turns


@dataclass(frozen=True)
class Regimen:
    """Small rounds learn soonest, and large ones go furthest. The defaults are for cheap steps."""

    discount: float | None = None  # None: it rises with the steps
    trace_decay: float = 0.95
    first_noise: float = 0.6
    first_steps: int = 2**14  # in a round
    fewest_steps: int = 2**14  # which they soon reach
    most_steps: int = 2**16
    fewest_episodes: int = 16
    first_length: int = 8  # the first episodes are taken to last this many times less than they may
    epochs: int = 1
    minibatches: int = 23  # a prime, so that it is out of step with episodes of one length
    target_kl: float = 0.03  # over a round; the actor's learning rate follows it
    fastest_rate: float = 3e-3
    entropy: float = 0.01
    choice_entropy: float = 0.01
    critic_rate: float = 3e-3
    critic_stride: int = 2  # the critic skips steps, since neighbours have much the same return
    rewards_may_be_sparse: bool = False
    settling_steps: float = 3e6  # over which the noise begins to fall, and the discount to rise
    settling_power: float = 0.25

    def round_after(self, steps: int) -> float:
        fewest = min(self.fewest_steps, self.first_steps + steps)
        return min(max(fewest, steps / 50), self.most_steps)

    def discount_after(self, steps: int) -> float:
        """A body that looks far ahead from the start learns to stand still."""
        horizon = 100 + 100 * steps / (steps + self.settling_steps * 10 / 3)
        return 1 - 1 / horizon if self.discount is None else self.discount

    def most_noise_after(self, steps: int) -> float:
        """It starts high, to explore, and this makes a learner settle."""
        return float(self.first_noise / (1 + steps / self.settling_steps) ** self.settling_power)


FOR_DEAR_STEPS = Regimen(
    first_steps=128,
    fewest_steps=1024,
    most_steps=4096,
    fewest_episodes=2,
    first_length=1,
    first_noise=1.0,
    epochs=7,
    minibatches=13,
    target_kl=0.04,
    choice_entropy=0.04,
    critic_stride=1,
    rewards_may_be_sparse=True,
    settling_steps=3e5,
    settling_power=0.75,
)


def for_self_play(usual: Regimen, max_steps: int, has_dear_steps: bool) -> Regimen:
    """An opponent shows only what it is made to, so the learner must keep its own play varied.

    Much of a result is the opponent's doing, so advantages soon leave off and trust the critic.
    """
    varied = replace(usual, choice_entropy=0.25, first_noise=1.0, settling_steps=1e8)
    if has_dear_steps:
        return replace(varied, discount=0.99, settling_steps=3e6)
    if max_steps <= _SHORT_GAME:
        return replace(varied, discount=0.95, trace_decay=0.4, most_steps=2**15)
    return replace(varied, discount=0.98, trace_decay=0.8, most_steps=2**14)
