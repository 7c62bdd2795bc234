"""Measure all of docs/results.md on this machine, one script at a time. It takes most of a day.

Each script's output goes to a file under --out, and one that is there already is not run again.
"""

import argparse
import shlex
import subprocess
import sys
from pathlib import Path

SECTIONS = {
    "scores": ["solve.py"],
    "launch": ["launch.py --peers {peers} --seeds 5 --limit 12"],
    "speed": [
        "limit.py",
        "throughput.py --peers {peers}",
        "profile_generation.py",
        "sparse.py",
        "throughput.py Pendulum-v1 --peers {peers} --against evosax cached --layers 64,64",
        "throughput.py Pendulum-v1 --peers {peers} --against evosax cached --layers 256,256 "
        "--population 256",
        "throughput.py Pendulum-v1 --layers 96,48",
        "throughput.py Pendulum-v1 --hidden 64",
        "throughput.py Pendulum-v1 --hidden 256",
        "gymnasium_speed.py --seconds 14",
        "gymnasium_speed.py --seconds 14 --strategy auto",
    ],
    "classes": [
        *(f"classes.py {measure}" for measure in ("speed", "classic", "agreement")),
        "classes.py launch LunarLander-v3 minigrid:MiniGrid-DoorKey-5x5-v0 --rounds 1",
        "classes.py scores inventory arbitrage cells thesis lidar navigation snake stocks "
        "--seconds 60 --commit b063265",
        "classes.py scores breakout freeway invaders --seconds 300",
    ],
    "compiler": [
        *(f"compiler_speed.py {measure}" for measure in ("steps", "cold", "noise", "growth")),
        "compiler_differences.py",
    ],
    "robots": [f"robots.py {measure}" for measure in ("scores", "speed", "own", "cold")],
    "joystick": [
        "joystick.py errors {robots}/go1.xml --seconds 60",
        "joystick.py errors {robots}/go1.xml --full",
        "joystick.py errors {robots}/go1.xml --links 1500 --seeds 0",
        "joystick.py errors {robots}/go2.xml --seeds 0",
        "joystick.py errors {robots}/berkeley_feet.xml --seconds 900 --seeds 0",
        "joystick.py hints {robots}/go1.xml --steps 4000000",
        "joystick.py speed {robots}/go1.xml --peers {peers}",
    ],
    "repertoires": [
        "repertoires.py search Walker2d-v5 {out}/walker --set=cells=256 --time-limit=600",
        *("repertoires.py replay {out}/walker", "repertoires.py qd {out}/walker --episodes 3"),
        "repertoires.py pyribs --peers {peers} --episodes 3",
        "repertoires.py search Ant-v5 {out}/ant --time-limit=1200",
        *("damage.py {out}/ant", "repertoires.py memory", "repertoires.py memory --filled"),
        "repertoires.py identity",
    ],
    "bodies": [f"bodies.py {measure}" for measure in ("scores", "speed", "identity")],
    "learners": [
        *("learners.py links", "learners.py beside b063265", "learners.py ablation"),
        *("learners.py phases", "learners.py pace --seeds 0 1 2 3 4", "learners.py cluster"),
    ],
    "few-steps": ["few_steps.py scores", "few_steps.py limit", "few_steps.py race --peers {peers}"],
    "games": ["games.py"],
    "neat-python": ["neat_python.py"],
    "published": [
        *("xor.py", "double_pole.py", "double_pole.py --no-velocity", "maze.py", "front.py")
    ],
    "gradients": ["gradients.py --peers {peers}", "finetune.py", "hybrid.py"],
    "tables": [
        *("table_scores.py {tables}", "table_times.py {tables}"),
        *("table_sizes.py rows", "table_sizes.py classes"),
    ],
    "memory": [
        "scaling.py --rounds 3",
        "scaling.py --strategy plain --rounds 1",
        "scaling.py 10000 --strategy es --layers 256,256 --rounds 1",
        *("wide_observations.py", "memory.py"),
    ],
    "stopping": ["kill_and_resume.py", "damaged_cache.py", "responsiveness.py"],
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sections", nargs="+", choices=SECTIONS, default=list(SECTIONS))
    parser.add_argument("--peers", help="a Python that has peers/requirements.txt installed")
    parser.add_argument("--tables", help="the folder of the public tables")
    parser.add_argument("--robots", help="the folder of the published robot models")
    parser.add_argument("--out", type=Path, default=Path("runs/results"))
    args = parser.parse_args()
    args.out.mkdir(parents=True, exist_ok=True)
    unfinished = 0
    for section in args.sections:
        for number, line in enumerate(SECTIONS[section], 1):
            if (log := args.out / f"{section}-{number}.txt").exists():
                continue
            lacking = [
                n for n in ("peers", "tables", "robots") if f"{{{n}}}" in line and not vars(args)[n]
            ]
            print(f"{log}: {line}", *(f"needs --{name}" for name in lacking), flush=True)
            if lacking or not measured(line.split(), vars(args), log):
                unfinished += 1
    sys.exit(f"{unfinished} did not finish" if unfinished else 0)


def measured(words: list[str], places: dict[str, str], log: Path) -> bool:
    script, *flags = (word.format(**places) for word in words)
    command = [sys.executable, str(Path(__file__).with_name(script)), *flags]
    partial = log.with_suffix(".unfinished")
    with partial.open("w") as file:
        print(shlex.join([script, *flags]), file=file, flush=True)
        if subprocess.run(command, stdout=file, stderr=subprocess.STDOUT).returncode:
            return False
    partial.replace(log)
    return True


if __name__ == "__main__":
    main()
