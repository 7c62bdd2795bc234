"""The style and colours of every picture, and how it is shown and saved."""

import io
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from matplotlib import rc_context
from matplotlib.figure import Figure

from ..errors import UsageError
from ..storage import write_atomically
from .text import shortened

# Okabe and Ito's colours, which colour-blind readers can tell apart.
BLUE, ORANGE, GREEN, RED = "#0072B2", "#E69F00", "#009E73", "#D55E00"
COLOURS = (BLUE, RED, GREEN, ORANGE, "#CC79A7", "#56B4E9", "#000000")
INK, GREY = "#333333", "#AAAAAA"
FORMATS = "png", "svg", "pdf"
_STYLE: Any = {
    "text.parse_math": False,  # a name with dollar signs stays text
    "text.usetex": False,
    "axes.formatter.use_mathtext": False,
    "axes.formatter.useoffset": False,
    "font.size": 9,
    "axes.titlesize": 10,
    "axes.titlelocation": "left",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "grid.alpha": 0.25,
    "legend.frameon": False,
    "pdf.fonttype": 42,  # publishers refuse the default, Type 3
}


class Picture(Figure):
    """A figure that is not registered with pyplot, but that a notebook still displays."""

    def encoded(self, kind: str, dpi: int = 160) -> bytes:
        content = io.BytesIO()
        with rc_context(_STYLE):
            self.savefig(content, format=kind, dpi=dpi)
        return content.getvalue()

    def save(self, path: Path) -> None:
        write_atomically(path, self.encoded(format_of(path)))

    def _repr_png_(self) -> bytes:
        return self.encoded("png", dpi=110)


@contextmanager
def new_picture(width: float, height: float, layout: Any = "constrained") -> Iterator[Picture]:
    """Start a figure of a size in inches, in evo's style."""
    with rc_context(_STYLE):
        yield Picture(figsize=(width, height), layout=layout)


def format_of(path: Path, known: tuple[str, ...] = FORMATS) -> str:
    if (kind := path.suffix[1:].lower()) not in known:
        endings = " or ".join(f".{ending}" for ending in known)
        raise UsageError(f"unknown picture format {kind!r}; end the file's name in {endings}")
    return kind


def headline(info: Mapping[str, Any]) -> str:
    """Return a title with a champion's task and score, as far as they are known."""
    name, score = shortened(info.get("name", ""), 44), info.get("score")
    name += f", survivor {info['survivor']['row']}" if info.get("survivor") else ""
    kind = "score" if info.get("score_is") else "held-out score"
    cut = f", cut at {info['cut_at']:,} steps" if info.get("cut_at") else ""
    return name if score is None else f"{name}: {kind} {score:.5g}{cut}"
