"""A table as the task. Only `settings` may be imported without the `tables` extra."""
