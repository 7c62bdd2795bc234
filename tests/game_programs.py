"""Small programs, each of which must give the same compiled as it does in Python.

Each takes a board of integers [4, 5], six floats, two integers from 0 to 3, and a generator.
"""

import itertools
import math
from collections import namedtuple
from dataclasses import dataclass
from enum import IntEnum
from functools import partial
from typing import NamedTuple

import numpy as np

MOVES = {0: (0, 1), 1: (1, 0), 2: (0, -1), 3: (-1, 0)}
LINES = [(0, 1, 2), (3, 4, 5), (0, 3, 6), (2, 4, 6)]
TABLE = np.arange(12).reshape(4, 3)
Pair = namedtuple("Pair", "left right")


class Cell(IntEnum):
    EMPTY = 0
    WALL = 2


class Point(NamedTuple):
    x: float
    y: float = 2.0

    def plus(self, other):
        return Point(self.x + other.x, self.y + other.y)

    @property
    def length(self):
        return math.hypot(*self)


@dataclass(frozen=True)
class Rules:
    reach: int = 2

    def doubled(self, number):
        return self.reach * number


RULES = Rules()


def scaled(number, *others, by=2, **unused):
    return by * (number + sum(others))


TRIPLED = partial(scaled, by=3)


def first_above(row, limit):
    for place, number in enumerate(row):
        if number > limit:
            return place
    return -1


def push(stack, item):
    stack.append(item)


PROGRAMS = []


def program(function):
    PROGRAMS.append(function)
    return function


@program
def integer_arithmetic(a, v, i, j, random):
    k = i - 2 * j
    return k // 3, k % 3, -k, abs(k), k**2, 2**i, k / 4, i << j, k >> 1, i ^ j, ~k, divmod(k, 2)


@program
def float_arithmetic(a, v, i, j, random):
    x = float(v[i])
    rounded = int(3 * x), round(3 * x), round(x, 1), math.floor(x), math.ceil(x), x // 0.3, x % 0.7
    curves = math.sin(x), np.cos(x), math.atan2(x, v[j]), math.exp(x), np.arctan(x), abs(x) ** 0.5
    return rounded, curves, min(x, 0, v[j]), max(i, x), np.clip(x, -0.5, 0.5), np.sign(x), x**-1


@program
def logic(a, v, i, j, random):
    guarded = i > 0 and 6 // i
    return guarded, i or j, not i, 0 < i <= j, i in (1, 3), j not in range(1, 3), (i > 1) + (j > 1)


@program
def branches(a, v, i, j, random):
    if i == 0:
        found = 1, 2.5
    elif i < j:
        found = j, 0
    else:
        if j == 2:
            return 7, 7
        found = v[0], i
    return found


@program
def loops_with_jumps(a, v, i, j, random):
    total = 0
    for row in range(4):
        for column in range(4, i, -1):
            if a[row, column] == 0:
                continue
            if a[row, column] == 3:
                break
            if total > 12 + j:
                return total, -1
            total += a[row, column] * 0.5
        else:
            total += 1
    return total, row


@program
def swapping_in_a_while(a, v, i, j, random):
    low, high, turns = 0, 1, 0
    while True:
        low, high = high, low + high
        if (turns := turns + 1) > i + j:
            break
    return low, high


@program
def arrays_made_in_a_loop(a, v, i, j, random):
    older, newer = np.zeros(6), v
    for turn in range(i + 1):
        older, newer = newer, older[::-1] + newer * turn
    return older, newer


@program
def aliases(a, v, i, j, random):
    row, copy = a[i], a.copy()
    row += 1
    either = copy if j > 1 else a
    either[0, 0] = 9
    a[1:] = a[:-1]
    a.T[j, i] *= 2
    return a, copy, row


@program
def slices(a, v, i, j, random):
    part = a[i : i + 2, j : j + 3]
    return (
        part.sum(),
        len(part),
        part.ravel().argmax(),
        v[-i:].sum(),
        v[i::-2].sum(),
        a[None, ..., j],
    )


@program
def masks_and_lists_of_indices(a, v, i, j, random):
    chosen = a[a > i]
    a[a == j] = 7
    v[[0, i + 1]] = v[[i + 1, 0]]
    rows, columns = np.where(a >= 3)
    return chosen.sum(), chosen.size, a[rows, columns].mean(), a[[0, i], :], a[:, [j, 4]], v


@program
def reductions(a, v, i, j, random):
    along = a.sum(axis=0), a.max(axis=1), (a > i).any(axis=1), np.all(a, 0), a.argmin(axis=-1)
    return (
        along,
        v.prod(),
        np.count_nonzero(a == j),
        np.linalg.norm(v),
        v.cumsum(),
        a @ v[:5],
        v @ v,
    )


@program
def rearranging(a, v, i, j, random):
    square = a[:, :4]
    turned = np.rot90(square, i), np.rot90(a), np.rot90(a, -1), np.fliplr(a), np.roll(a, i - j, 1)
    joined = (
        np.concatenate([a, a * 2], axis=1),
        np.stack([a == i, a == j], axis=-1),
        np.append(v, i),
    )
    diagonals = np.diagonal(a, i - j).sum(), np.trace(square), np.diag(square), np.diag(v)
    return turned, joined, diagonals, a.reshape(2, -1), np.sort(v), np.roll(a, i), np.vstack([v, v])


@program
def making_arrays(a, v, i, j, random):
    one_hot = np.eye(4)[i]
    counts = np.zeros(4, dtype=np.int8)
    for number in a.flat:
        counts[number] += 1
    made = (
        np.array([[i, j], [1, 2.5]]),
        np.full((2, 2), j),
        np.ones_like(v),
        np.arange(len(v[i:])).sum(),
    )
    return one_hot, counts, made, (v * 3).astype(int), np.where(v > 0, v, i), np.pad(a, 1), TABLE[i]


@program
def merging_a_row(a, v, i, j, random):
    tiles, merged = [tile for tile in a[i] if tile], []
    while tiles:
        tile = tiles.pop(0)
        if tiles and tiles[0] == tile:
            tile += tiles.pop(0)
        merged.append(tile)
    a[i] = merged + [0] * (5 - len(merged))
    return a


@program
def flood_fill(a, v, i, j, random):
    seen, stack = np.zeros(a.shape, bool), [(i, j)]
    while stack:
        row, column = stack.pop()
        if 0 <= row < 4 and 0 <= column < 5 and not seen[row, column] and a[row, column] < 3:
            seen[row, column] = True
            for down, across in MOVES.values():
                push(stack, (row + down, column + across))
    return seen


@program
def changing_lists(a, v, i, j, random):
    cells = list(LINES[1])
    same = cells
    cells[i % 3] = 0.5
    cells.insert(j, 9)
    cells += [i]
    cells.remove(9)
    grid = [[0] * 2 for _ in range(4)]
    grid[i][j % 2] = 1
    return (
        tuple(same[:3])[1],
        len(cells),
        cells.index(i),
        cells.count(4),
        np.reshape(grid, 8),
        5 in cells,
    )


@program
def generators(a, v, i, j, random):
    flat = a.ravel()
    has_line = any(all(flat[cell] >= j for cell in line) for line in LINES)
    stops_in_time = any(v[k] > -9 for k in range(i, 99))
    pairs = sum(x * y for x, y in zip(v, reversed(v), strict=True) if x > 0)
    nearest = min(range(6), key=lambda k: abs(v[k] - i / 4))
    return (
        has_line,
        stops_in_time,
        pairs,
        nearest,
        next((k for k in range(6) if v[k] > 1), -1),
        max(v),
    )


@program
def constants(a, v, i, j, random):
    down, across = MOVES[i]
    count = sum(a[r, c] == Cell.WALL for r, c in itertools.product(range(2), range(3)))
    return (
        down,
        across,
        LINES[j][i % 3],
        count,
        MOVES.get(i + j, (5, 5)),
        RULES.doubled(i),
        LINES[i] == LINES[j],
    )


@program
def records(a, v, i, j, random):
    point = Point(v[0]).plus(Point(i, y=j))
    pair = Pair(point, a[i])._replace(right=a[j])
    first, *rest = pair.right
    return point.length, pair, first, rest, (Point(1), point)[i % 2], (i, j) == (1, 1)


@program
def functions(a, v, i, j, random):
    def offset(number, by=j):
        return number + by + i

    return (
        offset(1),
        scaled(i, j, 2, by=j, colour=1),
        TRIPLED(j),
        [first_above(row, i) for row in a],
    )


@program
def single_draws(a, v, i, j, random):
    numbers = random.random(), random.uniform(-1, i), random.normal(), random.normal(i, 2)
    empty = [(r, c) for r in range(4) for c in range(5) if a[r, c] != j]
    choices = (
        random.choice(4),
        random.choice(v),
        random.choice(empty),
        random.choice([2, 4], p=[0.9, 0.1]),
    )
    return (
        numbers,
        random.integers(6),
        random.integers(-i, 1),
        random.integers(1, 6, endpoint=True),
        choices,
    )


@program
def many_draws(a, v, i, j, random):
    random.shuffle(v)
    random.shuffle(a)
    sized = (
        random.random(3),
        random.integers(1, 7, size=(2, 2)),
        random.uniform(v, 9),
        random.normal(size=2),
    )
    return a, v, sized, random.permutation(5), random.choice(6, 3, replace=False)
