"""Compiled environments, one a file. Importing this package registers ours with Gymnasium.

The twins of Gymnasium's own are found through the entry-point group `evo.envs`.
"""

from .double_pole import DOUBLE_POLE
from .double_pole_no_velocity import DOUBLE_POLE_NO_VELOCITY
from .maze import MAZE
from .swing_up import SWING_UP

DOUBLE_POLE.register("evo/DoublePole-v0")
DOUBLE_POLE_NO_VELOCITY.register("evo/DoublePoleNoVelocity-v0")
SWING_UP.register("evo/CartPoleSwingUp-v0")
MAZE.register("evo/Maze-v0")
