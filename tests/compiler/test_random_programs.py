"""Random programs against Python. experiments/compiler_differences.py runs thousands."""

import pytest
from compiled_programs import difference_from_python

# These take abs of a bounded integer, sort a list twice, reshape an array of varying length,
# divide a loop's integer by one that may be negative, and reverse an empty list.
RARE = 1177, 1410, 2971, 3152, 4347


@pytest.mark.parametrize("seed", [*range(60), *RARE])
def test_a_random_program_gives_pythons_results(seed):
    assert difference_from_python(seed) is None
