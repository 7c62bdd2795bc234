"""The names of a task's observations and actions, which `show` and the exports print."""
