"""The actuators' forces, and the dynamics of those that have an activation state."""

import numpy as np
from mujoco import mjtBias, mjtDyn, mjtGain, mjtTrn

from ..compiler.symbols import Number, Vector, clip, exp, less, maximum
from .coordinates import Coordinate, of_joint, of_tendon
from .kinematics import Kinematics
from .options import Model, is_enabled, mjcf_name
from .spatial import constant, vector, wrench_at


class Actuation:
    """The actuators at one state: their `transmissions` and `force`, and `qfrc_actuator`.

    `damping` is how much each force falls as its transmission speeds up: 0 while it is saturated.
    """

    def __init__(self, bodies: Kinematics, ctrl: Vector, act: Vector, compensation: Vector) -> None:
        self._model = model = bodies.model
        self.transmissions = [_transmission(bodies, motor) for motor in range(model.nu)]
        self.force, self.damping = constant(np.zeros((2, model.nu)))
        self.qfrc_actuator = compensation.copy()
        self.act_dot = constant(np.zeros(model.na))
        if not is_enabled(model, "actuation"):
            self.qfrc_actuator[:] = 0.0
            return
        for motor, transmission in enumerate(self.transmissions):
            group = int(model.actuator_group[motor])
            if not (0 <= group <= 30 and model.opt.disableactuator >> group & 1):
                terms = vector(1.0, transmission.length, transmission.speed(bodies.qvel))
                self._drive(motor, terms, self._input(motor, ctrl[motor], act))
            if model.actuator_forcelimited[motor]:
                limits = model.actuator_forcerange[motor]
                self.force[motor], is_free = _clamped(self.force[motor], limits)
                self.damping[motor] *= is_free
            transmission.push(self.force[motor], self.qfrc_actuator)
        for joint in np.flatnonzero(model.jnt_actfrclimited):
            dof, limits = model.jnt_dofadr[joint], model.jnt_actfrcrange[joint]
            self.qfrc_actuator[dof], is_free = _clamped(self.qfrc_actuator[dof], limits)
            for motor in np.flatnonzero(model.actuator_trnid[:, 0] == joint).tolist():
                if mjcf_name(mjtTrn, model.actuator_trntype[motor]).startswith("joint"):
                    self.damping[motor] *= is_free

    def _input(self, motor: int, control: Number, act: Vector) -> Number:
        """Return what the gain multiplies: the control, or the activation that it drives."""
        model = self._model
        if model.actuator_ctrllimited[motor] and is_enabled(model, "clampctrl"):
            control = clip(control, *constant(model.actuator_ctrlrange[motor]))
        if (dynamics := mjcf_name(mjtDyn, model.actuator_dyntype[motor])) == "none":
            return control
        own = model.actuator_actadr[motor]
        rate = (
            control
            if dynamics == "integrator"
            else (control - act[own]) / _time_constant(model, motor)
        )
        self.act_dot[own] = rate
        if model.actuator_actearly[motor]:
            return _next_activation(model, motor, act[own], rate)
        return act[own]

    def _drive(self, motor: int, terms: Vector, given: Number) -> None:
        """Set an actuator's force, whose gain and bias are affine in its length and speed."""
        model = self._model
        gain = constant(model.actuator_gainprm[motor, :3])
        bias = constant(model.actuator_biasprm[motor, :3])
        gain[1:] *= int(model.actuator_gaintype[motor] == mjtGain.mjGAIN_AFFINE.value)
        bias *= int(model.actuator_biastype[motor] == mjtBias.mjBIAS_AFFINE.value)
        self.force[motor] = gain @ terms * given + bias @ terms
        self.damping[motor] = -(gain[2] * given + bias[2])


def next_activations(model: Model, act: Vector, act_dot: Vector) -> Vector:
    """Return the activations one time step later."""
    if not is_enabled(model, "actuation"):
        return act
    motors = np.flatnonzero(model.actuator_actadr >= 0).tolist()
    return vector(
        *(_next_activation(model, *own) for own in zip(motors, act, act_dot, strict=True))
    )


def _next_activation(model: Model, motor: int, activation: Number, rate: Number) -> Number:
    seconds = model.opt.timestep
    if mjcf_name(mjtDyn, model.actuator_dyntype[motor]) == "filterexact":
        seconds = _time_constant(model, motor) * (1 - exp(-seconds / _time_constant(model, motor)))
    activation = activation + rate * seconds
    if model.actuator_actlimited[motor]:
        return clip(activation, *constant(model.actuator_actrange[motor]))
    return activation


def _time_constant(model: Model, motor: int) -> Number:
    return maximum(model.actuator_dynprm[motor, 0], 1e-15)


def _clamped(force: Number, limits: Vector) -> tuple[Number, Number]:
    """Return the clamped force, and a flag that is 0 if it is saturated and else 1."""
    low, high = constant(limits)
    return clip(force, low, high), less(low, force) * less(force, high)


def _transmission(bodies: Kinematics, motor: int) -> Coordinate:
    model = bodies.model
    target, gear = model.actuator_trnid[motor, 0], constant(model.actuator_gear[motor])
    if (kind := mjcf_name(mjtTrn, model.actuator_trntype[motor])) != "site":
        return (of_tendon if kind == "tendon" else of_joint)(bodies, target).scaled(gear[0])
    body = model.site_bodyid[target]
    axes = bodies.frame(body, model.site_quat[target])
    point = bodies.point(body, model.site_pos[target])
    wrench = wrench_at(point, axes @ gear[:3], axes @ gear[3:])
    return Coordinate(0.0, bodies.jacobian(0, body, wrench))
