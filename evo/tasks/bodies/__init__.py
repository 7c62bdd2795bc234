"""Play a robot's task with other bodies than its model's own. This needs the mujoco extra."""
