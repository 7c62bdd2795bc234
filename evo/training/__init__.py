"""Gradient training of a population: PPO, supervised descent and thinning."""
