"""Upgrades of a run's checkpoint."""

from typing import Any

import numpy as np

from . import search
from .encoding import mark_as_legacy, table_to_0_2
from .settings import editing, run_settings_to_0_3, task_settings_to_0_2


def to_version_2(header: dict[str, Any], arrays: dict[str, Any]) -> None:
    header.setdefault("task", {})
    header.setdefault("failures", {"episodes": 0, "seeds": 0, "failed_seeds": 0})
    header.setdefault("changed_at", 0)
    if (validation := header["validation"]) and "encoding" not in header["task"]:
        # The earliest files kept only the mean, which then stands for each episode's return.
        returns = np.full(validation["episodes"], validation["score"], np.float64)
        arrays.setdefault("validation_returns", returns)


def to_version_3(header: dict[str, Any], arrays: dict[str, Any]) -> None:
    search.to_version_2(header["search"], arrays)


def to_version_4(header: dict[str, Any], arrays: dict[str, Any]) -> None:
    header.setdefault("evaluator", None)  # not recorded, and no robot was compiled yet


def to_version_5(header: dict[str, Any], arrays: dict[str, Any]) -> None:
    if "encoding" in header["task"]:
        mark_as_legacy(header["task"]["encoding"])


def to_version_6(header: dict[str, Any], arrays: dict[str, Any]) -> None:
    if "encoding" in header["task"]:
        table_to_0_2(header["task"])
    with editing(header, "settings") as settings:
        has_played = len(arrays["history/generation"]) > 0
        task_settings_to_0_2(settings, "opponents/genes" in arrays if has_played else None)
        settings.setdefault("biases", True)
        # Older files did not record which settings the user gave, so count them all as given.
        header["named"] = sorted(settings)
    header["raised_max_steps"] = None


def to_version_7(header: dict[str, Any], arrays: dict[str, Any]) -> None:
    """Keep the networks of the search and the actors of its learners.

    The learners' critics and optimiser moments are dropped, and start anew.
    """
    old, phases = header.pop("search"), [header.pop(n, None) for n in ("opening", "learners")]
    begun = [phase for phase in phases if phase]
    header["phase_starts"] = [0, *(phase["ended_at"] for phase in begun if phase["ended_at"])]
    bonus, penalty = (begun[-1][name] if begun else 0.0 for name in ("wage", "fine"))
    header["survival_rewards"] = {"alive_bonus": bonus, "termination_penalty": penalty}
    header["searched_layers"] = old["arguments"].get("layers") or []
    scores, lengths = arrays["history/validation"], arrays.get("learners/0/lengths")
    header["first_score"] = (
        float(scores[header["changed_at"] :][0]) if len(scores) > header["changed_at"] else None
    )
    header["episode_length"] = None if lengths is None else float(lengths[0])
    header["plan"] = None  # older versions stored no plan, and made one at each resume

    learners = _folded_learners(arrays, old["arguments"])
    if "search/best" in arrays and not header["validation"]:
        arrays["inherited"] = arrays["search/best"]
    for name in list(arrays):
        if name.startswith("search/state/"):
            arrays[name.removeprefix("search/")] = arrays[name]
        if name.startswith(("search/", "learners/", "polishing/")):
            del arrays[name]
    if learners and old["arguments"]["strategy"] == "ppo":
        parent = arrays["state/parents"][0]
        others = [genes for genes in learners if not np.allclose(genes, parent, atol=1e-5)]
        arrays["state/parents"] = np.array([parent, *others])

    with editing(header, "settings") as settings:
        run_settings_to_0_3(settings)
        # `links` asked for a single pruning, which was done before the first checkpoint.
        settings.pop("links", None)
        if learners:  # learners that are not in the file had already been eliminated
            settings["population"] = len(learners)
        header["named"] = sorted(settings.keys() & header["named"])


def to_version_8(header: dict[str, Any], arrays: dict[str, Any]) -> None:
    """Drop the learners' unfinished episodes, since their memory layout has changed."""
    for name in ("states", "clocks"):
        arrays.pop(f"state/learners/open/{name}", None)


def to_version_9(header: dict[str, Any], arrays: dict[str, Any]) -> None:
    """Drop the learners' unfinished episodes, since a robot's state has gained fields.

    The reward terms and hyperparameters that this version added are optional, so need no upgrade.
    """
    for name in ("memories", "clocks"):
        arrays.pop(f"state/learners/open/{name}", None)


def to_version_10(header: dict[str, Any], arrays: dict[str, Any]) -> None:
    """Drop the learners' unfinished episodes, since a robot's state has gained a field."""
    search.to_version_5(header, arrays)
    to_version_9(header, arrays)


def _folded_learners(arrays: dict[str, Any], search: dict[str, Any]) -> list[Any]:
    """Return each learner's actor, with the standardising of its inputs folded into the weights."""
    actors: list[Any] = []
    while (own := f"learners/{len(actors)}/") + "actor" in arrays:
        genes, (mean, square) = arrays[own + "actor"][0].copy(), arrays[own + "inputs"]
        first = genes
        # A layered genome is flat, and starts with the first layer's biases and weights.
        if genes.ndim == 1:
            first = genes[: (1 + len(mean)) * search["layers"][0]].reshape(1 + len(mean), -1)
        # The number of inputs, not counting the memory units.
        seen = len(mean) - (search["outputs"] - arrays[own + "log_std"].size)
        centres = mean[:seen] * search.get("biases", True)
        first[1 : 1 + seen] /= np.sqrt(np.maximum(square[:seen] - centres**2, 0.01))[:, None]
        first[0] -= centres @ first[1 : 1 + seen]
        actors.append(genes)
    return actors
