"""Progress and plots, made from a run's records."""
