"""The numerical kernels, and the CPU and GPU devices that launch them."""
