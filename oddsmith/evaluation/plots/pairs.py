"""An additive model's tables for pairs of features, as heat maps."""

import math
from collections.abc import Sequence

import numpy as np
from matplotlib.figure import Figure

from oddsmith.arrays import Floats
from oddsmith.classifiers.additive.pairs import Pair
from oddsmith.classifiers.numerics.slots import Slots
from oddsmith.evaluation.plots import Format, canvas
from oddsmith.evaluation.plots.canvas import plain

_MOST_TICKS = 7
_PANELS_ACROSS = 3


def draw_pairs(pairs: Sequence[Pair], positive_class: str, subject: str, image_format: Format) -> bytes:
    """Draw one or more pairs, strongest first, on one scale of colour."""
    limit = max(float(np.abs(pair.effects).max()) for pair in pairs)
    across = min(len(pairs), _PANELS_ACROSS)
    down = math.ceil(len(pairs) / across)
    with canvas.style():
        figure = Figure(figsize=(6.4 if across == 1 else 9.2, 1.6 + (3.6 if across == 1 else 2.7) * down))
        figure.set_layout_engine("constrained")
        figure.suptitle(f"What each pair of features adds to their curves\n{plain(subject, 60)}", fontsize=11)
        for place, pair in enumerate(pairs, 1):
            axes = figure.add_subplot(down, across, place)
            first, second = map(_labels, pair.features, pair.shares)
            cells = pair.effects[np.ix_(list(first), list(second))].T
            heat = axes.imshow(cells, "RdBu_r", aspect="auto", interpolation="none", origin="lower")
            heat.set_clim(-limit, limit)
            axes.set_xticks(*_ticks(pair.features[0], first), fontsize=8, rotation=40, ha="right")
            axes.set_yticks(*_ticks(pair.features[1], second), fontsize=8)
            axes.set(xlabel=plain(pair.features[0].name, 24), ylabel=plain(pair.features[1].name, 24))
            axes.grid(visible=False)
        label = f"Log-odds of {plain(positive_class, 20)}"
        figure.colorbar(
            heat, ax=figure.axes, location="bottom", label=label, aspect=50, fraction=0.08 / down, pad=0.04 / down
        )
        return canvas.render(figure, image_format)


def _labels(slots: Slots, shares: Floats) -> dict[int, str]:
    """Name the slots that have training rows."""
    last = f"> {slots.cuts[-1]:,.6g}" if slots.cuts else "any"
    ordinary = slots.levels or (*(f"≤ {cut:,.6g}" for cut in slots.cuts), last)
    names = (*ordinary, *(f"code {code:.15g}" for code in slots.special), "missing", "new")
    return {slot: plain(name, 14) for slot, name in enumerate(names) if shares[slot]}


def _ticks(slots: Slots, labels: dict[int, str]) -> tuple[list[int], list[str]]:
    """Return places and labels: a few of a number's bins, and every level, code and blank."""
    step = math.ceil(slots.ordinary / _MOST_TICKS) if slots.levels is None else 1
    places = [
        place
        for place, slot in enumerate(labels)
        if slot >= slots.ordinary or (slot % step == 0 and slot + step <= slots.ordinary)
    ]
    return places, [list(labels.values())[place] for place in places]
