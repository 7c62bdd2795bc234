import subprocess
import sys
import time
import tomllib
from importlib.metadata import entry_points
from pathlib import Path

from packaging.requirements import Requirement

import evo
from evo.search.strategies.catalogue import STRATEGIES

CLASSIC_CONTROL = {entry.name: entry.load() for entry in entry_points(group="evo.envs")}
# The others are made for weights that gradients train.
BREEDERS = sorted(STRATEGIES.keys() - {"gradient", "ppo", "rewire"})
EVOLVE = [sys.executable, "-m", "evo"]
SAMPLES = Path(__file__).with_name("sample_envs.py")
SMALL = {
    "strategy": "ga",
    "population": 24,
    "hidden": 3,
    "episodes": 2,
    "finalist_episodes": 3,
    "validation_episodes": 8,
    "test_episodes": 3,
    "generations": 4,
    "stop_at": float("inf"),
    "device": "cpu",
}


def small_run(task="Pendulum-v1", **settings):
    return evo.evolve(task, progress=False, **small_settings(**settings))


def small_settings(**settings):
    """Return the settings of a brief run, which uses `ga` unless another strategy is named."""
    small, strategy = dict(SMALL), settings.get("strategy", "ga")
    if strategy in ("map-elites", "ppo", "gradient"):
        small["finalist_episodes"] = 0
    if strategy in ("ppo", "gradient"):
        small["population"] = 2
    if strategy in ("ppo", "gradient") or settings.get("tune_every"):
        small |= {"tune_rounds": 2, "tune_steps": 32}
    return small | settings


def with_descriptors(strategy):
    """The settings for a strategy on an environment that describes nothing itself."""
    return {"strategy": strategy} | ({"descriptors": [0]} if strategy == "map-elites" else {})


def small_flags(**settings):
    return [f"--set={name}={value}" for name, value in small_settings(**settings).items()]


def outcome_of(run):
    """All that two runs of one seed must share: the champion's bytes, and history less timing."""
    rows = [row.split(",") for row in Path(run, "history.csv").read_text().splitlines()]
    timing = rows[0].index("seconds")
    untimed = [",".join(row[:timing] + row[timing + 1 :]) for row in rows]
    return Path(run, "champion.safetensors").read_bytes(), untimed


def python(code, **options):
    """Run code in a new interpreter, and return what it prints."""
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stderr
    return done.stdout


def requirements(extra=None):
    """Return the requirements that pyproject.toml declares, for an extra or for evo itself."""
    project = tomllib.loads((Path(__file__).parents[1] / "pyproject.toml").read_text())["project"]
    lines = project["optional-dependencies"][extra] if extra else project["dependencies"]
    return list(map(Requirement, lines))


class Notes(list):
    """A listener that keeps what it is told."""

    note = list.append

    def working(self, done, total, calls=0):
        pass


def wait_until(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.02)


def is_running(pid):
    state = subprocess.run(["ps", "-o", "stat=", "-p", str(pid)], capture_output=True, text=True)
    return state.stdout.strip()[:1] not in ("", "Z")
