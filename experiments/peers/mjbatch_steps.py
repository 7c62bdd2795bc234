"""Print mjbatch's physics steps a second for a legged model, on all the cores.

The robots are randomised, and their servos jitter about the standing pose.
"""

import json
import os
import sys
import time

import mjbatch
import mujoco
import numpy as np

ROBOTS, SECONDS = 1024, 8

model, frame_skip = mujoco.MjModel.from_xml_path(sys.argv[1]), int(sys.argv[2])
for name, value in json.loads(sys.argv[3]).items():
    setattr(model.opt if name.startswith("opt.") else model, name.removeprefix("opt."), value)
batch = mjbatch.Batch(model, ROBOTS, len(os.sched_getaffinity(0)))
random, ctrl = np.random.default_rng(0), batch.bind("ctrl")
batch.expand("body_mass")[:] *= random.uniform(0.9, 1.1, (ROBOTS, model.nbody))
batch.expand("geom_friction")[:, :, 0] = random.uniform(0.4, 1, (ROBOTS, 1))
batch.set_const()
batch.reset(keyframe=0)

began, steps = time.perf_counter(), 0
while time.perf_counter() - began < SECONDS:
    ctrl[:] = model.key_ctrl[0] + random.uniform(-0.2, 0.2, ctrl.shape)
    batch.step(nstep=frame_skip)
    steps += ROBOTS * frame_skip
print(steps / (time.perf_counter() - began))
