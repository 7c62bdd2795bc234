"""The checkpoint: all of a run's state between two generations. docs/runs.md describes it."""

import dataclasses
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from ...arrays import Array
from ...errors import UsageError
from ...network.body import Body
from ...network.layout import Layout
from ...network.policy import Policy
from ...network.spaces import Space, space_from_json
from ...storage import Arrays, Format, Header, shaped, under, within
from ...toml_text import as_toml
from ..loop.evolution import Evolution
from ..loop.failures import Failures
from ..loop.front import Champion
from ..loop.shaping import SurvivalRewards
from ..records import Record, Score, term_columns

CHECKPOINT = Format("checkpoint", version=10, max_bytes=2**38)
_SCORE = "score", "deviation", "episodes"
# Attributes of the judge that the header holds as they are.
_PLAIN = "warmed_up", "evaluations", "env_steps", "changed_at", "first_score", "episode_length"


def save_checkpoint(path: Path, evolution: Evolution, history: list[Record]) -> None:
    judge, to_host = evolution.judge, evolution.device.to_host
    champion, is_raised = judge.champion, judge.max_steps != evolution.task.traits.max_steps
    header = {name: getattr(judge, name) for name in _PLAIN} | {
        "settings": as_toml(evolution.settings.flat()),
        "named": sorted(evolution.settings.named),
        "plan": evolution.plan.stored(),
        "phase_starts": evolution.phase_starts,
        "searched_layers": evolution.method.layout.layers,
        "device": evolution.device.name,
        "evaluator": evolution.task.evaluator_name,
        "spaces": _without_names(judge.interface.spaces_json()),
        "task": evolution.task.info(),
        "failures": judge.failures._asdict(),
        "survival_rewards": judge.survival_rewards._asdict(),
        "raised_max_steps": judge.max_steps if is_raised else None,
        "validation": champion and {n: getattr(champion.validation, n) for n in _SCORE},
    }
    state = {n: a if isinstance(a, np.ndarray) else to_host(a) for n, a in evolution.state.items()}
    arrays = under("state", state) | judge.interface.arrays() | under("opponents", judge.opponents)
    columns = np.array(history, np.float64).reshape(-1, len(Record._fields)).T
    arrays |= under("history", dict(zip(Record._fields, columns, strict=True)))
    arrays |= under("archive", evolution.archive)
    if evolution.inherited:
        arrays["inherited"] = evolution.inherited.genome
    if champion:
        arrays["champion"] = champion.policy.genome
    if champion and champion.returns is not None:
        arrays["validation_returns"] = champion.returns
    if others := [member for member in judge.front if member is not champion]:
        arrays["front/genes"] = np.array([member.policy.genome for member in others])
        arrays["front/returns"] = np.array([member.returns for member in others])
    if judge.body:
        bodies = {str(m.policy.links): m.policy.body for m in judge.front} | {"run": judge.body}
        header["original_body"] = judge.body.original
        arrays |= under("bodies", {n: np.array(b.scales) for n, b in bodies.items() if b})
    if terms := term_columns(history):
        header["history_terms"], arrays["history_terms"] = list(terms), np.array([*terms.values()])
    measured = {str(m.policy.links): m.terms for m in judge.front if m.terms is not None}
    if measured:
        header["reward_terms"] = evolution.task.evaluator.reward_terms
        arrays |= under("validation_terms", measured)
    CHECKPOINT.save(path, header, arrays)


def _without_names(described: Any) -> Any:
    """Drop the names from spaces as JSON. A resume takes them from the task as it is then."""
    if isinstance(described, dict):
        kept = (key for key in described if key not in ("names", "choice_names"))
        return {key: _without_names(described[key]) for key in kept}
    return list(map(_without_names, described)) if isinstance(described, list) else described


@dataclass(frozen=True)
class Checkpoint:
    """A checkpoint that has been read and upgraded, and can restore an evolution."""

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
            rows = zip(*(columns[name] for name in Record._fields), strict=True)
            names = header.get("history_terms", ())
            terms = dict(zip(names, arrays.get("history_terms", ()), strict=True))
            history = [
                Record.of(row, {name: float(column[number]) for name, column in terms.items()})
                for number, row in enumerate(rows)
            ]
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

    def restore(self, evolution: Evolution) -> None:
        spaces, layout, header = evolution.task.traits.interface, evolution.plan.layout, self.header
        with CHECKPOINT.interpreting(self.path):
            fingerprint = evolution.task.info().get("fingerprint")
            if header["task"].get("fingerprint") != fingerprint:
                raise UsageError(
                    f"the table has changed since {self.path} was written; restore it, or start "
                    "from this run with --from"
                )
            if _without_names(header["spaces"]) != _without_names(spaces.spaces_json()):
                raise UsageError(
                    f"the task's spaces have changed since {self.path} was written; restore them, "
                    "or start a new run"
                )
            judge, arrays = evolution.judge, self.arrays
            vars(judge).update({name: header[name] for name in _PLAIN})
            judge.generation, judge.interface = len(self.history), spaces.with_arrays(arrays)
            judge.failures = Failures(**header["failures"])
            judge.survival_rewards = SurvivalRewards(**header["survival_rewards"])
            judge.max_steps = header["raised_max_steps"] or judge.max_steps
            judge.opponents = within("opponents", arrays)
            evolution.phase_starts = tuple(header["phase_starts"])
            evolution.state = evolution.method.restored(within("state", arrays), judge)
            evolution.archive = within("archive", arrays)

            bodies = {
                name: Body(header["original_body"], tuple(map(tuple, scales.tolist())))
                for name, scales in within("bodies", arrays).items()
            }
            if judge.body and judge.body.original != bodies["run"].original:
                raise UsageError(
                    f"the robot's shape has changed since {self.path} was written; restore its "
                    "model, or start a new run"
                )
            judge.body = bodies.get("run")

            def policy_of(genome: Array) -> Policy:
                policy = Policy(shaped(genome, layout.shape), judge.interface, layers=layout.layers)
                policy.body = bodies.get(str(policy.links), judge.body)
                return policy

            def member(genome: Array, score: Score, returns: Array | None) -> Champion:
                """Rebuild a member of the front. Reward terms with outdated names are dropped."""
                policy, names = policy_of(genome), tuple(header.get("reward_terms", ()))
                are_current = names and names == evolution.task.evaluator.reward_terms
                terms = arrays.get(f"validation_terms/{policy.links}") if are_current else None
                return Champion(policy, score, returns, terms)

            if "inherited" in arrays:
                evolution.inherited = policy_of(arrays["inherited"])
            if header["validation"]:
                validation = Score(**header["validation"]), arrays.get("validation_returns")
                judge.champion = member(arrays["champion"], *validation)
            if judge.champion and judge.champion.returns is not None:
                others = zip(
                    arrays.get("front/genes", ()), arrays.get("front/returns", ()), strict=True
                )
                members = [member(genes, Score.of(own), own) for genes, own in others]
                judge.front = tuple(
                    sorted([judge.champion, *members], key=lambda m: m.policy.links)
                )


def stored_survivors(path: Path, layout: Layout) -> Array:
    """Return the genomes that a checkpoint's strategy kept, best first, in the run's `layout`.

    If the archive has been measured, they are in the order of the rows of archive.csv.
    """
    with CHECKPOINT.open(path) as (header, arrays):
        parents = arrays.get("state/parents")
        if parents is None:
            return np.empty((0, *layout.shape), np.float32)
        searched = layout
        if layout.layers:  # a warm start may have searched narrower layers
            widths = tuple(header["searched_layers"])
            searched = dataclasses.replace(layout, hidden=sum(widths), layers=widths)
        shaped(parents, (len(parents), *searched.shape))
        parents = parents[arrays.get("archive/parent", slice(None))]
        return parents if searched == layout else layout.resized(parents, searched)
