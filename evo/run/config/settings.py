"""Every setting of a run, with its default and its validator."""

import dataclasses
import os
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from ...checks import TRUTH, checks_of, instance, number, one_of, or_auto, setting, whole
from ...errors import UsageError
from ...kernels.choose import DEVICES
from ...network.layout import MAX_HIDDEN, checked_layers
from ...search.ask_tell import checked_activations
from ...search.limits import POPULATION
from ...search.strategies.catalogue import STRATEGIES
from ...search.strategy import Strategy
from ...tasks.settings import NAME_SETTINGS, TaskSettings
from ...tasks.table.settings import TableSettings
from .portable import portable

EPISODES = whole(1, 2**20)
# Settings that affect how a task is run but do not define it, so `task_definition` omits them.
_HOW_IT_IS_RUN = {
    *("evaluator", "descriptors", "scheduler", "workers", "stall_timeout"),
    *("training_steps", "batch_rows", "body"),
    *NAME_SETTINGS,
}


def _link_count(name: str, value: Any) -> Any:
    return value if value == "fewest" else whole(1)(name, value)


def _factors(name: str, value: Any) -> list[float]:
    if not (isinstance(value, list | tuple) and len(value) == 2):
        raise UsageError(f"{name} cannot be {value!r}; give two factors, such as [0.5, 2]")
    return [
        number(0.1, 1)(f"the lower {name}", value[0]),
        number(1, 10)(f"the upper {name}", value[1]),
    ]


def _parts(name: str, value: Any) -> list[str]:
    parts = [part.strip() for part in value.split(",")] if isinstance(value, str) else value
    if not (isinstance(parts, list | tuple) and all(isinstance(part, str) for part in parts)):
        raise UsageError(f"{name} cannot be {value!r}; give the names of <body> elements")
    return list(parts)


@dataclass(frozen=True)
class SearchSettings:
    seed: int = setting(0, whole(0))
    # `checked_request` validates the strategy when it looks up the class.
    strategy: Any = setting("auto", lambda _, given: given)
    hidden: int | None = setting(None, or_auto(whole(0, MAX_HIDDEN)))
    layers: list[int] | None = setting(None, or_auto(checked_layers))
    activations: list[str] = setting(None, or_auto(checked_activations))
    biases: bool = setting(True, TRUTH)
    population: int = setting(None, or_auto(POPULATION))
    from_run: str | None = setting(None, or_auto(instance((str, os.PathLike), "a run's folder")))
    links: int | str | None = setting(None, or_auto(_link_count))


@dataclass(frozen=True)
class EpisodeSettings:
    """The numbers of episodes, and the lengths of the search's phases. A table has none."""

    episodes: int = setting(None, or_auto(EPISODES))
    finalists: int = setting(None, or_auto(whole(1)))
    finalist_episodes: int = setting(None, or_auto(whole(0, 2**20)))
    validation_episodes: int = setting(None, or_auto(EPISODES))
    test_episodes: int = setting(None, or_auto(EPISODES))

    opening: int = setting(None, or_auto(whole(0)))
    frugal_steps: int = setting(None, or_auto(whole(0)))
    evolve_after: int = setting(None, or_auto(whole(0)))
    polish_after: int = setting(None, or_auto(whole(0)))
    tune_every: int = setting(None, or_auto(whole(0)))
    tuned: int = setting(None, or_auto(whole(1, 1024)))


@dataclass(frozen=True)
class PpoSettings:
    """PPO's hyperparameters. One that is None comes from the preset, and some then evolve."""

    learning_rate: float | None = setting(None, or_auto(number(0, 1, above=True)))
    batch_size: int | None = setting(None, or_auto(whole(8, 2**20)))
    ent_coef: float | None = setting(None, or_auto(number(0, 10)))
    discount: float | None = setting(None, or_auto(number(0, 1)))
    gae_lambda: float | None = setting(None, or_auto(number(0, 1)))
    epochs: int | None = setting(None, or_auto(whole(1, 100)))
    tune_rounds: int | None = setting(None, or_auto(whole(1, 2**20)))
    tune_steps: int | None = setting(None, or_auto(whole(16, 2**20)))


@dataclass(frozen=True)
class BodySettings:
    """The limits on an evolved body: bounds on each limb's factors, and the parts that stay."""

    body_length: list[float] | None = setting(None, or_auto(_factors))
    body_thickness: list[float] | None = setting(None, or_auto(_factors))
    body_fixed: list[str] | None = setting(None, or_auto(_parts))


@dataclass(frozen=True)
class Settings(
    BodySettings, PpoSettings, EpisodeSettings, SearchSettings, TaskSettings, TableSettings
):
    """All the settings of a run, as in docs/settings.md. The planner decides any that is None."""

    generations: int | None = setting(None, or_auto(whole(1)))
    steps: int | None = setting(None, or_auto(whole(1)))
    time_limit: float | None = setting(None, or_auto(number(0, above=True)))
    stop_at: float | None = setting(None, or_auto(number()))
    patience: int | None = setting(None, or_auto(whole(1)))

    device: str = setting("auto", one_of(*DEVICES))
    checkpoint_seconds: float | None = setting(None, or_auto(number(0, above=True)))

    strategy_class: type[Strategy] = STRATEGIES["ga"]
    is_auto: bool = False  # the user named no strategy
    named: frozenset[str] = frozenset()  # the settings that the user gave
    options: Mapping[str, Any] = dataclasses.field(default_factory=dict)  # the strategy's, as given

    def flat(self) -> dict[str, Any]:
        """Return plain values that `checked_request` turns back into these settings."""
        foreign = foreign_settings(bool(self.target))
        values = {
            name: getattr(self, name) for name in checks_of(self) if name not in foreign
        } | dataclasses.asdict(self.strategy_class.Options(**self.options))
        return {name: portable(name, value) for name, value in values.items()}

    def task_definition(self) -> dict[str, Any]:
        """Return the settings that say what the task is, as opposed to how it is run."""
        what = {*checks_of(TaskSettings), *checks_of(TableSettings)} - _HOW_IT_IS_RUN
        what |= {"population"} if self.together else set()
        return {name: value for name, value in self.flat().items() if name in what}

    def with_defaults(self, **defaults: Any) -> "Settings":
        unset = {name: value for name, value in defaults.items() if getattr(self, name) is None}
        return dataclasses.replace(self, **unset)


def foreign_settings(is_table: bool) -> set[str]:
    """Return the settings that do not apply to a table, or those that apply only to one."""
    if not is_table:
        return set(checks_of(TableSettings))
    kinds = TaskSettings, EpisodeSettings, PpoSettings, BodySettings
    return {name for kind in kinds for name in checks_of(kind)} - {"task", "workers"}
