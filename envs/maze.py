"""evo/Maze-v0: the hard maze of Lehman and Stanley (2011), where heading for the goal is a trap.

The robot is that of the replication yaricom/goNEAT_NS. It observes six range finders, and in which
of four quarters the goal lies. Its actions change its rate of turn and its speed. A wall stops it
without slowing it. An episode returns minus the distance left to the goal, or 0 on reaching it.
"""

import math

import numpy as np
from gymnasium.spaces import Box

from evo import CompiledEnv

from .canvas import BLUE, GREEN, GREY, INK, Canvas, Frame

START_X, START_Y, GOAL_X, GOAL_Y = 36.0, 184.0, 31.0, 20.0
WALLS = np.array(
    [
        *([41, 5, 3, 8], [3, 8, 4, 49], [4, 49, 57, 53], [4, 49, 7, 202], [7, 202, 195, 198]),
        *([195, 198, 186, 8], [186, 8, 39, 5], [56, 54, 56, 157], [57, 106, 158, 162]),
        *([77, 201, 108, 164], [6, 80, 33, 121], [192, 146, 87, 91], [56, 55, 133, 30]),
    ],
    float,
)
RADIUS, RANGE, GOAL_RADIUS = 8.0, 100.0, 5.0
MAX_SPEED = MAX_TURN = 3.0  # a step; the turn is in degrees
STEPS = 400

State = tuple[float, ...]  # x, y, heading in radians, speed, turn, steps so far


def start(random: np.random.Generator) -> State:
    return START_X, START_Y, 0.0, 0.0, 0.0, 0.0


def sight(x: float, y: float, ray_x: float, ray_y: float) -> float:
    """Return the distance to the nearest wall along a unit ray, as a share of the range."""
    nearest = RANGE
    for wall in range(len(WALLS)):
        from_x, from_y = WALLS[wall, 0] - x, WALLS[wall, 1] - y
        along_x, along_y = WALLS[wall, 2] - WALLS[wall, 0], WALLS[wall, 3] - WALLS[wall, 1]
        crossing = ray_x * along_y - ray_y * along_x
        scale = 1 / (crossing if crossing != 0 else 1e-20)
        distance, share = (
            (from_x * along_y - from_y * along_x) * scale,
            (from_x * ray_y - from_y * ray_x) * scale,
        )
        nearest = (
            distance
            if (distance > 0) & (distance < nearest) & (share > 0) & (share < 1)
            else nearest
        )
    return nearest / RANGE


def is_blocked(x: float, y: float) -> bool:
    blocked = False
    for wall in range(len(WALLS)):
        to_x, to_y = x - WALLS[wall, 0], y - WALLS[wall, 1]
        along_x, along_y = WALLS[wall, 2] - WALLS[wall, 0], WALLS[wall, 3] - WALLS[wall, 1]
        share = (to_x * along_x + to_y * along_y) / (along_x * along_x + along_y * along_y)
        share = min(max(share, 0.0), 1.0)
        blocked |= (to_x - share * along_x) ** 2 + (to_y - share * along_y) ** 2 < RADIUS**2
    return blocked


def observe(state: State) -> tuple[float, ...]:
    x, y, cos, sin = state[0], state[1], math.cos(state[2]), math.sin(state[2])
    slant_x, slant_y = (cos - sin) * math.sqrt(0.5), (cos + sin) * math.sqrt(0.5)
    ahead = (GOAL_X - x) * cos + (GOAL_Y - y) * sin
    aside = (GOAL_Y - y) * cos - (GOAL_X - x) * sin
    return (
        sight(x, y, sin, -cos),  # at -90, -45, 0, 45, 90 and 180 degrees
        sight(x, y, slant_y, -slant_x),
        sight(x, y, cos, sin),
        sight(x, y, slant_x, slant_y),
        sight(x, y, -sin, cos),
        sight(x, y, -cos, -sin),
        float(ahead > abs(aside)),
        float(aside >= abs(ahead)),
        float(-ahead > abs(aside)),
        float(-aside >= abs(ahead)),
    )


def step(state: State, action: tuple[float, float]) -> tuple[State, float, bool]:
    x, y, heading, speed, turn, steps = state
    turn = min(max(turn + action[0], -MAX_TURN), MAX_TURN)
    speed = min(max(speed + action[1], -MAX_SPEED), MAX_SPEED)
    owed = distance_left(x, y) if steps else 0.0  # what earlier steps have been charged
    next_x, next_y = x + speed * math.cos(heading), y + speed * math.sin(heading)
    if not is_blocked(next_x, next_y):
        x, y = next_x, next_y
    left = distance_left(x, y)
    return (x, y, heading + turn * (math.pi / 180), speed, turn, steps + 1), owed - left, left == 0


def distance_left(x: float, y: float) -> float:
    distance = math.sqrt((x - GOAL_X) ** 2 + (y - GOAL_Y) ** 2)
    return 0.0 if distance < GOAL_RADIUS else distance


def describe(state: State) -> tuple[float, float]:
    return state[0], state[1]


def render(state: State) -> Frame:
    x, y, heading = state[:3]
    canvas = Canvas((-6, 209), (204, -1), pixels_wide=420)
    canvas.disc((START_X, START_Y), 2, GREY)
    canvas.disc((GOAL_X, GOAL_Y), GOAL_RADIUS, GREEN)
    for wall in WALLS.tolist():
        canvas.line(wall[:2], wall[2:], 1.5, INK)
    canvas.disc((x, y), RADIUS, BLUE)
    nose = x + 0.8 * RADIUS * math.cos(heading), y + 0.8 * RADIUS * math.sin(heading)
    canvas.line((x, y), nose, 1.5, "white")
    return canvas.frame()


MAZE = CompiledEnv(
    start=start,
    observe=observe,
    step=step,
    describe=describe,
    render=render,
    observation_space=Box(0, 1, (10,)),
    action_space=Box(-0.5, 0.5, (2,)),
    observation_names=[
        *(
            f"range {side}"
            for side in ("right", "ahead right", "ahead", "ahead left", "left", "behind")
        ),
        *(f"goal {side}" for side in ("ahead", "left", "behind", "right")),
    ],
    action_names=["turn change", "speed change"],
    max_steps=STEPS,
    reward_threshold=-1,  # 0 but for rounding; short of the goal is -5 at best
)
