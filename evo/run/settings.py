"""Every setting of a run, checked once as it comes in."""

import dataclasses
import os
import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ..checks import build, checks_of, instance, number, one_of, or_auto, setting, whole
from ..errors import UsageError
from ..kernels.choose import DEVICES
from ..network.layout import MAX_HIDDEN
from ..search.catalogue import STRATEGIES, strategy_name
from ..search.limits import POPULATION
from ..tasks.settings import TaskSettings
from ..tasks.table.settings import TableSettings
from .portable import portable, restored

EPISODES = whole(1, 2**20)


def _link_count(name: str, value: Any) -> Any:
    return value if value == "fewest" else whole(0)("links", value)


def _table(name: str, value: Any) -> Any:
    if isinstance(value, str | os.PathLike):
        return Path(value).expanduser()
    if not hasattr(value, "shape"):
        raise UsageError(f"a table cannot be a {type(value).__name__}; give a path or a data frame")
    return value


def _has_target(given: Mapping[str, Any]) -> bool:
    target = given.get("target")
    return bool(target) if isinstance(target, list | tuple | None) else True


def _strategy_of(given: Mapping[str, Any]) -> str:
    name = given.get("strategy", "auto")
    return "rewire" if name == "auto" and _has_target(given) else strategy_name(name)


def without_defaults(config: Mapping[str, Any], strategy: Any) -> dict[str, Any]:
    """A saved config lists what suited its strategy, which must not pass to another `strategy`."""
    own = _strategy_of(config)
    defaults = dataclasses.asdict(STRATEGIES[own].Options())
    kept = {n: value for n, value in config.items() if n not in defaults or defaults[n] != value}
    if strategy not in (None, own):
        other = _strategy_of({**config, "strategy": strategy})
        for name in ("tune_every", *STRATEGIES[own].run_defaults, *STRATEGIES[other].run_defaults):
            kept.pop(name, None)
    return kept


@dataclass(frozen=True)
class Settings(TaskSettings, TableSettings):
    """None is "auto": the task and the device decide. docs/settings.md explains each."""

    seed: int = setting(0, whole(0))
    strategy: str = setting("auto", lambda _, given: strategy_name(given))
    hidden: int = setting(None, or_auto(whole(0, MAX_HIDDEN)))
    population: int = setting(None, or_auto(POPULATION))
    from_run: str | None = setting(None, or_auto(instance((str, os.PathLike), "a run's folder")))
    prune_to: int | str | None = setting(None, or_auto(_link_count))

    episodes: int = setting(None, or_auto(EPISODES))
    finalists: int = setting(None, or_auto(whole(1)))
    finalist_episodes: int = setting(None, or_auto(whole(0, 2**20)))
    validation_episodes: int = setting(None, or_auto(EPISODES))
    test_episodes: int = setting(None, or_auto(EPISODES))

    tune_every: int = setting(None, or_auto(whole(0)))
    tuned: int = setting(None, or_auto(whole(1, 1024)))
    tune_rounds: int = setting(None, or_auto(whole(1, 2**20)))
    tune_steps: int = setting(None, or_auto(whole(16, 2**20)))

    generations: int | None = setting(None, or_auto(whole(1)))
    time_limit: float | None = setting(None, or_auto(number(0, above=True)))
    stop_at: float | None = setting(None, or_auto(number()))
    patience: int | None = setting(None, or_auto(whole(1)))

    device: str = setting("auto", one_of(*DEVICES))
    checkpoint_seconds: float | None = setting(None, or_auto(number(0, above=True)))

    options: Mapping[str, Any] = dataclasses.field(default_factory=dict)  # the strategy's

    @classmethod
    def checked(cls, given: Mapping[str, Any]) -> "Settings":
        strategy, is_table = _strategy_of(given), _has_target(given)
        options_kind = STRATEGIES[strategy].Options
        known_options = checks_of(options_kind)
        for name in given:
            owners = [key for key, kind in STRATEGIES.items() if name in checks_of(kind.Options)]
            if owners and strategy not in owners:
                raise UsageError(
                    f"{name} is a setting of the strategy {owners[0]}, not of {strategy}; remove it"
                )
            one_of(*checks_of(cls), *known_options)("setting", name)
            if name in _foreign(is_table):
                use = "environments, not for a table" if is_table else "a table with a target"
                raise UsageError(f"{name} is a setting for {use}; remove it")
        if given.get("task") is None:
            example = (
                "table was given; name a file"
                if is_table
                else "task was given; name one, such as CartPole-v1"
            )
            raise UsageError(f"no {example}")
        if given.get("prune_to", "auto") != "auto" and given.get("from_run", "auto") == "auto":
            raise UsageError("prune_to needs a champion to prune; use evolve prune RUN")
        own = {n: restored(n, value) for n, value in given.items() if n not in known_options}
        options = build(options_kind, {n: given[n] for n in given if n not in own}, "setting")
        table = {"task": _table("task", own.pop("task"))} if is_table else {}
        settings = dataclasses.replace(build(cls, own | {"strategy": strategy}, "setting"), **table)
        settings = settings.with_defaults(split_seed=settings.seed)
        settings = settings.with_defaults(**STRATEGIES[strategy].run_defaults)
        if given.get("strategy", "auto") != "auto":  # whoever names a strategy gets that alone
            settings = settings.with_defaults(tune_every=0)
        return dataclasses.replace(settings, options=dataclasses.asdict(options))

    def flat(self) -> dict[str, Any]:
        """Plain values that `checked` turns back into these settings."""
        foreign = _foreign(bool(self.target))
        values = {
            name: getattr(self, name) for name in checks_of(self) if name not in foreign
        } | dict(self.options)
        return {name: portable(name, value) for name, value in values.items()}

    def task_definition(self) -> dict[str, Any]:
        """The part that says what the task is, as opposed to how it is run."""
        what = checks_of(TaskSettings).keys() | checks_of(TableSettings).keys()
        what -= {"evaluator", "workers", "stall_timeout", "training_steps", "batch_rows"}
        return {name: value for name, value in self.flat().items() if name in what}

    def with_defaults(self, **defaults: Any) -> "Settings":
        unset = {name: value for name, value in defaults.items() if getattr(self, name) is None}
        return dataclasses.replace(self, **unset)


def _foreign(is_table: bool) -> set[str]:
    """The settings that belong to the other kind of task."""
    if not is_table:
        return set(checks_of(TableSettings))
    for_episodes = (
        name for name in checks_of(Settings) if re.search("episodes|finalists|^tune", name)
    )
    return {*checks_of(TaskSettings), *for_episodes} - {"task", "workers"}
