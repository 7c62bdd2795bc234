"""Every setting of a run, checked once as it comes in."""

import dataclasses
import os
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from ..checks import build, checks_of, instance, number, one_of, or_auto, setting, whole
from ..errors import UsageError
from ..kernels.choose import DEVICES
from ..network.layout import MAX_HIDDEN
from ..search.catalogue import STRATEGIES, strategy_name
from ..search.limits import POPULATION
from ..tasks.settings import TaskSettings
from .portable import portable, restored

EPISODES = whole(1, 2**20)


def without_default_options(config: Mapping[str, Any]) -> dict[str, Any]:
    """A saved config lists its strategy's defaults, which must not pass to another strategy."""
    defaults = dataclasses.asdict(
        STRATEGIES[strategy_name(config.get("strategy", "auto"))].Options()
    )
    return {n: value for n, value in config.items() if n not in defaults or defaults[n] != value}


@dataclass(frozen=True)
class Settings(TaskSettings):
    """None is "auto": the task and the device decide. docs/settings.md explains each."""

    seed: int = setting(0, whole(0))
    strategy: str = setting("auto", lambda _, given: strategy_name(given))
    hidden: int = setting(None, or_auto(whole(0, MAX_HIDDEN)))
    population: int = setting(None, or_auto(POPULATION))
    from_run: str | None = setting(None, or_auto(instance((str, os.PathLike), "a run's folder")))

    episodes: int = setting(None, or_auto(EPISODES))
    finalists: int = setting(None, or_auto(whole(1)))
    finalist_episodes: int = setting(None, or_auto(whole(0, 2**20)))
    validation_episodes: int = setting(None, or_auto(EPISODES))
    test_episodes: int = setting(None, or_auto(EPISODES))

    generations: int | None = setting(None, or_auto(whole(1)))
    time_limit: float | None = setting(None, or_auto(number(0, above=True)))
    stop_at: float | None = setting(None, or_auto(number()))
    patience: int | None = setting(None, or_auto(whole(1)))

    device: str = setting("auto", one_of(*DEVICES))
    checkpoint_seconds: float | None = setting(None, or_auto(number(0, above=True)))

    options: Mapping[str, Any] = dataclasses.field(default_factory=dict)  # the strategy's

    @classmethod
    def checked(cls, given: Mapping[str, Any]) -> "Settings":
        strategy = strategy_name(given.get("strategy", "auto"))
        options_kind = STRATEGIES[strategy].Options
        known_options = checks_of(options_kind)
        for name in given:
            owners = [key for key, kind in STRATEGIES.items() if name in checks_of(kind.Options)]
            if owners and strategy not in owners:
                raise UsageError(
                    f"{name} is a setting of the strategy {owners[0]}, not of {strategy}; remove it"
                )
            one_of(*checks_of(cls), *known_options)("setting", name)
        if given.get("task") is None:
            raise UsageError("no task was given; name one, such as CartPole-v1")
        own = {n: restored(n, value) for n, value in given.items() if n not in known_options}
        options = build(options_kind, {n: given[n] for n in given if n not in own}, "setting")
        settings = build(cls, own | {"strategy": strategy}, "setting")
        return dataclasses.replace(settings, options=dataclasses.asdict(options))

    def flat(self) -> dict[str, Any]:
        """Plain values that `checked` turns back into these settings."""
        values = {name: getattr(self, name) for name in checks_of(self)} | dict(self.options)
        return {name: portable(name, value) for name, value in values.items()}

    def task_definition(self) -> dict[str, Any]:
        """The part that says what the task is, as opposed to how it is run."""
        flat, how = self.flat(), ("evaluator", "workers", "stall_timeout")
        return {name: flat[name] for name in checks_of(TaskSettings) if name not in how}

    def with_defaults(self, **defaults: Any) -> "Settings":
        unset = {name: value for name, value in defaults.items() if getattr(self, name) is None}
        return dataclasses.replace(self, **unset)
