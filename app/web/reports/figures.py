"""The report's plots: which ones apply, where a page finds them, and how a file embeds them."""

from base64 import b64encode
from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple, get_args
from urllib.parse import urlencode

from app.services.analysis import plots
from app.services.context import Context
from app.services.decisions import monitoring
from app.web.forms import picked
from app.web.reports.contents import Report
from oddsmith.evaluation.curves import CurveName
from oddsmith.monitoring.periods import MonitoringPlot


class Figure(NamedTuple):
    source: str
    draw: Callable[..., bytes]

    async def embedded(self, context: Context) -> "Figure":
        image = await context.helpers.run(self.draw)
        return self._replace(source=f"data:image/svg+xml;base64,{b64encode(image).decode()}")


Named = Iterator[tuple[str, Figure]]


_PANELS_ON_A_SHEET = 12
_MOST_PANELS_PRINTED = 48


def figures_of(context: Context, report: Report) -> dict[str, Figure]:
    return dict([*_of_evaluation(context, report), *_of_model(context, report), *_of_monitoring(context, report)])


def printable_figures_of(context: Context, report: Report) -> dict[str, Figure]:
    """Cuts each grid of features into sheets that fit a page: `effects`, then `effects 2` and so on."""
    figures = figures_of(context, report)
    features = 0 if report.view.feature else len(report.drawn_features)
    for name, panels in {
        "bins": features,
        "effects": features,
        "pairs": len(report.model.summary.get("pairs", ())),
    }.items():
        if grid := figures.get(name):
            starts = range(0, min(panels, _MOST_PANELS_PRINTED), _PANELS_ON_A_SHEET)
            for sheet, start in enumerate(starts, 1):
                draw = partial(grid.draw, ranks=slice(start, start + _PANELS_ON_A_SHEET))
                figures[f"{name} {sheet}" if start else name] = grid._replace(draw=draw)
    return figures


def _of_evaluation(context: Context, report: Report) -> Named:
    if (evaluation := report.evaluation) is None:
        return
    owner = f"evaluations/{evaluation.id}"
    if report.curve_choices:
        class_name = picked(report.curve_choices, report.view.curves_of or "0", "class")
        curves = [CurveName.ROC, CurveName.CALIBRATION, CurveName.LIFT]
        for curve in curves if evaluation.positive_class is None else [*curves, CurveName.APPROVAL]:
            draw = partial(plots.evaluation_plot, context, evaluation.id, curve, "svg", class_name)
            yield curve, Figure(_source(owner, curve, **{"class": class_name}), draw)
    for column in report.segments if evaluation.positive_class is not None else ():
        draw = partial(plots.segments_plot, context, evaluation.id, "svg", column)
        yield f"segments of {column}", Figure(_source(owner, "segments", column=column), draw)


def _of_model(context: Context, report: Report) -> Named:
    version = report.model

    def figure(name: str, plot: Callable[..., bytes], **choices: str | None) -> tuple[str, Figure]:
        source = _source(f"models/{version.reference}", name, **choices)
        return name, Figure(source, partial(plot, context, version.reference, "svg", **choices))

    feature = picked(report.drawn_features, report.view.feature, "feature") if report.view.feature else None
    if version.summary.get("characteristics"):
        yield figure("bins", plots.bins_plot, feature=feature)
        if report.dataset:
            yield figure("points", plots.points_plot)
    if report.drawn_features:
        yield figure("effects", plots.effects_plot, feature=feature)
    if version.summary.get("pairs"):
        yield figure("pairs", plots.pairs_plot)
    if version.tuning:
        yield figure("tuning", plots.tuning_plot)
    if report.axes:
        yield figure("boundary", plots.boundary_plot, x=report.axes[0], y=report.axes[1])


def _of_monitoring(context: Context, report: Report) -> Named:
    if (watched := report.monitoring) is None:
        return
    for name in get_args(MonitoringPlot):
        if name != "outcomes" or any(period.outcomes for period in watched.periods):
            draw = partial(monitoring.plot, context, watched.id, name, "svg")
            yield name, Figure(_source(f"monitoring-reports/{watched.id}", name), draw)


def _source(owner: str, name: str, **choices: str | None) -> str:
    query = urlencode({key: value for key, value in choices.items() if value is not None})
    return f"/v1/{owner}/plots/{name}.svg?{query}".removesuffix("?")
