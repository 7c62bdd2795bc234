"""What a task prints as it loads, and what it warns of, is shown once in a run."""

import subprocess
import sys
from pathlib import Path

from helpers import small_flags

NOISY = """
import sys, warnings, gymnasium, numpy as np
print("a banner", file=sys.stderr)
warnings.warn("on " + "import")

class Noisy(gymnasium.Env):
    observation_space = action_space = gymnasium.spaces.Box(-1, 1, (1,))
    def __init__(self):
        with warnings.catch_warnings():  # makes Python forget what it has shown
            warnings.warn("on " + "making")
    def reset(self, *, seed=None, options=None):
        return np.zeros(1), {}
    def step(self, action):
        warnings.warn("on " + "stepping")
        if "worker" in sys.argv[0]:
            warnings.warn("only in " + "workers")
        return np.zeros(1), float(action[0]), True, False, {}

gymnasium.register("Noisy-v0", Noisy)
"""


def test_each_banner_and_warning_is_shown_once():
    Path("noisy.py").write_text(NOISY)
    flags = small_flags(workers=2, generations=1)
    command = [sys.executable, "-m", "evo", "run", "noisy:Noisy-v0", *flags]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    for text in ("a banner", "on import", "on making", "on stepping", "only in workers"):
        assert done.stderr.count(text) == 1, done.stderr
    assert "Overriding" not in done.stderr
