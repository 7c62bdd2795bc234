"""The task of fitting a table. Its modules `preparing` and `task` need the `tables` extra."""
