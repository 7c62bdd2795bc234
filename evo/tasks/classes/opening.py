"""Compile a run's class, or say in one line why it stays in Python."""

from collections.abc import Mapping
from contextlib import ExitStack
from dataclasses import replace
from typing import Any

from ...compiler.program import Refusal
from ...errors import EvoError, UsageError
from ..gym.survey import Survey
from ..settings import TaskSettings
from ..task import BEHAVIOURS, Listener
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

    On a resume, `recorded` is the task's information from the checkpoint.

    Raises: EvoError if the class does not compile, and either the user asked for the compiled
    evaluator or a compiled run is being resumed.
    """
    stored = (recorded or {}).get("revision", {})
    revision = Revision(**{**stored, "seeds": tuple(stored.get("seeds", ()))})
    try:
        return opened(task, survey, revision)
    except (Refusal, NeedsPython) as obstacle:
        problem, cause = str(obstacle), obstacle.__cause__
    if recorded is None and settings.evaluator != "compiled":
        listener.note(f"{name} stays in Python: {problem}")
        return None
    if isinstance(cause, EvoError):  # the user's own code failed
        raise cause
    if recorded is not None:  # the stored plan and learners are those of compiled code
        raise UsageError(
            f"this run was compiled, and {name} no longer is: {problem}; restore it, or start from "
            "this run with --from"
        )
    raise UsageError(
        f"{name} stays in Python: {problem}; see evolve check, or use the gymnasium evaluator"
    )


def opened(
    task: ClassTask, survey: Survey, revision: Revision, fails_fast: bool = True
) -> ClassEvaluator:
    """Compile a class, and return its evaluator. Raises Refusal or NeedsPython."""
    if task.descriptors == "task":
        raise NeedsPython("the descriptors in its info are not compiled; give observation indices")
    if task.descriptors in BEHAVIOURS:
        raise NeedsPython("its robot's descriptors are read from MuJoCo's own data")
    task = replace(task, reward_terms=survey.reward_terms)
    try:
        return _checked(ClassEvaluator(task, revision, fails_fast), survey)
    except (Refusal, NeedsPython):
        raise
    except EvoError as error:  # the run will hit it again in a worker, and report it
        raise NeedsPython(str(error).partition("\n")[0].removesuffix(":")) from error
    except Exception as error:  # a compiler bug must not stop the class from running in Python
        raise NeedsPython(f"the compiler failed on it, with {error!r:.200}") from error


def _checked(evaluator: ClassEvaluator, survey: Survey) -> ClassEvaluator:
    """Draw start states now, so that a failure can still make the class fall back to Python."""
    with ExitStack() as on_failure:
        on_failure.callback(evaluator.close)
        if survey.cycle > 1 and evaluator.moves_on():
            raise NeedsPython(
                "reset depends on earlier resets, as when it advances through a data set; choose "
                "the start with self.np_random"
            )
        evaluator.is_random()
        on_failure.pop_all()
    return evaluator
