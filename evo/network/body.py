"""The body that a network was evolved with."""

from dataclasses import asdict, dataclass, field
from typing import Any, NamedTuple, Self


class Outline(NamedTuple):
    """The shape of one geom of a standing robot: the hull of its `points`, grown by `radius`."""

    points: list[list[float]]  # [point, 3], in metres
    radius: float


@dataclass(frozen=True)
class Body:
    """A robot's evolved sizes, as factors on those of the model that it was evolved from.

    Attributes:
        original: A hash of that model's shape.
        scales: The factors on the length and the thickness of each of its `<body>` elements.
        names: Those elements' names.
        xml: The evolved model, as MJCF. Any meshes are named as in the original's file.
        outlines: The original's geoms and the evolved ones, to draw without MuJoCo.
    """

    original: str
    scales: tuple[tuple[float, float], ...]
    # The fields below are derived from the two above, and are filled in only for a champion's file.
    names: tuple[str, ...] = field(default=(), compare=False)
    xml: str = field(default="", compare=False, repr=False)
    outlines: tuple[list[Outline], ...] = field(default=(), compare=False, repr=False)

    @property
    def parts(self) -> dict[str, dict[str, float]]:
        """The `length` and `thickness` factors of each part that has changed, by name."""
        return {
            name: {"length": length, "thickness": thickness}
            for name, (length, thickness) in zip(self.names, self.scales, strict=False)
            if (length, thickness) != (1, 1)
        }

    def stored(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def restored(cls, stored: dict[str, Any]) -> Self:
        """Rebuild a body from `stored`. Raises ValueError, TypeError or KeyError if damaged."""
        scales = tuple((float(length), float(width)) for length, width in stored["scales"])
        if not all(factor > 0 for pair in scales for factor in pair):
            raise ValueError("a factor of the body is not a positive number")
        outlines = tuple([Outline(*geom) for geom in geoms] for geoms in stored["outlines"])
        names = tuple(map(str, stored["names"]))
        return cls(str(stored["original"]), scales, names, str(stored["xml"]), outlines)
