"""The user's request: settings as they are given, checked once, before the task is opened."""

import dataclasses
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ...checks import build, checks_of, is_auto, one_of
from ...errors import UsageError
from ...search.strategies.catalogue import STRATEGIES, strategy_kind, strategy_name
from ...search.strategy import Strategy
from ...tasks.naming import resolve
from .paths import has_target, with_absolute_paths
from .phases import LEARNERS, PHASE_SETTINGS
from .planner import selection_among
from .portable import is_placeholder, portable, restored
from .settings import PpoSettings, Settings, foreign_settings

# Names of settings in other libraries or earlier versions, each with the advice to give.
_OTHER_NAMES = {
    "gamma": "give discount",
    "n_steps": "give tune_steps",
    "prune_to": "give links",
    "fresh_every": "remove it, or give --strategy ppo to train new networks",
    "halving_steps": "remove it, since no learner is dropped",
}


def checked_request(given: Mapping[str, Any]) -> Settings:
    """Validate the settings that a user gave. What is left as None, the planner decides."""
    given = with_absolute_paths(given)
    kind, is_table = _strategy_of(given), has_target(given)
    known_options = checks_of(kind.Options)
    for name in given:
        if name in _OTHER_NAMES:
            raise UsageError(f"unknown setting {name!r}; {_OTHER_NAMES[name]}")
        _require_applicable(name, given[name], kind)
        one_of(*checks_of(Settings), *known_options)("setting", name)
        if name in foreign_settings(is_table):
            use = "environments, not for a table" if is_table else "a table with a target"
            raise UsageError(f"{name} is a setting for {use}; remove it")
    if given.get("task") is None and is_table:
        raise UsageError("no table was given; name a file")
    if given.get("task") is None:
        raise UsageError("no task was given; name one, such as CartPole-v1")
    if given.get("links") == "fewest" and is_auto(given.get("from_run")):
        raise UsageError("links=fewest needs a champion to prune; use evolve prune RUN")
    own = {n: restored(n, value) for n, value in given.items() if n not in known_options}
    options = build(kind.Options, {n: given[n] for n in given if n not in own}, "setting")
    table = {"task": _table(own.pop("task"))} if is_table else {}
    own |= {"strategy": strategy_name(kind)} if kind in STRATEGIES.values() else {}
    request = dataclasses.replace(
        build(Settings, own, "setting"),
        strategy_class=kind,
        options={name: getattr(options, name) for name in known_options if name in given},
        is_auto=given.get("strategy", "auto") == "auto",
        named=frozenset(name for name in given if not is_auto(given[name])),
        **table,
    )
    request = request.with_defaults(split_seed=request.seed)
    request = request if request.is_auto else request.with_defaults(**kind.run_defaults)
    _require_consistent(request)
    return request


def without_defaults(config: Mapping[str, Any], strategy: Any) -> dict[str, Any]:
    """Drop from a saved config the defaults of its own strategy, if `strategy` is another one."""
    saved = config.get("strategy")
    if saved is None or strategy in (None, saved) or is_placeholder(saved):
        return dict(config)
    own, other = _strategy_of(config), _strategy_of({**config, "strategy": strategy})
    usual = dataclasses.asdict(own.Options()) | {"activations": list(own.activations)}
    if own is STRATEGIES["ga"] and isinstance(size := config.get("population"), int) and size > 0:
        usual |= {n: value for n, value in selection_among(size).items() if config.get(n) == value}
    chosen_for_it = {*PHASE_SETTINGS, "tuned", *own.run_defaults, *other.run_defaults}
    if strategy_name(own) in LEARNERS or strategy_name(other) in LEARNERS:
        chosen_for_it |= {"population", "finalists", "finalist_episodes"}
    if strategy_name(other) not in LEARNERS:
        chosen_for_it |= set(checks_of(PpoSettings))
    return {
        name: value
        for name, value in config.items()
        if name not in chosen_for_it and (name not in usual or portable(name, usual[name]) != value)
    }


def _table(value: Any) -> Any:
    if isinstance(value, str | os.PathLike):
        return Path(value)
    if not hasattr(value, "shape"):
        raise UsageError(f"a table cannot be a {type(value).__name__}; give a path or a data frame")
    return value


def _strategy_of(given: Mapping[str, Any]) -> type[Strategy]:
    named = restored("strategy", given.get("strategy", "auto"))
    if isinstance(named, str) and ":" in named:
        found = resolve(named)
        if not (isinstance(found, type) and issubclass(found, Strategy)):
            raise UsageError(f"{named} is no strategy; name a subclass of evo.Strategy")
        return found
    if named != "auto":
        return strategy_kind(named)
    if has_target(given):
        return STRATEGIES["rewire"]
    # Until the task is open, `auto` stands for whichever of its strategies takes these options.
    archive, ga = STRATEGIES["map-elites"], STRATEGIES["ga"]
    of_archive = {"descriptors", *checks_of(archive.Options)} - checks_of(ga.Options).keys()
    return archive if any(not is_auto(given.get(name)) for name in of_archive) else ga


def _require_applicable(name: str, value: Any, kind: type[Strategy]) -> None:
    """Refuse a setting that only other strategies take."""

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


def _require_consistent(request: Settings) -> None:
    strategy = request.strategy
    if request.target and strategy == "ppo":
        raise UsageError("ppo trains on an environment, not on a table; choose another strategy")
    if request.target and request.descriptors:
        raise UsageError(f"a table has no descriptors for {strategy}; choose another strategy")
    if request.together and (request.batched or request.finalist_episodes):
        raise UsageError(
            "together plays the whole generation, and batched and finalist_episodes parts of it; "
            "leave out one or the other"
        )
    if request.layers and request.hidden is not None:
        raise UsageError("hidden and layers both give the hidden nodes; leave out one of them")
    if request.from_run and request.options.get("direct"):
        raise UsageError("from_run gives the wiring; leave out direct")
