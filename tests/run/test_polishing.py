"""Polishing a champion where breeding has stalled."""

import csv
from dataclasses import replace

import numpy as np
import pytest

import evo
from evo.run.loop.methods import polishing
from evo_envs.mountain_car import MOUNTAIN_CAR

QUICK = {"progress": False, "device": "cpu", "test_episodes": 2}
pytestmark = pytest.mark.usefixtures("no_workers", "search_only")


@pytest.fixture
def brief(monkeypatch):
    monkeypatch.setattr(polishing, "_UPDATES", 3)
    monkeypatch.setattr(polishing, "_STARTS", 64)


def test_the_default_on_pendulum_ends_soon_beats_breeding_alone_and_leaves_its_front():
    settings = QUICK | {"seed": 1, "test_episodes": 5}
    result = evo.evolve("Pendulum-v1", **settings)
    bred = evo.evolve("Pendulum-v1", polish_after=0, generations=result.generations, **settings)
    assert result.stopped_by == "patience" and result.generations < 200
    assert result.history[-1].validation > bred.history[-1].validation + 2

    # The champion is the smallest member of the front that is within 1% of the best.
    rows = list(csv.DictReader((result.out / "front.csv").read_text().splitlines()))
    links, scores = (np.array([float(row[n]) for row in rows]) for n in ("links", "validation"))
    assert len(rows) > 1 and (np.diff(links) > 0).all() and (np.diff(scores) > 0).all()
    assert result.policy.links == links[scores >= 1.01 * scores[-1]][0] < 187 / 2
    assert [float(row["score"]) for row in rows if row["score"]] == [result.score]
    assert [evo.load(result.out / row["file"]).links for row in rows] == links.tolist()
    assert evo.evaluate(result.out / rows[0]["file"]).episodes == 5
    assert evo.plot(result.out) and (result.out / "front.png").exists()


def test_a_resume_in_the_midst_of_polishing_is_exact(brief, device):
    settings = QUICK | {"device": device.name, "population": 16, "hidden": 1, "max_steps": 5}
    settings |= {"polish_after": 1, "validation_episodes": 16, "generations": 7}
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(polishing, "_SAMPLES", 4)
        patch.setattr(polishing, "_LEAST_GAIN", -1)  # so that it begins without progress
        whole = evo.evolve("Pendulum-v1", **settings)
        evo.evolve("Pendulum-v1", out="cut", workers=1, **settings | {"generations": 4})
        resumed = evo.resume("cut", generations=7, progress=False)
    assert [row[:-1] for row in resumed.history] == [row[:-1] for row in whole.history]
    steps = np.diff([row.env_steps for row in whole.history])
    assert steps[2:].min() > steps[0] + 64 * 5 - 16 * 5


def test_a_run_that_has_gained_nothing_is_not_polished(brief):
    hopeless = replace(MOUNTAIN_CAR, reward_threshold=None, max_steps=2)
    result = evo.evolve(hopeless, hidden=0, tune_rounds=1, tune_steps=16, **QUICK)
    assert np.ptp(np.diff([row.evaluations for row in result.history])) <= 2


def test_the_worst_starts_are_drawn_most_and_every_start_has_a_chance():
    chances = polishing._chances(np.array([5.0, -3, 9, 0] * 50))
    assert chances.sum() == pytest.approx(1) and chances.min() > 0.39 / 200
    assert chances[1::4].sum() > 0.6 and chances[3::4].min() > chances[::4].max()


def test_polishing_is_refused_for_cma():
    with pytest.raises(evo.UsageError, match="polish_after is for ga or plain"):
        evo.evolve("Pendulum-v1", strategy="cma", polish_after=5, **QUICK)
