"""The settings in a model's `<option>` element, and the names of MuJoCo's enumerations."""

from typing import Any, NamedTuple

import mujoco

Model = Any  # a mujoco.MjModel, or for the tracer a `TracedModel`

FREE, BALL, SLIDE, HINGE = (
    getattr(mujoco.mjtJoint, f"mjJNT_{name}").value for name in ("FREE", "BALL", "SLIDE", "HINGE")
)

# With at least these iterations and at most these tolerances, MuJoCo's solvers reach the optimum.
_NEWTON_ITERATIONS, _OTHER_ITERATIONS, _LINE_SEARCH_ITERATIONS = 10, 50, 10
_TOLERANCE, _LINE_SEARCH_TOLERANCE = 1e-6, 0.1

_CONSTRAINTS = "contact", "limit", "frictionloss", "equality"


class SolverOptions(NamedTuple):
    """The stopping rules of Newton's method and its line search. The defaults are MuJoCo's."""

    iterations: int = 100
    tolerance: float = 1e-8
    ls_iterations: int = 50
    ls_tolerance: float = 0.01

    @classmethod
    def of(cls, model: Model) -> "SolverOptions":
        """Return a model's options, or the defaults if Newton's method replaces its solver."""
        if mjcf_name(mujoco.mjtSolver, model.opt.solver) != "newton":
            return cls()
        return cls._make(getattr(model.opt, name) for name in cls._fields)


def is_enabled(model: Model, flag: str) -> bool:
    """Return whether a flag that is on by default, such as `gravity`, is still on."""
    flags = (flag, "constraint") if flag in _CONSTRAINTS else (flag,)
    bits = sum(getattr(mujoco.mjtDisableBit, f"mjDSBL_{each.upper()}").value for each in flags)
    return not model.opt.disableflags & bits


def gravity_of(model: Model) -> Any:
    return model.opt.gravity * int(is_enabled(model, "gravity"))


def integrator_of(model: Model) -> str:
    return mjcf_name(mujoco.mjtIntegrator, model.opt.integrator)


def early_stops(model: Model) -> list[str]:
    """Name the options that stop MuJoCo's solver short of the optimum."""
    options = model.opt
    solver = mjcf_name(mujoco.mjtSolver, options.solver)
    fewest = {"iterations": _NEWTON_ITERATIONS if solver == "newton" else _OTHER_ITERATIONS}
    loosest = {"tolerance": _TOLERANCE}
    if solver != "pgs":  # which has no line search
        fewest["ls_iterations"] = _LINE_SEARCH_ITERATIONS
        loosest["ls_tolerance"] = _LINE_SEARCH_TOLERANCE
    return [
        *(f"{name} under {n}" for name, n in fewest.items() if getattr(options, name) < n),
        *(f"{name} over {n:g}" for name, n in loosest.items() if getattr(options, name) > n),
    ]


def mjcf_name(enum: Any, value: Any) -> str:
    """Return MJCF's name for a value of one of MuJoCo's enumerations."""
    return str(enum(int(value)).name.split("_", 1)[-1].lower())
