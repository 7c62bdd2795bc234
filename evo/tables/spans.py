"""Which of a network's inputs each column takes, and which of its outputs each target takes."""

from collections.abc import Iterable
from itertools import accumulate, pairwise


def spans(widths: Iterable[int]) -> list[slice]:
    """Consecutive slices of the given widths."""
    return [slice(*ends) for ends in pairwise(accumulate(widths, initial=0))]
