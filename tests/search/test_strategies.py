"""Each strategy's own behaviour, against a reference or an independent implementation."""

import csv
from pathlib import Path

import cmaes
import gymnasium
import numpy as np
import pytest
import references
from gymnasium.spaces import Box
from helpers import BREEDERS, outcome_of, small_run, with_descriptors

import evo
from evo.kernels.activations import ACTIVATION_NAMES
from evo.run.config.plan import RewardShaping
from evo.run.loop.shaping import SurvivalRewards
from evo.search import growth
from evo.search.strategies import pareto

ROWS = np.random.default_rng(0).normal(size=(5, 3))
pytestmark = pytest.mark.usefixtures("no_compiled_checks")


def linear_search(strategy, genes, **options):
    return evo.Search(genes, 1, hidden=0, biases=False, strategy=strategy, **options)


def ellipsoid(points):
    return (np.geomspace(1, 30, points.shape[1]) * (points - 1)) ** 2 @ np.ones(points.shape[1])


def test_cma_updates_as_the_cmaes_package_does():
    search = linear_search("cma", 6, population=13, initial_weight_scale=0, initial_step=0.7)
    theirs = cmaes.CMA(np.zeros(6), 0.7, population_size=12)
    for _ in range(25):
        points = search.ask().weights[..., 0].astype(float)
        losses = ellipsoid(np.cumsum(points, axis=1))
        search.tell(-losses)
        theirs.tell(list(zip(points[:-1], losses[:-1], strict=True)))  # the last is the elite
        np.testing.assert_allclose(search._state["centre"][1:], theirs.mean, atol=1e-5)
        np.testing.assert_allclose(search._state["step"], theirs._sigma, rtol=1e-3)
        np.testing.assert_allclose(search._state["covariance"], theirs._C, atol=1e-3)


def test_cma_samples_from_the_covariance_it_has_learnt():
    search = linear_search("cma", 3, population=4001)
    for _ in range(2):
        points = search.ask().weights[..., 0]
        search.tell(-np.abs(points @ [1, 2, 0] - 0.1))
    state, points = search._state, search.ask().weights[:-1, :, 0]
    np.testing.assert_allclose(np.cov(points.T) / state["step"] ** 2, state["covariance"], atol=0.1)
    assert abs(state["covariance"][0, 1]) > 0.2


def test_es_mirrors_its_samples_and_follows_their_ranks():
    search = linear_search("es", 4, population=9, initial_weight_scale=0, initial_step=0.5)
    points = search.ask().weights[:-1, :, 0]
    np.testing.assert_array_equal(points[::2], -points[1::2])
    search.tell([*-(ellipsoid(points) ** 3), 0])
    draws = points[np.argsort(ellipsoid(points))] / 0.5
    shaped = np.maximum(0, np.log(5 / np.arange(1, 9)))
    utilities = shaped / shaped.sum() - 1 / 8
    np.testing.assert_allclose(search._state["centre"][1:], 0.5 * utilities @ draws, atol=1e-6)
    growth = (3 + np.log(4)) / 20 * utilities @ (draws**2 - 1)
    np.testing.assert_allclose(search._state["step"], 0.5 * np.exp(growth), rtol=1e-5)


@pytest.mark.parametrize(
    ("strategy", "options"), [("es", {}), ("cma", {}), ("cma", {"max_correlated": 0})]
)
def test_a_gaussian_finds_an_optimum_and_then_starts_again(strategy, options):
    search = linear_search(strategy, 8, population=17, **options)
    for _ in range(500):
        search.tell(-ellipsoid(search.ask().weights[..., 0]))
    assert search.best_fitness > -1e-6
    assert search._state["attempt"] > 0


def test_a_gaussian_starts_again_when_its_gains_are_small():
    search = linear_search("cma", 2, population=8, restart_after=3, restart_gain=0.5)
    for generation in range(8):
        search.ask()
        search.tell(np.full(8, 100 + generation))
    assert search._state["attempt"] == 2


@pytest.mark.parametrize("strategy", ["es", "cma"])
def test_a_gaussian_tunes_an_evolved_wiring_and_keeps_it(strategy):
    before = small_run(strategy="neat", node_rate=1, generations=6, seed=1)
    after = small_run(strategy=strategy, from_run=before.out, generations=16, initial_step=0.5)
    assert after.history[-1].validation > before.history[-1].validation
    assert not after.policy.weights[before.policy.weights == 0].any()
    linked = after.policy.weights[3:].any(axis=1)
    assert linked.any()
    assert (np.array(after.policy.activations) == before.policy.activations)[linked].all()


def grown_networks(device, generations=3, **options):
    search = evo.Search(3, 2, hidden=3, population=12, strategy="neat", device=device, **options)
    for _ in range(generations):
        search.ask()
        search.tell(np.arange(12, 0, -1))
    return search._strategy.operators, search.ask()


def links_by_identity(networks, genome):
    layout, genes = networks.layout, networks.genome(genome)
    hidden = list(networks.identities[genome])
    sources = [*(f"input {n}" for n in range(layout.inputs)), *hidden]
    targets = [*hidden, *(f"output {n}" for n in range(layout.outputs))]
    weights = genes[layout.weight_rows]
    return {(sources[s], targets[t]): weights[s, t] for s, t in np.argwhere(weights)}


def test_splitting_a_link_keeps_the_function_and_the_other_links(device):
    operators, networks = grown_networks(device, 2, node_rate=0.7, activations="identity")
    grown = growth.grown(operators, networks, rate=1, generation=9)
    outputs = [device.to_host(each(ROWS)) for each in (networks, grown)]
    np.testing.assert_allclose(*outputs, atol=1e-4)
    for genome in range(len(networks)):
        before, after = (links_by_identity(each, genome) for each in (networks, grown))
        ((source, target),) = before.keys() - after.keys()
        (new,) = set(grown.identities[genome]) - {0, *networks.identities[genome]}
        weight = before.pop((source, target))
        assert after == before | {(source, new): 1, (new, target): weight}


def test_crossover_and_distance_align_nodes_by_identity(device):
    operators, networks = grown_networks(device, node_rate=0.8, add_rate=0.5)
    networks.identities[...] = [np.random.default_rng(n).permutation(4)[:3] + 1 for n in range(12)]
    couples = np.column_stack([np.arange(12), np.zeros(12, int)])
    children = growth.crossed(operators, networks, couples, 0)
    theirs = links_by_identity(networks, 0)
    found, inherited = growth.distances(networks, np.arange(12), 0, weight=0.4), 0
    for genome in range(12):
        ours, child = links_by_identity(networks, genome), links_by_identity(children, genome)
        assert child.keys() == ours.keys()
        assert all(weight in (ours[link], theirs.get(link)) for link, weight in child.items())
        inherited += child != ours
        gaps = [abs(ours[link] - theirs[link]) for link in ours.keys() & theirs.keys()]
        assert found[genome] == pytest.approx(
            len(ours.keys() ^ theirs.keys()) + 0.4 * np.mean(gaps)
        )
    assert inherited > 6


def test_dropping_spare_slots_leaves_neats_networks_the_same(device):
    _, small = grown_networks(device, 1, node_rate=1)
    wide = small.with_slots(9)
    narrow = wide.narrowed()
    assert narrow.layout.hidden == 2  # the one in use, and one to grow into
    np.testing.assert_array_equal(*(device.to_host(b.genes) for b in (narrow.with_slots(9), wide)))
    for networks in (wide, narrow):
        np.testing.assert_allclose(*(device.to_host(b(ROWS)) for b in (networks, small)), atol=1e-6)
        assert all(links_by_identity(networks, n) == links_by_identity(small, n) for n in range(12))


def test_neat_starts_minimal_keeps_its_species_and_stays_feed_forward():
    search = evo.Search(3, 2, hidden=6, population=48, strategy="neat", species=6)
    random, counts, kinds = np.random.default_rng(0), [], set()
    for generation in range(1000):
        population = search.ask()
        assert generation or population.links.tolist() == [3 * 2] * 48
        search.tell(random.random(48))
        counts.append(len(search._state["shares"]))
        kinds |= set(population[0].activations)
    assert np.mean(counts[100:]) == pytest.approx(6, abs=1)
    assert kinds == set(ACTIVATION_NAMES)
    assert not np.tril(population.adjacency()).any()
    assert all(len(set(own)) == 6 for own in population.identities)
    expected = [
        [references.forward(genome, row, 2) for row in ROWS / 9] for genome in population.genes
    ]
    assert np.isclose(population(ROWS / 9), expected, rtol=1e-2, atol=1e-2).mean() > 0.95


def test_neat_carries_an_inherited_leader_over_whole():
    search = evo.Search(3, 2, hidden=6, population=8, strategy="neat")
    ancestor = search.ask().genes[:1].copy()
    ancestor[0, 1, 5] = 0.5  # into the last hidden node, which leads nowhere
    search = evo.Search(3, 2, hidden=6, population=8, strategy="neat")
    search._start_from(ancestor)
    np.testing.assert_array_equal(search.ask().genes[-1], ancestor[0])


def test_pareto_fronts_and_crowding_match_a_plain_non_dominated_sort():
    random = np.random.default_rng(0)
    fitness, links = random.random(200), random.integers(12, size=200)
    beats = (fitness[:, None] > fitness) & (links[:, None] <= links)
    expected, left = np.zeros(200, int), np.ones(200, bool)
    while left.any():
        left = beats[left].any(axis=0)
        expected += left
    np.testing.assert_array_equal(pareto.fronts_of(fitness, links), expected)
    room = pareto.crowding(np.array([0, 1, 2, 10.0]), np.array([0, 1, 4, 5]), np.zeros(4, int))
    np.testing.assert_allclose(room, [np.inf, 0.2 + 0.8, 0.9 + 0.8, np.inf])


def test_pareto_leaves_a_front_of_champions():
    sizes = {"population": 256, "generations": 25, "validation_episodes": 32, "stop_at": None}
    result = small_run("CartPole-v1", strategy="pareto", **sizes)
    assert (result.stopped_by, result.solved) == ("generations", True)
    front = list(csv.DictReader((result.out / "front.csv").read_text().splitlines()))
    for column in ("links", "validation"):
        assert (np.diff([float(row[column]) for row in front]) > 0).all()
    assert (result.policy.links, result.score) == (
        int(front[-1]["links"]),
        float(front[-1]["score"]),
    )
    smallest = next(row for row in front if float(row["score"]) >= 475)
    assert evo.load(result.out / smallest["file"]).links == int(smallest["links"]) <= 4
    assert evo.evaluate(result.out / smallest["file"]).score == float(smallest["score"])


def test_the_archive_holds_the_best_that_each_cell_has_seen():
    search = evo.Search(3, 2, population=40, strategy="map-elites", cells=16, bounds=[[-2, 2]] * 2)
    best = {}
    for _ in range(10):
        population = search.ask()
        outputs = population(ROWS)
        search.tell(outputs[:, 0, 0], descriptors=outputs[:, 1])
        for genome, own in zip(population.genes, outputs, strict=True):
            cell = tuple(np.clip(np.floor(own[1]), -2, 1))
            best[cell] = max(best.get(cell, (-np.inf,)), (own[0, 0], genome.tobytes()))
    networks, fitness, descriptors = search.survivors
    assert list(fitness) == sorted((score for score, _ in best.values()), reverse=True)
    np.testing.assert_array_equal(networks(ROWS)[:, 1], descriptors)


def test_a_run_keeps_its_archive_and_any_elite_can_be_loaded():
    result = small_run("Pendulum-v1", strategy="map-elites", descriptors=[0, 2], cells=25)
    archive = np.genfromtxt(result.out / "archive.csv", delimiter=",", names=True)
    assert 5 < len(archive) <= 25
    for axis in "01":
        low, high, own = (archive[f"{name}_{axis}"] for name in ("low", "high", "descriptor"))
        assert ((low - 1e-6 <= own) & (own <= high + 1e-6)).all()
    assert [evo.load(result.out, survivor=int(n)).links for n in archive["survivor"]] == list(
        archive["links"]
    )


@pytest.mark.parametrize("strategy", BREEDERS)
def test_a_saved_search_goes_on_exactly_and_the_gpu_agrees(gpu, strategy):
    sizes = {"hidden": 2, "population": 9, "strategy": strategy, "activations": "all"}
    ours, theirs = (evo.Search(3, 1, **sizes, device=device) for device in (gpu, "cpu"))
    for generation in range(3):
        genes = gpu.to_host(ours.ask().genes), theirs.ask().genes
        if strategy != "cma" or not generation:  # equal variances leave its axes arbitrary
            np.testing.assert_allclose(*genes, atol=1e-3)
        for search in (ours, theirs):
            search.tell(np.arange(9) * 4 % 9, descriptors=np.arange(9) % 4)
    ours.save("saved")
    genes = (each.ask().genes for each in (ours, evo.Search.load("saved", device="cuda")))
    np.testing.assert_array_equal(*map(gpu.to_host, genes))


@pytest.mark.parametrize("strategy", [*BREEDERS, "gradient"])
@pytest.mark.usefixtures("no_workers", "search_only")
def test_biases_can_be_switched_off(strategy):
    policy = small_run(biases=False, activations="sigmoid", **with_descriptors(strategy)).policy
    assert not policy.biases.any()
    assert not policy.interface.scaling[0].any()


def test_the_kind_of_network_passes_to_later_runs(capsys):
    kind = {"biases": False, "activations": ["relu", "sine"]}
    before = small_run("CartPole-v1", tune_every=1, link_density=0.3, **kind)
    brief = {"generations": 1, "tune_rounds": 1, "tune_steps": 16, "progress": False}
    for run in (
        before,
        evo.prune(before.out, links=5, **brief),
        small_run("CartPole-v1", from_run=before.out),
    ):
        assert run.policy.info["network"] == kind
        assert not run.policy.biases.any()
    assert set(before.policy.activations) <= {"relu", "sine"}
    assert "warning" not in capsys.readouterr().err


def test_old_nodes_keep_their_activation_and_a_warning_says_so(capsys):
    small_run(from_run=small_run(link_density=1).out, activations=["relu"], generations=1)
    assert "nodes keep tanh, which activations leaves out" in capsys.readouterr().err


def test_a_pareto_run_that_ends_in_its_warm_start_leaves_a_front_of_one():
    result = small_run(strategy="pareto", opening=5, generations=2)
    assert (result.out / "front.csv").read_text().count("\n") == 2


OWN_STRATEGY = """
import evo

class Restless(evo.Strategy):
    def ask(self, state, generation):
        return self.operators.initialise(self.size, attempt=generation)

    def tell(self, state, population, scores):
        return {"parents": population.genes[scores.ranking[:1]]}
"""


def test_a_strategy_of_ones_own_runs_and_resumes(evolve):
    Path("own.py").write_text(OWN_STRATEGY)
    whole, part = (small_run(strategy="own.py:Restless", generations=n) for n in (6, 2))
    moved = Path("own.py").rename("moved.py").resolve()
    done = evolve("resume", part.out, "--generations", 6, "--set", f"strategy={moved}:Restless")
    assert done.err.startswith(f"importing {moved}\n")
    names = {}
    exec(OWN_STRATEGY, names)
    by_class = small_run(strategy=names["Restless"], generations=2).out
    with pytest.raises(evo.UsageError, match="pass strategy= again"):
        evo.resume(by_class, generations=6)
    evo.resume(by_class, generations=6, strategy=names["Restless"], progress=False)
    assert outcome_of(whole.out) == outcome_of(part.out) == outcome_of(by_class)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"strategy": "cma", "node_rate": 0.1}, "node_rate is a setting of the strategy neat, not"),
        ({"strategy": "pareto", "elite_share": 0.1}, "not of pareto; remove it"),
        ({"descriptors": [0]}, "of the strategy map-elites, not of ga"),
        ({"activation_rate": 0.1}, "give activations too"),
        ({"strategy": "map-elites"}, "the task gives none; give it a describe function, or set"),
        ({"strategy": "map-elites", "descriptors": [3]}, "indices from 0 to 2"),
        ({"strategy": "map-elites", "descriptors": [0], "bounds": [[1, 0]]}, "bounds cannot be"),
        ({"strategy": "map-elites", "descriptors": [0, 1], "bounds": [[0, 1]]}, "takes 1 descr"),
        ({"strategy": "es", "population": 3}, "cannot be 3 for es; give 4 or more"),
        ({"strategy": "neat", "hidden": 0}, "hidden cannot be 0 for neat"),
        ({"activations": ["tanh", "rellu"]}, "did you mean 'relu'"),
        ({"strategy": "math:pi"}, "name a subclass of evo.Strategy"),
        ({"strategy": "map-elites", "descriptors": [0], "tune_every": 2}, "can be tuned only"),
        ({"strategy": "cma", "polish_after": 2}, "is for ga or plain"),
        ({"memory": 65}, "from 0 to 64"),
    ],
)
def test_a_setting_that_does_not_fit_is_explained(settings, message):
    with pytest.raises(evo.UsageError, match=message):
        small_run(**settings)
    assert not list(Path().glob("runs/*"))


class Stilts(gymnasium.Env):
    """Two motors. Staying up pays 1 a step; a stride pays 1 more once, and falls 2 steps sooner."""

    observation_space, action_space = Box(-1, 1, (1,)), Box(-1, 1, (2,))

    def reset(self, *, seed=None, options=None):
        self.steps = 0
        return np.zeros(1, np.float32), {}

    def step(self, action):
        self.steps, stride = self.steps + 1, float(action[0] > 0)
        return (
            np.zeros(1, np.float32),
            1 + stride * (self.steps == 1),
            self.steps >= 20 - 2 * stride,
            False,
            {},
        )


def test_a_warm_start_resumes_across_the_handover(no_workers):
    settings = {"population": None, "episodes": 1, "hidden": 2}
    settings |= {"opening": 3, "max_steps": 500, "finalist_episodes": 0}
    whole, part = (small_run(Stilts, **settings, generations=n) for n in (6, 2))
    for generations in (4, 5, 6):
        evo.resume(part.out, generations=generations, progress=False)
    assert outcome_of(part.out) == outcome_of(whole.out)
    assert (np.diff([row.evaluations for row in whole.history]) >= 128).tolist() == [0, 0, 0, 1, 1]
    # By raw fitness, standing still (20) beats the stride (19). The warm start prefers the stride.
    assert (whole.history[3].median, whole.history[-1].median, whole.score) == (19, 20, 20)


def test_a_warm_start_waives_a_heavy_penalty_for_falling():
    rewards, steps = np.float32([[-0.1, -100, 0], [-0.1, -0.1, -0.1]]), np.array([2, 9])
    measured = SurvivalRewards.measured(rewards, steps)
    assert measured.left_out(RewardShaping(0.99, 0.9), steps[:, None], 9).tolist() == [-90, 0]
    assert SurvivalRewards.measured(np.maximum(rewards, -0.5), steps).termination_penalty == 0


def test_auto_keeps_an_archive_where_the_task_describes_itself():
    auto = {"strategy": "auto", "finalist_episodes": None}
    for settings, strategy in [(auto, "map-elites"), ({"strategy": "ga"}, "ga")]:
        out = small_run("evo/Maze-v0", generations=1, test_episodes=1, max_steps=9, **settings).out
        assert f'strategy = "{strategy}"' in (out / "config.toml").read_text()
