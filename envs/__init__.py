"""Compiled environments, one a file, found through the entry-point group `evo.envs`."""
