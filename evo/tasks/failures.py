"""Report an exception in the user's code, with evo's own frames left out of the traceback."""

import traceback
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from ..errors import EvoError

_OURS = (str(Path(__file__).parents[1] / "_")[:-1], "<frozen ", contextmanager.__code__.co_filename)


class BrokenContract(Exception):
    """The user's code returned something that it should not have."""


def failure(doing: str, error: BaseException) -> EvoError:
    """Return the error to show for an exception in the user's code. `doing` names what failed."""
    if isinstance(error, BrokenContract):
        return EvoError(f"{doing} failed: {error}")
    report = traceback.TracebackException.from_exception(error)
    report.stack[:] = users_frames(report.stack)
    return EvoError(f"{doing} failed:\n{''.join(report.format()).rstrip()}")


def users_frames(stack: Iterable[traceback.FrameSummary]) -> list[traceback.FrameSummary]:
    return [frame for frame in stack if not frame.filename.startswith(_OURS)]


@contextmanager
def users_code(doing: str) -> Iterator[None]:
    try:
        yield
    except EvoError:
        raise
    except (Exception, SystemExit) as error:
        raise failure(doing, error) from None
