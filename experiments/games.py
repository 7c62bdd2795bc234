"""Train on games with only a time limit, and then play opponents that the search never met.

It needs evo's test extra, and slimevolleygym from third_party.txt.
"""

import argparse
import sys
from functools import cache
from pathlib import Path
from types import ModuleType
from typing import Any

import gymnasium
import numpy as np
from common import print_machine

import evo

GAMES = {  # each with its seconds
    "SlimeVolley": ("evo/SlimeVolley-v0", 300),
    "TicTacToe": ("pettingzoo:classic/tictactoe-v3", 300),
    "ConnectFour": ("evo/ConnectFour-v0", 600),
}
LINES = np.array([*np.arange(9).reshape(3, 3), *np.arange(9).reshape(3, 3).T, [0, 4, 8], [2, 4, 6]])
RANDOM = np.random.default_rng(0)


@cache
def value_of(board: tuple[int, ...], move: int) -> int:
    """Return a tic-tac-toe move's minimax value. The mover's marks are 1, the other's -1."""
    after = np.array(board)
    after[move] = 1
    if (after[LINES].sum(axis=1) == 3).any():
        return 1
    theirs = tuple((-after).tolist())
    return -max((value_of(theirs, int(cell)) for cell in np.flatnonzero(after == 0)), default=0)


def perfect(observation: Any, mask: Any) -> int:
    board = tuple((observation["observation"] @ [1, -1]).ravel().tolist())
    moves = np.flatnonzero(mask)
    values = np.array([value_of(board, int(move)) for move in moves])
    return int(RANDOM.choice(moves[values == values.max()]))


def has_four(discs: np.ndarray) -> bool:
    bits = sum(1 << int(8 * column + row) for row, column in np.argwhere(discs))
    return any(bits & bits >> gap & bits >> 2 * gap & bits >> 3 * gap for gap in (1, 7, 8, 9))


def wins_and_blocks(observation: Any, mask: Any) -> int:
    planes, moves = observation["observation"], np.flatnonzero(mask)
    for side in (0, 1):
        for column in moves:
            discs = planes[..., side].copy()
            discs[5 - planes[:, column].sum(), column] = 1
            if has_four(discs):
                return int(column)
    return int(RANDOM.choice(moves))


def in_the_package(policy: evo.Policy, games: int) -> str:
    """Play slimevolleygym's own player. Its imports of the old gym and OpenCV are stubbed."""
    for name in ("cv2", "gym", "gym.utils", "gym.envs", "gym.envs.registration"):
        sys.modules.setdefault(name, ModuleType(name))
    classes = dict.fromkeys(["Env", "Wrapper", "ObservationWrapper", "RewardWrapper"], object)
    vars(sys.modules["gym"]).update(classes, spaces=gymnasium.spaces)
    vars(sys.modules["gym.utils"]).update(seeding=gymnasium.utils.seeding)
    vars(sys.modules["gym.envs.registration"]).update(register=lambda **_: None)
    from slimevolleygym.slimevolley import SlimeVolleyEnv

    env, scores = SlimeVolleyEnv(), np.zeros(games)
    for game in range(games):
        env.seed(game)
        observation, is_over = env.reset(), False
        while not is_over:
            observation, reward, is_over, _ = env.step(policy(observation))
            scores[game] += reward
    return f"{scores.mean():+.3f} +/- {scores.std() / games**0.5:.3f}"


def tally(run: Path, games: int, **settings: Any) -> str:
    score = evo.evaluate(run, episodes=games, workers=1, **settings)
    return f"{score.wins} won, {score.draws} drawn, {score.losses} lost"


def train(name: str, seed: int, run: Path, seconds: float, workers: int | None) -> None:
    result = evo.evolve(
        GAMES[name][0], time_limit=seconds, seed=seed, out=run, workers=workers, progress=False
    )
    print(f"{name} {seed}: {result.policy.links:,} links, {result.seconds:.0f} s")


def measure(name: str, run: Path, games: int) -> dict[str, str]:
    """Return the champion's results against each of its game's opponents."""
    if name == "SlimeVolley":
        return {"the package's player": in_the_package(evo.load(run), games)}
    found = {"random": tally(run, games, opponent="random")}
    if name == "TicTacToe":
        return found | {"perfect": tally(run, games, opponent=f"{__file__}:perfect")}
    return found | {
        "wins and blocks": tally(run, games, opponent=wins_and_blocks),
        "random, in PettingZoo": tally(run, games, task="pettingzoo:classic/connect_four-v3"),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument("names", nargs="*", default=GAMES)
    parser.add_argument("--seeds", type=int, nargs="+", default=[0, 1, 2])
    parser.add_argument("--seconds", type=float)
    parser.add_argument("--games", type=int, default=1000, help="against each opponent; may be 0")
    parser.add_argument("--workers", type=int)
    parser.add_argument("--out", type=Path, default=Path("runs/games"), help="its runs are reused")
    args = parser.parse_args()
    print_machine()
    for name in args.names:
        for seed in args.seeds:
            if not (run := args.out / name / str(seed)).exists():
                train(name, seed, run, args.seconds or GAMES[name][1], args.workers)
            if args.games:
                for opponent, figures in measure(name, run, args.games).items():
                    print(f"{name} {seed} against {opponent}: {figures}", flush=True)


if __name__ == "__main__":
    main()
