"""Environment steps per second over whole generations: evo, tuned evosax + gymnax, neat-python."""

import argparse
import json
import subprocess
from pathlib import Path

from common import print_machine, steps_per_second

PEERS = Path(__file__).with_name("peers")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tasks", nargs="*", default=["Pendulum-v1", "CartPole-v1", "Acrobot-v1"])
    parser.add_argument("--peers", help="a Python that has peers/requirements.txt installed")
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--population", type=int, default=1024)
    parser.add_argument("--hidden", type=int, default=16)
    parser.add_argument("--episodes", type=int, default=4)
    parser.add_argument("--seconds", type=float, default=5, help="for each measurement")
    args = parser.parse_args()
    sizes = {"population": args.population, "hidden": args.hidden, "episodes": args.episodes}

    print_machine()
    for task in args.tasks:
        ours = steps_per_second(task, args.seconds, strategy="ga", device=args.device, **sizes)
        print(f"{task}, {sizes}\n  evo {ours:18,.0f} steps/s", flush=True)
        for peer in ("evosax", "neat") if args.peers else ():
            command = [args.peers, PEERS / f"{peer}_speed.py", task, *sizes.values(), args.seconds]
            theirs = json.loads(subprocess.check_output(list(map(str, command))))
            rate = theirs["steps_per_second"]
            ratio = f"evo is {ours / rate:,.1f} times as fast"
            print(f"  {peer:6} {rate:15,.0f} steps/s  {ratio}  {theirs['versions']}", flush=True)


if __name__ == "__main__":
    main()
