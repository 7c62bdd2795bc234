"""Upgrades of stored settings: all of a checkpoint's, and the task's settings in a champion.

When a setting is added, or "auto" changes its meaning, an upgrade writes the value that keeps a
stored run behaving as before. A run's config.toml needs no upgrade, because a resume takes from it
only the values that differ from the checkpoint's settings before their upgrade.
"""

import tomllib
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from ..toml_text import as_toml


@contextmanager
def editing(holder: dict[str, Any], key: str) -> Iterator[dict[str, Any]]:
    """Give the TOML text under `key` as a dictionary, and write the changes back."""
    settings = tomllib.loads(holder[key])
    yield settings
    holder[key] = as_toml(settings)


def task_settings_to_0_2(settings: dict[str, Any], had_rivals: bool | None) -> None:
    """Upgrade the settings that define a task, for champion version 7 and checkpoint version 6.

    `had_rivals` is whether the run treated the players as rivals, or None if the file does not show
    that. Setting `team` from it keeps a game classified as before. The files do not say whether a
    task is a game at all, but other tasks ignore `team`.
    """
    is_table = bool(settings.get("target"))
    if not is_table:
        settings.setdefault("together", False)
    may_be_game = not (is_table or settings.get("inputs", "auto") != "auto")
    if may_be_game and had_rivals is not None:
        settings["team"] = not had_rivals


def run_settings_to_0_3(settings: dict[str, Any]) -> None:
    """Upgrade the settings of a whole run, for checkpoint version 7 and for an older config.toml.

    The older files hold a value for every setting, even where it had no effect. Such a value is now
    an error, so it is removed.
    """
    strategy, is_table = settings.get("strategy"), bool(settings.get("target"))
    if (links := settings.pop("prune_to", "auto")) != "auto":
        settings["links"] = links or "fewest"
    unused = ["fresh_every", "halving_steps"]
    if strategy in ("ppo", "gradient") and not is_table:
        unused += ["tuned", "tune_every", "finalists", "finalist_episodes"]
        population = settings.get("population")
        if strategy == "gradient" or not isinstance(population, int) or population > 16:
            unused.append("population")
    # "auto" here shows that the environment ran in Python.
    if strategy == "ppo" and settings.get("validation_episodes") == "auto":
        unused += ["episodes", "population"]  # such a run dropped its second learner at once
    if strategy == "ppo" or not (strategy == "gradient" or settings.get("tune_every")):
        unused += ["tuned", "tune_rounds", "tune_steps"]
    for name in unused:
        settings.pop(name, None)


def upgraded_config(config: dict[str, Any]) -> dict[str, Any]:
    """Return the upgraded settings of a config file, which has no version number.

    Every run before 0.3 wrote `prune_to`, and no later run does. A file without that key is either
    current or written by hand. It is left unchanged, so that a removed setting in it is reported as
    an error and not silently dropped.
    """
    if "prune_to" in config:
        run_settings_to_0_3(config := dict(config))
    return config
