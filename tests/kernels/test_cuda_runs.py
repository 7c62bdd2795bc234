"""Whole searches on a GPU: the simulated one or, with --gpu, a real one."""

import json

import numpy as np
import pytest
from helpers import CLASSIC_CONTROL, python, small_flags, small_run

import evo
from evo.api import machine
from evo.kernels import choose
from evo.kernels.cpu.device import Cpu
from evo.kernels.cuda.driver import Driver
from evo.report.progress import Progress
from evo.tasks.compiled.evaluator import CompiledEvaluator
from evo.tasks.gym.spaces import interface_of

TINY = {"hidden": 1, "episodes": 1, "finalist_episodes": 1, "validation_episodes": 2}


def test_a_run_improves_and_its_champion_loads_without_the_gpu_libraries(gpu, evolve, request):
    if not request.config.getoption("--gpu"):
        request.getfixturevalue("simulator").threaded = True
    flags = small_flags(**TINY, population=8, generations=8, device="cuda")
    done = evolve("run", "CartPole-v1", "--out", "run", "--json", *flags)
    assert json.loads(done.out)["device"] == "cuda"
    assert gpu.description in done.err
    history = np.genfromtxt("run/history.csv", delimiter=",", names=True)
    assert history["validation"][-1] > history["validation"][0]
    code = """import evo, sys
print(evo.evaluate("run").score, {"cupy", "numba.cuda"} & set(sys.modules))"""
    assert python(code) == f"{json.loads(done.out)['score']} set()\n"


def test_only_a_few_numbers_and_genomes_reach_the_host(simulator, monkeypatch):
    totals = []
    monkeypatch.setattr(Progress, "generation", lambda *_: totals.append(simulator.traffic.to_host))
    rarely = {"checkpoint_seconds": 1e9}  # a checkpoint does copy the parents
    result = small_run(
        "CartPole-v1", **TINY, **rarely, max_steps=15, population=251, generations=3, device="cuda"
    )
    assert np.diff(totals).max() <= 2 * result.policy.genome.nbytes + 160 < 2 * 251


def test_a_generation_takes_a_few_launches_and_waits(simulator, monkeypatch):
    totals, traffic = [], simulator.traffic
    monkeypatch.setattr(
        Progress, "generation", lambda *_: totals.append((len(simulator.launches), traffic.waits))
    )
    settings = TINY | {"checkpoint_seconds": 1e9, "max_steps": 15, "population": 33}
    monkeypatch.setattr("evo.run.checking._EARLY_CHECKS", ())  # those come between generations
    small_run("CartPole-v1", **settings, generations=5, device="cuda")
    launches, waits = np.diff(totals, axis=0).max(axis=0)
    assert launches <= 10
    assert waits <= 19


def test_search_takes_and_gives_device_arrays_and_agrees_with_the_cpu(gpu):
    searches = [evo.Search(2, 1, hidden=2, population=33, device=name) for name in ("cuda", "cpu")]
    for _ in range(3):
        outputs = [search.ask()(search.device.xp.ones((1, 2))) for search in searches]
        assert hasattr(outputs[0], "__cuda_array_interface__")
        np.testing.assert_allclose(gpu.to_host(outputs[0]), outputs[1], atol=1e-3)
        for search in searches:
            search.tell(search.device.xp.asarray(np.arange(33) % 5))


def test_work_cut_into_short_launches_gives_the_same_result(gpu, monkeypatch):
    env = CLASSIC_CONTROL["CartPole-v1"]
    population = evo.Search(4, 2, hidden=1, population=7, device=gpu).ask()

    noise = np.random.default_rng(0).standard_normal((3, 6, 2), np.float32)
    rows = gpu.xp.asarray(np.random.default_rng(0).normal(size=(7, 9, 4)))
    gradient = evo.tape.grad(lambda genes: np.sin(population(rows, genes)).sum())

    def results():
        outcome = CompiledEvaluator(env, 25).play(population, interface_of(env), range(3), noise)
        return [gpu.to_host(array) for array in (*outcome, population(rows))]

    whole, whole_gradient = results(), gpu.to_host(gradient(population.genes))
    limits = {"CYCLES_PER_LAUNCH": 5000, "THREADS_PER_LAUNCH": 4, "PACKED_GENES": 60}
    for name, limit in limits.items():
        monkeypatch.setattr(f"evo.kernels.cuda.device.{name}", limit)
    for piecewise, expected in zip(results(), whole, strict=True):
        np.testing.assert_array_equal(piecewise, expected)
    np.testing.assert_allclose(gpu.to_host(gradient(population.genes)), whole_gradient, atol=1e-4)
    assert len(np.unique(whole[1])) > 2  # episodes ended in several stretches


def test_info_tests_the_kernels_against_the_cpus(gpu, evolve, monkeypatch):
    monkeypatch.setattr(machine, "find_driver", choose.find_driver)
    monkeypatch.setattr(machine, "open_gpu", lambda: gpu)
    described = json.loads(evolve("info", "--json").out)["gpu"]
    assert (described["card"], described["self_test"]) == (gpu.description, "passed")
    forward = Cpu.forward
    monkeypatch.setattr(Cpu, "forward", lambda *args: forward(*args) + 0.1)
    done = evolve("info")
    assert done.status == 1
    assert "FAILED: forward pass" in done.out


def test_the_default_population_fills_the_card_but_fits_its_memory(simulator):
    assert evo.Search(3, 1, device="cuda").size == 512
    assert evo.Search(3, 1, hidden=500, device="cuda").size == 128


def test_running_out_of_memory_says_what_would_fit(simulator):
    with pytest.raises(
        evo.UsageError, match=r"the cuda has 0.8 GiB; a population of 172,\d+ would"
    ):
        evo.Search(3, 1, population=1_000_000, device="cuda")
    simulator.failure = RuntimeError(
        "[2] Call to cuLaunchKernel results in CUDA_ERROR_OUT_OF_MEMORY"
    )
    with pytest.raises(evo.EvoError, match=r"ran out of memory .* a population of 50 would fit"):
        small_run(population=100, device="cuda")


HOPPER, PASCAL = (9, 0), (6, 1)


@pytest.mark.parametrize(
    ("driver", "packages", "messages"),
    [
        (None, [], ["no NVIDIA driver", ".[cuda12]"]),
        (Driver((13, 0), None), [], ["sees no GPU"]),
        (Driver((11, 8), PASCAL), [], ["for CUDA 11; upgrade"]),
        (Driver((13, 0), HOPPER), [], ["CuPy is not installed", ".[cuda13]"]),
        (Driver((13, 0), PASCAL), [], ["CuPy is not installed", ".[cuda12]"]),
        (Driver((12, 4), HOPPER), ["cupy-cuda13x"], ["uninstall cupy-cuda13x", ".[cuda12]"]),
        (Driver((13, 0), HOPPER), ["cupy-cuda12x", "cupy-cuda13x"], ["wrong CuPy", ".[cuda13]"]),
        (Driver((13, 0), HOPPER), ["cupy-cuda12x"], ["numba-cuda is not installed", ".[cuda12]"]),
    ],
)
def test_an_unusable_gpu_is_explained(evolve, monkeypatch, driver, packages, messages):
    monkeypatch.setattr(choose, "open_gpu", choose.open_gpu.__wrapped__)
    monkeypatch.setattr(choose, "find_driver", lambda: driver)
    monkeypatch.setattr(choose, "installed", lambda *names: [n for n in names if n in packages])
    refused = evolve("run", "CartPole-v1", "--device", "cuda")
    assert (refused.status, refused.err.count("\n")) == (1, 1)
    assert all(message in refused.err for message in messages)
    fallen_back = choose.choose_device("auto")
    assert fallen_back.name == "cpu"
    assert (messages[0] in fallen_back.remark) == (driver is not None)


def test_a_gpu_that_fails_its_first_kernel_is_passed_over_aloud(simulator, evolve):
    simulator.failure = OSError("libnvvm.so: cannot open\nshared object file")
    done = evolve("run", "CartPole-v1", *small_flags(device="auto", population=64))
    assert done.status == 0
    assert "an NVIDIA driver was found but not used" in done.err
    assert "libnvvm.so: cannot open shared object file" in done.err


def test_the_extras_install_and_the_trial_tries_every_library_in_use(simulator):
    """The stand-in refuses a library that an extra lacks, here and in every other test."""
    used = simulator.traffic.libraries
    used.clear()
    gpu = choose.choose_device("cuda")
    tried = set(used)
    used.clear()
    rows = gpu.xp.ones((2, 2), np.float32)
    for strategy in ("es", "cma"):
        search = evo.Search(2, 1, hidden=1, population=6, strategy=strategy, device=gpu)
        search.ask()
        search.tell(np.arange(6))
    evo.tape.grad(lambda weights: (rows @ weights).sum())(rows)
    assert used == tried == {"cublas"}
    with pytest.raises(AssertionError, match="convolve needs cufft"):
        np.convolve(rows[0], rows[1])
    with pytest.raises(AttributeError, match="eigh"):
        np.linalg.eigh(rows)


def test_a_run_without_a_gpu_imports_neither_library():
    code = """import evo, sys
from evo.kernels import choose
choose.find_driver = lambda: None
evo.evolve("CartPole-v1", generations=1, test_episodes=1)
print({"cupy", "numba.cuda", "cuda.bindings"} & set(sys.modules))"""
    assert python(code) == "set()\n"
