"""Learning by gradient: PPO for environments, supervised descent for tables, and rewiring."""
