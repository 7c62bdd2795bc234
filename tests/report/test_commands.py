"""Replays of a task that takes a command, from a flag or from the keyboard."""

import json
from dataclasses import replace
from typing import Any, NamedTuple

import gymnasium
import numpy as np
import pytest
from gymnasium.spaces import Box, Discrete
from helpers import small_run

import evo
from evo.report.steering import Steering

pytestmark = pytest.mark.usefixtures("no_workers")

MOST = np.float32([1, 0.5, 2])
SEEN = []  # the command in each picture


class State(NamedTuple):
    place: float
    command: Any


def rover(pay=1.0):
    def start(random, command=None):
        return State(0.0, random.uniform(-MOST, MOST) if command is None else np.array(command))

    def step(state, action):
        return state._replace(place=state.place + action[0]), pay * state.command[0], False

    def render(state):
        SEEN.append(state.command.round(6).tolist())
        return np.zeros((4, 4, 3), np.uint8)

    return evo.CompiledEnv(
        start=start,
        step=step,
        observe=lambda state: (state.place,),
        render=render,
        render_fps=60,
        observation_space=Box(-np.inf, np.inf, (1,)),
        action_space=Box(-1, 1, (1,)),
        command_space=Box(-MOST, MOST),
        max_steps=4,
    )


def unsteered():
    return replace(rover(), command_space=None)


def champion_of(task=f"{__name__}:rover", **settings):
    return small_run(task, generations=1, population=4, **settings).out


def test_the_options_of_a_reset_are_the_keywords_of_start():
    env = rover().make()
    env.reset(seed=0, options={"command": (0.5, 0, 0)})
    assert env.step([0])[1] == 0.5
    env.unwrapped.command = -1, 0, 0
    assert env.step([0])[1] == -1
    env.reset(seed=0)
    assert env.step([0])[1] not in (0.5, -1)
    with pytest.raises(evo.UsageError, match=r"cannot take these options.*'speed'"):
        env.reset(options={"speed": 1})


@pytest.mark.parametrize("factory", [rover, f"{__name__}:rover"])
def test_a_registered_factory_takes_keywords_and_is_compiled(factory, request):
    evo.CompiledEnv.register_factory("test/Rover-v0", factory, max_steps=3)
    request.addfinalizer(lambda: gymnasium.registry.pop("test/Rover-v0"))
    env = gymnasium.make("test/Rover-v0", pay=10)
    env.reset(options={"command": (1, 0, 0)})
    assert [env.step([0])[1:4] for _ in range(3)][-1] == (10, False, True)
    result = small_run("test/Rover-v0", env_kwargs={"pay": 10}, generations=1, population=4)
    assert result.evaluator == "compiled"
    assert evo.play(result.out, out="a.gif", command=(0.5, 0, 0)).score == 15


def test_a_command_is_held_or_refused(evolve):
    def played(command, run):
        return evolve("play", run, "--out", "a.gif", "--force", "--json", "--command", command)

    run = champion_of()
    done = played("-0.5,0,-2", run)
    assert json.loads(done.out).items() >= {"score": -2, "steps": 4}.items()
    assert SEEN[-1] == [-0.5, 0, -2]
    assert "warning" not in done.err
    assert "go only from -1,-0.5,-2 to 1,0.5,2" in played("3,0,0", run).err
    assert SEEN[-1] == [3, 0, 0]
    for wrong in ("1,0", "fast", "1,nan,0", ""):
        done = played(wrong, run)
        assert done.status == 2
        assert f"command cannot be {wrong!r}; give a number for each part" in done.err
    done = played("1,0,0", champion_of(f"{__name__}:unsteered"))
    assert done.status == 2
    assert done.err.splitlines()[-1].startswith("error: this task takes no command;")


def test_a_task_must_have_what_its_commands_need():
    for space in (Discrete(3), Box(-np.inf, np.inf, (3,))):
        with pytest.raises(evo.UsageError, match="flat Box with finite bounds"):
            replace(rover(), command_space=space)
    env = replace(rover(), start=lambda random: (0.0,), observe=None).make()
    env.reset()
    with pytest.raises(evo.UsageError, match="the state holds no command"):
        env.unwrapped.command = 1, 0, 0


def test_the_keys_steer_a_window_beyond_the_time_limit(monkeypatch):
    monkeypatch.setenv("SDL_VIDEODRIVER", "dummy")
    import pygame

    keys = [(name, 0) for name in ("up", "up", "left", "x")]
    keys += [("right", pygame.KMOD_LSHIFT), ("space", 0), ("down", 0), ("escape", 0)]
    titles = []

    def flip():
        name, mod = keys[len(titles)]
        titles.append(pygame.display.get_caption()[0])
        key = pygame.key.key_code(name)
        pygame.event.post(pygame.event.Event(pygame.KEYDOWN, key=key, mod=mod))

    monkeypatch.setattr(pygame.display, "flip", flip)
    run = champion_of(max_steps=4)
    assert evo.play(run).steps == 7
    assert SEEN[-8:] == [
        *([0, 0, 0], [0.2, 0, 0], [0.4, 0, 0], [0.4, 0, 0.4]),
        *([0.4, 0, 0.4], [0.4, -0.1, 0.4], [0, 0, 0], [-0.2, 0, 0]),
    ]
    assert titles[5].startswith("rover: command 0.40, -0.10, 0.40 (arrows steer")
    titles.clear()
    assert evo.play(run, command=(0.6, 0, 0), max_steps=2).score == pytest.approx(0.8 + 1)


def test_steering_stays_within_the_bounds_and_the_size_of_a_command():
    sent = []
    steering = Steering(np.array([0.93]), Box(0.5, 1, (1,)), sent.append)
    for key in ("up", "left", "down", "space", "down"):
        steering.press(key, False)
    np.testing.assert_allclose(sent, [[1], [0.8], [0.5], [0.5]])
