"""Play a robot's task with resized bodies. This needs the mujoco extra."""
