"""The name that a script gives `Config` for its reproduction. Breeding is evo's own."""

from .unsupported import OWN_BREEDING, refuses


@refuses(OWN_BREEDING, "__init__ parse_config write_config create_new compute_spawn reproduce")
class DefaultReproduction:
    """A placeholder that a script passes to `Config`."""
