"""Smaller networks than the champion: pruning, and the Pareto front."""
