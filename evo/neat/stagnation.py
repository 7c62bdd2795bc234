"""The name that a script gives `Config` for its stagnation. No species here stagnates."""

from .math_util import stat_functions as stat_functions
from .unsupported import OWN_BREEDING, refuses


@refuses(OWN_BREEDING, "__init__ parse_config write_config update")
class DefaultStagnation:
    """A placeholder that a script passes to `Config`."""
