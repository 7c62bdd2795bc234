"""Joystick: a legged robot follows commands of forward speed, sideways speed and yaw rate.

It takes any model with a free joint and a standing keyframe. To change the task, copy this file
and run `evolve run joystick.py:joystick --env-arg xml_file=yours.xml`.
"""

import math
from pathlib import Path
from typing import Any, NamedTuple

import mujoco
import numpy as np
from gymnasium.spaces import Box

from evo import CompiledEnv, Robot

Array = Any
Range = tuple[float, float]

DT = 0.02  # seconds from one action to the next
GRAVITY = 9.81


class State(NamedTuple):
    body: Any  # the robot's own state
    command: Array
    is_held: bool  # the command stays for the whole episode
    is_delayed: bool  # each action takes effect a step late
    action: Array  # the latest
    phase: float  # of the gait's clock, from 0 to 1
    observation: Array


def joystick(
    xml_file: str = str(Path(__file__).with_name("quadruped.xml")),
    feet_only: bool = True,
    timestep: float = 0.005,
    observe_velocity: bool = True,
    command_range: tuple[float, float, float] | None = None,
    gait_frequency: float | None = None,
    action_range: float = 0.5,
    kp: float | None = None,
    noise: float = 1.0,
    delay_chance: float = 0.5,
    push_speed: float | None = None,
    randomise: bool = True,
    friction_range: Range = (0.4, 1.0),
    velocity_weight: float = 1.5,
    yaw_weight: float = 1.0,
    gait_weight: float = 0.5,
    bounce_weight: float = 0.5,
    rocking_weight: float = 0.02,
    tilt_weight: float = 2.0,
    height_weight: float = 2.0,
    pose_weight: float = 0.3,
    action_rate_weight: float = 0.2,
    torque_weight: float = 0.02,
    slip_weight: float = 0.05,
    alive_weight: float = 0.3,
    sharp: float = 0.4,
    lift: float = 0.22,
    horizon: float = 30,
) -> CompiledEnv:
    robot = Robot(xml_file, feet_only=feet_only)
    model, pose = robot.model, robot.standing_pose
    robot.frame_skip = math.ceil(DT / timestep - 1e-9)
    model.opt.timestep = DT / robot.frame_skip
    model.opt.iterations, model.opt.ls_iterations = 100, 50
    model.opt.disableflags &= ~mujoco.mjtDisableBit.mjDSBL_EULERDAMP.value
    joints = model.actuator_trnid[:, 0]
    angles, speeds = model.jnt_qposadr[joints], model.jnt_dofadr[joints]
    home, height = pose[angles], pose[2]
    feet, soles, beats = feet_of(robot)
    weight = model.body_subtreemass[1] * GRAVITY
    torque = weight * height / len(feet)
    add_servos(model, kp or 4 * torque)

    is_biped = len(feet) <= 2
    pace = math.sqrt(height / (0.5 if is_biped else 0.27))
    usual = (pace, pace, 1 / pace) if is_biped else (1.5 * pace, 0.8 * pace, 1.2 / pace)
    most = np.array(command_range or usual)
    frequency = gait_frequency or (1.8 if is_biped else 2.5) / pace
    push = pace * (0.3 if is_biped else 0.7) if push_speed is None else push_speed
    first = 0 if observe_velocity else 3
    noises = noise * np.repeat([0.1, 0.2, 0.05, 0.03, 1.5], [3, 3, 3, model.nu, model.nu])[first:]

    def vary(model: Any, random: np.random.Generator) -> None:
        model.geom_friction[:, 0] = random.uniform(*friction_range)
        model.body_mass[1:] *= random.uniform(0.9, 1.1, model.nbody - 1)
        model.body_mass[1] += min(0.08 * weight / GRAVITY, model.body_mass[1] / 2) * random.uniform(
            -1, 1
        )
        model.body_ipos[1] += min(0.19 * height, 0.05) * random.uniform(-1, 1, 3)
        model.qpos0[angles] += random.uniform(-0.05, 0.05, model.nu)
        model.dof_frictionloss[speeds] *= random.uniform(0.9, 1.1, model.nu)
        model.dof_armature[speeds] *= random.uniform(1, 1.05, model.nu)
        model.dof_damping[speeds] *= random.uniform(0.9, 1.1, model.nu)
        gains = random.uniform(0.9, 1.1, (model.nu, 1))
        model.actuator_gainprm[:] *= gains
        model.actuator_biasprm[:] *= gains

    robot.vary = vary if randomise else None

    def motion_of(body: Any) -> tuple[Array, Array, Array]:
        """Return the trunk's velocity, its angular velocity and gravity, in its own frame."""
        w, x, y, z = body.qpos[3:7]
        axes = 2 * np.array(
            [
                [0.5 - y * y - z * z, x * y + w * z, x * z - w * y],
                [x * y - w * z, 0.5 - x * x - z * z, y * z + w * x],
                [x * z + w * y, y * z - w * x, 0.5 - x * x - y * y],
            ]
        )
        return axes @ body.qvel[:3], body.qvel[3:6], -axes[:, 2]

    def soles_of(body: Any) -> Array:
        return body.xpos[feet] + (body.xmat[feet].reshape(-1, 3, 3) * soles[:, None]).sum(axis=2)

    def sensed(body: Any, command: Array, action: Array, phase: float, random: Any) -> Array:
        velocity, gyro, gravity = motion_of(body)
        true = np.concatenate(
            [velocity, gyro, gravity, body.qpos[angles] - home, body.qvel[speeds]]
        )
        clock = [math.sin(math.tau * phase), math.cos(math.tau * phase)]
        return np.concatenate(
            [true[first:] + random.uniform(-noises, noises), action, command, clock]
        )

    def start(random: np.random.Generator, command: Array = None) -> State:
        drawn, action, phase = random.uniform(-most, most), np.zeros(model.nu), random.random()
        body = robot.start(pose, random=random)
        is_held, is_delayed = command is not None, random.random() < delay_chance
        command = np.array(command, float) if is_held else drawn
        observation = sensed(body, command, action, phase, random)
        return State(body, command, is_held, is_delayed, action, phase, observation)

    def step(state: State, action: Array, random: Any) -> tuple[State, Any, bool]:
        before, qvel = state.body, state.body.qvel.copy()
        if random.random() < DT / 5:
            qvel[:2] += random.uniform(-push, push, 2)
        target = home + action_range * (state.action if state.is_delayed else action)
        body = robot.step(before._replace(qvel=qvel), target)
        phase = (state.phase + frequency * DT) % 1

        velocity, gyro, gravity = motion_of(body)
        miss, soles_now = (velocity[:2] - state.command[:2]) / pace, soles_of(body)
        swing = np.sin(math.tau * (phase + beats))
        lifted = soles_now[:, 2] / (lift * height)
        slide = np.square((soles_now - soles_of(before))[:, :2]).sum(axis=1) / (DT * pace) ** 2
        terms = {
            "alive": alive_weight,
            "velocity": velocity_weight * math.exp(-math.sqrt(miss @ miss) / sharp),
            "yaw": yaw_weight * math.exp(-abs(gyro[2] - state.command[2]) * pace / sharp),
            "gait": gait_weight
            * np.exp(-4 * np.square(np.maximum(lifted, 0) - np.maximum(swing, 0))).mean(),
            "bounce": -bounce_weight * (velocity[2] / pace) ** 2,
            "rocking": -rocking_weight * (gyro[:2] @ gyro[:2]),
            "tilt": -tilt_weight * (gravity[:2] @ gravity[:2]),
            "height": -height_weight * (body.qpos[2] / height - 1) ** 2,
            "pose": -pose_weight * np.square(body.qpos[angles] - home).mean(),
            "action_rate": -action_rate_weight * np.square(action - state.action).mean(),
            "torque": -torque_weight * np.square(body.qfrc_actuator[speeds] / torque).mean(),
            "slip": -slip_weight * (slide * (lifted < 0.1)).mean(),
        }
        has_fallen = gravity[2] > -0.5 or body.qpos[2] < 0.55 * height

        command = state.command
        if random.random() < DT / 5 and not state.is_held:
            command = random.uniform(-most, most)
        observation = sensed(body, command, action, phase, random)
        after = state._replace(
            body=body, command=command, action=action, phase=phase, observation=observation
        )
        return after, sum(terms.values()), has_fallen

    names = [model.joint(joint).name or f"joint {joint}" for joint in joints]
    observed = [
        *[f"velocity {axis} (m/s)" for axis in "xyz"][first:],
        *(f"gyro {axis} (rad/s)" for axis in "xyz"),
        *(f"gravity {axis} (unit vector)" for axis in "xyz"),
        *(f"{name} angle minus {angle:.4g} (rad)" for name, angle in zip(names, home, strict=True)),
        *(f"{name} speed (rad/s)" for name in names),
        *(f"{name} last action" for name in names),
        *("command x (m/s)", "command y (m/s)", "command yaw (rad/s)"),
        *(f"{wave}(2 pi {frequency:.6g} t), t in s" for wave in ("sin", "cos")),
    ]
    return CompiledEnv(
        start=start,
        step=step,
        observe=lambda state: state.observation,
        render=robot.render,
        render_fps=1 / DT,
        observation_space=Box(-np.inf, np.inf, (len(observed),), np.float32),
        action_space=Box(-1, 1, (model.nu,), np.float32),
        max_steps=500,
        observation_names=observed,
        action_names=[f"{name} target" for name in names],
        horizon=horizon,
        robot=robot,
    )


def feet_of(robot: Robot) -> tuple[Array, Array, Array]:
    model, standing = robot.model, robot.start(robot.standing_pose)
    feet = np.unique(model.geom_bodyid[robot.feet])
    soles, places = [], []
    for foot in feet:
        axes = standing.xmat[foot].reshape(3, 3)
        centre = model.geom_pos[[g for g in robot.feet if model.geom_bodyid[g] == foot]].mean(0)
        place = standing.xpos[foot] + axes @ centre
        places.append(place)
        soles.append(centre - axes[2] * place[2])
    x, y, _ = (np.array(places) - standing.qpos[:3]).T
    is_left = y > 0
    ahead = ((x > x[:, None]) & (is_left == is_left[:, None])).sum(axis=1)
    return feet, np.array(soles), (ahead + is_left) % 2 / 2


def add_servos(model: Any, kp: float) -> None:
    for motor in np.flatnonzero(model.actuator_biasprm[:, 1] == 0):
        if model.actuator_ctrllimited[motor]:
            model.actuator_forcerange[motor] = model.actuator_ctrlrange[motor]
            model.actuator_forcelimited[motor], model.actuator_ctrllimited[motor] = True, False
        model.actuator_biastype[motor] = mujoco.mjtBias.mjBIAS_AFFINE.value
        model.actuator_gainprm[motor, 0], model.actuator_biasprm[motor, 1] = kp, -kp
