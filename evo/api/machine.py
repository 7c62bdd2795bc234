"""Describe this installation, and test its GPU against its CPU, for `evolve info`."""

import platform
from typing import Any

import numpy as np
from llvmlite.binding import get_host_cpu_name

from ..errors import EvoError
from ..kernels.choose import CUPY_BUILDS, installed, open_gpu
from ..kernels.cpu.device import Cpu
from ..kernels.cuda.driver import find_driver
from ..kernels.device import Device
from ..kernels.host import available_cores
from ..search.ask_tell import Search
from ..search.strategies.catalogue import STRATEGIES
from ..tasks.compiled.evaluator import CompiledEvaluator
from ..tasks.gym.spaces import interface_of
from ..tasks.naming import compiled_names, compiled_version_ids, load_compiled_version


def describe() -> dict[str, Any]:
    libraries = installed("evo-nets", "numpy", "numba", "gymnasium", *CUPY_BUILDS, "numba-cuda")
    return {
        "versions": {"python": platform.python_version()} | libraries,
        "cpu": {"model": get_host_cpu_name(), "cores": available_cores()},
        "gpu": _describe_gpu(),
        "strategies": sorted(STRATEGIES),
        "compiled_environments": compiled_names(),
    }


def _describe_gpu() -> dict[str, str] | None:
    if (driver := find_driver()) is None:
        return None
    described = {"driver": "CUDA {}.{}".format(*driver.version)}
    try:
        gpu = open_gpu()
    except EvoError as error:
        return described | {"unusable": f"because {error}"}
    ours, expected = _sample_results(gpu), _sample_results(Cpu())
    wrong = [name for name in ours if not np.allclose(ours[name], expected[name], 1e-3, 1e-3)]
    verdict = f"FAILED: {', '.join(wrong)}" if wrong else "passed"
    return described | {"card": gpu.description, "self_test": verdict}


def _sample_results(device: Device) -> dict[str, Any]:
    """Run each kind of kernel on a small sample, and return the results by name."""
    env = load_compiled_version(compiled_version_ids()[-1])
    interface = interface_of(env)
    sizes = interface.inputs, interface.outputs
    search = Search(*sizes, hidden=2, population=33, device=device, initial_weight_scale=1)
    first = search.ask()
    search.tell(np.arange(33) % 7)
    results = {
        "initialisation": first.genes,
        "breeding": search.ask().genes,
        "forward pass": first(np.eye(interface.inputs)),
        "rollouts": CompiledEvaluator(env, max_steps=5).play(first, interface, range(2)).returns,
    }
    return {name: device.to_host(array) for name, array in results.items()}
