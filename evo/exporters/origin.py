"""The names that an export records of where it came from."""

from typing import NamedTuple


class Origin(NamedTuple):
    """An export's file, task and network. Each is the user's text, and may hold any character."""

    name: str  # the file's name, without its suffix
    task: str  # empty where the champion has recorded none
    survivor: str = ""  # which of the run's networks was exported; empty for the champion


def body_file_of(name: str) -> str:
    """Return the name of the file beside an export that holds its evolved body."""
    return f"{name}-body.xml"
