"""Environment steps per second over whole generations: evo, tuned evosax + gymnax, neat-python."""

import argparse
import json
import subprocess

import numpy as np
from common import peer_command, print_machine, steps_per_second

PEERS = {"evosax": ("evosax", "speed"), "copies": ("evosax", "copies"), "neat": ("neat", "speed")}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tasks", nargs="*", default=["Pendulum-v1", "CartPole-v1", "Acrobot-v1"])
    parser.add_argument("--peers", help="a Python that has peers/requirements.txt installed")
    parser.add_argument("--against", nargs="+", choices=PEERS, default=list(PEERS))
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--population", type=int, default=1024)
    parser.add_argument("--hidden", type=int, default=16)
    parser.add_argument("--episodes", type=int, default=4)
    parser.add_argument("--density", type=float, default=1, help="of evo's first networks")
    parser.add_argument("--seconds", type=float, default=3, help="for each measurement")
    parser.add_argument("--rounds", type=int, default=5)
    args = parser.parse_args()
    sizes = {"population": args.population, "hidden": args.hidden, "episodes": args.episodes}
    field = ["evo", *args.against] if args.peers else ["evo"]
    versions = {}

    def rate(who: str, task: str) -> float:
        if who == "evo":
            search = {"strategy": "ga", "link_density": args.density, "device": args.device}
            return steps_per_second(task, args.seconds, **search, **sizes)
        command = peer_command(args.peers, *PEERS[who], task, *sizes.values(), args.seconds)
        figures = json.loads(subprocess.check_output(command))
        versions.update(figures["versions"])
        return figures["steps_per_second"]

    print_machine()
    for task in args.tasks:
        # They take turns, so that a change in the machine's pace touches all alike.
        rounds = np.array([[rate(who, task) for who in field] for _ in range(args.rounds)])
        print(f"{task}, {sizes}")
        for who, rates in zip(field, rounds.T, strict=True):
            ratios = rounds[:, 0] / rates
            compared = f"evo is {np.median(ratios):,.1f} times as fast, of {ratios.round(1)}"
            print(f"  {who:6} {np.median(rates):15,.0f} steps/s  {compared * (who != 'evo')}")
    print(versions)


if __name__ == "__main__":
    main()
