"""Observations as they come, masks of every kind, and wrappers with arguments."""

import gymnasium
import numpy as np
import pytest
from gymnasium.spaces import Box, Dict, Discrete, Text
from helpers import outcome_of, small_flags, small_run
from sample_envs import Strict

import evo
from evo.cli.assignments import keywords
from evo.tasks.gym.spaces import interface_of

pytestmark = pytest.mark.usefixtures("no_workers")


def seen_as(space, **options):
    return interface_of(Strict(space, Discrete(2)), **options).observations


@pytest.mark.parametrize(
    ("shape", "axis"),
    [((21, 16), 0), ((30, 20, 3), 0), ((3, 20, 30), 1), ((4, 17, 19), 1), ((2, 18, 22, 3), 1)],
)
def test_a_picture_is_pooled_to_the_means_of_its_cells(shape, axis):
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
        (Box(0, 255, (7, 7, 3), np.uint8), 9, "codes"),
        (Box(0, 255, (7, 7, 3), np.uint8), 200, "numbers"),
        (Box(-1, 1, (3, 3), np.int8), 1, "codes"),
        (Box(0, 1, (6, 7, 2), np.int8), 1, "numbers"),
        (Box(0, 2**17, (4, 4), np.int64), 4, "numbers"),
        (Box(0, 255, (96, 96, 3), np.uint8), 9, "picture"),
        (Box(0, 1, (96, 96)), 1, "picture"),
        (Box(0, 1, (20, 20)), 1, "numbers"),
    ],
)
def test_codes_pictures_and_quantities_are_told_apart(space, largest, kind):
    assert seen_as(space, sample=[np.full(space.shape, largest)]).to_json()["type"] == kind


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


def test_a_stored_run_goes_on_taking_observations_as_it_did(monkeypatch):
    with monkeypatch.context() as before_there_were_codes:
        before_there_were_codes.setattr("evo.tasks.gym.spaces._codes", lambda *_: None)
        whole, half = (small_run(Cue, max_steps=4, generations=n) for n in (4, 2))
    assert evo.evaluate(half.out).score == half.score
    assert small_run(Cue, max_steps=4, from_run=half.out).policy.layout.inputs == 4
    evo.resume(half.out, generations=4, progress=False)
    assert outcome_of(half.out) == outcome_of(whole.out)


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


def test_an_unknown_id_is_met_with_a_hint_about_its_module():
    with pytest.raises(evo.UsageError, match="MODULE:MiniGrid-DoorKey-5x5-v0"):
        evo.evolve("MiniGrid-DoorKey-5x5-v0")
