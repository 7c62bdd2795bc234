"""The CPU kernels' source, and its compilation by Numba.

Importing Numba takes longer than a small search, so this package is imported only when a kernel
is not in the cache. The rest of evo reaches it through `launching.Kernel`.
"""
