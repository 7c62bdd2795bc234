"""Play episodes in Gymnasium for the peers, and decide when a policy counts as a solution."""

from collections.abc import Callable, Iterable
from statistics import fmean

# neat-python is handed good scales for its observations, which evo has to measure.
SCALES = {"MountainCar-v0": [1, 30], "Pendulum-v1": [1, 1, 0.25]}


def play(env, policy: Callable, seed: int) -> tuple[float, int]:
    seen, total, steps, over = env.reset(seed=seed)[0], 0.0, 0, False
    while not over:
        seen, reward, terminated, truncated, _ = env.step(policy(seen))
        total, steps, over = total + float(reward), steps + 1, terminated or truncated
    return total, steps


def confirmed(replay: Callable[[range], Iterable], goal: float, attempt: int) -> float | None:
    """Return the mean of 100 new episodes, if it reaches the goal. A poor start ends it early."""
    seeds, returns = range(2**31 + 100 * attempt, 2**31 + 100 * (attempt + 1)), []
    for end, slack in [(6, 0.15), (24, 0.05), (100, 0)]:
        returns += [total for total, _ in replay(seeds[len(returns) : end])]
        if fmean(returns) < goal - slack * abs(goal):
            return None
    return fmean(returns)
