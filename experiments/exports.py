"""Compare exports with evo: the outputs of 200 mutated genomes, and the scores of champions.

With --sizes, build each champion's C file for a Cortex-M4 instead, and print what it takes there.

evo is imported inside functions, since this file also runs in a process that must not have it.
"""

import argparse
import ctypes
import multiprocessing
import re
import runpy
import shutil
import subprocess
import sys
import tempfile
from collections import Counter, defaultdict
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any, NamedTuple

import gymnasium
import numpy as np
import onnxruntime

GCC = ["gcc", "-std=c99", "-pedantic", "-Wall", "-Wextra", "-Werror", "-shared", "-fPIC"]
CORTEX_M4 = [
    *("arm-none-eabi-gcc", "-mcpu=cortex-m4", "-mthumb", "-mfloat-abi=hard", "-mfpu=fpv4-sp-d16"),
    *("-Os", "-Wall", "-Wextra", "-Wdouble-promotion", "-Werror"),
]
GENOMES, ROWS = 200, 100
BLIND = "CartPole-v1 without its speeds"
Player = tuple[Callable[[], Any], Callable[[Any], Any]]  # reset and act


def python_player(path: Path) -> Player:
    module = runpy.run_path(str(path))
    return module["reset"], module["act"]


def onnx_player(path: Path) -> Player:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session, memory = onnxruntime.InferenceSession(path, options), {}

    def reset() -> None:
        for each in session.get_inputs()[1:]:
            memory[each.name] = np.zeros((1, each.shape[1]), np.float32)

    def act(observation: Any) -> Any:
        action, *more = session.run(None, {"observation": observation[None]} | memory)
        memory.update(zip(memory, more, strict=False))
        return action[0]

    return reset, act


def c_player(path: Path) -> Player:
    subprocess.run([*GCC, path, "-o", path.with_suffix(".so"), "-lm"], check=True)
    library, code = ctypes.CDLL(str(path.with_suffix(".so"))), path.read_text()
    step, is_choice = library[f"{path.stem}_act"], "typedef int32_t" in code
    size = int(re.findall(r"_ACTIONS (\d+)", code)[0])

    def act(observation: Any) -> Any:
        action = np.empty(size, np.int32 if is_choice else np.float32)
        step(observation.ctypes, action.ctypes)
        return action[0] if is_choice else action

    return library[f"{path.stem}_reset"], act


PLAYERS = {".onnx": onnx_player, ".py": python_player, ".c": c_player}


def nudged(policy: Any) -> Callable[[Any], Any]:
    """Return the policy with each input one float32 higher, to show how it magnifies rounding."""
    return lambda row: policy(np.nextafter(row, np.float32(np.inf)))


def compare_genomes(folder: Path, strategy: str) -> None:
    from common import evolve_briefly

    import evo

    random = np.random.default_rng(0)
    search = evo.Search(6, 3, population=GENOMES, strategy=strategy, activations="all")
    for _ in range(40):
        search.ask()
        search.tell(random.random(GENOMES))
    networks = list(search.ask())
    choosing = evolve_briefly("Acrobot-v1", generations=1, test_episodes=1).policy.interface
    errors: dict[str, list[float]] = defaultdict(list)
    other_choices: Counter[str] = Counter()
    for number, network in enumerate(networks):
        rows = random.normal(size=(ROWS, 6)).astype(np.float32)
        chooser, ours = evo.Policy(network.genome, choosing), network(rows)
        choices = [chooser(row) for row in rows]
        files = {f"{strategy}{number}_outputs": network, f"{strategy}{number}_choices": chooser}
        rivals = {
            suffix: [player(evo.export(p, out=folder / (n + suffix)))[1] for n, p in files.items()]
            for suffix, player in PLAYERS.items()
        }
        rivals["nudged"] = [nudged(network), nudged(chooser)]
        for name, (act, choose) in rivals.items():
            gaps = np.abs([act(row) for row in rows] - ours) / np.maximum(1, np.abs(ours))
            errors[name].append(gaps.max())
            other_choices[name] += np.not_equal([choose(row) for row in rows], choices).sum()
    spread = np.median([network.weights[network.weights != 0].std() for network in networks])
    used = {name for network in networks for name in network.activations}
    print(
        f"{GENOMES} genomes of {strategy}, {len(used)} activations, weights of spread {spread:.1f}"
    )
    for name, found in errors.items():
        print(
            f"  {name:7}worst error {max(found):.1e}, median genome's {np.median(found):.1e}, "
            f"{np.greater(found, 1e-5).sum()} genomes over 1e-5; "
            f"{other_choices[name]} of {GENOMES * ROWS:,} choices differ",
            flush=True,
        )


def blind_cart_pole() -> gymnasium.Env:
    space = gymnasium.spaces.Box(-np.inf, np.inf, (2,))
    env = gymnasium.make("CartPole-v1")
    return gymnasium.wrappers.TransformObservation(env, lambda seen: seen[[0, 2]], space)


def returns(task: str, player: Player, episodes: int) -> np.ndarray:
    env, (reset, act) = blind_cart_pole() if task == BLIND else gymnasium.make(task), player
    totals = np.zeros(episodes)
    for episode in range(episodes):
        reset()
        observation, over = env.reset(seed=2**31 + episode)[0], False
        while not over:
            observation, reward, terminated, truncated, _ = env.step(act(observation))
            totals[episode] += reward
            over = terminated or truncated
    return totals


def forbid_evo() -> None:
    assert "evo" not in sys.modules
    sys.modules.update(evo=None, evo_envs=None)  # importing either now fails


def exported_returns(task: str, path: Path, episodes: int) -> np.ndarray:
    return returns(task, PLAYERS[path.suffix](path), episodes)


def compare_scores(task: str, policy: Any, folder: Path, episodes: int) -> None:
    import evo

    ours = returns(task, (policy.reset, policy), episodes)
    print(f"{task}, {policy.links} links, {episodes} episodes")
    print(f"  {'evo':6}{ours.mean():.3f} +/- {ours.std(ddof=1) / episodes**0.5:.3f}")
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), forbid_evo) as apart:
        for suffix in PLAYERS:
            path = evo.export(policy, out=folder / f"champion{suffix}", force=True)
            theirs = apart.submit(exported_returns, task, path, episodes).result()
            print(f"  {suffix:6}{theirs.mean():.3f}", flush=True)


class Footprint(NamedTuple):
    """The bytes that a policy's C file takes."""

    data: int  # .rodata, .data and .bss
    ram: int  # .data and .bss alone
    code: int
    stack: int  # the sum of its own functions' frames, none of which is recursive
    linked_data: int  # with what it needs of the C library
    linked_code: int
    double_helpers: list[str]  # linked routines that do double precision in software


def section_sizes(binary: Path) -> Counter[str]:
    """Return the bytes in each kind of section, such as "text" or "bss"."""
    sizes: Counter[str] = Counter()
    listed = subprocess.check_output(["arm-none-eabi-size", "-A", binary], text=True)
    for kind, size in re.findall(r"(?m)^\.(\w+)\S* +(\d+)", listed):
        sizes[kind] += int(size)
    return sizes


def footprint(source: Path) -> Footprint:
    """Build a policy's C file for a Cortex-M4, and link it with newlib-nano alone."""
    unit, program = source.with_suffix(".o"), source.with_suffix(".elf")
    subprocess.run([*CORTEX_M4, "-fstack-usage", "-c", source, "-o", unit], check=True)
    bare = ["--specs=nano.specs", "-nostartfiles", f"-Wl,--gc-sections,-e,{source.stem}_act"]
    subprocess.run([*CORTEX_M4, *bare, unit, "-lm", "-o", program], check=True)
    own, linked = section_sizes(unit), section_sizes(program)
    frames = re.findall(r"\t(\d+)\t", source.with_suffix(".su").read_text())
    symbols = subprocess.check_output(["arm-none-eabi-nm", program], text=True)
    return Footprint(
        data=own["rodata"] + own["data"] + own["bss"],
        ram=own["data"] + own["bss"],
        code=own["text"],
        stack=sum(map(int, frames)),
        linked_data=linked["rodata"] + linked["data"] + linked["bss"],
        linked_code=linked["text"],
        double_helpers=re.findall(r"__aeabi_(?:c?d\w+|\w+2d)\b", symbols),
    )


def print_sizes(run: str, folder: Path) -> None:
    import evo

    policy = evo.load(run)
    found = footprint(evo.export(policy, out=folder / "champion.c", force=True))
    print(
        f"{run}: {policy.layout}, {policy.links:,} links; in bytes on a Cortex-M4\n"
        f"  data   {found.data:,}, of which {found.ram:,} in RAM; {found.linked_data:,} linked\n"
        f"  code   {found.code:,}; {found.linked_code:,} linked\n"
        f"  stack  at most {found.stack:,}, and that of the maths library\n"
        f"  double-precision helpers: {', '.join(found.double_helpers) or 'none'}"
    )


def main() -> None:
    from common import evolve_briefly, print_machine

    import evo

    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("runs", nargs="*", help="run folders, of tasks that Gymnasium has")
    parser.add_argument("--strategies", nargs="*", default=["plain", "neat", "ga"])
    parser.add_argument("--episodes", type=int, default=100)
    parser.add_argument("--sizes", action="store_true", help="only measure the runs' C files")
    args = parser.parse_args()
    if args.sizes:
        if not (args.runs and shutil.which(CORTEX_M4[0])):
            parser.error("--sizes needs a run, and gcc-arm-none-eabi with libnewlib-arm-none-eabi")
        print(subprocess.check_output([CORTEX_M4[0], "--version"], text=True).splitlines()[0])
        with tempfile.TemporaryDirectory() as name:
            for run in args.runs:
                print_sizes(run, Path(name))
        return
    print_machine()

    with tempfile.TemporaryDirectory() as name:
        for strategy in args.strategies:
            compare_genomes(Path(name), strategy)
        for policy in map(evo.load, args.runs):
            compare_scores(policy.info["name"], policy, Path(name), args.episodes)
        settings = {"memory": 2, "hidden": 4, "population": 64, "stop_at": 400, "workers": 1}
        remembering = evolve_briefly(
            blind_cart_pole, strategy="ga", generations=100, **settings
        ).policy
        compare_scores(BLIND, remembering, Path(name), args.episodes)


if __name__ == "__main__":
    main()
