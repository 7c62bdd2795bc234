"""Runs on Dask. A cluster takes seconds to start, so one test takes one through all its life."""

import os
import re
import runpy
import socket
import threading
from contextlib import closing, contextmanager
from functools import partial
from pathlib import Path

import dask
import numpy as np
import psutil
import pytest
import sample_envs
from distributed import Client
from helpers import (
    CLASSIC_CONTROL,
    SAMPLES,
    SMALL,
    Notes,
    outcome_of,
    python,
    small_flags,
    small_run,
    wait_until,
)

import evo
from evo.kernels.cpu.device import Cpu
from evo.network.layout import Layout
from evo.network.population import Population
from evo.report.progress import Progress
from evo.tasks.compiled.evaluator import CompiledEvaluator, CompiledScorer
from evo.tasks.gym.spaces import interface_of
from evo.tasks.parallel.cluster.connection import ANSWER_WAIT, WORKER_WAIT
from evo.tasks.parallel.cluster.pool import ClusterPool
from evo.tasks.parallel.jobs import Rules, play_in_chunks
from evo.tasks.parallel.workers import InProcess
from evo.tasks.task import trial_genes

ROOT = Path(__file__).parents[2]
Cluster = runpy.run_path(ROOT / "experiments/cluster_common.py")["Cluster"]

GAME = """
import os, random, signal, time
from contextlib import suppress
from pathlib import Path
import gymnasium, numpy as np
from game_rules.pay import pay

class Game(gymnasium.Env):
    observation_space = action_space = gymnasium.spaces.Box(-1, 1, (1,))

    def __init__(self, orders):
        self.orders = Path(orders)

    def reset(self, *, seed=None, options=None):
        random.seed(seed)  # threads of one process would disturb each other here
        return self.cue(), {}

    def cue(self):
        self.seen = random.uniform(-1, 1)
        return np.float32([self.seen])

    def step(self, action):
        (self.orders / f"{os.getpid()}.pid").touch()
        for order, victim in [("kill the worker", os.getppid()), ("kill me", os.getpid())]:
            with suppress(FileNotFoundError):
                (self.orders / order).unlink()
                os.kill(victim, signal.SIGKILL)
        if (self.orders / "raise").exists():
            raise RuntimeError("the gears jammed")
        if (self.orders / "stall").exists():
            time.sleep(600)
        reward = pay(self.seen, action[0])
        return self.cue(), reward, False, False, {}
"""


def test_cluster_runs_match_local_ones_and_survive_failures(evolve, monkeypatch, capsys, needs):
    Path("own/game_rules").mkdir(parents=True)
    Path("own/game.py").write_text(GAME)
    Path("own/game_rules/pay.py").write_text("pay = lambda cue, action: -abs(cue - action)")
    Path("own/corridor.py").write_text(SAMPLES.read_text())
    Path("own/pole.py").write_text((ROOT / "envs/cart_pole.py").read_text())
    Path("old/gymnasium-0.1.dist-info").mkdir(parents=True)
    Path("old/gymnasium-0.1.dist-info/METADATA").write_text("Name: gymnasium\nVersion: 0.1\n")
    game = partial(
        small_run,
        "own/game.py:Game",
        env_kwargs={"orders": str(Path.cwd())},
        max_steps=4,
        strategy="map-elites",
        descriptors=[0],
        memory=1,
        generations=6,
        workers=1,
    )
    with Cluster() as cluster:
        with dask.config.set({WORKER_WAIT: "0.3s"}):
            done = evolve("run", "CartPole-v1", "--scheduler", cluster.address, "--out", "none")
        assert done.status == 1
        assert f"{cluster.address} has had no workers for 0.3 s" in done.err
        assert not Path("none").exists()

        cluster.add(threads=2)
        cluster.add(PYTHONPATH=f"{Path('old').resolve()}:{os.environ.get('PYTHONPATH', '')}")
        expected = outcome_of(game().out)
        with Client(cluster.address, set_as_default=False) as client:
            client.wait_for_workers(2, timeout=60)
            assert addresses_listened_on(cluster) == {"127.0.0.1"}
            check_a_compiled_file(cluster, evolve, monkeypatch)
            check_a_compiled_class(cluster, monkeypatch)
            check_a_killed_run_leaves_nothing(cluster, client)
            check_a_stall(game, client)
            check_deaths_and_an_exception(game, cluster, client, monkeypatch)
            # The newcomer goes on alone, so each further run starts one process and not three.
            for worker in cluster.workers[:-1]:
                worker.kill()
            check_a_function(client)
            check_self_play(cluster)
            check_whole_learners(cluster)
            check_reward_terms(cluster)
            check_a_robot(cluster, needs)

        def kill_the_scheduler(record):
            if record.generation == 5:
                cluster.scheduler.kill()

        with pytest.raises(evo.EvoError, match=f"scheduler at {cluster.address} was lost"):
            evo.resume("game", scheduler=cluster.address, callback=kill_the_scheduler)
        assert "evolve resume game" in capsys.readouterr().err
    assert evolve("resume", "game").status == 0
    assert outcome_of("game") == expected
    assert not any(b"127.0.0.1" in path.read_bytes() for path in Path("game").rglob("*.*"))


def check_a_compiled_file(cluster, evolve, monkeypatch):
    command = "run", "own/pole.py:CART_POLE", *small_flags(tune_every=2, max_steps=50)
    assert evolve(*command, "--out", "here").status == 0
    with no_shared_files(monkeypatch):
        done = evolve(*command, "--out", "there", "--scheduler", cluster.address)
    assert done.status == 0, done.err
    assert re.search(r"gymnasium is \S+ here, but 0.1 on the worker .*2 workers", done.err, re.S)
    assert outcome_of("there") == outcome_of("here")


def check_a_compiled_class(cluster, monkeypatch):
    here = small_run("own/corridor.py:Corridor", workers=1)
    with no_shared_files(monkeypatch):
        there = small_run("own/corridor.py:Corridor", workers=1, scheduler=cluster.address)
    assert here.evaluator == there.evaluator == "compiled"
    assert outcome_of(there.out) == outcome_of(here.out)


def check_whole_learners(cluster):
    for task, evaluator in [
        ("Pendulum-v1", "compiled"),
        (f"{SAMPLES}:Corridor", "gymnasium"),
        (f"{SAMPLES}:Corridor", "compiled"),
        (f"{ROOT}/tests/sample_games.py:NIM", "compiled"),
    ]:
        settings = {"strategy": "ppo", "population": 3, "hidden": None, "layers": [4], "workers": 1}
        settings |= {"evaluator": evaluator}
        here = small_run(task, **settings).out
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr("evo.learn.training._Trainer", None)  # so none is trained in this process
            there = small_run(task, scheduler=cluster.address, **settings).out
        assert outcome_of(there) == outcome_of(here)


def check_reward_terms(cluster):
    for name in ("HOMING", "Homing"):
        task = f"{ROOT}/tests/term_envs.py:{name}"
        here = small_run(task, generations=2, workers=1)
        there = small_run(task, generations=2, workers=1, scheduler=cluster.address)
        assert there.history[-1].reward_terms["alive"] > 0
        assert outcome_of(there.out) == outcome_of(here.out)


def check_self_play(cluster):
    for task in ("NIM", "Cues"):
        here, there = (
            small_run(f"{ROOT}/tests/sample_games.py:{task}", scheduler=scheduler, workers=1).out
            for scheduler in (None, cluster.address)
        )
        assert outcome_of(there) == outcome_of(here)


def check_a_robot(cluster, needs):
    needs("mujoco")
    few = {"strategy": "ppo", "population": 2, "max_steps": 20, "generations": 1, "workers": 1}
    arm = {"task": f"{ROOT}/tests/body_envs.py:reaching", "body": True, "generations": 3}
    archive = {"strategy": "map-elites", "descriptors": "feet", "population": 8, "generations": 3}
    archive |= {"task": "Hopper-v5", "tune_every": 1}
    for own in {"task": "Hopper-v5"}, {"task": "evo/Joystick-v0"}, arm, archive:
        here, there = (small_run(scheduler=at, **few | own) for at in (None, cluster.address))
        assert there.evaluator == "compiled"
        assert outcome_of(there.out) == outcome_of(here.out)


def check_a_killed_run_leaves_nothing(cluster, client):
    pool = ClusterPool(cluster.address, b"", 1, Notes())
    assert has_plugins(client)
    pool._client.close()
    wait_until(lambda: not has_plugins(client), 10)


def check_a_stall(game, client):
    with pytest.raises(evo.EvoError, match=r"(?s)on the worker .* stalled for 0.5 s.*game.py"):
        game(scheduler=client, stall_timeout=0.5, callback=lambda _: Path("stall").touch())
    Path("stall").unlink()


def check_deaths_and_an_exception(game, cluster, client, monkeypatch):
    """Disturb a run, and leave it as "game" after three generations, to be resumed."""
    for path in Path().glob("*.pid"):
        path.unlink()

    processes = []  # so far; once one has raised, a chunk under way may start another

    def disturb(record):
        processes[:] = Path().glob("*.pid")
        if record.generation == 1:
            cluster.add()
        Path(("kill the worker", "kill me", "raise")[record.generation - 1]).touch()

    traceback = r'(?s)game.py", line \d+, in step\n +raise RuntimeError.*the gears jammed'
    with no_shared_files(monkeypatch), pytest.raises(evo.EvoError, match=traceback):
        game(scheduler=client, out="game", callback=disturb)
    Path("raise").unlink()
    assert not list(Path().glob("kill*"))
    assert sum(worker.poll() is None for worker in cluster.workers) == 2
    # One for each thread, one for "kill me", and two here: the survey's, and the caller.
    assert len(processes) <= 7
    assert client.status == "running"
    wait_until(lambda: not has_plugins(client) and not children(cluster), 10)


def check_a_function(client):
    settings = {"inputs": 2, "outputs": 1, "strategy": "cma", "generations": 2, "workers": 1}
    here, there = (
        small_run(sample_envs.xor_fitness, **settings, scheduler=c) for c in (None, client)
    )
    assert outcome_of(there.out) == outcome_of(here.out)


@contextmanager
def no_shared_files(monkeypatch):
    """Hide the user's folder once the task is open here, before any worker has seen it."""
    with monkeypatch.context() as patch:
        patch.setattr(
            Progress, "announce", lambda *_: [p.rename("hidden") for p in Path().glob("own")]
        )
        yield
    Path("hidden").rename("own")


def has_plugins(client):
    plugins = client.run_on_scheduler(lambda dask_scheduler: list(dask_scheduler.plugins))
    for names in client.run(lambda dask_worker: list(dask_worker.plugins)).values():
        plugins += names
    return any(name.startswith("evo") for name in plugins)


def children(cluster):
    alive = (worker for worker in cluster.workers if worker.poll() is None)
    return [child for worker in alive for child in psutil.Process(worker.pid).children()]


def addresses_listened_on(cluster):
    processes = [psutil.Process(process.pid) for process in [cluster.scheduler, *cluster.workers]]
    sockets = (each for process in processes for each in process.net_connections())
    return {each.laddr.ip for each in sockets if each.status == psutil.CONN_LISTEN}


@pytest.mark.parametrize("members", [2, 5])
def test_compiled_chunks_give_the_very_same_bits_wherever_they_are_cut(device, members):
    env, seeds = CLASSIC_CONTROL["CartPole-v1"], range(3, 10)
    interface, layout = interface_of(env), Layout(4, 2, 2)
    population = Population(layout, device.xp.asarray(trial_genes(layout, 9)), device)
    noise = np.random.default_rng(0).standard_normal((len(seeds), 3, 2), np.float32)
    whole = CompiledEvaluator(env, 12).play(population, interface, seeds, noise)

    pool = InProcess(CompiledScorer(device.name, env, 12, None, interface_of(env)), Notes())
    pool.size = members
    on_the_host = Population(layout, trial_genes(layout, 9), Cpu())
    pieces = play_in_chunks(pool, on_the_host, interface, seeds, Rules(), noise)
    for ours, expected in zip(pieces, map(device.to_host, whole), strict=True):
        np.testing.assert_array_equal(ours, expected, strict=True)


def test_a_compiled_environment_of_a_script_travels_with_its_source():
    packing = """
import pathlib
from evo.tasks.compiled.evaluator import CompiledScorer
from evo.tasks.gym.spaces import interface_of
from evo.tasks.parallel.cluster.bundle import packed
scorer = CompiledScorer("cpu", CART_POLE, 5, None, interface_of(CART_POLE))
pathlib.Path("bundle").write_bytes(packed(scorer, [__file__]))
pathlib.Path(__file__).unlink()
"""
    Path("script.py").write_text((ROOT / "envs/cart_pole.py").read_text() + packing)
    runpy.run_path("script.py", run_name="__main__")
    arrival = "pickle.load(open('bundle', 'rb'))._evaluator.dynamics.fingerprint"
    expected = CompiledEvaluator(CLASSIC_CONTROL["CartPole-v1"], 5).dynamics.fingerprint
    assert python(f"import pickle; print({arrival})").strip() == expected


@pytest.mark.parametrize("listens", [False, True])
def test_a_scheduler_that_does_not_answer_is_named_with_the_wait(evolve, listens):
    with closing(socket.socket()) as mute, dask.config.set({ANSWER_WAIT: "0.3s"}):
        mute.bind(("127.0.0.1", 0))
        if listens:
            mute.listen()
        address = "tcp://{}:{}".format(*mute.getsockname())
        done = evolve("run", "CartPole-v1", "--scheduler", address)
    assert done.status == 1
    assert f"{address} did not answer within 0.3 s" in done.err
    assert not Path("runs").exists()


LOCK = threading.Lock()


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"task": "a.csv", "target": "y"}, "scheduler is a setting for environments, not for a"),
        ({"task": sample_envs.batched_xor_fitness, "batched": True}, "a batched function runs"),
        ({"task": "CartPole-v1", "evaluator": "envpool"}, "EnvPool runs in this process"),
        ({"task": lambda: LOCK and sample_envs.Corridor()}, "cannot be sent to a cluster"),
        ({"task": "CartPole-v1", "scheduler": "nowhere"}, "give an address such as"),
        ({"task": "CartPole-v1", "scheduler": 3}, "or a distributed.Client"),
    ],
)
def test_a_local_only_task_is_refused_before_connecting(monkeypatch, settings, message):
    monkeypatch.delattr("evo.tasks.parallel.cluster.connection.Client")
    with pytest.raises(evo.UsageError, match=message):
        evo.evolve(**{"scheduler": "tcp://127.0.0.1:0"} | settings)


def test_dask_is_imported_only_for_a_scheduler_and_is_named_if_missing():
    said = python(f"""
import sys, evo
from math import inf
evo.evolve("CartPole-v1", **{SMALL})
print("dask" in sys.modules)
sys.modules["dask"] = None
try:
    evo.evolve("CartPole-v1", scheduler="tcp://127.0.0.1:0")
except evo.UsageError as error:
    print(error)
""")
    assert said.startswith("False\na scheduler needs the cluster extra")
