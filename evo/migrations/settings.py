"""Upgrades of stored settings: those of a checkpoint, and the task's in a champion.

When a setting is added, or "auto" changes its meaning, these write the value under which a stored
run goes on as it began. The config.toml of a run needs no upgrade: a resume takes from it only what
differs from the checkpoint as that was written.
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
    """Upgrade the settings that define a task, for champion 7 and checkpoint 6.

    A game stays what it was taken for, where the file shows whether it `had_rivals`. No file
    shows whether its task is a game at all, and any other task passes `team` over.
    """
    is_table = bool(settings.get("target"))
    if not is_table:
        settings.setdefault("together", False)
    may_be_game = not (is_table or settings.get("inputs", "auto") != "auto")
    if may_be_game and had_rivals is not None:
        settings["team"] = not had_rivals


def run_settings_to_0_3(settings: dict[str, Any]) -> None:
    """Upgrade the settings of a whole run, for checkpoint 7 and for a config.toml before it.

    Those files hold a value for every setting, even where it had no effect. Such a value is now
    refused, so it goes too.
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
    if strategy == "ppo" and settings.get("validation_episodes") == "auto":  # in Python
        unused += ["episodes", "population"]  # its second learner went at once
    if strategy == "ppo" or not (strategy == "gradient" or settings.get("tune_every")):
        unused += ["tuned", "tune_rounds", "tune_steps"]
    for name in unused:
        settings.pop(name, None)


def upgraded_config(config: dict[str, Any]) -> dict[str, Any]:
    """Return the settings of a config file, which has no version.

    Every run before 0.3 wrote `prune_to`, and no later one does. A file without it was typed by
    hand, so each of its settings is meant, and one that has been removed must be refused.
    """
    if "prune_to" in config:
        run_settings_to_0_3(config := dict(config))
    return config
