"""Upgrades of a saved search. Checkpoints reuse them for the search that they hold."""

from typing import Any

import numpy as np


def to_version_2(header: dict[str, Any], arrays: dict[str, Any]) -> None:
    header["arguments"].setdefault("activations", ["tanh"])
    header["arguments"].setdefault("biases", True)


def to_version_3(header: dict[str, Any], arrays: dict[str, Any]) -> None:
    for name, size in {"fingerprints": 0, "counts": 0, "means": 0, "noise": 1}.items():
        arrays.setdefault(f"evidence/{name}", np.zeros(size))
    # `luck` is the largest change that noise has made in a genome's score. Version 2 kept only the
    # variance of the noise, so estimate it as three standard deviations.
    arrays["evidence/luck"] = 3 * np.sqrt(arrays["evidence/noise"])


def to_version_4(header: dict[str, Any], arrays: dict[str, Any]) -> None:
    if header["arguments"]["strategy"] == "ppo":  # these arguments had no effect outside a run
        for name in ("discount", "epochs", "halving_steps"):
            header["arguments"].pop(name, None)


def to_version_5(header: dict[str, Any], arrays: dict[str, Any]) -> None:
    state_to_version_5(arrays, "state/")


def state_to_version_5(arrays: dict[str, Any], prefix: str = "") -> None:
    """Upgrade a MAP-Elites archive, by recording one noise-free trial for each elite."""
    if all(prefix + name in arrays for name in ("edges", "places", "descriptors")):
        del arrays[f"{prefix}places"]
        shape = arrays[f"{prefix}descriptors"].shape
        arrays[f"{prefix}variances"], arrays[f"{prefix}trials"] = np.zeros(shape), np.ones(shape[0])
        arrays[f"{prefix}is_noisy"] = np.array([False])
