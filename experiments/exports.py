"""Compare exports with evo: the outputs of 200 mutated genomes, and the scores of champions.

evo is imported inside functions, since this file also runs in a process that must not have it.
"""

import argparse
import ctypes
import multiprocessing
import re
import runpy
import subprocess
import sys
import tempfile
from collections import Counter, defaultdict
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any

import gymnasium
import numpy as np
import onnxruntime

GCC = ["gcc", "-std=c99", "-pedantic", "-Wall", "-Wextra", "-Werror", "-shared", "-fPIC"]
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
    """evo itself, on the next float32 after each input: how much a network magnifies rounding."""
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


def main() -> None:
    from common import evolve_briefly, print_machine

    import evo

    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("runs", nargs="*", help="run folders, of tasks that Gymnasium has")
    parser.add_argument("--strategies", nargs="*", default=["plain", "neat", "ga"])
    parser.add_argument("--episodes", type=int, default=100)
    args = parser.parse_args()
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
