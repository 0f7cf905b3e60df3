"""A model's decision regions over two numeric features, with the others held at their typical values."""

import math
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from oddsmith.arrays import Floats, Ints
from oddsmith.evaluation.plots import Format, canvas
from oddsmith.evaluation.plots.canvas import Legend, plain
from oddsmith.scoring.inputs.features import Feature
from oddsmith.scoring.model import Model
from oddsmith.training.cases import Cases

_MOST_POINTS = 1500
_GRID_SIDES = (40, 200)
_GRID_WORK = 2e9
_MARGIN = 0.04


def draw_boundary(model: Model, cases: Cases | None, x: int, y: int, subject: str, image_format: Format) -> bytes:
    """`x` and `y` are positions in the model's features. An imported model has no `cases` to show."""
    held = [feature for index, feature in enumerate(model.features) if index not in (x, y)]
    with canvas.style():
        figure, (axes,) = canvas.new_figure(f"Decision boundary of {plain(subject, 50)}{_held_at(held)}")
        figure.set_figheight(5.4)
        lines = _draw_regions(axes, model, x, y)
        points = _class_swatches(model) if cases is None else _draw_cases(axes, model, cases, x, y)
        axes.set(xlabel=plain(model.features[x].name, 60), ylabel=plain(model.features[y].name, 50))
        axes.grid(visible=False)
        canvas.add_legend(figure, points + lines)
        return canvas.render(figure, image_format)


def _draw_regions(axes: Axes, model: Model, x: int, y: int) -> Legend:
    side = int(np.clip(math.sqrt(_GRID_WORK / model.cost_per_row), *_GRID_SIDES))
    across, up = np.meshgrid(_span(model.features[x], side), _span(model.features[y], side))
    values = np.tile(model.typical_values, (side * side, 1))
    values[:, x], values[:, y] = across.ravel(), up.ravel()
    labels, probabilities, scores = model.predict(values)[:3]
    axes.set(xlim=(across.min(), across.max()), ylim=(up.min(), up.max()))

    def outline(heights: Floats, level: float, dashes: str) -> bool:
        if crosses := bool(heights.min() <= level < heights.max()):
            axes.contour(
                across, up, heights.reshape(side, side), [level], colors="k", linewidths=1.2, linestyles=dashes
            )
        return crosses

    def shade(heights: Floats, low: float, high: float, j: int) -> None:
        axes.contourf(
            across,
            up,
            heights.reshape(side, side),
            [low, high],
            colors=[canvas.class_colour(j, model.positive)],
            alpha=0.13,
        )

    if model.positive is None or model.threshold is None:
        for j in np.unique(labels).tolist():
            shade((labels == j) * 1.0, 0.5, 2, j)
            outline((labels == j) * 1.0, 0.5, "solid")
        return []
    probability = probabilities[:, model.positive]
    shade(probability, -1, model.threshold, 1 - model.positive)
    shade(probability, model.threshold, 2, model.positive)
    legend: Legend = []
    if outline(probability, model.threshold, "solid"):
        legend.append((Line2D([], [], color="k", linewidth=1.2), f"Probability {model.threshold:.3g}"))
    if scores is not None and outline(scores, -1, "dashed") | outline(scores, 1, "dashed"):
        legend.append((Line2D([], [], color="k", linewidth=1.2, linestyle="dashed"), "Margins, score ±1"))
    return legend


def _draw_cases(axes: Axes, model: Model, cases: Cases, x: int, y: int) -> Legend:
    """Large classes are sampled, and rare ones drawn on top."""
    random = np.random.default_rng(0)
    most = _MOST_POINTS // len(cases.classes)
    legend: Legend = []
    shown: list[Ints] = []
    for j, name in enumerate(cases.classes):
        members = np.flatnonzero(cases.y == j)
        rows = members if len(members) <= most else random.choice(members, most, replace=False)
        shown.append(rows)
        look: dict[str, Any] = {
            "color": canvas.class_colour(j, model.positive),
            "alpha": 0.75,
            "zorder": 1.9 - 0.8 * len(members) / len(cases),
        }
        (dots,) = axes.plot(*cases.values[rows][:, [x, y]].T, canvas.marker(j), markersize=3.5, mew=0, **look)
        legend.append((dots, plain(name) + (f" ({most:,} of {len(members):,})" if len(members) > most else "")))
    if model.support_rows is not None:
        rows = np.concatenate(shown)
        vectors = cases.values[rows[np.isin(cases.rows[rows], model.support_rows)]]
        (rings,) = axes.plot(vectors[:, x], vectors[:, y], "o", color="#444444", markersize=7, mew=0.5, mfc="none")
        legend.append((rings, "Support vectors"))
    return legend


def _class_swatches(model: Model) -> Legend:
    return [
        (Line2D([], [], color=canvas.class_colour(j, model.positive), alpha=0.3, linewidth=8), plain(name))
        for j, name in enumerate(model.classes)
    ]


def _span(feature: Feature, steps: int) -> Floats:
    low, high = feature.min or 0.0, feature.max or 0.0
    margin = _MARGIN * (high - low or abs(low) or 1)
    return np.linspace(low - margin, high + margin, steps)


def _held_at(features: list[Feature]) -> str:
    if not features:
        return ""
    typical = ", ".join(f"{f.name} = {f.typical if f.levels else format(f.typical, 'g')}" for f in features)
    return f"\nat {plain(typical, 64)}" if len(typical) <= 64 else f"\nwith {len(features)} others at typical values"
