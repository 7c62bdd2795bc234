"""A shop that orders goods each day, as a plain Gymnasium class for evo to compile."""

from collections import deque

import gymnasium
import numpy as np


class Shop(gymnasium.Env):
    observation_space = gymnasium.spaces.Box(0, np.inf, (2,))
    action_space = gymnasium.spaces.Box(0, 10, (1,))
    observation_names = ("stock", "on_order")  # optional: formulas and exports use these names
    action_names = ("order",)

    def __init__(self, demand=4.0):
        self.demand = demand

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.day, self.stock, self.on_order = 0, 10, deque([0, 0])
        return self.observe(), {}

    def observe(self):
        return np.float32([self.stock, sum(self.on_order)])

    def step(self, action):
        order = round(float(action[0]))
        self.on_order.append(order)
        self.stock += self.on_order.popleft()
        sold = min(self.stock, self.np_random.poisson(self.demand))
        self.stock -= sold
        self.day += 1
        return self.observe(), 3 * sold - order - 0.2 * self.stock, False, self.day == 60, {}
