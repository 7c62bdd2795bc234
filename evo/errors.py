"""The errors that a user is meant to read. Each message names the cause and the remedy."""

from collections.abc import Iterator
from contextlib import contextmanager


class EvoError(Exception):
    """Something failed, and the message says what to do about it."""


class UsageError(EvoError, ValueError):
    """A setting or an argument cannot be used as given."""


def install_command(extra: str) -> str:
    return f'`pip install ".[{extra}]"` in evo\'s folder'


@contextmanager
def needing_extra(extra: str, what: str) -> Iterator[None]:
    """Turn a failed import into an error that says which extra to install."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise UsageError(f"{what} needs the {extra} extra; run {install_command(extra)}") from error
