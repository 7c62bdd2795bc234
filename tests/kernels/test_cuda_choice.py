"""Which device `auto` takes. The trials here run the GPU's own kernels, on the simulated grid."""

from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
from helpers import CLASSIC_CONTROL, Notes, outcome_of, python, small_run
from sample_games import DIG

import evo
from evo.kernels import choose
from evo.kernels.cuda.driver import Driver
from evo.network.layout import Layout
from evo.run.config.request import checked_request
from evo.run.placement import device_for
from evo.search.strategies.catalogue import STRATEGIES
from evo.tasks.choose import open_task
from evo.tasks.compiled.devices import WorkerDevices
from evo.tasks.compiled.evaluator import CompiledEvaluator
from evo.tasks.gym.spaces import interface_of
from evo.tasks.parallel.jobs import Chunk, Rules
from evo.tasks.task import trial_genes

H100 = Driver((13, 0), (9, 0), multiprocessors=132)
FILLING = {"population": 32, "episodes": 2, "hidden": 1, "max_steps": 5, "device": "auto"}

pytestmark = pytest.mark.usefixtures("no_workers")


def chosen(task, **settings):
    request = checked_request({"task": task, "workers": 1, **settings})
    with closing(open_task(request, Notes())) as opened:
        return device_for(request, opened, None)


@pytest.fixture
def untouchable_h100(monkeypatch):
    monkeypatch.setattr(choose, "find_driver", lambda: H100)
    monkeypatch.setattr(choose, "open_gpu", lambda: pytest.fail("the GPU was opened"))


@pytest.mark.parametrize(
    ("task", "settings", "reason"),
    [
        ("FrozenLake-v1", {"evaluator": "gymnasium"}, "scored on the CPU"),
        ("FrozenLake-v1", {"evaluator": "gymnasium", "population": 100_000}, "scored on the CPU"),
        ("FrozenLake-v1", {}, "threads, and it takes 8,448"),
        ("Pendulum-v1", {"population": 100}, "work for 400 threads, and it takes 8,448"),
        ("evo/ConnectFour-v0", {"population": 2}, "work for 512 threads"),
        ("Hopper-v5", {"population": 32}, "work for 8,192 threads"),
        ("Hopper-v5", {"strategy": "ga"}, "work for 512 threads"),
    ],
)
def test_a_plan_that_does_not_suit_the_card_never_opens_it(
    untouchable_h100, needs, task, settings, reason
):
    needs("mujoco" if task.endswith("v5") else "numpy")
    device = chosen(task, **settings)
    assert device.name == "cpu"
    assert reason in device.remark and "--device cuda" in device.remark


def test_a_robot_too_long_to_compile_never_opens_the_card(untouchable_h100, needs, monkeypatch):
    needs("mujoco")
    monkeypatch.setattr(choose, "_MOST_STEP_OPERATIONS", 1000)  # a humanoid is slow to trace
    assert "a minute to compile" in chosen("Hopper-v5", population=8192).remark


def test_a_run_that_stays_on_the_cpu_imports_no_cuda_library():
    code = f"""import evo, sys
from evo.kernels import choose
from evo.kernels.cuda.driver import Driver
choose.find_driver = lambda: {H100!r}
print(evo.evolve("CartPole-v1", population=64, generations=1, test_episodes=1).device)
print({{"cupy", "numba.cuda", "cuda.bindings"}} & set(sys.modules))"""
    assert python(code) == "cpu\nset()\n"


@pytest.mark.parametrize(
    ("task", "settings"),
    [
        ("Pendulum-v1", {}),
        ("CartPole-v1", {"layers": [4], "memory": 1}),
        (DIG, {"hidden": 1, "strategy": "map-elites", "bounds": [[-6, 6], [-3, 3]]}),
        ("Hopper-v5", {"hidden": 1, "strategy": "ga"}),
    ],
)
def test_a_plan_that_fills_the_card_takes_it_after_a_trial(simulator, needs, task, settings):
    needs("mujoco" if task == "Hopper-v5" else "numpy")
    device = chosen(task, **settings)
    assert (device.name, device.remark) == ("cuda", "")


@pytest.mark.parametrize("strategy", sorted(STRATEGIES.keys() - {"ppo", "rewire"}))
def test_every_strategy_passes_its_trial(simulator, strategy):
    descriptors = {"descriptors": [0]} if strategy == "map-elites" else {}
    assert chosen("CartPole-v1", strategy=strategy, **FILLING, **descriptors).remark == ""


def spoil(monkeypatch, method, change):
    """Make one of the GPU's methods give `change` of its result."""
    from evo.kernels.cuda.device import Cuda

    sound = getattr(Cuda, method)
    monkeypatch.setattr(Cuda, method, lambda *arguments: change(sound(*arguments)))


def overpaid(outcome):
    return outcome._replace(returns=outcome.returns * 1.01)


def uncompilable(_):
    raise RuntimeError("ptxas: out of registers")


@pytest.mark.parametrize(
    ("method", "change", "reason"),
    [
        ("rollouts", overpaid, "in a trial, on: the episodes' returns"),
        ("forward", lambda outputs: outputs + 0.1, "in a trial, on: the forward pass"),
        ("_backward", lambda gradient: gradient * np.nan, "in a trial, on: the gradient"),
        ("rollouts", uncompilable, "ptxas: out of registers"),
    ],
)
def test_a_gpu_that_fails_the_trial_leaves_the_run_as_on_the_cpu(
    simulator, monkeypatch, capsys, method, change, reason
):
    spoil(monkeypatch, method, change)
    result = small_run(**FILLING)
    (line,) = (line for line in capsys.readouterr().err.splitlines() if "NVIDIA" in line)
    assert reason in line and result.device == "cpu"
    assert result.policy.genome.tobytes() == (
        small_run(**FILLING | {"device": "cpu"}).policy.genome.tobytes()
    )


def test_a_wrong_mutation_fails_the_trial(simulator, monkeypatch):
    from evo.kernels.cuda.device import Cuda

    fill = Cuda.fill

    def fill_but_for_mutation(self, out, function, *arguments, **hints):
        if function.__name__ != "mutate":
            fill(self, out, function, *arguments, **hints)

    monkeypatch.setattr(Cuda, "fill", fill_but_for_mutation)
    assert "in a trial, on: breeding" in chosen("Pendulum-v1", **FILLING).remark


def test_a_population_too_large_for_the_card_goes_to_the_cpu(simulator):
    assert "the cuda has 0.8 GiB" in chosen("Pendulum-v1", population=200_000).remark


def test_a_run_begun_on_the_cpu_stays_there_when_a_gpu_appears(simulator, monkeypatch):
    with monkeypatch.context() as without_gpu:
        without_gpu.setattr(choose, "find_driver", lambda: None)
        whole, half = (small_run(**FILLING, generations=count) for count in (2, 1))
    assert evo.resume(half.out, generations=2, progress=False).device == "cpu"
    assert not simulator.launches
    assert outcome_of(half.out) == outcome_of(whole.out)


def test_a_run_begun_on_a_gpu_stays_on_one_until_there_is_none(simulator, monkeypatch, capsys):
    out = small_run(**FILLING, generations=1).out
    assert 'device = "auto"' in Path(out, "config.toml").read_text()
    monkeypatch.setattr(choose, "find_driver", lambda: H100)  # which this run does not fill
    assert evo.resume(out, generations=2, progress=False).device == "cuda"
    assert "not exact" not in capsys.readouterr().err
    monkeypatch.setattr(choose, "find_driver", lambda: None)
    assert evo.resume(out, generations=3, progress=False).device == "cpu"
    assert "not exact" in capsys.readouterr().err


def test_a_search_of_your_own_takes_any_gpu_that_works(simulator):
    assert evo.Search(2, 1, population=4, device="auto").device.name == "cuda"


def test_a_clusters_worker_goes_by_the_whole_evaluation_and_by_a_trial(simulator, monkeypatch):
    env, layout = CLASSIC_CONTROL["Pendulum-v1"], Layout(3, 1, 1)
    one_job = layout, trial_genes(layout, 1), np.zeros(1, int), [0], np.zeros((1, 0, 1), "f")

    def device_name(asked, total):
        chunk = Chunk(*one_job, interface_of(env), Rules(), total)
        return WorkerDevices(asked, CompiledEvaluator(env, 200)).for_chunk(chunk).name

    assert (device_name("auto", 63), device_name("auto", 64)) == ("cpu", "cuda")
    assert (device_name("cuda", 1), device_name("cpu", 64)) == ("cuda", "cpu")
    spoil(monkeypatch, "rollouts", overpaid)
    assert device_name("auto", 64) == "cpu"
