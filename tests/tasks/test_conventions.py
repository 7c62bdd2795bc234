"""Observations as they come, masks of every kind, and wrappers with arguments."""

import pickle
import subprocess
import sys
from contextlib import closing

import gymnasium
import numpy as np
import pytest
from gymnasium.spaces import Box, Dict, Discrete, Text, Tuple
from helpers import Notes, outcome_of, small_flags, small_run
from sample_envs import Strict

import evo
from evo.cli.assignments import keywords
from evo.kernels.cpu.device import Cpu
from evo.network.layout import MAX_INPUTS, Layout
from evo.network.population import Population
from evo.network.spaces import Codes
from evo.report.diagrams.ports import input_names
from evo.tasks.choose import open_task
from evo.tasks.gym.spaces import interface_of, remarks_on
from evo.tasks.settings import TaskSettings
from evo.tasks.task import trial_genes, zero_noise

pytestmark = pytest.mark.usefixtures("no_workers")


def seen_as(space, **options):
    return interface_of(Strict(space, Discrete(2)), **options).observations


@pytest.mark.parametrize(
    ("shape", "axis"),
    [((21, 16), 0), ((30, 20, 3), 0), ((3, 20, 30), 1), ((4, 17, 19), 1), ((2, 18, 22, 3), 1)],
)
def test_a_picture_is_pooled_to_the_means_of_its_blocks(shape, axis):
    (space := Box(0, 255, shape, np.uint8)).seed(0)
    picture, image = seen_as(space, picture_size=5), space.sample()
    picture.encode(image, row := np.empty(picture.width, np.float32))
    pixels, cells = np.moveaxis(image, (axis, axis + 1), (0, 1)), []
    down, across = (np.arange(side) * 5 // side for side in pixels.shape[:2])
    for y in range(5):
        cells.append([pixels[down == y][:, across == x].mean(axis=(0, 1)) for x in range(5)])
    expected = np.moveaxis(np.array(cells), (0, 1), (axis, axis + 1)) / 255
    np.testing.assert_allclose(row, expected.ravel(), atol=1e-6)


@pytest.mark.parametrize(
    ("space", "largest", "kind"),
    [
        (Box(0, 255, (128,), np.uint8), 9, "numbers"),
        (Box(0, 255, (7, 7, 3), np.uint8), 9, "open codes"),
        (Box(0, 255, (7, 7, 3), np.uint8), 200, "numbers"),
        (Box(-1, 1, (3, 3), np.int8), 1, "open codes"),
        (Box(-1, 1, (3, 3), np.int8), 5, "numbers"),
        (Box(0, 1, (6, 7, 2), np.int8), 1, "numbers"),
        (Box(0, 2**17, (4, 4), np.int64), 4, "numbers"),
        (Box(0, 255, (96, 96, 3), np.uint8), 9, "picture"),
        (Box(0, 1, (96, 96)), 1, "picture"),
        (Box(0, 1, (20, 20)), 1, "numbers"),
        (Box(0, 255, (20, 20), np.uint8), 255, "numbers"),
        (Box(0, 255, (64, 64, 2), np.uint8), 9, "numbers"),
    ],
)
def test_codes_pictures_and_quantities_are_told_apart(space, largest, kind):
    assert seen_as(space, sample=[np.full(space.shape, largest)]).to_json()["type"] == kind


def bytes_of(*shape):
    return Box(0, 255, shape, np.uint8)


@pytest.mark.parametrize(
    ("parts", "memory", "kinds"),
    [
        ([bytes_of(20, 20), bytes_of(96, 96, 3)], 0, ["numbers", "picture"]),
        ([bytes_of(70, 70), bytes_of(80, 80)], 0, ["numbers", "picture"]),
        ([bytes_of(90, 90), Discrete(92)], 0, ["numbers", "choices"]),
        ([bytes_of(90, 90), Discrete(92)], 1, ["picture", "choices"]),
        ([bytes_of(40, 84, 84)], 0, ["picture"]),
        ([Box(0, 4, (30, 30), int)] * 2, 0, ["open codes", "numbers"]),
    ],
)
def test_only_pictures_that_do_not_fit_the_inputs_are_pooled(parts, memory, kinds):
    seen = seen_as(Tuple(parts), memory=memory)
    assert [part.to_json()["type"] for part in seen.parts] == kinds
    assert seen.width + memory <= MAX_INPUTS


def test_a_refused_picture_size_comes_with_advice_that_works():
    photo = bytes_of(96, 96, 3)
    with pytest.raises(evo.UsageError, match="set it to 52 or less"):
        seen_as(photo, picture_size=53)
    assert seen_as(photo, picture_size=52).shape == (52, 52, 3)
    with pytest.raises(evo.UsageError, match=r"picture_size=0.*leave it out"):
        seen_as(photo, picture_size=0)
    with pytest.raises(evo.UsageError, match=r"shape \(9000,\), is too large"):
        seen_as(Tuple([photo, bytes_of(9000)]))
    beside_a_grid = seen_as(Tuple([photo, Box(0, 2, (3, 3), int)]))
    assert not any("picture_size=0" in remark for remark in remarks_on(beside_a_grid))


@pytest.mark.parametrize("space", [bytes_of(1, 2), Box(1, 4, (1, 2), int)])
def test_categories_lose_no_value(space):
    seen = seen_as(space, sample=[np.full((1, 2), 3)])
    values = [*range(-3, 256), 2.5]
    rows = np.empty((len(values), seen.width), np.float32)
    for value, row in zip(values, rows, strict=True):
        seen.encode([[3, value]], row)
    assert seen.to_json()["type"] == "open codes"
    assert len(np.unique(rows, axis=0)) == len(values)


class Shelves(gymnasium.Env):
    """The action names the higher of two stock levels, which stay under 10 for half an episode."""

    observation_space, action_space = bytes_of(1, 2), Discrete(2)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.steps = 0
        return self._restocked(), {}

    def step(self, action):
        reward = (self.steps >= 20) * (action == self.levels.argmax()) / 20
        self.steps += 1
        return self._restocked(), reward, self.steps == 40, False, {}

    def _restocked(self):
        low, high = (0, 10) if self.steps < 20 else (20, 200)
        self.levels = self.np_random.integers(low, high, (1, 2), np.uint8)
        return self.levels


def test_bytes_that_start_low_are_still_learnt_from_when_they_rise():
    result = small_run(Shelves, max_steps=40, generations=25, hidden=0, strategy="cma")
    assert result.score > 0.85
    assert input_names(result.policy)[15:17] == [
        "observation[0, 0] = 15",
        "observation[0, 0], if other",
    ]


def lit_board(shape, low, high, lit):
    """A compiled game whose board has one changing cell among fixed ones."""
    pattern = np.random.default_rng(0).integers(low, high + 1, shape)

    def observe(state):
        board = pattern.copy()
        board[1, 1] = lit * state[0]
        return board

    def step(state, action):
        return (state[0] + 1,), 1.0, False

    return evo.CompiledEnv(
        start=lambda random: (0,),
        observe=observe,
        step=step,
        max_steps=3,
        observation_space=Box(low, high, shape, int),
        action_space=Discrete(2),
    )


@pytest.mark.parametrize(
    "game", [lit_board((70, 61, 2), 0, 1, 1), lit_board((2, 3), -1, 1, -7)], ids=["pooled", "codes"]
)
def test_a_compiled_game_encodes_its_board_as_python_does(game):
    with closing(open_task(TaskSettings(task=game), Notes())) as task:
        interface = task.traits.interface
        layout = Layout(interface.inputs, 0, 2)
        network = Population(layout, trial_genes(layout, 1), Cpu())
        compiled, python = (
            evaluator.play(network, interface, [0], zero_noise(interface, 1, 3)).inputs
            for evaluator in (task.evaluator, task.test_evaluator)
        )
    assert task.evaluator_name == "compiled"
    np.testing.assert_allclose(compiled, python, atol=1e-6)


def test_a_worker_is_silent_if_the_run_ends_while_it_starts():
    """The end of a run removes the heartbeat's file, which the worker may not have opened yet."""
    with subprocess.Popen(
        [sys.executable, "-m", "evo.tasks.parallel.worker", "removed"],
        stdin=subprocess.PIPE,
        stderr=subprocess.PIPE,
        bufsize=0,
        start_new_session=True,  # it ends its whole process group
    ) as worker:
        worker.stdin.write(pickle.dumps((b"", 30)))
        assert worker.stderr.read() == b""


class Cue(gymnasium.Env):
    """The code in a corner of the grid says what to do, and 0 is never allowed."""

    action_space = Discrete(3)

    def __init__(self, mask="method"):
        parts = {"grid": Box(0, 255, (2, 2), np.uint8), "mission": Text(5)}
        parts |= {"action_mask": Box(0, 1, (3,), np.int8)} if mask == "observed" else {}
        self.observation_space, self.mask = Dict(parts), mask
        if mask == "method":
            self.action_masks = lambda: [False, True, True]

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.code = self.np_random.integers(1, 9)
        seen = {"grid": np.uint8([[self.code, 0], [3, 3]]), "mission": "go"}
        seen |= {"action_mask": np.int8([0, 1, 1])} if self.mask == "observed" else {}
        return seen, self._info()

    def step(self, action):
        assert action != 0
        reward = np.array([float(action == 1 + self.code % 2)])
        return self.reset()[0], reward, False, False, self._info()

    def _info(self):
        return {"action_mask": np.int8([0, 1, 1])} if self.mask == "info" else {}


@pytest.mark.parametrize("mask", ["info", "method", "observed"])
def test_text_is_left_out_codes_are_learnt_and_every_kind_of_mask_is_obeyed(mask, capsys):
    result = small_run(
        Cue, env_kwargs={"mask": mask}, max_steps=16, generations=25, hidden=0, strategy="cma"
    )
    assert result.score > 14  # the parity of a quantity is not linear
    said = capsys.readouterr().err
    assert "['mission'] holds no fixed count of numbers, so it is left out" in said
    assert "['grid'] is taken as categories" in said
    assert evo.evaluate(result.out).score == result.score


@pytest.mark.parametrize(
    ("earlier", "inputs"),
    [(None, 4), (Codes(np.full((2, 2), 16), np.zeros((2, 2), int)), 64)],
    ids=["quantities", "closed codes"],
)
def test_a_stored_run_keeps_its_observation_encoding(monkeypatch, earlier, inputs):
    with monkeypatch.context() as in_an_earlier_release:
        in_an_earlier_release.setattr("evo.tasks.gym.spaces.as_codes", lambda *_: earlier)
        whole, half = (small_run(Cue, max_steps=4, generations=n) for n in (4, 2))
    assert evo.evaluate(half.out).score == half.score
    assert small_run(Cue, max_steps=4, from_run=half.out).policy.layout.inputs == inputs
    evo.resume(half.out, generations=4, progress=False)
    assert outcome_of(half.out) == outcome_of(whole.out)


def test_a_stored_network_keeps_pooling_a_picture_that_would_fit():
    pooled = seen_as(bytes_of(20, 20), picture_size=16)
    assert seen_as(bytes_of(20, 20), earlier=pooled).shape == (16, 16)


def test_a_wrapper_takes_literal_arguments(evolve):
    def run(wrapper):
        return evolve("run", "CartPole-v1", "--wrapper", wrapper, "--out=run", *small_flags())

    done = run("gymnasium.wrappers:TimeLimit(open('a:b', 'w'))")
    assert (done.status, "literal values" in done.err) == (2, True)
    assert run("gymnasium.wrappers:FrameStackObservation(3, padding_type='zero')").status == 0
    assert evo.resume("run", generations=5, progress=False).policy.layout.inputs == 12


def test_an_environments_arguments_may_be_nested():
    typed = ["config.a.b=1", "config.a.c=x", 'json={"on": true}', "python={'on': (1, None)}"]
    assert keywords({"env_args": typed})["env_kwargs"] == {
        "config": {"a": {"b": 1, "c": "x"}},
        "json": {"on": True},
        "python": {"on": (1, None)},
    }


def test_an_unknown_id_gets_a_hint_about_its_module():
    with pytest.raises(evo.UsageError, match="MODULE:MiniGrid-DoorKey-5x5-v0"):
        evo.evolve("MiniGrid-DoorKey-5x5-v0")
