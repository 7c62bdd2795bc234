"""Say whether a run's result is good, and what to try if it is not."""

import math
import shlex
from bisect import bisect_right
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from ..run.records import Result

_MARGIN = 2  # standard errors within which two scores count as tied
TABLE_BASELINES = {
    "trivial": "a constant guess",
    "linear": "a linear model",
    "trees": "boosted trees",
}


def verdict(result: "Result") -> str:
    """Compare the score with the threshold and the baselines, as far as there are any."""
    threshold, comparison = result.threshold, _against_baselines(result)
    if threshold is None:
        unknown = "the task sets no score that counts as solved"
        if "rows" in result.details or _fails_baselines(result):
            return comparison
        return f"{comparison}; {unknown}" if comparison else unknown
    is_close = abs(result.score - threshold) < _MARGIN * result.standard_error
    text = "solved: the score reaches" if result.solved else "not solved: the score is short of"
    text += f" the threshold of {threshold:g}" + ", though only within its noise" * is_close
    return f"{text}; {comparison}" if comparison else text


def advice(result: "Result") -> str | None:
    """Suggest how to get a better score, or return None if there is no sign that one exists."""
    is_poor = _fails_baselines(result) or (result.threshold is not None and not result.solved)
    steps = int(float(f"{2.1 * result.env_steps:.2g}"))  # about double, as a round number
    doubled = {
        "time_limit": f"--time-limit {2 * math.ceil(result.seconds)}",
        "steps": f"--steps {steps}",
        "generations": f"--generations {2 * result.generations}",
    }.get(result.stopped_by)
    if doubled and (is_poor or (not result.solved and _was_improving(result))):
        why = "search for longer" if is_poor else "it was still improving, so search for longer"
        return f"{why}: evolve resume {shlex.quote(str(result.out))} {doubled}"
    if not is_poor:
        return None
    if result.stopped_by == "threshold":
        return "validation reached the threshold, so ask for more: resume with a higher --stop-at"
    hidden_state = ", or --memory 4 if the observation hides part of the state"
    return "another --seed, or a larger network with --layers" + hidden_state * bool(
        result.env_steps
    )


def _against_baselines(result: "Result") -> str:
    if _is_constant(result):
        return "the champion has no links, so it ignores what it observes"
    if "beats_baselines" in result.details:
        clearly = "clearly" if result.details["beats_baselines"] else "not clearly"
        return f"the champion is {clearly} better than the baselines"
    groups: dict[str, list[str]] = {}
    for name, score in result.details.get("baselines", {}).items():
        groups.setdefault(_standing(result, score), []).append(TABLE_BASELINES[name])
    return "; ".join(f"{how} {' and '.join(names)}" for how, names in groups.items())


def _is_constant(result: "Result") -> bool:
    """Return whether a policy has one action, which may still beat the few constants tried."""
    return "beats_baselines" in result.details and not result.policy.links


def _standing(result: "Result", baseline: float) -> str:
    if abs(result.score - baseline) <= _MARGIN * result.standard_error:
        return "within noise of"
    return "better than" if result.score > baseline else "worse than"


def _fails_baselines(result: "Result") -> bool:
    if "rows" not in result.details:
        return _is_constant(result) or not result.details.get("beats_baselines", True)
    standings = {name: _standing(result, x) for name, x in result.details["baselines"].items()}
    return standings["trivial"] != "better than" or "worse than" in standings.values()


def _was_improving(result: "Result") -> bool:
    """Return whether the last quarter of the search made over 5% of the total gain."""
    # Generations grow longer during a run, so the quarter is one of steps or evaluations.
    work = [record.env_steps or record.evaluations for record in result.history]
    scores = [record.validation for record in result.history]
    if len(scores) < 2:
        return False
    recent = scores[-1] - scores[max(bisect_right(work, 3 / 4 * work[-1]) - 1, 0)]
    return recent > max(scores[-1] - scores[0], 0) / 20
