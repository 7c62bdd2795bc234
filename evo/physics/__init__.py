"""MuJoCo's forward dynamics of one model, written for the tracer, which makes a flat program of it.

A step is `integrators.advance`. Each evaluation in it (`solver`) finds where the bodies are
(`kinematics`), the mass matrix and the smooth forces (`smooth`, `actuators`), the constraints
(`mechanisms`, `contacts`), and the acceleration that satisfies them all (`active_set` or `newton`).
The last one also gives the `readings` and the `sensors`. The formulation and names are MuJoCo's.
"""
