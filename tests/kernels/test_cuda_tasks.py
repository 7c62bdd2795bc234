"""The fused kernels: each built-in task compiles for old and new cards, and plays as on the CPU."""

import numpy as np
import pytest
from helpers import CLASSIC_CONTROL
from sample_games import NIM

import evo
import evo_envs
from evo.kernels.choose import choose_device
from evo.kernels.cpu.device import Cpu
from evo.kernels.opponents import Opponents
from evo.network.layout import Layout
from evo.network.population import Population
from evo.tasks.compiled.evaluator import CompiledEvaluator
from evo.tasks.compiled.robots import checked_compiled_version
from evo.tasks.gym.spaces import interface_of
from evo.tasks.gym.spec import EnvironmentSpec
from evo.tasks.settings import TaskSettings
from evo.tasks.task import trial_genes

SMALL = CLASSIC_CONTROL | {
    n: env for n, env in vars(evo_envs).items() if isinstance(env, evo.CompiledEnv)
}
ROBOTS = [
    *("InvertedPendulum", "InvertedDoublePendulum", "Reacher", "Swimmer", "Hopper", "Walker2d"),
    *("HalfCheetah", "Ant", "Humanoid", "HumanoidStandup"),
]
MOST_SECONDS = 60  # of one core, for one architecture
# Bytes of a thread's local memory. A task that is not named keeps all it has in registers.
LOCAL_BUDGETS = dict.fromkeys(["CONNECT_FOUR", "SNAKE", "SLIME_VOLLEY", *ROBOTS[5:8]], 2048)
LOCAL_BUDGETS |= {"Hopper": 256, "Humanoid": 3072, "HumanoidStandup": 3072}
LAYERS = {"hidden": 40, "layers": (33, 7)}


@pytest.fixture
def env_named(needs):
    def named(name):
        if name not in ROBOTS:
            return NIM if name == "NIM" else SMALL[name]
        needs("mujoco")
        return checked_compiled_version(EnvironmentSpec.of(TaskSettings(task=f"{name}-v5")))

    return named


def prepared(env, device, steps, network):
    interface = interface_of(env.make(), 0)
    layout = Layout(interface.inputs, outputs=interface.outputs, **network)
    evaluator = CompiledEvaluator(env, steps, 0, [0, 1])
    if evaluator.dynamics.rules.players > 1:
        evaluator.face(Opponents(layout, trial_genes(layout, 2).reshape(2, -1), interface.scaling))
    networks = Population(layout, device.xp.asarray(trial_genes(layout, 3)), device)
    return evaluator, networks, interface


def played(env, device, steps=5, network=None):
    evaluator, networks, interface = prepared(env, device, steps, network or {"hidden": 16})
    noise = np.full((5, 4, interface.outputs), 0.1, np.float32)
    return list(map(device.to_host, evaluator.play(networks, interface, range(5), noise)))


def collected(env, device, steps=3, network=LAYERS):
    """The second of two batches, which takes up the open episodes of the first."""
    (evaluator, networks, interface), still_open = prepared(env, device, steps, network), {}
    for key in map(np.uint64, range(2)):
        noise = np.random.default_rng(key).standard_normal((3, interface.outputs, 4, 32), "f")
        given = range(5), device.xp.asarray(noise), still_open, key, 2
        batch, still_open = evaluator.collect(networks, interface, *given)
    return list(map(device.to_host, (*batch, still_open["clocks"])))


def assert_close(found, expected):
    for ours, theirs in zip(found, expected, strict=True):
        largest = np.abs(theirs[np.isfinite(theirs)]).max(initial=0)
        tolerance = 2e-3 if theirs.dtype.kind == "f" else 0
        np.testing.assert_allclose(ours, theirs, rtol=tolerance, atol=tolerance * largest)


@pytest.mark.parametrize("name", [*SMALL, *ROBOTS])
def test_a_task_plays_as_on_the_cpu(name, env_named, gpu):
    assert_close(played(env_named(name), gpu), played(env_named(name), Cpu()))


@pytest.mark.parametrize("architecture", ["sm_75", "sm_90"])
@pytest.mark.parametrize("name", [*SMALL, *ROBOTS])
def test_a_task_compiles_for_old_and_new_cards(name, architecture, env_named, simulator):
    from strict_cupy import assembled

    gpu, simulator.running = choose_device("cuda"), False
    played(env_named(name), gpu)
    kernel = assembled(simulator.launches[-1].code, architecture)
    seconds = kernel.seconds
    print(f"{name} {architecture}: {seconds:.1f} s, {kernel.registers} registers, {kernel.local} B")
    assert kernel.cubin.startswith(b"\x7fELF") and ".f64" not in kernel.ptx
    assert kernel.local <= LOCAL_BUDGETS.get(name, 64)
    assert seconds < MOST_SECONDS


@pytest.mark.parametrize("name", ["CartPole-v1", "CONNECT_FOUR", "Hopper"])
def test_learners_collect_as_on_the_cpu(name, env_named, gpu):
    assert_close(collected(env_named(name), gpu), collected(env_named(name), Cpu()))


@pytest.mark.parametrize("play", [played, collected])
@pytest.mark.parametrize("name", ["CartPole-v1", "NIM", "SNAKE", "Hopper"])
def test_no_result_depends_on_the_pauses_or_on_where_memory_lies(
    name, play, env_named, gpu, monkeypatch
):
    whole = play(env_named(name), gpu, 30, LAYERS)
    monkeypatch.setattr("evo.kernels.cuda.fused.MOST_LOCAL_WORDS", 0)
    monkeypatch.setattr("evo.compiler.cuda_c.LONGEST_INLINED", 0)
    limits = {"CYCLES_PER_LAUNCH": 0, "WORK_PER_LAUNCH": 1, "THREADS_PER_LAUNCH": 7}
    for limit, value in limits.items():
        monkeypatch.setattr(f"evo.kernels.cuda.device.{limit}", value)
    for piecewise, expected in zip(
        play(env_named(name), type(gpu)(), 30, LAYERS), whole, strict=True
    ):
        np.testing.assert_array_equal(piecewise, expected)


@pytest.mark.parametrize(("name", "block"), [("Pendulum-v1", 32), ("InvertedPendulum", 64)])
def test_only_a_light_step_is_repeated_by_a_team(name, block, env_named, simulator):
    played(env_named(name), choose_device("cuda"), network=LAYERS)
    assert simulator.launches[-1].grid[1] == block


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("given[threadIdx.x] = 0;", "outside every array"),
        ("int own[2] = {}; given[0] = own[threadIdx.x];", "out_of_bounds"),
        ("given[0] = 2147483647 + (int)threadIdx.x;", "add_overflow"),
        ("if (threadIdx.x) __syncthreads();", "missed a barrier"),
    ],
)
def test_the_simulated_grid_notices_mistakes(cuda_libraries, body, message):
    from strict_cupy import DeviceArray, RawKernel

    kernel = RawKernel(f'extern "C" __global__ void own(int *given) {{ {body} }}', "own")
    with pytest.raises(AssertionError, match=message):
        kernel((1,), (3,), (DeviceArray(np.zeros(2, np.int32)),))
    with pytest.raises(AssertionError, match=r"takes 'i\*', and was given 'f\*'"):
        kernel((1,), (1,), (DeviceArray(np.zeros(2, np.float32)),))
