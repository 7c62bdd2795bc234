"""Compile a run's class, or say in one line why it stays in Python."""

from collections.abc import Mapping
from typing import Any

from ...compiler.program import Refusal
from ...errors import EvoError, UsageError
from ..gym.survey import Survey
from ..settings import TaskSettings
from ..task import Listener
from .evaluator import ClassEvaluator, ClassTask, NeedsPython, Revision


def compiled_class(
    task: ClassTask,
    survey: Survey,
    settings: TaskSettings,
    name: str,
    listener: Listener,
    recorded: Mapping[str, Any] | None,
) -> ClassEvaluator | None:
    """Return the class's evaluator, or None if it stays in Python.

    Raises: UsageError if it does not compile, and the user has asked for compiled code.
    """
    stored = (recorded or {}).get("revision", {})
    revision = Revision(**{**stored, "seeds": tuple(stored.get("seeds", ()))})
    try:
        return opened(task, survey, revision)
    except (Refusal, NeedsPython) as obstacle:
        problem = f"{name} stays in Python: {obstacle}"
    if settings.evaluator == "compiled":
        raise UsageError(f"{problem}; see evolve check, or use the gymnasium evaluator")
    listener.note(problem)
    return None


def opened(
    task: ClassTask, survey: Survey, revision: Revision, is_hasty: bool = True
) -> ClassEvaluator:
    """Compile a class, and return its evaluator. Raises Refusal or NeedsPython."""
    if task.descriptors == "task":
        raise NeedsPython("the descriptors in its info are not compiled; give places to observe")
    try:
        evaluator = ClassEvaluator(task, revision, is_hasty)
    except (Refusal, NeedsPython):
        raise
    except EvoError as error:  # the run meets it again, under its guards
        raise NeedsPython(str(error).partition("\n")[0].removesuffix(":")) from None
    except Exception as error:  # whatever a class holds, it must still run
        raise NeedsPython(f"the compiler failed on it, with {error!r:.200}") from error
    if survey.cycle > 1 and evaluator.moves_on():
        evaluator.close()
        raise NeedsPython(
            "each reset moves on from the one before, as through days of data; draw the day from "
            "self.np_random"
        )
    return evaluator
