"""Compare the single steps and whole returns of some runs in the compiled physics and in MuJoCo.

`python tests/physics/champions_in_both.py RUN...` gives the figures in docs/results.md.
"""

import sys
from pathlib import Path

import numpy as np
from step_errors import step_errors

import evo
from evo.kernels.cpu.device import Cpu
from evo.network.population import Population
from evo.run.config.request import checked_request
from evo.run.loop.scoring import episode_seeds
from evo.run.store.champion_file import recorded_task
from evo.tasks.compiled.evaluator import CompiledEvaluator
from evo.tasks.compiled.robots import checked_compiled_version
from evo.tasks.gym.spec import EnvironmentSpec

for run in map(Path, sys.argv[1:]):
    champion = evo.load(run)
    settings, info = checked_request(recorded_task(champion, run)), champion.info
    spec, network = (
        EnvironmentSpec.of(settings),
        Population._of(champion.genome, champion.layout, Cpu()),
    )
    with spec.make() as real:
        evaluator = CompiledEvaluator(checked_compiled_version(spec), real.spec.max_episode_steps)

    print(run, end=": ")
    for name, policy in [("random", None), ("evolved", champion)]:
        errors = step_errors(evaluator, 2000, policy)
        print(name, "{:.0e} {:.0e};".format(*np.quantile(errors, [0.5, 0.99])), end=" ")
    seeds = episode_seeds(info["seed"], "test", info["test_episodes"])
    compiled = evaluator.play(network, champion.interface, seeds).returns.mean()
    print(f"{compiled:.5g} compiled, {info['score']:.5g} real, {compiled / info['score'] - 1:+.2%}")
