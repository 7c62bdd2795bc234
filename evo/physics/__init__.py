"""MuJoCo's forward dynamics of one model, written to be traced into the intermediate form.

A step is `integrators.advance`. It calls `solver.ForwardDynamics`, our `mj_forward`. That finds
where the bodies are (`kinematics`), the mass matrix and the smooth forces (`smooth`, `actuators`),
the constraints (`joint_constraints`, `contacts`), and the acceleration that minimises their `costs`
(`active_set` or `newton`). The last call in a step also gives the `readings` and the `sensors`.
The formulation is that of the chapter "Computation" in MuJoCo's manual.
"""
