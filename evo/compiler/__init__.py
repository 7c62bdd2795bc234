"""The compiler of environments, games and robots.

`frontend` partially evaluates the user's Python, and `symbols` traces a robot's physics. Both emit
the intermediate representation (IR) of `ir` through a `builder`. `environment` wraps that into a
whole step, `passes` optimise it, and `llvm` and `cuda_c` generate code for a CPU or a GPU.
"""
