"""The compiler of environments, games and robots.

`frontend` runs the user's Python once on symbols, and `symbols` traces a robot's physics. Both
write the intermediate form of `ir` through a `builder`. `environment` makes a whole step of that,
`passes` tidy it, and `llvm` and `cuda_c` print it for a CPU or a GPU.
"""
