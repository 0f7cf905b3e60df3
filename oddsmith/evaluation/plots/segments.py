"""Discrimination and calibration, segment by segment or period by period."""

import math
from collections.abc import Sequence

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes

from oddsmith.evaluation.intervals import Interval
from oddsmith.evaluation.plots import Format, canvas
from oddsmith.evaluation.plots.canvas import GUIDE, Legend, plain
from oddsmith.evaluation.segments import Segment
from oddsmith.scoring.transforms.steps.missing_level import MISSING


def draw_segments(segments: Sequence[Segment], overall_auc: float | None, subject: str, image_format: Format) -> bytes:
    """For the segments of one column. Above two classes, the second panel shows the error rate."""
    with canvas.style():
        title = f"By {plain(segments[0].column, 50)}, with 95% intervals\n{plain(subject, 70)}"
        figure, (ranks, rates) = canvas.new_figure(title, panels=2)
        auc = _estimates(ranks, segments, [(each.metrics.auc, each.intervals["auc"]) for each in segments], 2)
        ranks.set(ylabel="AUC")
        legend: Legend = [(auc, "AUC")]
        if overall_auc is not None:
            legend.append((ranks.axhline(overall_auc, **GUIDE), "AUC of all rows"))
        if segments[0].observed is None:
            errors = [(each.metrics.error, each.intervals["error"]) for each in segments]
            legend.append((_estimates(rates, segments, errors, 0), "Error"))
        else:
            observed = [(each.observed, each.observed_interval) for each in segments]
            legend.append((_estimates(rates, segments, observed, 0), "Observed rate"))
            expected = [(each.mean_probability, None) for each in segments]
            legend.append((_estimates(rates, segments, expected, 1), "Mean probability"))
        rates.set(ylabel="Share of rows", ylim=(0, None))
        canvas.percentages(rates.yaxis)
        for axes in (ranks, rates):
            canvas.label_places(axes, [each.value for each in segments])
        canvas.add_legend(figure, legend)
        return canvas.render(figure, image_format)


def _estimates(
    axes: Axes, segments: Sequence[Segment], figures: Sequence[tuple[float | None, Interval | None]], look: int
) -> Artist:
    """Periods and quintiles have an order, so a line joins them."""
    values = np.array([value for value, _ in figures], dtype=np.float64)
    low, high = np.transpose([interval or (math.nan, math.nan) for _, interval in figures])
    colour = canvas.colour(look)
    axes.vlines(range(len(values)), low, high, color=colour, linewidth=1, alpha=0.7)
    if segments[0].kind != "level":
        axes.plot(values[[each.value != MISSING for each in segments]], color=colour, linewidth=1.2)
    return axes.plot(values, canvas.marker(look), color=colour, markersize=5 if len(values) < 40 else 2.5)[0]
