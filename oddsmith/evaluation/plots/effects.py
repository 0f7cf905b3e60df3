"""Each feature's effect on the log-odds, with the spread of the training rows beneath."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes

from oddsmith.evaluation.plots import Format, canvas
from oddsmith.evaluation.plots.canvas import GUIDE, SHADE, plain
from oddsmith.scoring.explain.effects import Effect

_MOST_LEVELS = 15
_STRIP = 0.16
"""The height of the strip that shows the rows, as a share of a panel's."""
_CATEGORY_WIDTH = 0.16


def draw_effects(effects: Sequence[Effect], positive_class: str, subject: str, image_format: Format) -> bytes:
    """All panels have one scale, so that a flat curve looks flat."""
    shown = [_within_the_bulk(effect) for effect in effects[: canvas.MOST_PANELS]]
    heights = np.concatenate([[0, *each.log_odds, *(level.log_odds for level in each.categories)] for each in shown])
    span = float(np.ptp(heights)) or 1.0
    limits = (heights.min() - span * (0.08 + 1.4 * _STRIP), heights.max() + span * 0.08)
    with canvas.style():
        title = f"Effect on the log-odds of {plain(positive_class, 20)}, against the average row"
        figure, panels = canvas.new_grid(title, subject, len(effects))
        for axes, effect in zip(panels, shown, strict=True):
            axes.axhline(0, **GUIDE)
            (_draw_curve if len(effect.values) else _draw_levels)(axes, effect)
            axes.set(title=plain(effect.feature, 34), ylim=limits)
        figure.supxlabel("Grey: where the training rows lie", fontsize=9)
        return canvas.render(figure, image_format)


def _within_the_bulk(effect: Effect) -> Effect:
    """Cuts off a tail that would take most of the panel for a few of the rows."""
    if len(effect.percentiles) < 4 or not len(effect.values):
        return effect
    least, low, high, most = effect.percentiles[[0, 1, -2, -1]]
    reach = (high - low) / 2
    start, end = max(least, low - reach), min(most, high + reach)
    if not reach or (start, end) == (least, most):
        return effect
    values = np.union1d(effect.values[(effect.values > start) & (effect.values < end)], [start, end])
    return effect._replace(values=values, log_odds=np.interp(values, effect.values, effect.log_odds))


def _draw_curve(axes: Axes, effect: Effect) -> None:
    """A blank and each special code stand apart, to the right of the curve."""
    axes.plot(effect.values, effect.log_odds, color=canvas.colour(0))
    start, end = effect.values[[0, -1]]
    width = end - start or abs(end) or 1.0
    edges = np.linspace(start, start + width, 21)
    below = np.interp(edges, effect.percentiles, np.linspace(0, 1, len(effect.percentiles)))
    below[0] = np.mean(effect.percentiles[:-1] < start) if start > effect.percentiles[0] else 0
    shares = np.diff(below) * (1 - sum(each.share for each in effect.categories))
    places = start + width * (1 + _CATEGORY_WIDTH * np.arange(1, len(effect.categories) + 1))
    every_share = [*shares, *(each.share for each in effect.categories)]
    _draw_strip(axes, [*(edges[:-1] + edges[1:]) / 2, *places], every_share, width / 20)
    axes.locator_params(axis="x", nbins=4)
    if effect.categories:
        axes.plot(places, [each.log_odds for each in effect.categories], "D", color=canvas.colour(1), markersize=5)
        for place, each in zip(places, effect.categories, strict=True):
            label, spot = plain(each.label, 12), (place, each.log_odds)
            axes.annotate(
                label, spot, (-9, 0), textcoords="offset points", ha="center", va="center", rotation=90, fontsize=8
            )
        axes.set_xticks([tick for tick in axes.get_xticks() if start <= tick <= end])


def _draw_levels(axes: Axes, effect: Effect) -> None:
    commonest = sorted(effect.categories, key=lambda level: -level.share)[:_MOST_LEVELS]
    levels = [level for level in effect.categories if level in commonest]
    places, heights = range(len(levels)), [level.log_odds for level in levels]
    axes.vlines(places, 0, heights, color=canvas.colour(0), linewidth=1)
    axes.plot(heights, "o", color=canvas.colour(0), markersize=5)
    _draw_strip(axes, places, [level.share for level in levels], 0.7)
    canvas.label_places(axes, [level.label for level in levels], room=36)
    if len(levels) < len(effect.categories):
        axes.set_xlabel(f"The {len(levels)} commonest of {len(effect.categories)} levels", fontsize=8)


def _draw_strip(axes: Axes, places: Sequence[float], shares: Sequence[float], width: float) -> None:
    heights = np.divide(shares, max(shares) or 1) * _STRIP
    axes.bar(places, heights, width, color=SHADE, transform=axes.get_xaxis_transform())
