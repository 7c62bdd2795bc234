"""Every kind of action with every form of mask, and an environment that checks what it is given."""

from collections.abc import Callable
from typing import Any, NamedTuple

import gymnasium
import numpy as np
from gymnasium.spaces import Box, Dict, Discrete, MultiBinary, MultiDiscrete, Tuple


class Kind(NamedTuple):
    actions: gymnasium.Space
    counts: list[int]  # of the choices of each entry that has any; a bit has two
    mask_space: gymnasium.Space
    written: Callable[[Any], Any]  # from flat flags to the mask as an environment gives it

    def draw(self, random):
        """Return a mask, and the same as flat flags. Each entry has a choice that is allowed."""
        flags = random.integers(2, size=sum(self.counts), dtype=np.int8)
        for own in self.by_entry(flags):
            own[random.integers(len(own))] = 1
        return self.written(flags), flags

    def by_entry(self, flags):
        return np.split(flags, np.cumsum(self.counts)[:-1])

    def choices(self, action):
        return _choices(self.actions, action)

    def is_legal(self, action, flags):
        pairs = zip(self.by_entry(flags), self.choices(action), strict=True)
        return all(own[choice] for own, choice in pairs)


def _choices(space, action):
    if isinstance(space, Dict | Tuple):
        keys = space.keys() if isinstance(space, Dict) else range(len(space))
        return [choice for key in keys for choice in _choices(space[key], action[key])]
    return [] if isinstance(space, Box) else np.ravel(action - getattr(space, "start", 0)).tolist()


def _held(flags):
    """Gymnasium's form for bits: 0 or 1 holds a bit there, and 2 leaves it free."""
    may_be_off, may_be_on = flags.reshape(-1, 2).T
    return np.where(may_be_off & may_be_on, 2, may_be_on).astype(np.int8)


_MIXED = Dict({"fire": MultiBinary(2), "push": Box(-1, 1, (1,)), "turn": Discrete(3, start=-1)})
KINDS = {
    "bits": Kind(
        MultiBinary((2, 2)), [2] * 4, Box(0, 2, (2, 2), np.int8), lambda f: _held(f).reshape(2, 2)
    ),
    "flat bits": Kind(MultiBinary(3), [2] * 3, MultiBinary(6), lambda f: (f == 1).tolist()),
    "choices": Kind(
        MultiDiscrete([2, 3], start=[4, 0]),
        [2, 3],
        Tuple([MultiBinary(2), MultiDiscrete([2, 2, 2])]),
        lambda f: (f[:2], f[2:]),
    ),
    "flat choices": Kind(MultiDiscrete([2, 3]), [2, 3], Box(0, 1, (5,)), np.float32),
    "dict": Kind(
        _MIXED,
        [2, 2, 3],
        Dict([("turn", MultiBinary(3)), ("fire", Box(0, 2, (2,), np.int8))]),
        lambda f: {"turn": f[4:], "fire": _held(f[:4])},
    ),
    "flat dict": Kind(_MIXED, [2, 2, 3], MultiBinary(7), np.int8),
    "tuple": Kind(
        Tuple([Discrete(2), Tuple([MultiBinary(1), Discrete(3)])]),
        [2, 2, 3],
        Tuple([MultiBinary(2), Tuple([Box(0, 2, (1,), np.int8), MultiBinary(3)])]),
        lambda f: (f[:2], (_held(f[2:4]), f[4:])),
    ),
    "flat tuple": Kind(
        Tuple([Discrete(2), MultiBinary(1)]), [2, 2], MultiBinary(4), lambda f: f.tolist()
    ),
}


class Guarded(gymnasium.Env):
    """A cue says whether high or low choices pay. An action that the mask forbids is an error."""

    def __init__(self, kind="bits", way="info", render_mode=None):
        self.kind, self.way, self.action_space = KINDS[kind], way, KINDS[kind].actions
        mask = {"action_mask": self.kind.mask_space} if way == "observed" else {}
        self.observation_space = Dict({"cue": Box(-1, 1, (1,)), **mask})
        if way == "method":
            self.action_masks = lambda: self.mask

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.steps = 0
        return self._turn()

    def step(self, action):
        assert self.kind.is_legal(action, self.flags), "an illegal action"
        allowed = map(np.flatnonzero, self.kind.by_entry(self.flags))
        best = [own[-1 if self.cue > 0 else 0] for own in allowed]
        reward = np.mean(np.equal(self.kind.choices(action), best)) / 8
        self.steps += 1
        observation, info = self._turn()
        return observation, reward, self.steps == 8, False, info

    def render(self):
        return np.zeros((4, 4, 3), np.uint8)

    def _turn(self):
        self.cue = self.np_random.choice([-1, 1])
        self.mask, self.flags = self.kind.draw(self.np_random)
        holders = {"observed": {"cue": np.float32([self.cue])}, "info": {}, "method": {}}
        holders[self.way]["action_mask"] = self.mask
        return holders["observed"], holders["info"]
