"""Print the results of commands on standard output, for people or as JSON."""

import dataclasses
import json
import math
import shlex
from typing import TYPE_CHECKING, Any

from ..report.text import printable
from ..tables.words import counted
from .verdict import TABLE_BASELINES, advice, verdict

if TYPE_CHECKING:
    from ..api.adapting import Adapted
    from ..run.records import Result, Score
    from ..tape.checking import Report

_REASONS = {
    "threshold": "the champion reached the target score in validation",
    "patience": "the champion stopped improving",
    "generations": "the limit on generations was reached",
    "steps": "the limit on steps was reached",
    "time_limit": "the time limit was reached",
}
_DEVICES = {"cpu": "CPU", "cuda": "GPU"}
# How many names `show` lists in a row, and how many inputs it ranks by sensitivity.
_MOST_NAMES, _MOST_RANKED = 8, 5


def print_json(figures: dict[str, Any]) -> None:
    print(json.dumps(figures, default=str))


def print_obstacles(task: str, found: Any) -> None:
    count = counted(len(found.obstacles), "obstacle")
    print(printable(f"{task} compiles" if found.compiled else f"{task} does not compile: {count}"))
    for each in found.obstacles:
        where = f"{each.file}, line {each.line}: {each.code}" if each.line else each.file or task
        print(f"\n{printable(where)}\n  {printable(each.remedy)}")
    for note in found.notes:
        print(f"\nnote: {printable(note)}")


def print_result(result: "Result", as_json: bool) -> None:
    from ..run.store.directory import RunDirectory

    if as_json:
        names = (field.name for field in dataclasses.fields(result))
        figures = {
            n: getattr(result, n) for n in names if n not in ("policy", "history", "details")
        }
        print_json(figures | {"links": result.policy.links} | result.details)
        return
    score = score_text(
        result.score,
        result.standard_error,
        result.test_episodes,
        "row" if "rows" in result.details else "episode",
        result.details.get("cut_at"),
    )
    details, directory = result.details, RunDirectory(result.out)
    work = counted(
        result.env_steps or result.evaluations, "step" if result.env_steps else "evaluation"
    )
    generations, device = counted(result.generations, "generation"), _DEVICES[result.device]
    rows = {
        "verdict": verdict(result),
        **_score_rows(f"{details.get('metric', '')} {score}".lstrip(), details),
        **_match_row(details),
        **(_table_rows if "rows" in details else _baseline_rows)(details),
        **_terms_row(details),
        **_archive_rows(details, directory.archive),
        "search": f"{generations}, {work}, {result.seconds:.1f} s (device: {device})",
        "ended because": _REASONS[result.stopped_by],
        "champion": f"{directory.champion}, with {counted(result.policy.links, 'link')}",
        "body": result.policy.body and directory.body,
        "fitness curve": result.history and directory.plot,
        "what to try": advice(result),
        "to read it": f"evolve show {shlex.quote(str(result.out))}",
    }
    print_table({name: value for name, value in rows.items() if value})


def _archive_rows(details: dict[str, Any], table: object) -> dict[str, Any]:
    if "coverage" not in details:
        return {}
    text = (
        "a network for {elites:,} of {cells:,} behaviours ({coverage:.0%}); the best scores "
        "{best_score:.5g}, and the QD-score is {qd_score:.5g}"
    )
    episodes = counted(details["archive_episodes"], "new episode")
    return {"archive": text.format(**details), "listed in": f"{table}, each scored on {episodes}"}


def print_score(score: "Score", as_json: bool) -> None:
    if as_json:
        figures = {name: value for name, value in vars(score).items() if value is not None}
        print_json(figures | {"standard_error": score.standard_error})
    else:
        text = score_text(
            score.score, score.standard_error, score.episodes, score.unit, score.cut_at
        )
        print_table(_score_rows(text, score.remarks(), "score") | _match_row(vars(score)))


def print_sweep(sweep: dict[str, Any]) -> None:
    from ..sweeps.summary import cell_text

    figures = "mean score", "deviation", "solved", "generations", "steps", "seconds", "links"
    rows = [[*sweep["summary"][0]["settings"], *figures]]
    rows += [
        [
            *map(cell_text, point["settings"].values()),
            f"{point['score']:.5g}",
            "" if point["deviation"] is None else f"{point['deviation']:.3g}",
            f"{point['solved']} of {point['seeds']}",
            f"{point['generations']:,.0f}",
            f"{point['env_steps']:,.0f}",
            f"{point['seconds']:.1f}",
            f"{point['links']:,.0f}",
        ]
        for point in sweep["summary"]
    ]
    _print_columns(rows)
    print_table({"every run": sweep["table"], "comparison": sweep["plot"]})


def print_adapted(adapted: "Adapted", as_json: bool) -> None:
    from ..report.archive import survivor_text
    from ..run.store.directory import RunDirectory

    info = adapted.policy.info
    if as_json:
        figures = {name: value for name, value in vars(adapted).items() if name != "policy"}
        figures["trials"] = [  # JSON has no NaN
            trial._asdict() | {"score": trial.score if math.isfinite(trial.score) else None}
            for trial in adapted.trials
        ]
        print_json(figures | {name: info[name] for name in ("cut_at", "score_is") if name in info})
        return
    trials = [
        [str(n), str(t.survivor), f"{t.archive_score:.5g}", f"{t.score:.5g}", f"{t.steps:,}"]
        for n, t in enumerate(adapted.trials, 1)
    ]
    _print_columns([["trial", "survivor", "archive score", "score", "steps"], *trials])
    rows = {"chosen": survivor_text(info)}
    if adapted.score is not None:
        test = adapted.score, adapted.standard_error or 0, adapted.test_episodes
        rows |= _score_rows(score_text(*test, "episode", info.get("cut_at")), info)
    if adapted.champion_score is not None:
        score, error = adapted.champion_score, adapted.champion_standard_error
        rows["old champion"] = f"{score:.5g} +/- {error:.2g} on the same episodes"
    print_table(rows | {"champion": RunDirectory(adapted.out).champion})


def _print_columns(rows: list[list[str]]) -> None:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        print("  ".join(map(str.rjust, row, widths)))
    print()


def print_network(figures: dict[str, Any]) -> None:
    hidden, dead, score = figures["hidden"], figures["dead_links"], figures["score"]
    first = figures["sensitivities"][:_MOST_RANKED]
    ranked = ", ".join(f"{name} {share:.0%}" for name, share in first if share >= 0.005)
    rows = {
        "task": figures["task"],
        **({"survivor": str(figures["survivor"]["row"])} if "survivor" in figures else {}),
        **_score_rows(
            "" if score is None else f"{score:.5g}{_cut(figures.get('cut_at'))}", figures
        ),
        "inputs": _some(figures["inputs"]),
        "matter most": ranked and f"{ranked} (overlapping shares of the outputs' variance)",
        "unused inputs": _some(figures["unused_inputs"]),
        "hidden nodes": [f"{count:,} {activation}" for activation, count in hidden.items()] or None,
        "outputs": _some(figures["outputs"]),
        "links": f"{figures['links']:,}" + f", and {dead:,} that change nothing" * bool(dead),
        "drawing": figures["out"],
    }
    print_table(rows | ({"body drawing": figures["body_out"]} if "body" in figures else {}))
    if parts := figures.get("body"):
        print()
        line = "length x{length:.2f}, thickness x{thickness:.2f}".format
        print_table({printable(name): line(**factors) for name, factors in parts.items()})
    if figures["formulas"]:
        print("", *map(printable, figures["formulas"]), sep="\n")
    else:
        print("\nThe formulas are too long to read here; --json has them.")


def print_replay(figures: dict[str, Any]) -> None:
    line = "score {score:.5g} after step {steps:,}, with seed {seed}"
    rows = {
        f"survivor {each['survivor']}": line.format(**figures | each)
        for each in figures["survivors"]
    } or {"episode": line.format(**figures)}
    if figures["out"]:
        rows["replay"] = "{out}, at {speed:g}x speed".format(**figures)
    print_table(rows)


def _some(names: list[str]) -> str:
    rest = len(names) - _MOST_NAMES
    return ", ".join(names[:_MOST_NAMES]) + f" and {rest:,} more" * (rest > 0)


def print_gradient_checks(reports: dict[str, "Report"], as_json: bool) -> None:
    """Print, for each check, the entry that came nearest to failing."""
    checks = {
        name: {"passed": bool(report), "entries": len(report.entries)}
        | {key: getattr(report.worst, key) for key in ("numeric", "analytic", "error")}
        for name, report in reports.items()
    }
    if as_json:
        print_json({"passed": all(reports.values()), "checks": checks})
        return
    line = "{entries:>7}  {numeric:>15.9g}  {analytic:>15.9g}  {error:>7.1e}  "
    print_table(
        {"worst entry of": f"entries  {'numeric':>15}  {'analytic':>15}    error"}
        | {
            name: line.format(**c) + ("ok" if c["passed"] else "WRONG")
            for name, c in checks.items()
        }
    )


def score_text(
    score: float, standard_error: float, count: int, unit: str, cut_at: int | None = None
) -> str:
    return f"{score:.5g} +/- {standard_error:.2g} over {counted(count, unit)}{_cut(cut_at)}"


def _cut(steps: int | None) -> str:
    return f", cut at {steps:,} steps" if steps else ""


def _score_rows(text: str, details: dict[str, Any], name: str = "held-out score") -> dict[str, str]:
    meaning = details.get("score_is")
    return {"score": text, "which is": meaning} if meaning else {name: text}


def _baseline_rows(details: dict[str, Any]) -> dict[str, str]:
    from ..run.loop.baselines import NAMES

    if "baselines" not in details:
        return {}
    played = {name: counted(n, "episode") for name, n in details["baseline_episodes"].items()}
    scores = (
        f"{NAMES[name]} " + ("fails" if score is None else f"{score:.5g} ({played[name]})")
        for name, score in details["baselines"].items()
    )
    return {"baselines": ", ".join(scores)}


def _terms_row(details: dict[str, Any]) -> dict[str, dict[str, str]]:
    terms = sorted(details.get("reward_terms", {}).items(), key=lambda term: -term[1])
    return {"reward terms": {name: f"{mean:.4g}" for name, mean in terms}} if terms else {}


def _match_row(figures: dict[str, Any]) -> dict[str, str]:
    line = "{wins:,} won, {draws:,} drawn, {losses:,} lost"
    return {"games": line.format(**figures)} if "wins" in figures else {}


def _table_rows(details: dict[str, Any]) -> dict[str, str]:
    baselines = (f"{TABLE_BASELINES[name]} {x:.5g}" for name, x in details["baselines"].items())
    rows = {"baselines": ", ".join(baselines)}
    for name, found in details["targets"].items():
        scores = (f"{key.replace('_', ' ')} {found[key]:.5g}" for key in found if key != "task")
        rows[f"target {name!r}"] = f"{found['task']}: {', '.join(scores)}"
    rows["rows"] = ", ".join(f"{count:,} {part}" for part, count in details["rows"].items())
    if details["left_out"]:
        rows["left out"] = ", ".join(f"{n!r} ({why})" for n, why in details["left_out"].items())
    return rows


def print_table(rows: dict[str, Any]) -> None:
    width = max(map(len, rows))
    for name, value in rows.items():
        if isinstance(value, dict):
            value = [f"{key} {item}" for key, item in value.items()]
        text = ", ".join(value) if isinstance(value, list) else value or "none"
        print(f"{name:{width}}  {printable(text)}")
