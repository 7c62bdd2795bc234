"""What Windows lacks is hidden, in this process and in its workers."""

import os
import sys
from pathlib import Path

import pytest
from helpers import python

HIDING = """
import os, signal, sys
{imports}
sys.modules.update(dict.fromkeys(["fcntl", "resource"]))
for name in "killpg sysconf fork sched_getaffinity O_DIRECTORY".split():
    delattr(os, name)
for name in "SIGKILL SIGHUP SIGALRM SIGUSR1 SIGUSR2 SIGPIPE SIGSTOP SIGCHLD SIGQUIT".split():
    delattr(signal, name)
"""
RUN = """
import os, evo
assert not hasattr(os, "killpg")
settings = dict(evaluator="gymnasium", strategy="ga", population=8, max_steps=9, progress=False)
evo.evolve("CartPole-v1", workers=2, generations=1, out="run", **settings)
print(evo.resume("run", generations=2, progress=False).generations, evo.export("run", "c").name)
"""


# On Windows these two use its own calls. Here they either keep Linux's, or are left with none.
@pytest.mark.parametrize("imports", ["import filelock, psutil", ""])
def test_a_run_with_workers_a_resume_and_an_export(imports):
    Path("sitecustomize.py").write_text(HIDING.format(imports=imports))
    environment = os.environ | {"PYTHONPATH": os.pathsep.join([os.curdir, *sys.path])}
    assert python(RUN, env=environment).split() == ["2", "champion.c"]
