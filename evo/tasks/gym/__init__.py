"""Gymnasium environments, stepped from Python or by EnvPool."""
