"""Figures on standard output, for people or as JSON."""

import dataclasses
import json
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from ..api import Result

_REASONS = {
    "threshold": "validation cleared the threshold",
    "patience": "validation stopped improving",
    "generations": "the generation budget was spent",
    "time_limit": "the time limit was reached",
}


def print_json(figures: dict[str, Any]) -> None:
    print(json.dumps(figures, default=str))


def print_result(result: "Result", as_json: bool) -> None:
    from ..run.directory import RunDirectory

    if as_json:
        names = (field.name for field in dataclasses.fields(result))
        print_json({n: getattr(result, n) for n in names if n not in ("policy", "history")})
        return
    score = score_text(result.score, result.standard_error, result.test_episodes)
    if result.threshold is not None:
        score += f": {'solved' if result.solved else 'not solved'} (threshold {result.threshold:g})"
    work = (
        f"{result.env_steps:,} steps" if result.env_steps else f"{result.evaluations:,} evaluations"
    )
    directory = RunDirectory(result.out)
    print_table(
        {
            "held-out score": score,
            "search": f"{result.generations:,} generations, {work}, "
            f"{result.seconds:.1f} s on the {result.device}",
            "ended because": _REASONS[result.stopped_by],
            "champion": directory.champion,
            "fitness curve": directory.plot,
        }
    )


def score_text(score: float, standard_error: float, episodes: int) -> str:
    return f"{score:.5g} +/- {standard_error:.2g} over {episodes:,} episode{'s' * (episodes > 1)}"


def print_table(rows: dict[str, Any]) -> None:
    width = max(map(len, rows))
    for name, value in rows.items():
        if isinstance(value, dict):
            value = [f"{key} {item}" for key, item in value.items()]
        text = ", ".join(value) if isinstance(value, list) else value or "none"
        print(f"{name.replace('_', ' '):{width}}  {text}")
