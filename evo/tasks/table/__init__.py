"""A table as the task. `preparing` and `task` need the `tables` extra."""
