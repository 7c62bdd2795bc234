"""Upgrades of a saved search. A checkpoint shares those of the search's header."""

from typing import Any

import numpy as np


def to_version_2(header: dict[str, Any], arrays: dict[str, Any]) -> None:
    header_to_version_2(header)


def to_version_3(header: dict[str, Any], arrays: dict[str, Any]) -> None:
    for name, size in {"fingerprints": 0, "counts": 0, "means": 0, "noise": 1}.items():
        arrays.setdefault(f"evidence/{name}", np.zeros(size))
    # Version 2 kept only the variance of the noise, so its luck is taken as three deviations.
    arrays["evidence/luck"] = 3 * np.sqrt(arrays["evidence/noise"])


def header_to_version_2(header: dict[str, Any]) -> None:
    header["arguments"].setdefault("activations", ["tanh"])
    header["arguments"].setdefault("biases", True)


def to_version_4(header: dict[str, Any], arrays: dict[str, Any]) -> None:
    if header["arguments"]["strategy"] == "ppo":  # they had no effect outside a run
        for name in ("discount", "epochs", "halving_steps"):
            header["arguments"].pop(name, None)
