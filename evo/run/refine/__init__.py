"""Work on a run's results: pruning a champion, testing a Pareto front, measuring an archive."""
