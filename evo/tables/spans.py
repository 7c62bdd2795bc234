"""The slices of a network's inputs or outputs that belong to each column or target."""

from collections.abc import Iterable
from itertools import accumulate, pairwise


def spans(widths: Iterable[int]) -> list[slice]:
    """Return consecutive slices of the given widths."""
    return [slice(*ends) for ends in pairwise(accumulate(widths, initial=0))]
