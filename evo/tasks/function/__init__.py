"""A fitness function as the task."""
