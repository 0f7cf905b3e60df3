"""The look that all figures share, and their rendering."""

import io
import math
import warnings
from collections.abc import Sequence
from contextlib import AbstractContextManager
from typing import Any

import matplotlib
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure

from oddsmith.evaluation.plots import Format

Legend = list[tuple[Artist, str]]

# Okabe and Ito's palette, which readers with any common colour blindness can tell apart.
_COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")
_DASHES = ("solid", "dashed", "dashdot", "dotted")
_MARKERS = "o^sDvP"
GUIDE: dict[str, Any] = {"color": "#777777", "linewidth": 1, "linestyle": "dashed"}
SHADE = "#c9c9c9"
UNIT_RANGE = (-0.02, 1.02)
MOST_PANELS = 24
_PANELS_ACROSS = 3
_MOST_LABELS = 20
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


def new_grid(title: str, subject: str, features: int) -> tuple[Figure, list[Axes]]:
    """A small panel for each feature, up to `MOST_PANELS`."""
    if features == 1:
        return new_figure(f"{title}\n{plain(subject, 70)}")
    panels = min(features, MOST_PANELS)
    across = 2 if panels in (2, 4) else _PANELS_ACROSS
    down = math.ceil(panels / across)
    figure = Figure(figsize=(9.2, 0.9 + 2.6 * down), layout="constrained")
    left_out = f", the {panels} strongest of {features} features" if panels < features else ""
    figure.suptitle(f"{title}\n{plain(subject, 60)}{left_out}", fontsize=11)
    grid = figure.add_gridspec(down, across)
    every = [figure.add_subplot(grid[index]) for index in range(panels)]
    for axes in every:
        axes.tick_params(labelsize=8)
    return figure, every


def percentages(axis: Axis) -> None:
    axis.set_major_formatter(lambda share, _: f"{100 * share:.4g}%")


def label_places(axes: Axes, labels: Sequence[str], room: int = 48) -> None:
    """Names the places 0, 1, … along the axis, at a slant if they need more than `room` characters."""
    places = range(0, len(labels), math.ceil(len(labels) / _MOST_LABELS))
    shown = [plain(labels[place], 22) for place in places]
    slant: dict[str, Any] = {"rotation": 40, "ha": "right", "rotation_mode": "anchor"}
    axes.set_xticks(places, shown, fontsize=8, **slant if (max(map(len, shown)) + 1) * len(shown) > room else {})
    axes.set_xlim(-0.6, len(labels) - 0.4)


def colour(index: int) -> str:
    return _COLOURS[index % len(_COLOURS)]


def class_colour(j: int, positive: int | None) -> str:
    """Of two classes, the positive one is always the warm colour."""
    return colour(j if positive is None else int(j == positive))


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
