"""MuJoCo's integrators: semi-implicit Euler, implicitfast and RK4."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ..compiler.symbols import Symbol, Variable, Variables, Vector, if_less, repeat, when_any
from .actuators import next_activations
from .kinematics import integrate_positions
from .matrices import multiply, solve_dense, solve_sparse
from .options import Model, early_stops, integrator_of
from .readings import readings
from .sensors import sensor_data
from .smooth import Inputs
from .solver import ForwardDynamics
from .spatial import vector

Evaluate = Callable[[], ForwardDynamics]  # evaluates the dynamics at the current state


class State(NamedTuple):
    """The variables that a step changes, named as in `mujoco.MjData`."""

    qpos: Variables
    qvel: Variables
    qacc_warmstart: Variables
    act: Variables


def advance(model: Model, state: State, inputs: Inputs, steps: int) -> dict[str, Variables]:
    """Take `steps` time steps in place, and return the other arrays of a `RobotState` by name."""
    stages = 4 if integrator_of(model) == "rk4" else 1
    evaluations_left, found = Variable(steps * stages), dict[str, Variables]()

    def evaluate() -> ForwardDynamics:
        qpos, qvel, qacc, act = state
        dynamics = ForwardDynamics(model, qpos.get(), qvel.get(), act.get(), inputs, qacc)
        evaluations_left.add(-1)
        with when_any(0.5 - evaluations_left.get()):
            for name, values in readings(dynamics).items():
                found[name] = Variables(values, changing=False)
        # MuJoCo reads its sensors only in the first stage of a step.
        with when_any(0.5 - abs(evaluations_left.get() - (stages - 1))):
            found["sensordata"] = Variables(sensor_data(dynamics), changing=False)
        return dynamics

    with repeat(steps):
        (_runge_kutta if stages > 1 else _euler)(model, evaluate, state)
    return found


def _euler(model: Model, evaluate: Evaluate, state: State) -> None:
    """Take a semi-implicit step, in which some of the damping acts on the new velocity."""
    seconds, positions, velocities = model.opt.timestep, state.qpos.get(), state.qvel.get()
    dynamics = evaluate()
    acceleration = _damped(model, dynamics)
    velocities = velocities + acceleration * seconds
    state.qpos.set(integrate_positions(model, positions, velocities, seconds))
    state.qvel.set(velocities)
    state.act.set(next_activations(model, state.act.get(), dynamics.smooth.actuation.act_dot))


def _damped(model: Model, dynamics: ForwardDynamics) -> Vector:
    """Return the acceleration with which the velocity is advanced."""
    seconds, smooth, acceleration = model.opt.timestep, dynamics.smooth, dynamics.qacc.get()
    damping = {entry: own * seconds for entry, own in smooth.implicit_damping().items()}
    is_implicit = integrator_of(model) == "implicitfast"
    if not (is_implicit or any(isinstance(own, Symbol) or own for own in damping.values())):
        return acceleration
    lost = multiply(damping, acceleration)
    if dynamics.stops_early:  # MuJoCo uses the forces, which an early stop leaves unbalanced
        lost += multiply(smooth.mass, acceleration) - smooth.force - dynamics.constraint_forces()[0]
    heavier = smooth.mass | {entry: smooth.mass[entry] + own for entry, own in damping.items()}
    acceleration = acceleration - solve_sparse(heavier, lost)
    for dofs, derivatives in smooth.gyroscopic_damping() if is_implicit else ():
        block = vector(*([heavier[max(a, b), min(a, b)] for b in dofs] for a in dofs))
        further = derivatives * seconds
        acceleration[dofs] -= solve_dense(block + further, further @ acceleration[dofs])
    return acceleration


def _runge_kutta(model: Model, evaluate: Evaluate, state: State) -> None:
    """Take one RK4 step. The four stages are a loop, so that the dynamics are emitted only once."""
    seconds, (qpos, qvel, qacc, act) = model.opt.timestep, state
    positions, velocities, warm_start, activations = (each.get() for each in state)
    stage = Variable(0.0)
    means = [Variables(np.zeros(size)) for size in (model.nv, model.nv, model.na)]
    with repeat(4):
        # If the solver stops early, its result depends on the warm start. So start every stage from
        # the same one, as MuJoCo does.
        if early_stops(model):
            qacc.set(warm_start)
        act_dot = evaluate().smooth.actuation.act_dot
        number, velocity, acceleration = stage.get(), qvel.get(), qacc.get()
        weight = if_less(abs(number - 1.5), 1.0, 1 / 3, 1 / 6)
        for mean, rate in zip(means, (velocity, acceleration, act_dot), strict=True):
            mean.add(rate * weight)
        ahead = if_less(number, 1.5, seconds / 2, seconds)  # the next stage's time offset
        qpos.set(integrate_positions(model, positions, velocity, ahead))
        qvel.set(velocities + acceleration * ahead)
        act.set(activations + act_dot * ahead)
        stage.add(1.0)
    velocity, acceleration, act_dot = (mean.get() for mean in means)
    qpos.set(integrate_positions(model, positions, velocity, seconds))
    qvel.set(velocities + acceleration * seconds)
    act.set(next_activations(model, activations, act_dot))
