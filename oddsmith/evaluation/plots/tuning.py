"""A grid search: its metric against the setting that took the most values."""

import math
from collections import defaultdict

from matplotlib.axes import Axes

from oddsmith.evaluation.plots import Format, canvas
from oddsmith.evaluation.plots.canvas import Legend, plain
from oddsmith.scoring.recipe import GridValue
from oddsmith.scoring.tuning import GridPoint, Tuning

_LOG_SPAN = 30
_MOST_TICKS = 12


def draw_tuning(tuning: Tuning, subject: str, image_format: Format) -> bytes:
    values = {
        name: {_shown(trial.settings[name]): trial.settings[name] for trial in tuning.trials} for name in tuning.chosen
    }
    along = max(values, key=lambda name: len(values[name]))
    lines: dict[str, list[GridPoint]] = defaultdict(list)
    for trial in tuning.trials:
        others = ", ".join(f"{name} {_shown(value)}" for name, value in trial.settings.items() if name != along)
        lines[others or "Tried"].append(trial)

    with canvas.style():
        figure, (axes,) = canvas.new_figure(f"Tuning\n{plain(subject, 70)}")
        place = _lay_out(axes, values[along])
        legend: Legend = []
        for index, (label, trials) in enumerate(lines.items()):
            points = sorted(
                (place[_shown(trial.settings[along])], math.nan if trial.value is None else trial.value)
                for trial in trials
            )
            (line,) = axes.plot(*zip(*points, strict=True), marker="o", markersize=4, **canvas.line_style(index))
            legend.append((line, plain(label, 50)))
        best = next(trial.value or 0.0 for trial in tuning.trials if trial.settings == tuning.chosen)
        chosen = place[_shown(tuning.chosen[along])]
        (ring,) = axes.plot([chosen], [best], "ko", markersize=13, fillstyle="none")
        axes.set(xlabel=plain(along), ylabel=f"{tuning.metric}, {tuning.folds}-fold cross-validated")
        canvas.add_legend(figure, [(ring, "Chosen"), *legend])
        return canvas.render(figure, image_format)


def _lay_out(axes: Axes, values: dict[str, GridValue]) -> dict[str, float]:
    """Numbers go on a scale, logarithmic if they span a wide range; anything else is spaced evenly."""
    place = {label: float(value) for label, value in values.items() if isinstance(value, int | float)}
    if len(place) < len(values) or min(place.values()) == 0:
        ordered = sorted(place, key=place.__getitem__) if len(place) == len(values) else values
        place = {label: float(index) for index, label in enumerate(ordered)}
    elif max(place.values()) >= _LOG_SPAN * min(place.values()) > 0:
        axes.set_xscale("log")
        axes.minorticks_off()
    ticks = sorted(place, key=place.__getitem__)[:: math.ceil(len(place) / _MOST_TICKS)]
    axes.set_xticks([place[label] for label in ticks], [plain(label, 24) for label in ticks])
    return place


def _shown(value: GridValue) -> str:
    if isinstance(value, dict):
        return " ".join(f"{name}:{weight:g}" for name, weight in value.items())
    return "default" if value is None else f"{value:g}" if isinstance(value, float) else str(value)
