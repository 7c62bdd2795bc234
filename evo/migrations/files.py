"""The upgrade functions of each kind of stored file."""

from collections.abc import Callable
from typing import Any

from . import champion, checkpoint, neat_checkpoint, search

Upgrade = Callable[[dict[str, Any], dict[str, Any]], None]  # changes a header and its arrays


def _unchanged(header: dict[str, Any], arrays: dict[str, Any]) -> None:
    """Do nothing, for a version whose additions were all optional."""


# The first function of a list upgrades version 1 to version 2, and the last gives the current one.
UPGRADES: dict[str, list[Upgrade]] = {
    "champion": [
        _unchanged,
        _unchanged,
        _unchanged,
        _unchanged,
        champion.to_version_6,
        champion.to_version_7,
        champion.to_version_8,
        champion.to_version_9,
        _unchanged,
    ],
    "checkpoint": [
        checkpoint.to_version_2,
        checkpoint.to_version_3,
        checkpoint.to_version_4,
        checkpoint.to_version_5,
        checkpoint.to_version_6,
        checkpoint.to_version_7,
        checkpoint.to_version_8,
        checkpoint.to_version_9,
        checkpoint.to_version_10,
    ],
    "search": [search.to_version_2, search.to_version_3, search.to_version_4, search.to_version_5],
    "neat checkpoint": [neat_checkpoint.to_version_2],
}
