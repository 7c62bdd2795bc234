"""Some time steps of a model, by its own integrator."""

from collections.abc import Callable

import numpy as np
from mujoco import mjtIntegrator

from ..compiler.symbols import Variable, Variables, Vector, if_less, repeat, when_any
from .kinematics import Model, moved
from .readings import readings
from .solver import Evaluation, solved
from .spatial import constant

Evaluate = Callable[[Vector, Vector], Evaluation]  # of positions and velocities


def advance(
    model: Model, qpos: Variables, qvel: Variables, qacc: Variables, ctrl: Vector, steps: int
) -> list[Variables]:
    """Change the variables, and return the readings from `xpos` to `qfrc_constraint`."""
    is_rk4 = model.opt.integrator == mjtIntegrator.mjINT_RK4.value
    evaluations_left, last_readings = Variable(steps * (4 if is_rk4 else 1)), list[Variables]()

    def evaluate(positions: Vector, velocities: Vector) -> Evaluation:
        evaluation = Evaluation(model, positions, velocities, ctrl, qacc)
        evaluations_left.add(-1)
        with when_any(0.5 - evaluations_left.get()):
            found = readings(evaluation, qacc.get())
            last_readings.extend(Variables(values, changing=False) for values in found)
        return evaluation

    with repeat(steps):
        (_runge_kutta if is_rk4 else _euler)(model, evaluate, qpos, qvel, qacc)
    return last_readings


def _euler(
    model: Model, evaluate: Evaluate, qpos: Variables, qvel: Variables, qacc: Variables
) -> None:
    """Semi-implicit. Joints' damping, and in implicitfast motors', acts on the new velocity."""
    seconds, positions, velocities = model.opt.timestep, qpos.get(), qvel.get()
    smooth, acceleration = evaluate(positions, velocities).smooth, qacc.get()
    damping = constant(model.dof_damping)
    if model.opt.integrator == mjtIntegrator.mjINT_IMPLICITFAST.value:
        damping = damping + smooth.damping
    heavier = {(dof, dof): smooth.mass[dof, dof] + own * seconds for dof, own in enumerate(damping)}
    acceleration = acceleration - solved(smooth.mass | heavier, damping * seconds * acceleration)
    velocities = velocities + acceleration * seconds
    qpos.set(moved(model, positions, velocities, seconds))
    qvel.set(velocities)


def _runge_kutta(
    model: Model, evaluate: Evaluate, qpos: Variables, qvel: Variables, qacc: Variables
) -> None:
    """The classic four stages, as a loop, so that the program holds the dynamics only once."""
    seconds, positions, velocities = model.opt.timestep, qpos.get(), qvel.get()
    stage, mean_velocity, mean_acceleration = (
        Variable(0.0),
        *map(Variables, np.zeros((2, model.nv))),
    )
    with repeat(4):
        evaluate(qpos.get(), qvel.get())
        number, velocity, acceleration = stage.get(), qvel.get(), qacc.get()
        weight = if_less(abs(number - 1.5), 1.0, 1 / 3, 1 / 6)
        mean_velocity.add(velocity * weight)
        mean_acceleration.add(acceleration * weight)
        ahead = if_less(number, 1.5, seconds / 2, seconds)  # of the next stage
        qpos.set(moved(model, positions, velocity, ahead))
        qvel.set(velocities + acceleration * ahead)
        stage.add(1.0)
    qpos.set(moved(model, positions, mean_velocity.get(), seconds))
    qvel.set(velocities + mean_acceleration.get() * seconds)
