"""Compiled environments, one to a file. Importing this package registers ours with Gymnasium.

The compiled versions of Gymnasium's own are found through the entry-point group `evo.envs`.
"""

from evo import CompiledEnv

from .connect_four import CONNECT_FOUR
from .double_pole import DOUBLE_POLE
from .double_pole_no_velocity import DOUBLE_POLE_NO_VELOCITY
from .maze import MAZE
from .slime_volley import SLIME_VOLLEY
from .snake import SNAKE
from .swing_up import SWING_UP

DOUBLE_POLE.register("evo/DoublePole-v0")
DOUBLE_POLE_NO_VELOCITY.register("evo/DoublePoleNoVelocity-v0")
SWING_UP.register("evo/CartPoleSwingUp-v0")
MAZE.register("evo/Maze-v0")
SNAKE.register("evo/Snake-v0")
CONNECT_FOUR.register("evo/ConnectFour-v0")
SLIME_VOLLEY.register("evo/SlimeVolley-v0")
CompiledEnv.register_factory("evo/Joystick-v0", f"{__name__}.robots.joystick:joystick", 500)
