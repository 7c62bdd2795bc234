"""Joystick: a legged robot follows commands of forward speed, sideways speed and yaw rate.

It takes any model with a free joint, a floor and a standing keyframe. To change the task, copy this
file and run `evolve run joystick.py:joystick --env-arg xml_file=yours.xml`.
"""

import math
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import mujoco
import numpy as np
from gymnasium.spaces import Box

from evo import CompiledEnv, Robot, UsageError
from evo_envs.robots.names import actuator_names

Array = Any
Range = tuple[float, float]

DT = 0.02  # seconds from one action to the next
PLANE = mujoco.mjtGeom.mjGEOM_PLANE.value
# The signs that a reflection from left to right gives a vector, and a rotation.
VECTOR, ROTATION = np.array([1, -1, 1]), np.array([-1, 1, -1])

# The weight of each reward term, for more than two feet and for two. A biped must sway to walk, and
# would sooner stand still than risk a step, so it is held less to calm and more to its gait.
WEIGHTS = {
    "alive": (10, 10),
    "velocity": (7.5, 4.5),
    "yaw": (8.5, 2.5),
    "lift": (4, 5),
    "load": (1.5, 1.5),
    "stride": (1, 6),
    "slip": (0.6, 0.2),
    "crowding": (0, 10),
    "bounce": (0.2, 0.2),
    "rocking": (0.18, 0.04),
    "tilt": (30, 10),
    "height": (50, 30),
    "pose": (0.1, 0.5),
    "action_rate": (9, 2),
    "torque": (0.02, 0.02),
}


class State(NamedTuple):
    body: Any  # the robot's own state
    command: Array  # forward and leftward in m/s, and anticlockwise in rad/s
    is_held: bool  # the command stays for the whole episode
    is_delayed: bool  # each action takes effect a step late
    action: Array  # the latest
    phase: float  # of the gait's clock, from 0 to 1
    noise: Array  # on the sensors
    soles: Array  # each foot's centre in its own frame, and that one's height when it stands


@dataclass
class Joystick:
    """The joystick task. Each field is a keyword, and one that is None is scaled to the robot."""

    xml_file: str = str(Path(__file__).with_name("quadruped.xml"))
    feet_only: bool = True  # only the feet collide, which is many times as fast
    frame_skip: int | None = None  # physics steps for each action; 4, or more for stiff servos
    kp: float | None = None  # of every servo, in N m/rad
    action_range: float = 0.8  # rad from the standing pose, at an action of 1
    observe_velocity: bool = True  # a real robot has no sensor for its own velocity

    command_range: tuple[float, float, float] | None = None  # the largest of each part
    gait_frequency: float | None = None  # Hz
    step_height: float | None = None  # as a share of the trunk's height
    event_period: float = 5.0  # the mean seconds between new commands, and between pushes
    push_speed: float | None = None  # the most that a push adds along each axis, in m/s
    noise_scale: float = 1.0
    delay_chance: float = 0.5

    randomise: bool = True
    friction_range: Range = (0.4, 1.25)  # a round cone grips better than our pyramid
    mass_range: Range = (0.9, 1.1)  # factors, for each link
    gain_range: Range = (0.9, 1.1)  # factors, for each joint's gain, damping and dry friction
    payload: float = 0.08  # added to the trunk or taken off, as a share of the robot's mass
    centre_shift: float | None = None  # of the trunk's centre of mass along each axis, in m
    joint_offset: float = 0.05  # rad

    weights: dict[str, float] = field(default_factory=dict)  # in place of those in WEIGHTS

    def __post_init__(self) -> None:
        self.check_keywords()
        check_model(Robot(self.xml_file).model)
        self.robot = Robot(self.xml_file, feet_only=self.feet_only)
        self.legs = legs = Legs(self.robot)
        legs.fit_servos(self.kp)
        legs.set_timestep(self.frame_skip)
        self.robot.vary = self.vary if self.randomise else None

        # Animals of all sizes move alike at equal Froude numbers, so speeds and times go with the
        # root of the height. A pace of 1 is that of a Go1, or of a biped with legs of half a metre.
        is_biped = len(legs.feet) <= 2
        self.pace = pace = max(round(math.sqrt(legs.height / (0.5 if is_biped else 0.29)), 1), 0.1)
        usual = np.array((1, 1, 1) if is_biped else (1.5, 0.8, 1.2)) * (pace, pace, 1 / pace)
        self.most = usual if self.command_range is None else np.array(self.command_range, float)
        self.frequency = self.gait_frequency or round((2.7 if is_biped else 3.8) / pace, 2)
        self.weights = {name: both[is_biped] for name, both in WEIGHTS.items()} | self.weights
        self.horizon = pace * (1.1 if is_biped else 0.6)  # the seconds for which an action matters
        self.stepping = self.step_height or (0.08 if is_biped else 0.15)
        usual_push = pace * (0.3 if is_biped else 0.7)
        self.push = usual_push if self.push_speed is None else self.push_speed
        self.shift = min(legs.height / 5, 0.05) if self.centre_shift is None else self.centre_shift
        counts = 3, 3, 3, len(legs.angles), len(legs.angles)
        self.noises = self.noise_scale * np.repeat([0.1 * pace, 0.2, 0.05, 0.03, 1.5], counts)
        self.first = 0 if self.observe_velocity else 3  # of the observed numbers

    def check_keywords(self) -> None:
        counts = {"command_range": 3, "friction_range": 2, "mass_range": 2, "gain_range": 2}
        positive = (
            "frame_skip",
            "kp",
            "action_range",
            "gait_frequency",
            "step_height",
            "event_period",
        )
        weights = {f"{name}_weight": weight for name, weight in self.weights.items()}
        for name, value in (vars(self) | weights).items():
            if name in ("xml_file", "weights") or value is getattr(Joystick, name, ...):
                continue
            numbers, shape = np.asarray(value), (counts[name],) if name in counts else ()
            kinds = "i" if name == "frame_skip" else "bif"
            is_sound = numbers.shape == shape and numbers.dtype.kind in kinds
            if not (is_sound and (numbers > 0 if name in positive else numbers >= 0).all()):
                single = "a whole number" if kinds == "i" else "a number"
                what = f"{counts[name]} numbers" if shape else single
                least = "above 0" if name in positive else "of 0 or more"
                raise UsageError(f"{name} cannot be {value!r}; give {what} {least}")

    def vary(self, model: Any, random: np.random.Generator) -> None:
        """Draw the robot of one episode."""
        legs, joints = self.legs, len(self.legs.angles)
        friction = random.uniform(*self.friction_range)
        model.geom_friction[:, 0] = model.pair_friction[:, :2] = friction
        model.body_mass[legs.bodies] *= random.uniform(*self.mass_range, len(legs.bodies))
        payload = min(self.payload * legs.mass, model.body_mass[legs.trunk] / 2)
        model.body_mass[legs.trunk] += random.uniform(-payload, payload)
        model.body_ipos[legs.trunk] += random.uniform(-self.shift, self.shift, 3)
        model.qpos0[legs.angles] += random.uniform(-self.joint_offset, self.joint_offset, joints)
        for values in model.dof_frictionloss, model.dof_damping, model.dof_armature:
            values[legs.speeds] *= random.uniform(*self.gain_range, joints)
        gains = random.uniform(*self.gain_range, (model.nu, 1))
        model.actuator_gainprm[:] *= gains
        model.actuator_biasprm[:] *= gains

    def start(self, random: np.random.Generator, command: Array = None) -> State:
        drawn = random.uniform(-self.most, self.most)
        if command is not None and np.shape(command) != (3,):
            raise UsageError(f"the command cannot be {command!r}; give (vx, vy, yaw_rate)")
        return State(
            body=self.robot.start(self.legs.pose, random=random),
            command=drawn if command is None else np.array(command, float),
            is_held=command is not None,
            is_delayed=random.random() < self.delay_chance,
            action=np.zeros(self.robot.model.nu),
            phase=random.random(),
            noise=random.uniform(-self.noises, self.noises),
            soles=self.legs.measured_soles(),
        )

    def step(self, state: State, action: Array, random: Any) -> tuple[State, Any, bool]:
        legs, qvel = self.legs, state.body.qvel.copy()
        if random.random() < DT / self.event_period:
            qvel[:2] += random.uniform(-self.push, self.push, 2)
        offset = self.action_range * (state.action if state.is_delayed else action)
        body = self.robot.step(state.body._replace(qvel=qvel), legs.ctrl + legs.gears * offset)
        after = state._replace(
            body=body,
            action=action,
            phase=(state.phase + self.frequency * DT) % 1,
            noise=random.uniform(-self.noises, self.noises),
        )
        terms = {name: self.weights[name] * own for name, own in self.terms(state, after).items()}
        if random.random() < DT / self.event_period and not state.is_held:
            after = after._replace(command=random.uniform(-self.most, self.most))
        has_fallen = axes_of(body)[2, 2] < 0.5 or legs.height_of(body) < 0.55
        return after, terms, has_fallen

    def terms(self, before: State, after: State) -> dict[str, Any]:
        """Pay for tracking the command, and for a calm gait that keeps time with the clock."""
        legs, body, command, pace = self.legs, after.body, after.command, self.pace
        axes, gyro = axes_of(body), body.qvel[3:6]
        velocity = axes @ body.qvel[:3]
        miss = np.linalg.norm(velocity[:2] - command[:2]) / pace
        yaw_miss = abs(gyro[2] - command[2]) * pace

        # Each foot swings for half of the cycle, along an arc, from behind its place to ahead.
        cycles, soles = (after.phase + legs.beats) % 1, legs.soles_of(after)
        swing = np.maximum(np.sin(math.tau * cycles), 0)
        lift = np.maximum(soles[:, 2] - legs.floor, 0) / (self.stepping * legs.height)
        load = np.minimum(legs.loads_of(body), 2)
        reach = (1 - 4 * np.abs(cycles - 0.5)) / (4 * self.frequency)
        wanted = legs.places + reach[:, None] * (command[:2] + command[2] * legs.arms)
        places = (soles - body.qpos[:3]) @ axes[:2].T
        astray = np.linalg.norm(places - wanted, axis=1)
        # Here feet pass through each other. A real biped trips, so its feet must keep a gap.
        gap = 2 * (places[:, 1] * np.sign(legs.places[:, 1])).mean() - legs.foot_width
        slide = np.square((soles - legs.soles_of(before))[:, :2] / (DT * pace)).sum(axis=1)

        return {
            "alive": 1.0,
            "velocity": 1 - miss + math.exp(-4 * miss) / 2,
            "yaw": 1 - yaw_miss,
            "lift": -np.abs(lift - swing).mean(),
            "load": -(load * swing).mean(),
            "stride": -astray.mean() / legs.height,
            "slip": -(slide * (load > 0)).mean(),
            "crowding": min(gap / (0.12 * legs.height) - 1, 0),
            "bounce": -((velocity[2] / pace) ** 2),
            "rocking": -(gyro[:2] @ gyro[:2]) * pace**2,
            "tilt": axes[2, 2] ** 2 - 1,
            "height": -((legs.height_of(body) - 1) ** 2),
            "pose": -np.square(body.qpos - legs.pose)[legs.angles].mean(),
            "action_rate": -np.square(after.action - before.action).mean(),
            "torque": -np.square(body.qfrc_actuator[legs.speeds] / legs.torque).mean(),
        }

    def observe(self, state: State) -> Array:
        body, legs, angle = state.body, self.legs, math.tau * state.phase
        sensors = np.concatenate([motion_of(body), body.qpos[legs.angles], body.qvel[legs.speeds]])
        parts = sensors + state.noise, state.action, state.command, [np.sin(angle), np.cos(angle)]
        return np.concatenate(parts)[self.first :]

    def observe_privileged(self, state: State) -> Array:
        """Return what only the critic sees: the trunk's true motion, the delay, and the feet."""
        body, legs = state.body, self.legs
        heights = (legs.soles_of(state)[:, 2] - legs.floor) / legs.height
        others = [10 * legs.height_of(body), float(state.is_delayed)]
        return np.concatenate([motion_of(body), others, 10 * heights, legs.loads_of(body)])

    def mirror(self, observation: Array, action: Array) -> tuple[Array, Array]:
        """Swap left and right, in the order of `observe` and then of `observe_privileged`."""
        assert self.legs.reflections
        joints, motors, feet = self.legs.reflections
        motion = np.diag([*VECTOR, *ROTATION, *VECTOR])
        own_motion = motion[self.first :, self.first :]
        # The clock moves on by half a cycle, since opposite feet alternate.
        parts = [own_motion, joints, joints, motors, np.diag([1, -1, -1]), -np.eye(2)]
        parts += [motion, np.eye(2), feet, feet]
        pieces = np.split(observation, np.cumsum(list(map(len, parts)))[:-1])
        return np.concatenate(list(map(np.dot, parts, pieces))), motors @ action

    def names(self) -> tuple[list[str], list[str]]:
        """Return what each observed number is, and each number of the action."""
        legs, model = self.legs, self.robot.model
        joints = [model.joint(joint).name or f"joint {joint}" for joint in legs.joints]
        motors = actuator_names(model)
        observed = [
            *(f"trunk velocity {axis} (m/s)" for axis in "xyz"),
            *(f"gyro {axis} (rad/s)" for axis in "xyz"),
            *(f"gravity {axis} (g)" for axis in "xyz"),
            *(f"{joint} angle (rad)" for joint in joints),
            *(f"{joint} speed (rad/s)" for joint in joints),
            *(f"{motor} last action" for motor in motors),
            *("command forward (m/s)", "command left (m/s)", "command yaw rate (rad/s)"),
            *(f"clock: {wave} of 2 pi * {self.frequency:g} * seconds" for wave in ("sin", "cos")),
        ]
        gains = -model.actuator_biasprm[:, 1:3] * legs.gears[:, None] ** 2
        actions = [
            f"{motor}: servo to {home:.4g} + {self.action_range:g} * action, with kp {kp:.4g} "
            f"and kd {abs(kd):.4g} (rad)"
            for motor, home, (kp, kd) in zip(motors, legs.ctrl / legs.gears, gains, strict=True)
        ]
        return observed[self.first :], actions


def joystick(**keywords: Any) -> CompiledEnv:
    """Make the task. The keywords are the fields of `Joystick`, and ones such as `yaw_weight`."""
    weights = {n: keywords.pop(f"{n}_weight") for n in WEIGHTS if f"{n}_weight" in keywords}
    task = Joystick(**keywords, weights=weights)
    observed, actions = task.names()
    return CompiledEnv(
        start=task.start,
        step=task.step,
        observe=task.observe,
        observe_privileged=task.observe_privileged,
        mirror=task.mirror if task.legs.reflections else None,
        horizon=task.horizon / DT,
        robot=task.robot,
        render=task.robot.render,
        render_fps=1 / DT,
        observation_space=Box(-np.inf, np.inf, (len(observed),)),
        action_space=Box(-1, 1, (len(actions),)),
        command_space=Box(-task.most, task.most, dtype=np.float64),
        observation_names=observed,
        action_names=actions,
        max_steps=500,
    )


def axes_of(body: Any) -> Array:
    """Return the trunk's axes, as rows: forward, left and up."""
    w, x, y, z = body.qpos[3:7]
    return 2 * np.array(
        [
            [0.5 - y * y - z * z, x * y + w * z, x * z - w * y],
            [x * y - w * z, 0.5 - x * x - z * z, y * z + w * x],
            [x * z + w * y, y * z - w * x, 0.5 - x * x - y * y],
        ]
    )


def motion_of(body: Any) -> Array:
    """Return the trunk's velocity, its angular velocity and gravity's direction, in its frame."""
    axes = axes_of(body)
    return np.concatenate([axes @ body.qvel[:3], body.qvel[3:6], -axes[:, 2]])


class Legs:
    """A robot's feet, joints and sizes, measured in its standing pose."""

    def __init__(self, robot: Robot) -> None:
        self.robot, self.model = robot, (model := robot.model)
        self.trunk = model.jnt_bodyid[0]
        self.bodies = np.flatnonzero(model.body_rootid == self.trunk)
        self.mass = float(model.body_subtreemass[self.trunk])

        data = mujoco.MjData(model)
        data.qpos[:] = robot.standing_pose
        w, _, _, z = data.qpos[3:7]
        mujoco.mju_mulQuat(data.qpos[3:7], np.array([w, 0, 0, -z]), data.qpos[3:7].copy())
        mujoco.mju_normalize4(data.qpos[3:7])  # it now faces along x
        mujoco.mj_forward(model, data)
        need(data.xmat[self.trunk, 8] > 0.9, "a trunk whose z axis points up when it stands")
        floor = int((model.geom_type == PLANE).argmax())
        self.floor = float(data.geom_xpos[floor, 2])
        self._find_feet(data, floor)
        self._find_joints(data)
        self.reflections = self._reflections(data)

    def height_of(self, body: Any) -> Any:
        """Return the trunk's height, as a share of what it is when the robot stands."""
        return (body.qpos[2] - self.floor) / self.height

    def measured_soles(self) -> Array:
        """Return `State.soles` for the episode's body, whose limbs may have evolved."""
        centres, sizes = (
            self.robot.resized(name)[self._pads] for name in ("geom_pos", "geom_size")
        )
        thickening = sizes[self._thinnest] / self.model.geom_size[self._pads][self._thinnest]
        return np.column_stack([self._shares @ centres, self._shares @ thickening * self.ankles])

    def soles_of(self, state: State) -> Array:
        body, centres, ankles = state.body, state.soles[:, :3], state.soles[:, 3:]
        turned = body.xmat[self.feet].reshape(-1, 3, 3) * centres[:, None]
        return body.xpos[self.feet] + turned.sum(axis=2) - [0, 0, 1] * ankles

    def loads_of(self, body: Any) -> Array:
        """Return the force on each foot, as a share of what it bears when the robot stands."""
        return body.cfrc_ext[self.feet, 5] * (self.height / self.torque)

    def fit_servos(self, kp: float | None) -> None:
        """Put a PD loop around each torque motor, and soften any servo that is far too stiff.

        A stiff servo turns the sensors' noise into jolts. The loop runs at each physics step.
        """
        model, lag = self.model, 0.028 * math.sqrt(self.height)  # kd over kp, in seconds
        for motor, gear in enumerate(self.gears):
            gain, bias = model.actuator_gainprm[motor], model.actuator_biasprm[motor]
            limits = model.actuator_forcerange[motor]
            is_servo = model.actuator_biastype[motor] and bias[1] < 0
            if not is_servo and model.actuator_ctrllimited[motor]:
                if not model.actuator_forcelimited[motor]:
                    limits[:], model.actuator_forcelimited[motor] = (-np.inf, np.inf), True
                limits[:] = np.clip(np.sort(gain[0] * model.actuator_ctrlrange[motor]), *limits)
                model.actuator_ctrllimited[motor] = False
            need(not is_servo or math.isclose(gain[0], -bias[1]), "servos that take a position")
            most = limits[1] * abs(gear) if model.actuator_forcelimited[motor] else np.inf
            own = gain[0] * gear**2 if is_servo else 1.5 * most
            own = (kp or min(own, 4.5 * self.torque)) / gear**2
            gain[:3], bias[:3] = (own, 0, 0), (0, -own, bias[2] if is_servo else -lag * own)
            model.actuator_biastype[motor] = mujoco.mjtBias.mjBIAS_AFFINE.value

    def set_timestep(self, frame_skip: int | None) -> None:
        """Take physics steps as long as the servos allow, each of them solved to the end."""
        model, options = self.model, self.model.opt
        stiffness, damping = -model.actuator_biasprm[:, 1:3].T @ np.square(self._moments)
        inertia = 1 / model.dof_invweight0[self.speeds]
        damping += model.dof_damping[self.speeds]
        longest = (damping + np.sqrt(damping**2 + stiffness * inertia)) / stiffness
        self.robot.frame_skip = frame_skip or max(4, math.ceil(DT / longest.min()))
        options.timestep = DT / self.robot.frame_skip
        options.solver = mujoco.mjtSolver.mjSOL_NEWTON
        options.iterations, options.ls_iterations = 100, 50
        # Damping must act on the new velocity, or long steps are unstable.
        options.disableflags &= ~mujoco.mjtDisableBit.mjDSBL_EULERDAMP.value
        if model.actuator_biasprm[:, 2].any():
            options.integrator = mujoco.mjtIntegrator.mjINT_IMPLICITFAST
            options.density = options.viscosity = 0  # air is not compiled with that, and is thin

    def _find_feet(self, data: Any, floor: int) -> None:
        """Find the bodies that stand on the floor, and lower the pose until they just touch it."""
        model = self.model
        geoms = np.array([g for g in self.robot.feet if model.geom_bodyid[g] in self.bodies], int)
        owners = model.geom_bodyid[geoms]
        self.feet = np.setdiff1d(owners, model.body_parentid[owners])  # a toe stands for its foot
        need(len(self.feet) > 1, "a standing pose with two feet or more level with each other")
        gap = min(mujoco.mj_geomDistance(model, data, floor, g, 1e3, None) for g in geoms)
        data.qpos[2] -= gap
        mujoco.mj_forward(model, data)
        self.pose, self.height = data.qpos.copy(), float(data.qpos[2] - self.floor)
        self.torque = self.mass * 9.81 * self.height / len(self.feet)  # the scale of a joint's

        self._pads, sizes = geoms, model.geom_size[geoms]
        self._thinnest = np.arange(len(geoms)), np.where(sizes > 0, sizes, np.inf).argmin(axis=1)
        self._shares = (is_own := owners == self.feet[:, None]) / is_own.sum(axis=1, keepdims=True)
        centres = np.array([data.geom_xpos[geoms[owners == foot]].mean(0) for foot in self.feet])
        self.ankles, self.places = centres[:, 2] - self.floor, centres[:, :2] - data.qpos[:2]
        self.foot_width = (
            2 * (abs(data.geom_xmat[geoms, 3:6]) * model.geom_aabb[geoms, 3:]).sum(1).max()
        )
        x, y = self.places.T
        self.arms = np.column_stack([-y, x])  # how a turn moves each foot's place
        # Neighbours alternate, along each side and across: a walk, a trot or a tripod gait.
        ahead = (x > x[:, None]) & ((y > 0) == (y[:, None] > 0))
        self.beats = (ahead.sum(axis=1) + (y > 0)) % 2 / 2

    def _find_joints(self, data: Any) -> None:
        """Find the joints that the actuators drive, and the controls that hold the pose."""
        model, moments = self.model, np.zeros((self.model.nu, self.model.nv))
        sparse = data.actuator_moment, data.moment_rownnz, data.moment_rowadr, data.moment_colind
        mujoco.mju_sparse2dense(moments, *sparse)
        self.speeds = np.flatnonzero(moments.any(axis=0))
        self.joints = model.dof_jntid[self.speeds]
        self.angles, self._moments = model.jnt_qposadr[self.joints], moments[:, self.speeds]
        are_hinges = model.jnt_type[self.joints] == mujoco.mjtJoint.mjJNT_HINGE.value
        are_plain = model.actuator_gaintype == mujoco.mjtGain.mjGAIN_FIXED.value
        are_plain &= model.actuator_dyntype != mujoco.mjtDyn.mjDYN_INTEGRATOR.value
        is_usable = are_hinges.all() and are_plain.all() and moments.any(axis=1).all()
        need(is_usable, "actuators that are all motors or position servos, and turn hinges")
        self.ctrl = data.actuator_length.copy()
        self.gears = moments[range(model.nu), abs(moments).argmax(axis=1)]

    def _reflections(self, data: Any) -> tuple[Array, Array, Array] | None:
        """Return the matrices that mirror joints, motors and feet, if both sides are alike."""
        anchors, axes = data.xanchor[self.joints] - data.qpos[:3], data.xaxis[self.joints]
        cosines = (axes * ROTATION) @ axes.T
        joints = nearest(mirror_gaps(anchors) / self.height + 1 - abs(cosines)) * np.sign(cosines)
        rows = self._moments / self.gears[:, None]
        motors = np.round(rows @ joints @ np.linalg.pinv(rows), 3)
        feet = nearest(mirror_gaps(self.places) / self.height)
        are_paired = all(map(is_swap, (joints, motors, feet)))
        do_alternate = (feet @ self.beats != self.beats).all()
        return (joints, motors, feet) if are_paired and do_alternate else None


def mirror_gaps(points: Array) -> Array:
    """Return the distance from each point's mirror image to each point."""
    return np.linalg.norm((points * VECTOR[: points.shape[1]])[:, None] - points, axis=2)


def nearest(gaps: Array) -> Array:
    """Mark the least gap of each row, if it is small."""
    return np.eye(len(gaps))[gaps.argmin(axis=1)] * (gaps < 0.2)


def is_swap(matrix: Array) -> bool:
    """Return whether a matrix only swaps numbers in pairs, or changes their signs."""
    return bool(
        (matrix % 1 == 0).all() and (abs(matrix).sum(1) == 1).all() and (matrix == matrix.T).all()
    )


def check_model(model: Any) -> None:
    is_free = model.njnt and model.jnt_type[0] == mujoco.mjtJoint.mjJNT_FREE.value
    need(is_free, "a <freejoint/> in its trunk, as its first joint")
    floor = '<geom type="plane" size="0 0 1"/>'
    need(PLANE in model.geom_type, f"a floor: give the scene.xml beside it, or add {floor}")
    need(model.nkey, 'a standing pose: <keyframe><key name="home" qpos="..."/></keyframe>')
    need(model.nu, 'an <actuator> for each joint of its legs, such as <motor joint="..."/>')


def need(is_there: Any, what: str) -> None:
    if not is_there:
        raise UsageError(f"for the joystick task, the model needs {what}")
