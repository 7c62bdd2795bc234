"""The name that a script gives `Config` for its reproduction. Breeding is evo's own."""

from .lacking import OWN_BREEDING, lacks


@lacks(OWN_BREEDING, "__init__ parse_config write_config create_new compute_spawn reproduce")
class DefaultReproduction:
    """A name for `Config`, and no more."""
