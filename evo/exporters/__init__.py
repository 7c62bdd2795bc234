"""A champion as one file that runs without evo."""

from importlib import import_module

from ..network.model import Model
from ..network.policy import Policy
from .origin import Origin

SUFFIXES = {"onnx": ".onnx", "python": ".py", "c": ".c"}


def exported(champion: Policy, format: str, origin: Origin) -> bytes:
    """Return the content of an export. The writer is imported lazily, as it may need an extra."""
    writer = import_module(f".{format}_file", __name__)
    if not isinstance(champion, Model):
        return bytes(writer.of_policy(champion, origin))
    encoding = champion._encoding
    from .columns import Columns

    return bytes(writer.of_model(champion, Columns(encoding), origin))
