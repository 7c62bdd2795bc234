"""Upgrades of a table's encoding, which champions, checkpoints and pickled models all hold."""

from typing import Any


def mark_as_legacy(encoding: dict[str, Any]) -> None:
    """Upgrade an encoding from before splines, amounts and times of day.

    An upgrade cannot change the user's data file. So the `legacy` flag makes evo parse that file by
    the old rules, which give the same rows that the model was trained and tested on.
    """
    encoding.setdefault("legacy", True)
    for column in encoding["features"]["inputs"]:
        if column["kind"] != "category":
            column.setdefault("amounts", False)
            column.setdefault("splines", [])
            column.setdefault("utc_offsets", [])
        if column["kind"] == "date":
            column.setdefault("last_year", 2068)


def table_to_0_2(info: dict[str, Any]) -> None:
    """Record the behaviour before release 0.2: a random split, and cp1252 or latin-1 code pages."""
    info["split"] = {"time": [], "tested_from": None, "sizes": [], "may_overlap": False}
    info["encoding"]["code_pages"] = ["cp1252", "latin-1"]
