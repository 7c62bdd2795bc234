"""Kernels on an NVIDIA GPU. Only `driver` may be imported where there is none."""
