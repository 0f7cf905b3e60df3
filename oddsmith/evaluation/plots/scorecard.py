"""A scorecard's bins, and the points that it gives each class."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from oddsmith.arrays import Ints, Mask
from oddsmith.evaluation.plots import Format, canvas
from oddsmith.evaluation.plots.canvas import GUIDE, SHADE, Legend, plain
from oddsmith.training.cases import Cases

_MOST_BARS = 40


def draw_bins(
    characteristics: Sequence[Mapping[str, Any]], positive_class: str, subject: str, image_format: Format
) -> bytes:
    """`characteristics` are those of the card's summary."""
    with canvas.style():
        figure, panels = canvas.new_grid("Each bin's rows and bad rate", subject, len(characteristics))
        for rows, characteristic in zip(panels, characteristics, strict=False):
            bins = [each for each in characteristic["bins"] if each["rows"]]
            bars = rows.bar(range(len(bins)), [each["rows"] for each in bins], color=SHADE)
            rows.set(title=f"{plain(characteristic['feature'], 24)} (IV {characteristic['information_value']:.2f})")
            rows.grid(visible=False)
            canvas.label_places(rows, [each["label"] for each in bins], room=36)

            rates, heights = rows.twinx(), np.array([each["positive_rate"] for each in bins])
            is_range = [each.get("lower") is not None or each.get("upper") is not None for each in bins]
            rates.plot(np.flatnonzero(is_range), heights[is_range], color=canvas.colour(1))
            (dots,) = rates.plot(heights, "o", color=canvas.colour(1), markersize=5)
            rates.set_ylim(0, 1.1 * heights.max() or 1)
            canvas.percentages(rates.yaxis)
            rates.tick_params(labelcolor=canvas.colour(1), labelsize=8)
            rates.grid(visible=False)
        canvas.add_legend(figure, [(bars[0], "Rows"), (dots, f"Share that is {plain(positive_class, 20)}")])
        return canvas.render(figure, image_format)


def draw_points(cases: Cases, points: Ints, is_called: Mask, subject: str, image_format: Format) -> bytes:
    """Each class's rows add up to 100%. The (n,) arrays are the cases' points, and whether they are called positive."""
    step = math.ceil((np.ptp(points) + 1) / _MOST_BARS)
    edges = np.arange(points.min(), points.max() + step + 1, step) - 0.5
    weights = np.ones(len(cases)) if cases.weights is None else cases.weights
    with canvas.style():
        figure, (axes,) = canvas.new_figure(f"Points by class\n{plain(subject, 50)}, training rows")
        legend: Legend = []
        for j, name in enumerate(cases.classes):
            totals = np.histogram(points[cases.y == j], edges, weights=weights[cases.y == j])[0]
            colour = canvas.class_colour(j, cases.positive)
            axes.stairs(totals / totals.sum(), edges, color=colour, fill=True, alpha=0.15)
            legend.append((axes.stairs(totals / totals.sum(), edges, color=colour, linewidth=1.8), plain(name)))
        if is_called.any() and not is_called.all():
            highest = points[is_called].max()
            legend.append((axes.axvline(highest + 0.5, **GUIDE), f"Threshold: {highest} points or fewer"))
        axes.set(xlabel="Points", ylabel="Share of the class")
        canvas.percentages(axes.yaxis)
        canvas.add_legend(figure, legend)
        return canvas.render(figure, image_format)
