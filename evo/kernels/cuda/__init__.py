"""Kernels on an NVIDIA GPU. Without a GPU, only the module `driver` may be imported."""
