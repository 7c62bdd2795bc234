"""Try a joystick policy in MuJoCo itself, by a loop that shares no code with its task.

The loop does what a robot's firmware would: it reads the servo settings and the clock from the
exported file. The physics has the model's own time step and solver. It is for models whose motors
each turn one hinge.
"""

import argparse
import re
import runpy
import tempfile
from pathlib import Path
from typing import Any, NamedTuple

import mujoco
import numpy as np

import evo

EPISODES, STEPS, PERIOD = 50, 500, 0.02
NUMBER = r"(-?[\d.]+(?:e-?\d+)?)"


class Errors(NamedTuple):
    velocity: float  # the mean planar norm in the trunk's frame, in m/s
    yaw_rate: float
    falls: int

    def __str__(self) -> str:
        return f"{self.velocity:.3f} m/s, {self.yaw_rate:.3f} rad/s, {self.falls} falls"


class Firmware:
    """An exported policy, with what its file says of the servos and the clock."""

    def __init__(self, run: Path) -> None:
        with tempfile.TemporaryDirectory() as folder:
            file = evo.export(run, out=Path(folder, "policy.py"))
            exported = runpy.run_path(str(file))
        text, self.policy = exported["__doc__"], exported["act"]
        servo = rf"servo to {NUMBER} \+ {NUMBER} \* action, with kp {NUMBER} and kd {NUMBER}"
        self.home, self.range, self.kp, self.kd = np.array(re.findall(servo, text), float).T
        self.frequency = float(re.findall(rf"sin of 2 pi \* {NUMBER}", text)[0])
        self.first = 0 if "trunk velocity" in text else 3

    def act(self, sensors: Any, last_action: Any, command: Any, seconds: float) -> Any:
        angle = 2 * np.pi * self.frequency * seconds
        seen = np.r_[sensors, last_action, command, np.sin(angle), np.cos(angle)]
        return np.asarray(self.policy(seen[self.first :]))


def feet_of(model: Any) -> list[int]:
    """Return the geoms that touch the floor when the robot is pressed a little into it."""
    data = mujoco.MjData(model)
    mujoco.mj_resetDataKeyframe(model, data, 0)
    data.qpos[2] -= 0.005
    mujoco.mj_forward(model, data)
    touching = [pair for pair in data.contact.geom if 0 in model.geom_bodyid[pair]]
    geoms = [geom for geom in np.unique(touching) if model.geom_bodyid[geom]]
    return [g for g in geoms if model.geom_type[g] != mujoco.mjtGeom.mjGEOM_CAPSULE.value] or geoms


def loaded(xml_file: Path, is_full: bool) -> Any:
    model = mujoco.MjModel.from_xml_path(str(xml_file))
    if not is_full:
        is_other = model.geom_bodyid > 0
        is_other[feet_of(model)] = False
        model.geom_contype[is_other] = model.geom_conaffinity[is_other] = 0
        model.geom_condim[model.geom_condim > 3] = 3
        model.opt.cone, model.opt.impratio = mujoco.mjtCone.mjCONE_PYRAMIDAL, 1
    return model


def randomised(nominal: Any, random: np.random.Generator) -> Any:
    model = nominal.__copy__()
    model.geom_friction[:, 0] = random.uniform(0.4, 1)
    model.body_mass[1:] *= random.uniform(0.9, 1.1, model.nbody - 1)
    model.body_mass[1] += random.uniform(-1, 1)
    model.body_ipos[1] += random.uniform(-0.05, 0.05, 3)
    model.qpos0[7:] += random.uniform(-0.05, 0.05, model.nu)
    model.dof_frictionloss[6:] *= random.uniform(0.9, 1.1, model.nu)
    model.dof_armature[6:] *= random.uniform(1, 1.05, model.nu)
    mujoco.mj_setConst(model, mujoco.MjData(model))
    return model


def episode(firmware: Firmware, nominal: Any, is_biped: bool, seed: int) -> tuple[list[Any], bool]:
    """Return each step's two errors, and whether the robot fell."""
    random = np.random.default_rng(seed)
    data = mujoco.MjData(model := randomised(nominal, random))
    mujoco.mj_resetDataKeyframe(model, data, 0)
    most, push = (np.ones(3), 0.3) if is_biped else (np.array([1.5, 0.8, 1.2]), 0.7)
    noise = np.repeat([0.1, 0.2, 0.05, 0.03, 1.5], [3, 3, 3, model.nu, model.nu])
    pushes, has_servos = random.choice(STEPS, 2, replace=False), model.actuator_biastype.all()
    joints = model.actuator_trnid[:, 0]
    angles, speeds = model.jnt_qposadr[joints], model.jnt_dofadr[joints]
    own_kp, own_kd = -model.actuator_biasprm[:, 1:3].T
    command, action, errors = random.uniform(-most, most), np.zeros(model.nu), []

    def motion() -> Any:
        mujoco.mju_quat2Mat(frame := np.empty(9), data.qpos[3:7])
        return np.r_[data.qvel[:3] @ frame.reshape(3, 3), data.qvel[3:6], -frame[6:]]

    for step in range(STEPS):
        if random.random() < PERIOD / 5:
            command = random.uniform(-most, most)
        sensors = np.r_[motion(), data.qpos[7:], data.qvel[6:]] + random.uniform(-noise, noise)
        earlier, action = action, firmware.act(sensors, action, command, step * PERIOD)
        target = firmware.home + firmware.range * (earlier if seed % 2 else action)
        target = np.clip(target, *model.actuator_ctrlrange.T) if has_servos else target
        if step in pushes:
            data.qvel[:2] += random.uniform(-push, push, 2)
        for _ in range(round(PERIOD / model.opt.timestep)):
            torque = firmware.kp * (target - data.qpos[angles]) - firmware.kd * data.qvel[speeds]
            if has_servos:  # ask the model's own servo for that torque
                data.ctrl[:] = data.qpos[angles] + (torque + own_kd * data.qvel[speeds]) / own_kp
            else:
                data.ctrl[:] = torque
            mujoco.mj_step(model, data)
        now = motion()
        errors.append((np.linalg.norm(now[:2] - command[:2]), abs(now[5] - command[2])))
        if now[8] > -0.5 or data.qpos[2] < model.key_qpos[0, 2] / 2:
            return errors, True
    return errors, False


def tried(run: Path, xml_file: Path, is_full: bool = False, episodes: int = EPISODES) -> Errors:
    """Return a run's mean errors. With `is_full`, the model keeps its contacts and its cone."""
    firmware, model = Firmware(run), loaded(xml_file, is_full)
    is_biped = len(set(model.geom_bodyid[feet_of(model)])) == 2
    errors, falls = zip(
        *(episode(firmware, model, is_biped, n) for n in range(episodes)), strict=True
    )
    return Errors(*np.concatenate(errors).mean(axis=0), sum(falls))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("run", type=Path)
    parser.add_argument("xml_file", type=Path)
    parser.add_argument("--full", action="store_true", help="keep all the model's contacts")
    args = parser.parse_args()
    print(tried(args.run, args.xml_file, args.full))
