"""The ways to make a generation: breeding, learners, fitting a table, and one shared world."""
