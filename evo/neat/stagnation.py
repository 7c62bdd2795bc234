"""The name that a script gives `Config` for its stagnation. No species of ours stagnates."""

from .lacking import OWN_BREEDING, lacks
from .math_util import stat_functions as stat_functions


@lacks(OWN_BREEDING, "__init__ parse_config write_config update")
class DefaultStagnation:
    """A name for `Config`, and no more."""
