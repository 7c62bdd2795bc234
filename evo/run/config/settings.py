"""Every setting of a run, checked once as it comes in."""

import dataclasses
import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ...checks import TRUTH, build, checks_of, instance, number, one_of, or_auto, setting, whole
from ...errors import UsageError
from ...kernels.choose import DEVICES
from ...network.layout import MAX_HIDDEN
from ...search.limits import POPULATION
from ...search.search import checked_activations
from ...search.strategies.catalogue import STRATEGIES, strategy_kind, strategy_name
from ...search.strategy import Strategy
from ...tasks.naming import resolve
from ...tasks.settings import TaskSettings
from ...tasks.table.settings import TableSettings
from . import auto
from .portable import is_placeholder, portable, restored

EPISODES = whole(1, 2**20)
_HOW_IT_IS_RUN = {
    *("evaluator", "descriptors", "scheduler", "workers", "stall_timeout"),
    *("training_steps", "batch_rows"),
}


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


def _strategy_of(given: Mapping[str, Any]) -> type[Strategy]:
    named = restored("strategy", given.get("strategy", "auto"))
    if isinstance(named, str) and ":" in named:
        found = resolve(named)
        if not (isinstance(found, type) and issubclass(found, Strategy)):
            raise UsageError(f"{named} is no strategy; name a subclass of evo.Strategy")
        return found
    return strategy_kind(auto.FOR_TABLES if named == "auto" and _has_target(given) else named)


def without_defaults(config: Mapping[str, Any], strategy: Any) -> dict[str, Any]:
    """A saved config lists what suited its strategy, which must not pass to another `strategy`."""
    saved = config.get("strategy")
    if saved is None or strategy in (None, saved) or is_placeholder(saved):
        return dict(config)
    own, other = _strategy_of(config), _strategy_of({**config, "strategy": strategy})
    usual = dataclasses.asdict(own.Options()) | {"activations": list(own.activations)}
    if config.get("fresh_every") and own is STRATEGIES["ga"]:
        usual |= auto.AMONG_TUNED
    chosen_for_it = {*auto.NO_EXTRAS, *own.run_defaults, *other.run_defaults}
    return {
        name: value
        for name, value in config.items()
        if name not in chosen_for_it and (name not in usual or portable(name, usual[name]) != value)
    }


@dataclass(frozen=True)
class SearchSettings:
    seed: int = setting(0, whole(0))
    strategy: Any = setting("auto", lambda _, given: given)  # checked as it becomes its class
    hidden: int = setting(None, or_auto(whole(0, MAX_HIDDEN)))
    activations: list[str] = setting(None, or_auto(checked_activations))
    biases: bool = setting(True, TRUTH)
    population: int = setting(None, or_auto(POPULATION))
    from_run: str | None = setting(None, or_auto(instance((str, os.PathLike), "a run's folder")))
    prune_to: int | str | None = setting(None, or_auto(_link_count))


@dataclass(frozen=True)
class EpisodeSettings:
    """How many episodes are played, and for what. A table has none."""

    episodes: int = setting(None, or_auto(EPISODES))
    finalists: int = setting(None, or_auto(whole(1)))
    finalist_episodes: int = setting(None, or_auto(whole(0, 2**20)))
    validation_episodes: int = setting(None, or_auto(EPISODES))
    test_episodes: int = setting(None, or_auto(EPISODES))

    opening: int = setting(None, or_auto(whole(0)))
    tune_every: int = setting(None, or_auto(whole(0)))
    fresh_every: int = setting(None, or_auto(whole(0)))
    tuned: int = setting(None, or_auto(whole(1, 1024)))
    tune_rounds: int = setting(None, or_auto(whole(1, 2**20)))
    tune_steps: int = setting(None, or_auto(whole(16, 2**20)))


@dataclass(frozen=True)
class Settings(EpisodeSettings, SearchSettings, TaskSettings, TableSettings):
    """None is "auto": the task and the device decide. docs/settings.md explains each."""

    generations: int | None = setting(None, or_auto(whole(1)))
    time_limit: float | None = setting(None, or_auto(number(0, above=True)))
    stop_at: float | None = setting(None, or_auto(number()))
    patience: int | None = setting(None, or_auto(whole(1)))

    device: str = setting("auto", one_of(*DEVICES))
    checkpoint_seconds: float | None = setting(None, or_auto(number(0, above=True)))

    strategy_class: type[Strategy] = STRATEGIES["ga"]
    options: Mapping[str, Any] = dataclasses.field(default_factory=dict)  # the strategy's, as given

    @classmethod
    def checked(cls, given: Mapping[str, Any]) -> "Settings":
        kind, is_table = _strategy_of(given), _has_target(given)
        strategy, known_options = strategy_name(kind), checks_of(kind.Options)
        for name in given:
            _require_applicable(name, given[name], kind)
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
        options = build(kind.Options, {n: given[n] for n in given if n not in own}, "setting")
        table = {"task": _table("task", own.pop("task"))} if is_table else {}
        own |= {"strategy": strategy} if kind in STRATEGIES.values() else {}
        settings = dataclasses.replace(build(cls, own, "setting"), strategy_class=kind, **table)
        chosen = {name: getattr(options, name) for name in known_options if name in given}
        settings = settings.with_defaults(split_seed=settings.seed)
        settings = settings.with_defaults(**kind.run_defaults)
        settings = settings.with_defaults(**auto.extras_ruled_out(given, chosen))
        if settings.from_run:  # an opening starts from nothing
            settings = dataclasses.replace(settings, opening=0)
        _require_consistent(settings, given)
        return dataclasses.replace(settings, options=chosen)

    def flat(self) -> dict[str, Any]:
        """Plain values that `checked` turns back into these settings."""
        foreign = _foreign(bool(self.target))
        values = {
            name: getattr(self, name) for name in checks_of(self) if name not in foreign
        } | dataclasses.asdict(self.strategy_class.Options(**self.options))
        return {name: portable(name, value) for name, value in values.items()}

    def task_definition(self) -> dict[str, Any]:
        """The part that says what the task is, as opposed to how it is run."""
        what = {*checks_of(TaskSettings), *checks_of(TableSettings)} - _HOW_IT_IS_RUN
        return {name: value for name, value in self.flat().items() if name in what}

    def with_defaults(self, **defaults: Any) -> "Settings":
        unset = {name: value for name, value in defaults.items() if getattr(self, name) is None}
        return dataclasses.replace(self, **unset)


def _require_applicable(name: str, value: Any, kind: type[Strategy]) -> None:
    def takes(other: type[Strategy]) -> bool:
        return name in checks_of(other.Options) or (
            name == "descriptors" and name in other.run_defaults
        )

    owners = [key for key, other in STRATEGIES.items() if takes(other)]
    if owners and not takes(kind) and not (name == "descriptors" and value == "auto"):
        noun = "strategy" if len(owners) == 1 else "strategies"
        raise UsageError(
            f"{name} is a setting of the {noun} {', '.join(owners)}, not of "
            f"{strategy_name(kind)}; remove it, or name that strategy"
        )


def _require_consistent(settings: Settings, given: Mapping[str, Any]) -> None:
    strategy = settings.strategy
    for is_wrong, message in [
        (
            settings.target and settings.descriptors,
            f"a table has no descriptors for {strategy}; choose another strategy",
        ),
        (
            settings.descriptors and (settings.finalist_episodes or settings.tune_every),
            "an archive compares scores across generations, which finalist_episodes and tune_every "
            "would upset; raise episodes instead, and finetune an elite afterwards",
        ),
        (
            settings.fresh_every and strategy not in ("ga", "plain"),
            f"fresh_every changes the wiring, and is for ga or plain, not {strategy}; remove it",
        ),
        (
            settings.from_run and given.get("direct"),
            "from_run gives the wiring; leave out direct",
        ),
    ]:
        if is_wrong:
            raise UsageError(message)


def _foreign(is_table: bool) -> set[str]:
    """The settings that belong to the other kind of task."""
    if not is_table:
        return set(checks_of(TableSettings))
    return {*checks_of(TaskSettings), *checks_of(EpisodeSettings)} - {"task", "workers"}
