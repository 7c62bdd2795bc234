"""Kernels on vector CPU cores."""
