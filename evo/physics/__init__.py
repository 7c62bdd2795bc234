"""MuJoCo's forward dynamics of one model, written for the tracer, which makes a flat program of it.

A step is `integrators.advance`. Each evaluation in it finds where the bodies are (`kinematics`),
the mass matrix and the smooth forces (`smooth`), what touches (`collisions`, `constraints`), and
the acceleration that satisfies them all (`solver`). The formulation and the names are MuJoCo's.
"""
