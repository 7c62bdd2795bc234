"""The checkpoint: all of a run's state between two generations. docs/runs.md describes it."""

import dataclasses
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import chain, count, repeat, takewhile
from pathlib import Path
from typing import Any

import numpy as np

from ...arrays import Array
from ...errors import UsageError
from ...network.layout import Layout
from ...network.policy import Policy
from ...network.spaces import Space, space_from_json
from ...storage import Arrays, Format, Header, shaped, under, within
from ...toml_text import as_toml
from ..loop.evolution import Champion, Evolution
from ..loop.failures import Failures
from ..loop.polishing import Polishing
from ..loop.shaping import SurvivalRewards
from ..records import Record, Score

CHECKPOINT = Format("checkpoint", version=6, max_bytes=2**38)
_SCORE = "score", "deviation", "episodes"
_NOT_ENDED = 0  # how the file says that a phase is still to finish


def save_checkpoint(path: Path, evolution: Evolution[Any], history: list[Record]) -> None:
    search_header, search_arrays = evolution.search._stored()
    champion, is_raised = evolution.champion, evolution.max_steps != evolution.task.traits.max_steps
    header = {
        "settings": as_toml(evolution.settings.flat()),
        "named": sorted(evolution.settings.named),
        "device": evolution.device.name,
        "evaluator": evolution.task.evaluator_name,
        "spaces": evolution.interface.spaces_json(),
        "task": evolution.task.info(),
        "warmed_up": evolution.warmed_up,
        "evaluations": evolution.evaluations,
        "env_steps": evolution.env_steps,
        "failures": evolution.failures._asdict(),
        "changed_at": evolution.changed_at,
        "raised_max_steps": evolution.max_steps if is_raised else None,
        "validation": champion and {n: getattr(champion.validation, n) for n in _SCORE},
        "search": search_header,
    }
    wage, fine = evolution.survival_rewards
    ends = chain(evolution.phase_starts[1:], repeat(_NOT_ENDED))
    for phase, ended_at in zip(evolution.plan.phases[:-1], ends, strict=False):
        header[phase.name] = {"wage": wage, "fine": fine, "ended_at": ended_at}
    arrays = under("search", search_arrays) | evolution.interface.arrays()
    arrays |= under("opponents", evolution.opponents)
    if evolution.polishing:
        arrays |= under("polishing", evolution.polishing.arrays())
    for number, learner in enumerate(evolution.learners):
        arrays |= under(f"learners/{number}", learner)
    columns = np.array(history, np.float64).reshape(-1, len(Record._fields)).T
    arrays |= under("history", dict(zip(Record._fields, columns, strict=True)))
    if champion:
        arrays["champion"] = champion.policy.genome
    if champion and champion.returns is not None:
        arrays["validation_returns"] = champion.returns
    CHECKPOINT.save(path, header, arrays)


@dataclass(frozen=True)
class Checkpoint:
    path: Path
    header: Header
    arrays: Arrays
    settings: dict[str, Any]
    history: list[Record]
    written_settings: dict[str, Any]  # before any upgrade, as config.toml was written with them

    @classmethod
    def load(cls, path: Path) -> "Checkpoint":
        with CHECKPOINT.open_as_written(path) as (header, arrays):
            written = tomllib.loads(header["settings"])
            CHECKPOINT.upgrade(header, arrays)
            columns = within("history", arrays)
            typed = (map(kind, columns[name]) for name, kind in Record.__annotations__.items())
            history = [Record(*row) for row in zip(*typed, strict=True)]
            return cls(path, header, arrays, tomllib.loads(header["settings"]), history, written)

    def edits_in(self, config: Mapping[str, Any]) -> dict[str, Any]:
        """Return the settings that the user has changed in the run's config.toml.

        The others may be those of an earlier version, and must not undo their upgrade.
        """
        written = self.written_settings
        return {name: value for name, value in config.items() if value != written.get(name)}

    def observations(self) -> Space:
        with CHECKPOINT.interpreting(self.path):
            return space_from_json(self.header["spaces"]["observations"])

    def restore(self, evolution: Evolution[Any]) -> None:
        spaces, layout, header = evolution.task.traits.interface, evolution.plan.layout, self.header
        with CHECKPOINT.interpreting(self.path):
            fingerprint = evolution.task.info().get("fingerprint")
            if header["task"].get("fingerprint") != fingerprint:
                raise UsageError(
                    f"the table has changed since {self.path} was written; restore it, or start "
                    "from this run with --from"
                )
            if header["spaces"] != spaces.spaces_json():
                raise UsageError(
                    f"the task's spaces have changed since {self.path} was written; restore them, "
                    "or start a new run"
                )
            evolution.interface = spaces.with_arrays(self.arrays)
            for stored in (header[phase.name] for phase in evolution.plan.phases[:-1]):
                evolution.survival_rewards = SurvivalRewards(stored["wage"], stored["fine"])
                if stored["ended_at"] != _NOT_ENDED:
                    evolution.begin_phase(stored["ended_at"])
            evolution.search._restore(header["search"], within("search", self.arrays))
            evolution.warmed_up = bool(header["warmed_up"])
            evolution.evaluations, evolution.env_steps = header["evaluations"], header["env_steps"]
            evolution.failures = Failures(**header["failures"])
            evolution.changed_at = header["changed_at"]
            evolution.max_steps = header["raised_max_steps"] or evolution.max_steps
            learners = (within(f"learners/{number}", self.arrays) for number in count())
            evolution.learners = tuple(takewhile(bool, learners))
            evolution.opponents = within("opponents", self.arrays)
            if polishing := within("polishing", self.arrays):
                evolution.polishing = Polishing.from_arrays(polishing)
            if header["validation"]:
                genome = shaped(self.arrays["champion"], layout.shape)
                policy = Policy(genome, evolution.interface, layers=layout.layers)
                evolution.champion = Champion(
                    policy, Score(**header["validation"]), self.arrays.get("validation_returns")
                )


def stored_survivors(path: Path, layout: Layout) -> Array:
    """Return the genomes that a checkpoint's strategy kept, best first, in the run's `layout`."""
    with CHECKPOINT.open(path) as (header, arrays):
        parents = arrays.get("search/state/parents")
        if parents is None:
            return np.empty((0, *layout.shape), np.float32)
        searched = layout
        if layout.layers:  # a warm start searches narrower ones
            widths = tuple(header["search"]["arguments"]["layers"])
            searched = dataclasses.replace(layout, hidden=sum(widths), layers=widths)
        shaped(parents, (len(parents), *searched.shape))
        return parents if searched == layout else layout.resized(parents, searched)
