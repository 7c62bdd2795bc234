"""A robot of the user's own whose best body is known: the longer its arm, the more it earns."""

import numpy as np
from gymnasium.spaces import Box

import evo

ARM = """<mujoco><option timestep="0.01"/><worldbody>
  <body name="upper"><joint name="shoulder" axis="0 1 0" damping="0.2"/>
    <geom type="capsule" size="0.03" fromto="0 0 0 0 0 -0.3"/>
    <body name="lower" pos="0 0 -0.3">
      <geom type="capsule" size="0.02" fromto="0 0 0 0 0 -0.2"/>
      <geom size="0.02 0.5" pos="0 0 -0.2"/><site pos="0 0 -0.2"/>
  </body></body></worldbody>
  <actuator><motor joint="shoulder" gear="0.2"/></actuator></mujoco>"""


def reaching(model=ARM, vary=None, edit=lambda model: None):
    """Return an arm that is paid for the depth of its tip: about 0.5 in each of 10 steps."""
    robot = evo.Robot(model, frame_skip=2, vary=vary)
    edit(robot.model)

    def step(state, action):
        after = robot.step(state, action)
        return after, -after.site_xpos[0, 2], False

    return evo.CompiledEnv(
        start=lambda random: robot.start(qpos=random.uniform(-0.1, 0.1, 1), random=random),
        observe=lambda state: np.concatenate([state.qpos, state.qvel]),
        step=step,
        observation_space=Box(-np.inf, np.inf, (2,)),
        action_space=Box(-1, 1, (1,)),
        max_steps=10,
    )
