"""evo/SlimeVolley-v0: land the ball on the other side. Each player has five lives.

The constants, observation and action are those of David Ha's slimevolleygym (2020).
"""

import math
from typing import Any, NamedTuple

import numpy as np
from gymnasium.spaces import Box, MultiBinary

from evo import CompiledEnv

from .canvas import BLUE, GREEN, GREY, INK, RED, Canvas, Frame

WALL, CEILING, GROUND = 24.0, 48.0, 1.5
NET_HEIGHT, NET_RADIUS, SLIME_RADIUS, BALL_RADIUS = 3.5, 0.5, 1.5, 0.5
RUN, JUMP, FASTEST_BALL, GRAVITY = 17.5, 13.5, 22.5, -29.4
SECONDS, NUDGE = 1 / 30, 0.1  # of a step; and how far a ball is pushed out of what it hit
LIVES, PAUSE = 5, 30  # the pause, in steps, comes before each serve


class Body(NamedTuple):
    x: float
    y: float
    vx: float = 0.0
    vy: float = 0.0


class State(NamedTuple):
    slimes: tuple[Body, Body]  # each as it sees itself: on the right, where x is positive
    ball: Body  # as player 0 sees it
    lives: tuple[int, int]
    pause: int


def serve(random: Any) -> Body:
    return Body(0.0, 12.0, random.uniform(-20, 20), random.uniform(10, 25))


def start(random: np.random.Generator) -> State:
    return State((Body(WALL / 2, GROUND),) * 2, serve(random), (LIVES, LIVES), PAUSE)


def mirrored(body: Body) -> Body:
    return body._replace(x=-body.x, vx=-body.vx)


def observe(state: State, player: int) -> list[float]:
    ball = mirrored(state.ball) if player else state.ball
    return [each / 10 for each in (*state.slimes[player], *ball, *state.slimes[1 - player])]


def moved(slime: Body, action: tuple[int, ...]) -> Body:
    forward, back, jumps = action
    is_standing = slime.y <= GROUND + NUDGE * SECONDS
    vx, vy = RUN * (back - forward), JUMP * jumps if is_standing else slime.vy + GRAVITY * SECONDS
    x, y = slime.x + vx * SECONDS, slime.y + vy * SECONDS
    nearest, farthest = NET_RADIUS + SLIME_RADIUS, WALL - SLIME_RADIUS
    if not nearest < x < farthest:
        x, vx = min(max(x, nearest), farthest), 0.0
    return Body(x, y, vx, vy) if y > GROUND else Body(x, GROUND, vx, 0.0)


def flown(ball: Body) -> Body:
    vy = ball.vy + GRAVITY * SECONDS
    braking = FASTEST_BALL / max(math.sqrt(ball.vx**2 + vy**2), FASTEST_BALL)
    vx, vy = ball.vx * braking, vy * braking
    return Body(ball.x + vx * SECONDS, ball.y + vy * SECONDS, vx, vy)


def bounced(ball: Body, other: Body, radius: float) -> Body:
    """Bounce the ball elastically off a disc that does not give way."""
    dx, dy = ball.x - other.x, ball.y - other.y
    distance = math.sqrt(dx**2 + dy**2)
    if not 0 < distance < radius + BALL_RADIUS:
        return ball
    dx, dy = dx / distance, dy / distance
    push = NUDGE * math.ceil((radius + BALL_RADIUS - distance) / NUDGE)
    change = -2 * ((ball.vx - other.vx) * dx + (ball.vy - other.vy) * dy)
    return Body(
        ball.x + push * dx, ball.y + push * dy, ball.vx + change * dx, ball.vy + change * dy
    )


def kept_in(ball: Body, earlier_x: float) -> Body:
    """Bounce the ball off the walls, the ceiling and the sides of the net."""
    (x, y, vx, vy), gap, side = ball, NUDGE * SECONDS, math.copysign(1, earlier_x)
    if abs(x) >= WALL - BALL_RADIUS:
        x, vx = math.copysign(WALL - BALL_RADIUS - gap, x), -vx
    if y >= CEILING - BALL_RADIUS:
        y, vy = CEILING - BALL_RADIUS - gap, -vy
    if y <= NET_HEIGHT and side * x <= NET_RADIUS + BALL_RADIUS < side * earlier_x:
        x, vx = side * (NET_RADIUS + BALL_RADIUS + gap), -vx
    return Body(x, y, vx, vy)


def step(state: State, actions: Any, random: Any) -> tuple[State, float, bool]:
    right, left = moved(state.slimes[0], actions[0]), moved(state.slimes[1], actions[1])
    ball = state.ball if state.pause else flown(state.ball)
    ball = bounced(bounced(ball, mirrored(left), SLIME_RADIUS), right, SLIME_RADIUS)
    ball = bounced(ball, Body(0.0, NET_HEIGHT), NET_RADIUS)
    if ball.y > GROUND + BALL_RADIUS:
        return (
            State((right, left), kept_in(ball, state.ball.x), state.lives, max(state.pause - 1, 0)),
            0,
            False,
        )
    scores = ball.x <= 0
    lives = state.lives[0] - (not scores), state.lives[1] - scores
    return State((right, left), serve(random), lives, PAUSE), 1 if scores else -1, 0 in lives


def render(state: State) -> Frame:
    canvas = Canvas((-WALL, 21), (WALL, 0), 560)
    for side, slime, lives, colour in zip(
        (1, -1), state.slimes, state.lives, (RED, BLUE), strict=True
    ):
        canvas.disc((side * slime.x, slime.y), SLIME_RADIUS, colour)
        for life in range(lives):
            canvas.disc((side * (WALL - 1.5 - 1.5 * life), 19.5), 0.45, colour)
    canvas.line((0, 0), (0, NET_HEIGHT), 2 * NET_RADIUS, GREY)
    canvas.box((0, 0), 3 * WALL, 2 * GROUND, GREEN)
    canvas.disc(state.ball[:2], BALL_RADIUS, INK)
    return canvas.frame()


SLIME_VOLLEY = CompiledEnv(
    players=2,
    start=start,
    observe=observe,
    step=step,
    render=render,
    render_fps=50,
    observation_space=Box(-np.inf, np.inf, (12,)),
    action_space=MultiBinary(3),
    observation_names=[
        f"{who} {part}" for who in ("own", "ball", "rival") for part in Body._fields
    ],
    action_names=["forward", "back", "jump"],
    max_steps=3000,
)
