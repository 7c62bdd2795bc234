"""The settings that say what the task is and how it is evaluated."""

import os
import re
import sys
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Self

import gymnasium
import numpy as np

from ..checks import TRUTH, instance, number, one_of, or_auto, setting, whole
from ..errors import UsageError
from ..network.interface import MAX_MEMORY, Entries, checked_entries
from ..network.layout import MAX_INPUTS
from .compiled.env import CompiledEnv
from .naming import is_file, split
from .task import BEHAVIOURS

NAME_SETTINGS = "observation_names", "action_names"


def _task(name: str, value: Any) -> Any:
    if isinstance(value, gymnasium.Env):
        raise UsageError(
            "the task is one environment, and many are needed; give what makes it, such as its "
            "class or `lambda: gymnasium.make(...)`"
        )
    if not (isinstance(value, str | CompiledEnv) or callable(value)):
        raise UsageError(f"{name} cannot be {value!r}; give a Gymnasium id, a class or a function")
    return value


def _wrappers(name: str, value: Any) -> list[Any]:
    wrappers = list(value) if isinstance(value, list | tuple) else [value]
    if not all(isinstance(wrapper, str) or callable(wrapper) for wrapper in wrappers):
        raise UsageError(f"{name} cannot be {value!r}; give a list of classes or of module:NAME")
    return wrappers


def _opponent(name: str, value: Any) -> Any:
    if not (isinstance(value, str | os.PathLike) or callable(value)):
        raise UsageError(f"{name} cannot be {value!r}; give random, a run, or a function")
    return value


def _descriptors(name: str, value: Any) -> Any:
    if isinstance(value, str) and value in ("task", *BEHAVIOURS):
        return value
    if not (isinstance(value, list | tuple) and value):
        raise UsageError(
            f'{name} cannot be {value!r}; give "task", "feet", "position", or indices in the '
            "observation such as [0, 1]"
        )
    return [whole(0, MAX_INPUTS)(name, place) for place in value]


def _names(name: str, value: Any) -> list[str]:
    """Check a list of names, or split text such as "x, y" at the commas outside brackets."""
    names = value.tolist() if isinstance(value, np.ndarray) else value
    if isinstance(value, str):
        listed = re.sub(r"(?s)^\[(.*)\]$", r"\1", value.strip())
        names = [part.strip(" \t\n'\"") for part in re.split(r",(?![^(\[]*[)\]])", listed)]
    if not (isinstance(names, list | tuple) and all(isinstance(n, str) and n for n in names)):
        raise UsageError(f"{name} cannot be {value!r:.60}; give names such as x,y, none empty")
    if repeated := [each for each, count in Counter(names).items() if count > 1]:
        raise UsageError(f"{name} has {repeated[0]!r} more than once; give names that all differ")
    return list(map(str, names))


def _scheduler(name: str, value: Any) -> Any:
    dask = sys.modules.get("distributed")  # whoever has a client has imported it
    if dask and isinstance(value, dask.Client) and not value.asynchronous:
        return value
    if not (isinstance(value, str) and re.fullmatch(r"(\w+://)?\S+:\d+\S*", value)):
        raise UsageError(
            f"{name} cannot be {value!r}; give an address such as tcp://127.0.0.1:8786, or a "
            "distributed.Client that is not asynchronous"
        )
    return value


def _body(name: str, value: Any) -> Any:
    if not (isinstance(value, bool) or (isinstance(value, str) and value == "keep")):
        raise UsageError(f"{name} cannot be {value!r}; give true, false or keep")
    return value


@dataclass(frozen=True)
class TaskSettings:
    """The settings that opening a task needs. docs/settings.md explains each."""

    task: Any = setting(None, _task)
    env_kwargs: Mapping[str, Any] = setting({}, instance(dict, "a table, such as {g = 9.8}"))
    test_env_kwargs: Mapping[str, Any] = setting({}, instance(dict, "a table, such as {year = 2}"))
    wrappers: list[Any] = setting([], _wrappers)
    max_steps: int | None = setting(None, or_auto(whole(1, 10**9)))
    memory: int | None = setting(None, or_auto(whole(0, MAX_MEMORY)))
    picture_size: int | None = setting(None, or_auto(whole(0, 90)))
    descriptors: str | list[int] | None = setting(None, or_auto(_descriptors))
    opponent: Any = setting(None, or_auto(_opponent))
    team: bool | None = setting(None, or_auto(TRUTH))
    body: bool | str | None = setting(None, or_auto(_body))
    observation_names: list[str] | None = setting(None, or_auto(_names))
    action_names: list[str] | None = setting(None, or_auto(_names))

    inputs: Entries | None = setting(None, or_auto(checked_entries))
    outputs: Entries | None = setting(None, or_auto(checked_entries))
    batched: bool = setting(False, TRUTH)
    together: bool = setting(False, TRUTH)

    evaluator: str = setting("auto", one_of("auto", "compiled", "gymnasium", "envpool"))
    workers: int | None = setting(None, or_auto(whole(1, 1024)))
    stall_timeout: float | None = setting(None, or_auto(number(0, 1e6, above=True)))
    scheduler: Any = setting(None, or_auto(_scheduler))  # a Dask address or client
    # The next four are validated by the run's settings, and repeated here for opening the task.
    population: int | None = None  # with `together`, the number of networks in each call
    device: str = "auto"  # a cluster's workers use it too
    time_limit: float | None = None  # in seconds; it also limits the environment's survey
    stop_at: float | None = None  # if set, a trial in which actions have no effect is no error

    @property
    def task_name(self) -> str:
        """The task's short name, for reports and for the run directory."""
        if isinstance(task := self.task, str):
            home, member = split(task)
            is_pettingzoos = member in ("env", "raw_env", "parallel_env") and not is_file(home)
            return home.rpartition(".")[2] if home and is_pettingzoos else member
        return str(getattr(task, "__name__", type(task).__name__)).strip("<>")

    def for_the_test(self) -> Self:
        """Return the settings under which the test episodes are played."""
        keywords = overlaid(self.env_kwargs, self.test_env_kwargs)
        return replace(self, env_kwargs=keywords, test_env_kwargs={})


def overlaid(base: Mapping[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    """Merge nested keywords, so that `config.year=2` leaves the rest of `config` as it is."""
    merged = dict(base)
    for name, value in changes.items():
        are_tables = type(value) is dict and type(merged.get(name)) is dict
        merged[name] = overlaid(merged[name], value) if are_tables else value
    return merged
