"""A legged robot's policy of 1,500 links, as C for a microcontroller."""

import re
import runpy
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest

import evo
from evo.network.circuit import live_nodes
from evo.network.interface import Interface
from evo.network.layout import Layout
from evo.network.spaces import Numbers

EXPERIMENT = runpy.run_path(str(Path(__file__).parents[2] / "experiments" / "exports.py"))
INPUTS, OUTPUTS, LINKS, MOST_DATA = 50, 12, 1500, 16_000
needs_cross_compiler = pytest.mark.skipif(
    not shutil.which("arm-none-eabi-gcc"), reason="arm-none-eabi-gcc is not installed"
)


def sparse_policy(width):
    """Two layers in which every node and link matters, so that the export can drop none."""
    layout = Layout(INPUTS, 2 * width, OUTPUTS, layers=(width, width))
    random = np.random.default_rng(0)
    genes = np.zeros((1, *layout.shape), np.float32)
    for block in layout.blocks:
        own = block.of(genes)[0]
        own[0] = random.normal(size=block.targets)
        ranks = random.random(own[1:].shape)
        diagonal = np.arange(max(ranks.shape))
        ranks[diagonal % block.sources, diagonal % block.targets] = -1
        kept = np.unravel_index(ranks.argsort(axis=None)[: LINKS // 3], ranks.shape)
        own[1:][kept] = random.normal(size=LINKS // 3)
    bound = np.ones(OUTPUTS, np.float32)
    scaling = random.uniform(0.5, 2, (2, INPUTS)).astype(np.float32)
    interface = Interface(Numbers.unbounded(INPUTS), Numbers(-bound, bound), scaling)
    policy = evo.Policy(genes[0], interface, layers=layout.layers)
    assert sum(len(node.weights) for node in live_nodes(policy)) == LINKS
    assert len(live_nodes(policy)) == 2 * width + OUTPUTS
    return policy


def test_1500_links_take_under_16_kb_of_data():
    subprocess.run(["gcc", "-Os", "-c", evo.export(sparse_policy(128), out="legs.c")], check=True)
    listed = subprocess.check_output(["size", "-A", "legs.o"], text=True)
    sizes = re.findall(r"(?m)^\.(?:rodata|data|bss)\S* +(\d+)", listed)
    assert 4 * LINKS < sum(map(int, sizes)) < MOST_DATA


@needs_cross_compiler
def test_1500_links_build_for_a_cortex_m4_in_single_precision():
    found = EXPERIMENT["footprint"](evo.export(sparse_policy(128), out="legs.c"))
    assert 4 * LINKS < found.data <= found.linked_data < MOST_DATA
    assert 0 < found.stack < 2048 and found.linked_code < 4096
    assert not found.double_helpers


@needs_cross_compiler
def test_the_footprint_names_double_precision_helpers():
    Path("wide.c").write_text("double wide_act(double x) { return x * x; }")
    assert "__aeabi_dmul" in EXPERIMENT["footprint"](Path("wide.c")).double_helpers
