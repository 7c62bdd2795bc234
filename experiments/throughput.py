"""Time whole generations in steps per second, beside tuned evosax + gymnax and neat-python."""

import argparse
import json
import subprocess
import timeit

import gymnasium
import numpy as np
from common import peer_command, print_machine, steps_per_second

import evo

PEERS = {
    "evosax": ("evosax", "speed"),
    "copies": ("evosax", "copies"),
    "cached": ("evosax", "cached"),
    "neat": ("neat", "speed"),
}


def product_rate(device: str) -> float:
    """Return the multiply-adds a second in the product of two large float32 matrices."""
    xp, side = evo.Search(1, 1, population=2, device=device).device.xp, 2048
    matrix = xp.ones((side, side), np.float32)
    return side**3 / min(timeit.repeat(lambda: float((matrix @ matrix)[0, 0]), number=1, repeat=5))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tasks", nargs="*", default=["Pendulum-v1", "CartPole-v1", "Acrobot-v1"])
    parser.add_argument("--peers", help="a Python that has peers/requirements.txt installed")
    parser.add_argument("--against", nargs="+", choices=PEERS, default=["evosax", "copies", "neat"])
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--population", type=int, default=1024)
    parser.add_argument("--hidden", type=int, default=16)
    parser.add_argument("--layers", help="in place of --hidden, such as 64,64")
    parser.add_argument("--episodes", type=int, default=4)
    parser.add_argument("--density", type=float, default=1, help="of evo's first networks")
    parser.add_argument("--seconds", type=float, default=3, help="for each measurement")
    parser.add_argument("--rounds", type=int, default=5)
    args = parser.parse_args()
    nodes = {"layers": args.layers} if args.layers else {"hidden": args.hidden}
    sizes = {"population": args.population, **nodes, "episodes": args.episodes}
    field = ["evo", "product", *args.against * bool(args.peers)]
    versions = {}

    def rate(who: str, task: str) -> float:
        search = {"strategy": "ga", "link_density": args.density, "device": args.device} | sizes
        if who == "evo":
            return steps_per_second(task, args.seconds, **search)
        if who == "product":  # the steps a second if every link went at its pace
            env = gymnasium.make(task)
            ends = env.observation_space.shape[0], getattr(env.action_space, "n", 1)
            links = evo.Search(*ends, **nodes, population=2, link_density=1).ask().links[0]
            return product_rate(args.device) / links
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
            compared = f"evo is {np.median(ratios):,.2f} times as fast, of {ratios.round(2)}"
            print(f"  {who:7} {np.median(rates):15,.0f} steps/s  {compared * (who != 'evo')}")
    if versions:
        print(versions)


if __name__ == "__main__":
    main()
