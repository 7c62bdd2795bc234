"""Random programs against Python. experiments/compiler_differences.py runs thousands."""

import pytest
from compiled_programs import difference_from_python


@pytest.mark.parametrize("seed", range(60))
def test_a_random_program_gives_pythons_results(seed):
    assert difference_from_python(seed) is None
