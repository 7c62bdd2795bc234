"""Play a robot in plain Gymnasium, and count its feet's contacts. It uses nothing of evo's."""

from collections.abc import Callable
from typing import Any

import gymnasium
import numpy as np

SIDE = 16  # cells along each descriptor, in a comparison of QD-scores
FEET = {
    "Hopper-v5": ["foot_geom"],
    "Walker2d-v5": ["foot_geom", "foot_left_geom"],
    "HalfCheetah-v5": ["bfoot", "ffoot"],
    "Ant-v5": [f"{leg}_ankle_geom" for leg in ("left", "right", "third", "fourth")],
    "Humanoid-v5": ["right_foot", "left_foot"],
}


def play(env: gymnasium.Env, policy: Callable[[Any], Any], seed: int) -> tuple[float, Any, int]:
    """Return an episode's score, each foot's share of steps on the floor, and the steps."""
    model, data = env.unwrapped.model, env.unwrapped.data
    pairs = [[model.geom("floor").id, model.geom(foot).id] for foot in FEET[env.spec.id]]
    observation, score, touches, is_over = env.reset(seed=seed)[0], 0.0, [], False
    while not is_over:
        observation, reward, terminated, truncated, _ = env.step(policy(observation))
        contacts = data.contact.geom.tolist()  # a plane is always the first of its pair
        touches.append([pair in contacts for pair in pairs])
        score, is_over = score + reward, terminated or truncated
    return score, np.mean(touches, axis=0), len(touches)


def linear(weights: Any) -> Callable[[Any], Any]:
    """Return the policy of weights[input, output], whose last row holds the biases."""
    slopes, biases = weights[:-1], weights[-1]
    return lambda observation: np.tanh(observation @ slopes + biases)
