"""A monitoring report's figures, period by period."""

from collections.abc import Callable, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator, PercentFormatter, StrMethodFormatter

from oddsmith.arrays import Floats
from oddsmith.evaluation.plots import Format, canvas
from oddsmith.evaluation.plots.canvas import GUIDE, SHADE, Legend, colour, line_style, plain
from oddsmith.monitoring.drift import DRIFTED, SHIFTED
from oddsmith.monitoring.periods import MonitoringPlot, Timeline

_MOST_LINES = 6


def draw_timeline(plot: MonitoringPlot, timeline: Timeline, subject: str, image_format: Format) -> bytes:
    title, draw = _PLOTS[plot]
    with canvas.style():
        figure, (axes,) = canvas.new_figure(f"{title}\n{plain(subject, 60)}")
        canvas.add_legend(figure, draw(axes, timeline))
        canvas.label_places(axes, [period.period for period in timeline.periods])
        axes.set_ylim(bottom=0)
        axes.grid(visible=False, axis="x")
        return canvas.render(figure, image_format)


def _volume(axes: Axes, timeline: Timeline) -> Legend:
    places = range(len(timeline.periods))
    rows = axes.bar(places, [period.rows for period in timeline.periods], color=SHADE)
    known = axes.bar(places, [period.outcomes for period in timeline.periods], color=colour(0))
    axes.set_ylabel("Rows")
    axes.yaxis.set(major_locator=MaxNLocator("auto", integer=True), major_formatter=StrMethodFormatter("{x:,.0f}"))
    return [(known[0], "Outcome known"), (rows[0], "Outcome not known")]


def _stability(axes: Axes, timeline: Timeline) -> Legend:
    """The score, and the features that moved most."""
    by_period = [{feature.name: feature.psi for feature in period.features} for period in timeline.periods]
    names = dict.fromkeys(name for indices in by_period for name in indices)
    lines = {name: _with_gaps([indices.get(name) for indices in by_period]) for name in names}
    legend: Legend = []
    for index, name in enumerate(sorted(lines, key=lambda name: -np.nanmax(lines[name]))[:_MOST_LINES]):
        legend.append((axes.plot(lines[name], marker=".", linewidth=1, **line_style(index))[0], plain(name, 24)))
    score = _with_gaps([period.score.psi if period.score else None for period in timeline.periods])
    legend.insert(0, (axes.plot(score, marker="o", color="black")[0], "The score"))
    for limit, word in ((SHIFTED, "shifted"), (DRIFTED, "drifted")):
        axes.axhline(limit, **GUIDE)
        axes.text(1.01, limit, word, transform=axes.get_yaxis_transform(), va="center", fontsize=8)
    axes.set_ylabel("Population stability index")
    return legend


def _outcomes(axes: Axes, timeline: Timeline) -> Legend:
    """Behind the rates stands the share of outcomes known, since a rate from few of them may mislead."""
    periods, positive = timeline.periods, timeline.positive_class
    legend: Legend = []
    for index, name in enumerate([positive] if positive else list(periods[0].classes)[:_MOST_LINES]):
        rates = [period.classes[name] for period in periods]
        (observed,) = axes.plot(_with_gaps([rate.observed for rate in rates]), "o-", color=colour(index))
        (expected,) = axes.plot(_with_gaps([rate.expected for rate in rates]), "x--", color=colour(index))
        legend += [(observed, f"{plain(name, 20)}, observed"), (expected, f"{plain(name, 20)}, expected")]
    axes.set_ylabel("Share of the rows whose outcome is known")
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    behind = axes.twinx()
    known = behind.bar(range(len(periods)), [period.outcome_share for period in periods], color=SHADE, alpha=0.4)
    behind.set(ylim=(0, 1), ylabel="Outcomes known", zorder=axes.get_zorder() - 1)
    behind.yaxis.set_major_formatter(PercentFormatter(1))
    behind.grid(visible=False)
    axes.patch.set_visible(False)
    return [*legend, (known[0], "Outcomes known (right)")]


def _with_gaps(values: Sequence[float | None]) -> Floats:
    return np.array(values, dtype=np.float64)


_PLOTS: dict[MonitoringPlot, tuple[str, Callable[[Axes, Timeline], Legend]]] = {
    "volume": ("Rows by period", _volume),
    "stability": ("Stability of the score and the features", _stability),
    "outcomes": ("Expected and observed outcomes", _outcomes),
}
