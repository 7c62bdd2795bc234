"""Every CUDA kernel compiles, for the argument types it is really launched with, within budget."""

import ast
import re
from functools import cache, partial
from importlib.metadata import distributions
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from helpers import CLASSIC_CONTROL
from test_compiled_env import quirky
from test_ppo import trained

import evo
from evo.kernels import caching
from evo.kernels.choose import choose_device
from evo.tasks.compiled.evaluator import CompiledEvaluator
from evo.tasks.gym.spaces import interface_of
from evo_envs import CONNECT_FOUR, MAZE, SLIME_VOLLEY, SNAKE

# For each thread: (registers, bytes of local memory). docs/gpu.md states the same.
OPERATOR_BUDGET = 40, 0
GROWTH_BUDGET = 64, 0
SMALL_NETWORK_BUDGET = 255, 64
TEAM_BUDGET = 128, 0
GAME_BUDGET = 255, 2048


def large_network_budget(nodes):
    return 96, 4 * nodes + 16


@cache
def cuda_versions():
    return sorted((d.name, d.version) for d in distributions() if re.search("cuda|nvidia", d.name))


@pytest.fixture
def recorder(simulator):
    gpu = choose_device("cuda")
    simulator.running = False
    simulator.launches.clear()
    return gpu, simulator.launches


@pytest.fixture
def assert_compiles(cuda_libraries, monkeypatch):
    from cuda.bindings import nvjitlink
    from numba import cuda
    from numba.cuda.typing.typeof import typeof
    from strict_cupy import assembled, resources_in

    oldest = SimpleNamespace(compute_capability=(7, 5))
    monkeypatch.setattr("numba.cuda.dispatcher.get_current_device", lambda: oldest)

    def by_numba(launch, capability):
        """Compile a launch's function, unless an earlier run has, from the same source."""
        function, signature = launch.function, tuple(map(typeof, launch.args))
        if not function.__module__.startswith("evo.kernels"):
            return compiled(function, signature, capability)
        held = [cell.cell_contents for cell in function.__closure__ or ()]
        functions = function, function.__globals__.get("function", function)
        names = list(map(caching.full_name, functions))
        key = repr((names, held, signature, capability, cuda_versions()))
        return caching.remembered("ptx", key, partial(compiled, function, signature, capability))

    def compiled(function, signature, capability):
        ptx, _ = cuda.compile_ptx(function, signature, cc=divmod(capability, 10))
        options = [f"-arch=sm_{capability}", "-Xptxas=-v", "-verbose", "-no-cache"]
        linker = nvjitlink.create(len(options), options)
        nvjitlink.add_data(linker, nvjitlink.InputType.PTX, ptx.encode(), len(ptx), "kernel")
        nvjitlink.complete(linker)
        cubin = bytearray(nvjitlink.get_linked_cubin_size(linker))
        report = bytearray(nvjitlink.get_info_log_size(linker))
        nvjitlink.get_linked_cubin(linker, cubin)
        nvjitlink.get_info_log(linker, report)
        nvjitlink.destroy(linker)
        return SimpleNamespace(cubin=cubin, ptx=ptx, **resources_in(report.decode()))

    def check(launch, budget):
        for card in 75, 90:
            own = assembled(launch.code, f"sm_{card}") if launch.code else by_numba(launch, card)
            assert not re.findall(r"\w[\w.]*\.f64\b.*", own.ptx), "float64 arithmetic"
            name = launch.function.__name__ if launch.function else "CUDA C"
            print(f"{name} sm_{card}: {own.registers} registers, {own.local} B")
            assert own.cubin.startswith(b"\x7fELF")
            assert own.registers <= budget[0]
            assert own.local <= budget[1]
        return own.ptx

    return check


def fills_among(launches):
    return {own.function.__globals__["function"].__name__: own for own in launches if own.function}


def test_the_operators_compile_within_budget(recorder, assert_compiles):
    gpu, launches = recorder
    search = evo.Search(3, 1, population=4, device=gpu)
    search.ask()
    search.tell(np.arange(4))
    search.ask()(np.ones((1, 3)))
    *fills, forward = launches
    assert len(fills) == 6  # initialise, select, cross, draw_step, mutate and pack
    for launch in fills:
        assert_compiles(launch, OPERATOR_BUDGET)
    assert_compiles(forward, SMALL_NETWORK_BUDGET)


def test_the_kernels_for_training_compile_within_budget(recorder, assert_compiles):
    gpu, launches = recorder
    search = evo.Search(11, 6, population=4, strategy="rewire", device=gpu)
    search.ask()
    search.tell(np.arange(4))
    genes = search.ask().genes
    rows, pulls = gpu.xp.ones((1, 5, 11), np.float32), gpu.xp.ones((4, 5, 6), np.float32)
    rewire = launches[-1]
    gpu.forward_and_back(search.layout, genes, rows)[1](pulls)
    *_, finite, backward = launches
    assert_compiles(finite, OPERATOR_BUDGET)
    assert_compiles(rewire, OPERATOR_BUDGET)
    assert_compiles(backward, large_network_budget(0))


def test_the_kernels_for_growth_and_activations_compile_within_budget(
    recorder, assert_compiles, simulator
):
    gpu, launches = recorder
    simulator.running = True  # the host reads what some of them give
    search = evo.Search(3, 1, hidden=2, population=4, strategy="neat", node_rate=1, device=gpu)
    search.ask()
    search.tell(np.arange(4))
    population, rows = search.ask(), gpu.xp.ones((1, 1, 3), np.float32)
    search._strategy.operators.normals(1, 1, 0)
    fills = fills_among(launches)
    for name in [
        "counterpart",
        "cross_aligned",
        "distance",
        "pick_link",
        "split_link",
        "redraw_activation",
        "draw_normal",
    ]:
        assert_compiles(fills[name], GROWTH_BUDGET)
    results, back = gpu.forward_and_back(population.layout, population.genes, rows)
    back(results)
    assert_compiles(launches[-1], large_network_budget(0))
    simulator.running = False
    CompiledEvaluator(MAZE, 10, memory=1, descriptors="task").play(
        evo.Search(11, 3, hidden=2, population=2, activations="all", device=gpu).ask(),
        interface_of(MAZE, 1),
        [0],
    )
    assert_compiles(launches[-1], SMALL_NETWORK_BUDGET)


def launch_rollouts(recorder, env, hidden=None, **network):
    gpu, launches = recorder
    interface = interface_of(env)
    search = evo.Search(
        interface.inputs, interface.outputs, hidden=hidden, population=2, device=gpu, **network
    )
    CompiledEvaluator(env, 10).play(search.ask(), interface, [0])
    return launches[-1]


@pytest.mark.parametrize(
    "game", [SNAKE, CONNECT_FOUR, SLIME_VOLLEY], ids=["snake", "four", "slime"]
)
def test_the_games_compile_within_budget(recorder, assert_compiles, game):
    assert_compiles(launch_rollouts(recorder, game, layers=(64, 64)), GAME_BUDGET)


def test_a_users_own_environment_compiles_within_budget(recorder, assert_compiles):
    assert_compiles(launch_rollouts(recorder, quirky(0.9), hidden=2), SMALL_NETWORK_BUDGET)


@pytest.mark.parametrize(
    ("network", "load"),
    [
        ({"hidden": 64}, "ld.shared.v2"),
        ({"hidden": 500, "activations": "all"}, "ld.global"),
        ({"layers": [64, 64]}, "ld.shared.v4"),
        ({"layers": [256, 256]}, "ld.global"),
    ],
    ids=str,
)
def test_the_rollouts_of_a_team_compile_within_budget(recorder, assert_compiles, network, load):
    launch = launch_rollouts(recorder, CLASSIC_CONTROL["Pendulum-v1"], **network)
    assert launch.grid[1] == 32
    assert load in assert_compiles(launch, TEAM_BUDGET)


def test_the_kernels_of_layers_and_of_es_compile_within_budget(recorder, assert_compiles):
    gpu, launches = recorder
    population = evo.Search(3, 2, layers=[4], population=4, strategy="es", device=gpu).ask()
    evo.tape.grad(lambda genes: population(np.ones((5, 3)), genes).sum())(population.genes)
    fills = fills_among(launches)
    for name in ("perturb", "_activated", "_slope"):
        assert_compiles(fills[name], OPERATOR_BUDGET)


@pytest.mark.parametrize(
    "env", [CLASSIC_CONTROL["Acrobot-v1"], CONNECT_FOUR], ids=["functions", "game"]
)
def test_the_kernels_of_learners_compile_within_budget(recorder, assert_compiles, env):
    gpu, launches = recorder
    trained(gpu, 2, iterations=2, environments=32, times=1, env=env)
    fills = fills_among(launches)
    assert_compiles(next(launch for launch in launches if launch.code), GAME_BUDGET)
    assert_compiles(fills["clipped_loss"], GAME_BUDGET)
    for name in ("_draw_start", "draw_noise", "advantages", "log_probability", "adam_step"):
        assert_compiles(fills[name], GROWTH_BUDGET)


def test_a_large_triangle_on_rows_compiles_within_budget(recorder, assert_compiles):
    gpu, launches = recorder
    evo.Search(300, 10, hidden=100, population=2, device=gpu).ask()(np.ones((1, 300)))
    assert_compiles(launches[-1], large_network_budget(410))


def test_a_kernel_comes_back_from_the_disk_and_is_not_taken_for_another(
    cuda_libraries, monkeypatch, tmp_path
):
    """All but the driver is numba-cuda's own."""
    from numba.cuda.typing.typeof import typeof

    from evo.kernels import operators
    from evo.kernels.cuda.kernels import fill_kernel

    card = SimpleNamespace(compute_capability=(9, 0))
    for name, stand_in in {
        "dispatcher.get_current_device": lambda: card,
        "codegen.devices.get_context": lambda: SimpleNamespace(device=card),
        "dispatcher._Kernel.bind": lambda kernel: None,
        "core.config.CACHE_DIR": str(tmp_path),
    }.items():
        monkeypatch.setattr(f"numba.cuda.{name}", stand_in)
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path))
    signature = tuple(
        map(typeof, [np.ones((1, 1), np.float32), *[np.float32(1)] * 2, np.uint64(1)])
    )

    def compiled(function):
        kernel = fill_kernel(function, 3)
        return kernel.compile(signature).inspect_asm((9, 0)), len(kernel.stats.cache_hits)

    (ptx, first_hits), again = compiled(operators.draw_step), compiled(operators.draw_step)
    assert (first_hits, again) == (0, (ptx, 1))
    assert compiled(operators.select)[1] == 0


def test_the_check_notices_float64(assert_compiles):
    def halve(out):
        out[0] *= 0.1

    launch = SimpleNamespace(function=halve, code=None, args=[np.ones(1, np.float32)])
    with pytest.raises(AssertionError, match="float64"):
        assert_compiles(launch, OPERATOR_BUDGET)


def test_every_library_call_fits_the_installed_signature(cuda_libraries):
    """Methods of arrays are checked by the stand-in, as they are called."""
    from strict_cupy import signature_of

    roots = {"cupy": cuda_libraries.cupy, "xp": cuda_libraries.cupy, "cuda": cuda_libraries.cuda}
    checked = set()
    for path in Path(evo.__file__).parent.rglob("*.py"):
        for call in ast.walk(ast.parse(path.read_text())):
            name = ast.unparse(call.func) if isinstance(call, ast.Call) else ""
            if found := re.fullmatch(r"(?:[\w.]+\.(?=xp\.))?((?:cupy|xp|cuda)\.[\w.]+)", name):
                keywords = {keyword.arg: None for keyword in call.keywords}
                # An intrinsic's first parameter is the compiler's own.
                is_intrinsic = found[1].startswith("cuda.grid")
                args = ["context"] * is_intrinsic + call.args
                signature_of(eval(found[1], roots)).bind(*args, **keywords)
                checked.add(found[1])
    assert checked >= {"cuda.jit", "cupy.RawKernel", "xp.argsort", "cupy.cuda.runtime.memGetInfo"}
    signature_of(cuda_libraries.cupy.cuda.MemoryPool.free_bytes).bind("the pool")
