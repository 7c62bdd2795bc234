"""Twins of Gymnasium's v5 MuJoCo tasks. Each is a function that takes the task's own keywords.

They are found through the entry-point group `evo.robots`, by the name of the task's module.
"""
