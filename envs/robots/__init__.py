"""Compiled versions of Gymnasium's v5 MuJoCo tasks, and the joystick task.

Each is a function that takes the task's own keywords. Gymnasium's are found through the entry-point
group `evo.robots`, by the name of the task's module.
"""
