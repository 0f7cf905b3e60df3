"""The look that all figures share, and their rendering."""

import io
import warnings
from collections.abc import Sequence
from contextlib import AbstractContextManager
from typing import Any

import matplotlib
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from app.evaluation.plots import Format

# Okabe and Ito's palette, which readers with any common colour blindness can tell apart.
_COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")
_DASHES = ("solid", "dashed", "dashdot", "dotted")
_MARKERS = "o^sDvP"
GUIDE: dict[str, Any] = {"color": "#777777", "linewidth": 1, "linestyle": "dashed"}
UNIT_RANGE = (-0.02, 1.02)
_MOST_LEGEND_ENTRIES = 18

_STYLE: dict[Any, Any] = {
    "text.parse_math": False,  # A user's "$" is a dollar sign.
    "svg.fonttype": "none",
    "svg.hashsalt": "oddsmith",
    "font.sans-serif": ["DejaVu Sans", "Verdana", "Arial"],
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "axes.axisbelow": True,
    "axes.titlesize": 11,
    "axes.formatter.useoffset": False,
    "grid.color": "#e8e8e8",
    "legend.frameon": False,
    "legend.fontsize": 9,
    "lines.linewidth": 1.8,
}


def style() -> AbstractContextManager[None]:
    """Figures are both built and rendered inside this."""
    return matplotlib.rc_context(_STYLE)


def new_figure(title: str, panels: int = 1) -> tuple[Figure, list[Axes]]:
    figure = Figure(figsize=(6.4 if panels == 1 else 4.6 * panels, 4.8), layout="constrained")
    figure.suptitle(title, fontsize=11)
    return figure, list(figure.subplots(1, panels, squeeze=False)[0])


def colour(index: int) -> str:
    return _COLOURS[index % len(_COLOURS)]


def marker(index: int) -> str:
    return _MARKERS[index % len(_MARKERS)]


def line_style(index: int) -> dict[str, Any]:
    return {"color": colour(index), "linestyle": _DASHES[index // len(_COLOURS) % len(_DASHES)]}


def plain(text: object, most: int = 30) -> str:
    """A user's text as a label: short, and free of control characters, which XML forbids."""
    printable = "".join(character if character.isprintable() else " " for character in str(text))
    return printable if len(printable) <= most else printable[: most - 1] + "…"


def add_legend(figure: Figure, entries: Sequence[tuple[Artist, str]]) -> None:
    """Below the axes, where it hides no data."""
    handles, labels = zip(*entries[:_MOST_LEGEND_ENTRIES], strict=True)
    columns = max(1, min(4, 72 // (max(map(len, labels)) + 6)))
    figure.legend(handles, labels, loc="outside lower center", ncols=columns)


def render(figure: Figure, image_format: Format) -> bytes:
    """An SVG starts at its `<svg>` element, so that it can be placed in a page as it is."""
    buffer = io.BytesIO()
    no_metadata = dict.fromkeys(["Creator", "Date", "Format", "Type"] if image_format == "svg" else ["Software"])
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from font")
        figure.savefig(buffer, format=image_format, dpi=150, metadata=no_metadata)
    image = buffer.getvalue()
    return image[image.index(b"<svg") :] if image_format == "svg" else image
