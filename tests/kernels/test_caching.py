"""The kernels on disk, which may be damaged in any way."""

import os
import subprocess
from pathlib import Path

from helpers import EVOLVE, python

# In a process of its own, because damaged machine code ends it.
DAMAGE_AND_LOAD = """
from pathlib import Path
import numpy as np
from evo.kernels import caching
from evo.kernels.cpu.launching import Kernel

def load():
    misses = []
    caching.on_miss[:] = [misses.append]
    linger, flag = Kernel("queue.linger"), np.ones(1, np.int64)
    for value in 0, np.int32(0):
        flag[0] = 1
        linger(np.ones(1, np.int64), value, flag)
        assert flag[0] == 0
    return 2 - len(misses)

def truncate(content, other): return content[: random.integers(len(content))]
def empty(content, other): return b""
def zero(content, other): return bytes(len(content))
def swap(content, other): return other
def scramble(content, other):
    changed = np.frombuffer(content, np.uint8).copy()
    changed[random.integers(len(content))] ^= 1 << int(random.integers(8))
    return changed.tobytes()

random = np.random.default_rng(0)
assert (load(), load()) == (0, 2)
for damage in [truncate, empty, zero, swap, scramble, scramble, scramble, truncate]:
    files = sorted(Path("cache").glob("*/*"))
    damaged, other = (files[i] for i in random.permutation(len(files))[:2])
    damaged.write_bytes(damage(damaged.read_bytes(), other.read_bytes()))
    assert (load(), load()) == (1, 2), damage.__name__
"""


def test_a_damaged_kernel_is_compiled_again_and_replaced():
    Path("script.py").write_text(DAMAGE_AND_LOAD)
    python("import script", env=os.environ | {"NUMBA_CACHE_DIR": "cache"})


def test_numba_with_its_compiler_off_gets_one_line():
    variables = os.environ | {"NUMBA_DISABLE_JIT": "1"}
    done = subprocess.run([*EVOLVE, "run", "CartPole-v1"], env=variables, capture_output=True)
    assert done.stderr.count(b"\n") == 1
    assert b"unset NUMBA_DISABLE_JIT" in done.stderr
