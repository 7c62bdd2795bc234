"""Properties that hold for any layout, rate or content."""

import tomllib
from pathlib import Path

import numpy as np
import references
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

import evo
from evo.kernels.cpu.device import Cpu
from evo.network.interface import Interface
from evo.network.layout import Layout
from evo.network.policy import Policy
from evo.search.operators import Initialisation, Mutation, Operators
from evo.toml_text import as_toml

quick = settings(
    max_examples=40,
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=list(HealthCheck),
)
layouts = st.builds(Layout, st.integers(1, 6), st.integers(0, 40), st.integers(1, 4))
rates, seeds, sizes = st.floats(0, 1), st.integers(0, 2**63 - 1), st.integers(1, 70)


@quick
@given(layouts, seeds, sizes, st.builds(Mutation, *[rates] * 7))
def test_breeding_stays_inside_the_mask_and_finite(layout, seed, size, mutation):
    np.testing.assert_array_equal(layout.mask, references.allowed(layout))
    operators = Operators(layout, Cpu(), seed)
    parents = operators.initialise(size, Initialisation(link_density=1))
    children = operators.cross(parents, operators.select(size, size, 0.5, 1), 1)
    operators.mutate(children, operators.draw_steps(size, 0.1, 10, 1), mutation, 1)
    assert not children.weights[:, ~layout.mask].any()
    assert np.isfinite(children.genes).all()


@quick
@given(layouts, seeds, sizes)
def test_each_node_of_a_child_comes_whole_from_one_parent(layout, seed, size):
    operators = Operators(layout, Cpu(), seed)
    parents, couples = operators.initialise(5, Initialisation()), operators.select(size, 5, 1, 1)
    children = operators.cross(parents, couples, 1)
    assert (children.genes[:, None] == parents.genes[couples]).all(axis=2).any(axis=1).all()


@quick
@given(layouts, seeds, sizes)
def test_a_genome_does_not_depend_on_how_many_others_there_are(layout, seed, size):
    operators = Operators(layout, Cpu(), seed)
    few, many = (operators.initialise(count, Initialisation()) for count in (size, 71))
    np.testing.assert_array_equal(few.genes, many.genes[:size])
    rows = np.ones((2, layout.inputs))
    np.testing.assert_array_equal(few(rows), many(rows)[:size])


@quick
@given(layouts, st.data(), st.text())
def test_a_champion_comes_back_bit_for_bit(layout, data, name):
    genome = data.draw(arrays(np.float32, layout.shape))
    scaling = data.draw(arrays(np.float32, (2, layout.inputs)))
    spaces = Interface.of_vectors(layout.inputs, layout.outputs)
    Policy(genome, Interface(spaces.observations, spaces.actions, scaling), {"name": name}).save(
        "c"
    )
    loaded = evo.load(Path("c"))
    assert loaded.genome.tobytes() == genome.tobytes()
    assert loaded.interface.scaling.tobytes() == scaling.tobytes()
    assert loaded.info == {"name": name}


scalars = st.booleans() | st.integers() | st.floats(allow_nan=False) | st.text()


@quick
@given(st.recursive(scalars, lambda inner: st.lists(inner) | st.dictionaries(st.text(), inner)))
def test_any_setting_comes_back_from_toml(value):
    assert tomllib.loads(as_toml({"setting": value})) == {"setting": value}
