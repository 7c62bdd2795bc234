"""Fine-tuning by policy gradient, within a search and of a champion, and pruning."""

import itertools
import json
from functools import partial
from pathlib import Path

import gymnasium
import numpy as np
import pytest
import references
import sample_envs
from gymnasium import spaces
from helpers import outcome_of, small_run

import evo
from evo.kernels.cpu.device import Cpu
from evo.kernels.operators import LINK
from evo.learn import thinning
from evo.learn.distributions import Distribution
from evo.network.layout import Layout
from evo.network.wiring import without_dead_nodes
from evo.run.store.checkpoint import Checkpoint

BRIEF = {"tune_rounds": 3, "tune_steps": 400, "validation_episodes": 8, "progress": False}
pytestmark = pytest.mark.usefixtures("search_only")


class Echo(gymnasium.Env):
    """Repeat a number and its sign. The third choice would pay best, but is masked."""

    observation_space = spaces.Box(-1, 1, (1,))
    action_space = spaces.Tuple([spaces.Box(-1, 1, (1,)), spaces.Discrete(3)])

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        return self._next()

    def step(self, action):
        (number,), choice = action
        assert choice != 2
        reward = (choice == (self.shown > 0)) - abs(number - self.shown)
        observation, info = self._next()
        return observation, float(reward), False, False, info

    def _next(self):
        self.shown = self.np_random.uniform(-0.9, 0.9)
        return np.float32([self.shown]), {"action_mask": (None, np.int8([1, 1, 0]))}


def test_gradients_alone_learn_mixed_and_masked_actions(no_workers):
    settings = {"hidden": 2, "link_density": 1, "max_steps": 2, "workers": 1, "test_episodes": 200}
    settings |= BRIEF | {"tune_rounds": 20, "generations": 2}
    assert evo.evolve(Echo, strategy="gradient", **settings).score > 1.7  # 2 is perfect


def test_finetune_improves_a_champion_and_keeps_its_wiring(evolve):
    before = small_run(
        hidden=8, test_episodes=50, validation_episodes=50, link_density=1, strategy="plain"
    )
    done = evolve("finetune", before.out, "--out", "tuned", "--generations", 2, "--json")
    figures, tuned = json.loads(done.out), evo.load("tuned")
    assert figures["score"] > before.score + 200
    assert figures["score"] == evo.evaluate("tuned").score
    np.testing.assert_array_equal(tuned.weights != 0, before.policy.weights != 0)


def test_a_tuned_genome_that_validates_worse_replaces_nothing(monkeypatch):
    def spoilt(judge, state, *_):
        return state, 0 * state["actor"], []

    monkeypatch.setattr("evo.run.loop.methods.learning.train", spoilt)
    before = small_run("CartPole-v1")
    after = evo.finetune(before.out, generations=2, stop_at=np.inf, **BRIEF)
    assert (after.score, after.policy.genome.tobytes()) == (
        before.score,
        before.policy.genome.tobytes(),
    )


either_evaluator = pytest.mark.parametrize(
    ("task", "evaluator"), [("Pendulum-v1", "auto"), (sample_envs.Corridor, "gymnasium")]
)


@either_evaluator
def test_tuned_weights_are_inherited_and_resume_exactly(task, evaluator):
    settings = {"tune_every": 2, "tuned": 2, "tune_rounds": 3, "tune_steps": 400}
    settings |= {"evaluator": evaluator}
    whole = small_run(task, generations=5, workers=1, **settings)
    part = small_run(task, generations=2, workers=2, **settings)
    evo.resume(part.out, generations=5, workers=1, progress=False)
    assert outcome_of(part.out) == outcome_of(whole.out)
    if task == "Pendulum-v1":
        tuned, plain = (
            [(r.lower_quartile, r.median, r.upper_quartile) for r in run.history]
            for run in (whole, small_run(generations=5))
        )
        assert tuned[0] == plain[0] and tuned[-1] != plain[-1]


def test_only_auto_fine_tunes_by_default():
    for strategy, every in [("auto", 100), ("ga", 0), ("gradient", 0)]:
        run = small_run(strategy=strategy, generations=1).out
        assert f"tune_every = {every}\n" in (run / "config.toml").read_text()


@either_evaluator
def test_a_config_does_not_pass_its_tuning_to_another_strategy(task, evaluator, no_workers):
    config = small_run(task, evaluator=evaluator, generations=1, tune_every=5).out / "config.toml"
    again = evo.evolve(config=config, strategy="plain", progress=False)
    assert "tune_every = 0\n" in (again.out / "config.toml").read_text()


def test_the_time_limit_ends_a_tuning_phase_and_keeps_nothing_of_it():
    endless = small_run(tune_every=2, tune_rounds=10**6, time_limit=1)
    assert (endless.stopped_by, endless.generations) == ("time_limit", 1)
    checkpoint = Checkpoint.load(endless.out / "checkpoint.safetensors")
    assert checkpoint.header["env_steps"] == endless.env_steps


def test_tuning_and_pruning_run_on_the_gpu(gpu):
    before = small_run("CartPole-v1", hidden=1, max_steps=10)
    few = BRIEF | {"tune_rounds": 1, "tune_steps": 16, "validation_episodes": 2, "generations": 1}
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("evo.learn.thinning._STEPS", 2)
        after = evo.prune(before.out, links=before.policy.links - 1, device="cuda", **few)
    assert (after.device, after.policy.links < before.policy.links) == ("cuda", True)


def test_prune_reaches_a_given_budget_or_the_fewest_links_that_solve_the_task(evolve):
    before = small_run("CartPole-v1", population=256, generations=6, hidden=6, test_episodes=10)
    assert before.score == 500
    brief = ["--generations", 1, "--set", "tune_rounds=3", "--set", "validation_episodes=32"]
    evolve("prune", before.out, "--out", "fewest", *brief)
    evolve("prune", before.out, "--out", "twelve", "--links", 12, *brief)
    fewest, twelve = evo.load("fewest"), evo.load("twelve")
    assert fewest.links <= 8 < twelve.links <= 12 < before.policy.links
    assert fewest.info["score"] >= 475
    assert fewest.layout.hidden < 6
    assert evo.resume("twelve", generations=2, stop_at=np.inf, progress=False).generations == 2


@pytest.mark.parametrize("share", [0.99, 0.9])
def test_cutting_a_few_links_of_a_dense_network_hardly_changes_its_actions(share, monkeypatch):
    sizes = {"layers": (64, 64), "link_density": 1, "population": 2}
    network = evo.Search(8, 2, **sizes).ask().take(slice(1))
    inputs = np.random.default_rng(0).standard_normal((2048, 8), np.float32)
    links = int(share * thinning.link_count(network))
    distribution = Distribution([(0, -1, 1)] * 2, Cpu())

    def error():
        lean = thinning.thinned(network, links, inputs, distribution, np.random.default_rng(0))
        assert thinning.link_count(lean) == links
        return np.mean((np.tanh(lean(inputs)) - np.tanh(network(inputs))) ** 2)

    repaired = error()
    monkeypatch.setattr(thinning, "_RATES", ())
    assert repaired < error()  # of the bare cut


class Lottery(gymnasium.Env):
    """One step, whose reward is mostly luck. On average, the best action is 0."""

    observation_space = action_space = spaces.Box(-1, 1, (1,))

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        return np.zeros(1, np.float32), {}

    def step(self, action):
        reward = action[0] * self.np_random.normal(0, 2) - abs(action[0])
        return np.zeros(1, np.float32), float(reward), True, False, {}


@pytest.mark.parametrize("refine", [evo.finetune, partial(evo.prune, links=1)])
def test_a_tuned_network_that_validates_better_by_luck_replaces_nothing(
    refine, monkeypatch, no_workers
):
    signs = itertools.cycle([1, -1])

    def gambler(judge, state, *_):
        genes = 0 * state["actor"]
        genes[:, 0, -1] = next(signs)  # the output's bias
        return state, genes, [[0.0]]

    monkeypatch.setattr("evo.run.loop.methods.learning.train", gambler)
    few = {"validation_episodes": 2, "test_episodes": 200, "max_steps": 1, "workers": 1}
    for seed in range(4):
        before = small_run(Lottery, biases=False, hidden=0, generations=1, seed=seed, **few)
        after = refine(before.out, biases=True, generations=2, workers=1, progress=False)
        assert before.score == after.score == 0


def test_fine_tuning_a_table_keeps_a_model_that_it_cannot_clearly_beat(needs):
    needs("pandas")
    for seed in (3, 7):  # tables on which a worse model validates better
        random = np.random.default_rng(seed)
        rows = random.normal(size=(200, 6))
        rows[:, -1] += 3 * rows[:, 0] * rows[:, 1]
        np.savetxt(f"{seed}.csv", rows, delimiter=",", header="a,b,c,d,e,y", comments="")
        before = evo.evolve(f"{seed}.csv", target="y", generations=1, population=8, progress=False)
        assert evo.finetune(before.out, generations=4, progress=False).score >= before.score


def test_importance_by_curvature_agrees_with_importance_by_ablation():
    network = (
        evo.Search(3, 2, hidden=4, population=2, initial_weight_scale=0.3).ask().take(slice(1))
    )
    random, is_link = np.random.default_rng(0), network.layout.roles == LINK
    places = np.flatnonzero(network.genes[0] * is_link)
    rows = random.normal(size=(50, 3))

    def effect(population, genes):
        return population(rows, genes)

    estimate = thinning._importance_by_curvature(network, effect, 2000, random).ravel()[places]
    np.testing.assert_allclose(
        estimate, thinning._importance_by_ablation(network, places, effect), rtol=0.4
    )


@pytest.mark.parametrize("seed", range(20))
def test_removing_dead_nodes_changes_no_output(seed):
    random, layout = np.random.default_rng(seed), Layout(2, 7, 2)
    genome = random.standard_normal(layout.shape, np.float32)
    genome[1:] *= layout.mask & (random.random(layout.mask.shape) < 0.25)
    lean, row = without_dead_nodes(genome, layout)[0], random.normal(size=2)
    np.testing.assert_allclose(
        references.forward(lean, row), references.forward(genome, row), atol=1e-5
    )
    hidden = len(lean) - 3
    assert lean[3:].any(axis=1).all() and lean[1:, :hidden].any(axis=0).all()


def test_finetune_and_prune_refuse_bad_input_in_one_line(evolve, no_workers):
    Path("xor.py").write_text("def fitness(network): return float(network([0, 1])[0])")
    xor = small_run("xor.py:fitness", inputs=2, outputs=1, generations=1, workers=1).out
    for command, message in [
        (f"finetune {xor}", "a fitness function has no gradient"),
        (f"prune {xor} --links -1", "links cannot be -1"),
        (f"finetune {xor} --out {xor}", "already in use"),
        ("finetune nowhere", "there is no champion at nowhere"),
    ]:
        done = evolve(*command.split())
        assert (done.status, message in done.err.splitlines()[-1]) == (2, True)
