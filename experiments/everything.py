"""Run the scripts behind docs/results.md on this machine, one at a time, and print a summary.

Each command writes NAME.txt and NAME.err under --out, and keeps any runs in the folder NAME there.
A command whose NAME.txt exists is not run again, so a second call finishes what the first left.
"""

import argparse
import os
import shlex
import shutil
import subprocess
import sys
import time
from pathlib import Path

PENDULUM = "throughput.py Pendulum-v1"
EVOSAX = f"{PENDULUM} --peers {{peers}} --against evosax"
GO1 = "{robots}/go1.xml"
# A command is named after its section and its number there. {runs} is its own folder.
SECTIONS = {
    "readme": [
        "classes.py speed --folder {classes}",
        "learners.py links Hopper-v5 Walker2d-v5 --out {runs}",
        "repertoires.py search Walker2d-v5 {runs} --set=cells=256 --time-limit=300",
        "repertoires.py replay {out}/readme-3",
        "bodies.py scores --tasks Hopper-v5 --seeds 0 --seconds 180 --out {runs}",
        "launch.py --peers {peers}",
        f"{EVOSAX} --rounds 3",
    ],
    "classic": ["solve.py --out {runs}"],
    "classes": [
        "classes.py scores inventory arbitrage cells thesis lidar navigation snake stocks "
        "--seconds 60 --folder {classes}",
        "classes.py scores breakout freeway invaders --seconds 300",
        "classes.py agreement --folder {classes}",
        "classes.py classic --seconds 5",
        "classes.py launch LunarLander-v3 minigrid:MiniGrid-DoorKey-5x5-v0 "
        "highway_env:highway-fast-v0",
        "classes.py launch routes --cold --folder {classes}",
    ],
    "learners": [
        "learners.py links HalfCheetah-v5 Ant-v5 LunarLander-v3 Pendulum-v1 --out {runs}",
        "learners.py links Humanoid-v5 --seeds 0 --out {runs}",
        *("learners.py defaults", "learners.py ablation", "learners.py phases"),
    ],
    "robots": ["robots.py speed", "robots.py cold Hopper Ant Humanoid"],
    "joystick": [
        f"joystick.py errors {GO1} --full --out {{runs}}",
        f"joystick.py errors {GO1} --seconds 60 --out {{runs}}",
        f"joystick.py errors {GO1} --links 1500 --seeds 0 --out {{runs}}",
        "joystick.py errors {robots}/go2.xml --seeds 0 --out {runs}",
        "joystick.py errors {robots}/berkeley_feet.xml --seconds 900 --seeds 0 --out {runs}",
        f"joystick.py hints {GO1} --steps 4000000",
        f"joystick.py speed {GO1} --peers {{peers}}",
        "published_models.py {robots}",
    ],
    "repertoires": [
        "repertoires.py search Walker2d-v5 {runs} --set=cells=256 --time-limit=600",
        "repertoires.py qd {out}/repertoires-1 --episodes 3",
        "repertoires.py pyribs --peers {peers} --episodes 3",
        "repertoires.py search Ant-v5 {runs} --time-limit=900",
        "damage.py {out}/repertoires-4 --episodes 10",
        *("repertoires.py memory --workers=2", "repertoires.py memory --filled --workers=2"),
    ],
    "bodies": ["bodies.py scores --out {runs}", "bodies.py speed --seconds 4"],
    "python": [
        *("few_steps.py scores --out {runs}", "few_steps.py limit"),
        *("gymnasium_speed.py", "gymnasium_speed.py --strategy auto --seconds 14"),
        "learners.py pace",
    ],
    "games": ["games.py --out {runs}"],
    "neat-python": ["neat_python.py"],
    "published": [
        *(f"{script} --out {{runs}}" for script in ("xor.py", "double_pole.py", "maze.py")),
        *("double_pole.py --no-velocity --out {runs}", "front.py"),
    ],
    "speed": [
        "throughput.py CartPole-v1 --peers {peers} --against evosax",
        *(f"{PENDULUM} {size}" for size in ("--layers 64,64", "--layers 96,48")),
        f"{EVOSAX} cached --layers 256,256 --population 256",
        *(f"{PENDULUM} {size}" for size in ("--hidden 64", "--hidden 256")),
        "sparse.py --rounds 7",
    ],
    "compiler": [
        "compiler_speed.py steps evo/Snake-v0 evo/ConnectFour-v0 --seconds 10",
        "compiler_speed.py steps evo/SlimeVolley-v0 evo/Maze-v0",
        *("compiler_speed.py cold", "compiler_speed.py cold --after Pendulum-v1"),
        *("compiler_speed.py noise --rounds 9", "compiler_speed.py growth"),
        "compiler_differences.py --first 5000",
    ],
    "gradients": ["gradients.py --peers {peers}", "finetune.py", "hybrid.py --out {runs}.png"],
    "tables": [
        *("table_scores.py {tables}", "table_times.py {tables}"),
        *("table_sizes.py rows", "table_sizes.py classes"),
    ],
    "memory": [
        *("scaling.py --rounds 3", "scaling.py --strategy plain --rounds 1"),
        "scaling.py 10000 --strategy es --layers 256,256 --rounds 1",
        *("wide_observations.py", "memory.py"),
    ],
    "clusters": [
        "cluster_speed.py --rounds 4 --generations 7",
        *("cluster_scaling.py", "cluster_traffic.py"),
    ],
    "stopping": ["responsiveness.py"],
}
INPUTS = {
    "peers": "a Python that has peers/requirements.txt installed",
    "classes": "the folder of the public environments; see public_environments.py",
    "tables": "the folder of the public tables; see table_scores.py and table_times.py",
    "robots": "the folder of the published robot models",
}


def measure(command: str, log: Path, args: argparse.Namespace) -> str:
    """Run one command into its log, and return how that went."""
    if missing := [f"--{n}" for n in INPUTS if f"{{{n}}}" in command and not vars(args)[n]]:
        return f"skipped, since it needs {' and '.join(missing)}"
    runs, errors, partial = (log.with_suffix(suffix) for suffix in ("", ".err", ".unfinished"))
    shutil.rmtree(runs, ignore_errors=True)  # those of an attempt that did not finish
    script, *flags = (word.format(runs=runs, **vars(args)) for word in command.split())
    paths = os.environ.get("PYTHONPATH"), args.packages and str(args.packages.absolute())
    variables = os.environ | {"PYTHONPATH": os.pathsep.join(filter(None, paths))}
    began = time.perf_counter()
    with partial.open("w") as out, errors.open("w") as err:
        print(shlex.join([script, *flags]), file=out, flush=True)
        words = [sys.executable, Path(__file__).with_name(script), *flags]
        if subprocess.run(words, stdout=out, stderr=err, env=variables).returncode:
            return f"failed; see {errors}"
    partial.replace(log)
    return f"done in {time.perf_counter() - began:.0f} s"


def print_figures(log: Path) -> None:
    """Print a log's command and figures, without the machine's description between them."""
    command, _, output = log.read_text().partition("\n")
    print(f"\n{command}", output.split("\n\n", 1)[-1].rstrip(), sep="\n")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sections", nargs="+", choices=SECTIONS, default=list(SECTIONS))
    parser.add_argument("--packages", type=Path, help="a folder that has third_party.txt installed")
    for name, meaning in INPUTS.items():
        parser.add_argument(f"--{name}", help=meaning)
    parser.add_argument("--out", type=Path, default=Path("runs/results"))
    args = parser.parse_args()
    args.out.mkdir(parents=True, exist_ok=True)
    commands = {
        args.out / f"{section}-{number}.txt": command
        for section in args.sections
        for number, command in enumerate(SECTIONS[section], 1)
    }
    for log, command in commands.items():
        if not log.exists():
            print(f"{log.stem}: {command}", flush=True)
            print(f"  {measure(command, log, args)}", flush=True)
    for log in filter(Path.exists, commands):
        print_figures(log)
    if unfinished := [log.stem for log in commands if not log.exists()]:
        sys.exit(f"these did not finish: {', '.join(unfinished)}")


if __name__ == "__main__":
    main()
