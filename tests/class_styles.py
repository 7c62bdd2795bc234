"""Gymnasium environments in the styles that people write, which compile as they are."""

import copy
import heapq
import logging
import math
import random
from collections import Counter, defaultdict, deque
from dataclasses import asdict, dataclass, field, replace
from enum import Enum, IntEnum
from functools import cached_property, reduce
from random import gauss

import gymnasium as gym
import numpy as np
from gymnasium import spaces, wrappers

log = logging.getLogger(__name__)


class Base(gym.Env):
    """Episodes of `length` steps. A subclass has `begin`, `act` and `observe`."""

    length, width = 30, 4
    action_space = spaces.Discrete(4)

    def __init__(self):
        self.observation_space = spaces.Box(-1e9, 1e9, (self.width,), np.float64)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.t = 0
        self.begin()
        return np.array(self.observe(), float), {}

    def step(self, action):
        self.t += 1
        reward = self.act(action)
        return np.array(self.observe(), float), reward, False, self.t >= self.length, {}

    def begin(self):
        self.x = 0.0

    def act(self, action):
        self.x += action - 1.5
        return self.x

    def observe(self):
        return self.x, self.t, 0, 0


class Battery:
    def __init__(self, capacity):
        self.capacity, self._charge = capacity, capacity / 2

    @property
    def charge(self):
        return self._charge

    @charge.setter
    def charge(self, value):
        self._charge = min(max(value, 0.0), self.capacity)


class Mode(Enum):
    IDLE, CHARGING, SELLING = "idle", "charging", "selling"


class Microgrid(Base):
    """Helper objects, properties, super(), enums, strings, and None or absent fields."""

    PRICES = np.linspace(1, 3, 24)

    def begin(self):
        super().begin()
        self.battery, self.mode, self.weather = Battery(8.0), Mode.IDLE, "sun"
        self.bought_at = None
        vars(self).pop("last", None)

    @property
    def price(self):
        return self.PRICES[self.t % 24] * {"sun": 1, "rain": 1.5}[self.weather]

    def act(self, action):
        self.mode = list(Mode)[action % 3]
        self.weather = "rain" if self.np_random.random() < 0.3 else "sun"
        reward = 0.1 * super().act(action)
        if self.mode is Mode.CHARGING:
            self.battery.charge += 1.5
            self.bought_at = self.price
        elif self.mode == Mode.SELLING and self.bought_at is not None:
            self.battery.charge -= 2
            reward, self.bought_at = self.price - self.bought_at, None
        if hasattr(self, "last") and self.last != action:
            reward -= 0.25
        self.last = action
        return reward

    def observe(self):
        return self.battery.charge, self.price, self.bought_at or 0, self.mode.value == "idle"


@dataclass
class Job:
    size: int
    due: int
    visits: list = field(default_factory=list)


class Workshop(Base):
    """Lists and deques of objects, dicts and arrays, with aliases and keys for sorting."""

    def begin(self):
        self.queue, self.done = [Job(2, 5)], 0
        self.orders, self.events = [], []
        self.recent = deque([np.zeros(2)], maxlen=3)

    def act(self, action):
        if self.np_random.random() < 0.6:
            self.queue.append(Job(int(self.np_random.integers(1, 4)), self.t + 4))
        if self.queue and action:
            job = min(self.queue, key=lambda job: (job.due - 2 * job.size, -job.size))
            job.size -= 1
            job.visits.append(self.t)
            if not job.size:
                self.done += len(job.visits)
                self.queue.remove(job)
        self.queue = sorted(self.queue, key=lambda job: (job.size, -job.due))[:5]
        self.orders.append({"left": int(action), "paid": 0.5 * self.t})
        for order in self.orders:
            order["left"] -= 1
        paid = sum(order["paid"] for order in self.orders if order["left"] < 0)
        self.orders = [order for order in self.orders if order["left"] >= 0]
        heapq.heappush(self.events, (self.t + int(action), self.t))
        while self.events and self.events[0][0] <= self.t:
            paid += heapq.heappop(self.events)[1]
        self.recent.append(np.array([paid, action]))
        return paid

    def observe(self):
        return self.queue[0].due if self.queue else -1, self.done, *np.mean(self.recent, axis=0)


@dataclass
class Body:
    x: float = 0.0
    trail: list = field(default_factory=lambda: [0.0])


class Planner(Base):
    """Copies of objects, a cached property, and a field that only a step makes more than None."""

    def begin(self):
        self.body, self.before, self.total = Body(), None, None
        vars(self).pop("opening", None)

    @cached_property
    def opening(self):
        return self.body.x

    def act(self, action):
        self.total = action if self.t == 1 else self.total + action
        self.before = copy.copy(self.body)
        self.body = replace(self.body, x=self.body.x + action, trail=[self.body.x])
        imagined = copy.deepcopy(self.body)
        imagined.trail[0] += 1
        moved = asdict(self.body)["x"] - self.before.x
        return moved + imagined.trail[0] + self.body.trail[0] + self.opening + self.total

    def observe(self):
        return self.body.x, self.t, 0, 0


class Heading(IntEnum):
    NORTH, EAST, SOUTH, WEST = range(4)

    def turned(self, by):
        return Heading((self + by) % 4)

    @property
    def offset(self):
        return [(-1, 0), (0, 1), (1, 0), (0, -1)][self.value]


class Explorer(Base):
    """Sets, dicts whose keys change, counters, a map of strings, and an IntEnum's methods."""

    MAP = ("..#.", ".g..", "..#g", "....")

    def begin(self):
        self.place, self.heading = (0, 0), Heading.EAST
        self.seen, self.marks = {self.place}, {}
        self.visits, self.turns = defaultdict(int), Counter()
        self.rows = [list(row) for row in self.MAP]

    def act(self, action):
        self.heading = self.heading.turned(action - 1)
        row, column = (a + b for a, b in zip(self.place, self.heading.offset, strict=True))
        if 0 <= row < 4 and 0 <= column < 4 and self.MAP[row][column] != "#":
            self.place = row, column
        reward = float(self.place not in self.seen) + (self.heading.name == "WEST")
        if self.rows[self.place[0]][self.place[1]] == "g":
            self.rows[self.place[0]][self.place[1]], reward = ".", 5.0
        self.seen.add(self.place)
        self.visits[self.place] += 1
        self.turns.update([int(action), 1])
        if self.marks.pop(self.place, None) is None:
            self.marks[self.place] = self.t
        return reward + self.turns[7 + self.t] + len(self.turns)

    def observe(self):
        marked = sum(self.marks.values())
        return len(self.seen), max(self.visits.values(), default=0), marked, self.turns[1]


class Board(Base):
    """An array of characters that changes."""

    def begin(self):
        self.cells = np.full((3, 3), ".")
        self.cells[self.np_random.integers(3), 1] = "#"

    def act(self, action):
        before, place = self.cells.copy(), (action % 3, self.t % 3)
        if self.cells[place] != "#":
            self.cells[place] = "XO"[self.t % 2] if self.cells[place] == "." else "."
        if all(cell in "XO" for cell in self.cells[0]):
            self.cells[0, :] = "."
        return (before != self.cells).sum() + {"X": 1, "O": 2}.get(self.cells[place], 0)

    def observe(self):
        return (self.cells == "X").sum(), "O" in self.cells, *np.argwhere(self.cells == "#")[0]


class Flood(Base):
    """Generator functions, whose items are computed only as they are read, and map and filter."""

    def begin(self):
        self.wet = np.zeros((4, 4), int)

    def dry_neighbours(self, row, column):
        for r, c in (row - 1, column), (row + 1, column), (row, column - 1), (row, column + 1):
            if 0 <= r < 4 and 0 <= c < 4 and self.wet[r].sum() < 3:
                yield r, c

    def levels(self):
        yield self.t
        if self.t % 2:
            return
        yield from self.wet[0]

    def act(self, action):
        count = 0
        for cell in self.dry_neighbours(action, self.t % 4):
            self.wet[cell] ^= 1
            count += 1
            if count == 3:
                break
        odd = filter(lambda level: level % 2, map(abs, self.levels()))
        return count + sum(odd) + reduce(lambda a, b: 2 * a + b, self.wet[1], 0)

    def observe(self):
        return np.r_[
            self.wet[0, :2], len(list(self.levels())), np.c_[self.wet[1], self.wet[2]][0, 1]
        ]


class Full(Exception):
    pass


class Forgiving(Base):
    """Errors that are caught."""

    def begin(self):
        self.stack, self.stock, self.tried = [], {0: 1}, []

    def push(self, item):
        if len(self.stack) > 1:
            raise Full(f"no room for {item}")
        self.stack.append(item)

    def act(self, action):
        action, reward = int(action), 0.0
        try:
            reward += 1
            self.push(action) if action % 2 else self.stack.pop()
            reward += 6 / action
        except IndexError:
            reward -= 10
        except (Full, ZeroDivisionError) as error:
            print(error)
            reward -= 20
        else:
            reward *= 2
        finally:
            reward += 0.5
        try:
            try:
                self.stock[action] += self.stack.index(3)
            except ValueError:
                del self.stock[action]
        except KeyError:
            self.stock[action] = 0
        try:
            self.tried.remove(action)
        except ValueError:
            self.tried.append(action)
            reward += 100
        return reward

    def observe(self):
        return len(self.stack), len(self.stock), sum(self.stock.values()), self.t


class Dice(Base):
    """Every usual source of randomness."""

    def begin(self):
        self.legacy = np.random.RandomState(self.np_random.integers(1000))
        self.own, self.drawn = random.Random(3), [0.0] * 4

    def act(self, action):
        self.drawn = [
            self.np_random.normal() + self.legacy.randint(5),
            np.random.uniform(-1, 1) + np.random.choice(3, p=[0.2, 0.3, 0.5]),  # noqa: NPY002
            random.choice([1, 5, 9]) + gauss(0, 1) + self.own.random(),
            self.action_space.sample(),
        ]
        return action

    def observe(self):
        return self.drawn


class Trader(Base):
    """The rows, columns and windows of a data frame, which has gaps and dates."""

    width = 8

    def __init__(self):
        import pandas as pd

        super().__init__()
        close = 10 + np.sin(np.arange(80.0))
        self.df = pd.DataFrame({"close": close, "high": close + np.arange(80) % 3})
        self.df["gappy"] = np.where(np.arange(80) % 4, close, np.nan)
        self.dated = self.df.assign(date=pd.date_range("2019-11-25", periods=80, freq="49h"))
        self.indexed = self.dated.set_index("date")

    def begin(self):
        self.day = int(self.np_random.integers(5, 40))

    def act(self, action):
        self.day += 1
        row = self.dated.iloc[self.day]
        log.debug("%s: %s", row["date"].strftime("%F"), row.to_dict())
        now, (close, high) = self.indexed.index[self.day], row[["close", "high"]]
        calendar = now.year - 2019 + 2 * now.month + now.day + now.hour + row.date.weekday()
        calendar += (now > self.dated["date"].iloc[30]) + self.df.high.loc[3 : self.day].max()
        calendar += self.df.loc[self.day, :].high + len(self.df.index)
        return calendar + high + (action - 1) * (close - self.df.loc[self.day - 1, "close"])

    def observe(self):
        window = self.df.iloc[self.day - 5 : self.day]
        spread, gappy = window["high"] - window["close"], window["gappy"]
        return (
            *(self.df.at[self.day, "high"], self.df["close"].values[self.day], spread.std()),
            *(spread.iloc[-1], gappy.mean(), gappy.max(), gappy.std(), window.values[0, 1]),
        )


class Chatty(Base):
    """Printing, logging, rendering and write-only lists, none of which a result depends on."""

    def begin(self):
        super().begin()
        self.trades, self.history = [], {"x": [], "note": []}

    def act(self, action):
        reward = super().act(action)
        print(f"step {self.t}: {self.x:.2f}", "{}".format(action), str(self.trades))  # noqa: UP032
        log.info("x is %s", np.array2string(np.array([self.x])))
        self.trades.append({"t": self.t, "side": "buy" if action else "sell"})
        self.history["x"].append(self.x)
        self.history["note"].append(f"took {action}")
        self.render()
        return reward

    def render(self):
        print("#" * int(abs(self.x)))


class Point(gym.Env):
    """Continuous actions and a dict observation, for the wrappers."""

    def __init__(self):
        self.action_space = spaces.Box(-1, 1, (2,))
        box = spaces.Box(-50, 50, (2,))
        self.observation_space = spaces.Dict(place=box, speed=box, side=spaces.Discrete(2))

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.place, self.speed = self.np_random.uniform(-1, 1, 2), np.zeros(2)
        return self.observe(), {}

    def step(self, action):
        self.speed = 0.5 * self.speed + action
        self.place += 0.1 * self.speed
        return self.observe(), -math.hypot(*self.place), False, False, {}

    def observe(self):
        place, speed = self.place.astype(np.float32), self.speed.astype(np.float32)
        return {"place": place, "speed": speed, "side": int(self.place[0] > 0)}


class Halved(gym.ObservationWrapper):
    def observation(self, observation):
        return observation / 2


class Repeated(gym.Wrapper):
    def step(self, action):
        total = 0.0
        for _ in range(2):
            observation, reward, terminated, truncated, info = self.env.step(action)
            total += reward + 0.01 * self.unwrapped.place[0]
            if terminated or truncated:
                break
        return observation, total, terminated, truncated, info


def wrapped_actions_and_rewards():
    env = wrappers.RescaleAction(wrappers.TimeLimit(Point(), 20), np.float32(0), np.float32(4))
    env = wrappers.TransformAction(wrappers.ClipAction(env), lambda a: a + 2, Point().action_space)
    env = wrappers.ClipReward(wrappers.TransformReward(env, lambda reward: 2 * reward), -2, 0)
    return wrappers.RecordEpisodeStatistics(wrappers.FlattenObservation(Repeated(env)))


def wrapped_observations():
    env = wrappers.FilterObservation(wrappers.TimeLimit(Point(), 20), ["place", "speed"])
    env = wrappers.RescaleObservation(
        wrappers.FlattenObservation(env), np.float32(-1), np.float32(1)
    )
    env = wrappers.TransformObservation(Halved(env), np.tanh, env.observation_space)
    return wrappers.DtypeObservation(wrappers.ReshapeObservation(env, (2, 2)), np.float64)


def made_and_stacked():
    env = wrappers.TimeAwareObservation(gym.make("Pendulum-v1", max_episode_steps=20))
    return wrappers.FrameStackObservation(env, 3)
