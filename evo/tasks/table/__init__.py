"""A table as the task. `opening` and `task` need the `tables` extra."""
