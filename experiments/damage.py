"""Switch off each of Ant's legs in turn, and compare `adapt`'s choice with the run's champion.

evolve run Ant-v5 --descriptors feet --time-limit 1200 --out runs/ant
python experiments/damage.py runs/ant
"""

import argparse
import statistics
import tempfile
import tomllib
from importlib.resources import files
from pathlib import Path
from xml.etree import ElementTree

import gymnasium
from common import print_machine

import evo

LEGS = 1, 2, 3, 4  # as the joints' names number them


def write_damaged(leg: int, path: Path) -> None:
    model = ElementTree.fromstring((files("gymnasium.envs.mujoco") / "assets/ant.xml").read_text())
    for joint in ("hip", "ankle"):
        model.find(f"actuator/motor[@joint='{joint}_{leg}']").set("gear", "0")
    ElementTree.ElementTree(model).write(path)


def distance(policy: evo.Policy, env: gymnasium.Env, episodes: int) -> float:
    """Return the mean of the metres gained along x, in episodes that `adapt` has not played."""
    distances = []
    for seed in range(2**31, 2**31 + episodes):  # evo's own seeds are lower
        observation, start = env.reset(seed=seed)
        policy.reset()
        is_over = False
        while not is_over:
            observation, _, terminated, truncated, info = env.step(policy(observation))
            is_over = terminated or truncated
        distances.append(info["x_position"] - start["x_position"])
    return statistics.mean(distances)


def ratio(adapted: float, champion: float) -> float:
    """Divide the distances. A champion that goes under a metre counts as going one."""
    return adapted / max(champion, 1)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("run", type=Path, help="an archive of Ant-v5")
    parser.add_argument("--trials", type=int, default=12)
    parser.add_argument("--seeds", type=int, default=1, help="adaptations for each leg")
    parser.add_argument("--episodes", type=int, default=20, help="behind each distance")
    args = parser.parse_args()
    print_machine()
    champion, ratios = evo.load(args.run), []
    keywords = tomllib.loads((args.run / "config.toml").read_text()).get("env_kwargs", {})
    with gymnasium.make("Ant-v5", **keywords) as env:
        print(f"undamaged, the champion goes {distance(champion, env, args.episodes):.1f} m\n")
    print(
        "| Leg | Seed | Survivor | Adapted, m | Champion, m | Ratio |", "|---" * 6 + "|", sep="\n"
    )
    with tempfile.TemporaryDirectory() as folder:
        for leg in LEGS:
            write_damaged(leg, model := Path(folder, f"leg-{leg}.xml"))
            change = {"xml_file": str(model)}
            with gymnasium.make("Ant-v5", **keywords | change) as env:
                old = distance(champion, env, args.episodes)
                for seed in range(args.seeds):
                    adapted = evo.adapt(
                        args.run,
                        env_kwargs=change,
                        trials=args.trials,
                        episodes=0,
                        seed=seed,
                        out=Path(folder, f"{leg}-{seed}"),
                        progress=False,
                    )
                    new = distance(adapted.policy, env, args.episodes)
                    ratios.append(ratio(new, old))
                    figures = f"{new:.1f} | {old:.1f} | {ratios[-1]:.2f}"
                    print(f"| {leg} | {seed} | {adapted.survivor} | {figures} |", flush=True)
    print(f"\nmedian ratio {statistics.median(ratios):.2f}")


if __name__ == "__main__":
    main()
