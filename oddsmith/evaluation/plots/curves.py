"""The curves of an evaluation, one or several to a figure."""

from collections.abc import Callable, Sequence

import numpy as np
from matplotlib.figure import Figure

from oddsmith.evaluation import curves
from oddsmith.evaluation.curves import CurveName, RocLine
from oddsmith.evaluation.plots import Format, canvas
from oddsmith.evaluation.plots.canvas import GUIDE, UNIT_RANGE, Legend, line_style, plain
from oddsmith.metrics.tally import Tally

_FEW_POINTS = 30


def draw_curve(name: CurveName, tally: Tally, classes: Sequence[int], subject: str, image_format: Format) -> bytes:
    """One line for each of `classes`. `subject` says which model was judged, and how."""
    with canvas.style():
        return canvas.render(_FIGURES[name](tally, classes, subject), image_format)


def draw_roc_lines(lines: Sequence[RocLine], subject: str, image_format: Format) -> bytes:
    with canvas.style():
        return canvas.render(_roc_figure(lines, subject), image_format)


def _roc(tally: Tally, classes: Sequence[int], subject: str) -> Figure:
    lines = [curves.roc_line(tally.classes[j], tally, j) for j in classes]
    return _roc_figure(lines, subject)


def _roc_figure(lines: Sequence[RocLine], subject: str) -> Figure:
    figure, (axes,) = canvas.new_figure(_title("ROC curve", subject))
    legend: Legend = []
    for index, (label, auc, points) in enumerate(lines):
        x, y = [point.false_positive_rate for point in points], [point.true_positive_rate for point in points]
        legend.append((axes.plot(x, y, **line_style(index))[0], f"{plain(label, 40)} (AUC {auc:.3f})"))
    legend.append((axes.plot([0, 1], [0, 1], **GUIDE)[0], "Chance"))
    axes.set(xlabel="False-positive rate (1 − specificity)", ylabel="True-positive rate (sensitivity)")
    axes.set(xlim=UNIT_RANGE, ylim=UNIT_RANGE)
    canvas.add_legend(figure, legend)
    return figure


def _precision_recall(tally: Tally, classes: Sequence[int], subject: str) -> Figure:
    figure, (axes,) = canvas.new_figure(_title("Precision and recall", subject))
    legend: Legend = []
    for index, j in enumerate(classes):
        points = curves.precision_recall(tally, j)
        recall = [0, *(point.recall for point in points)]
        precision = [points[0].precision, *(point.precision for point in points)]
        (line,) = axes.plot(recall, precision, drawstyle="steps-pre", **line_style(index))
        legend.append(
            (line, f"{plain(tally.classes[j])} (average precision {tally.ranking(j).areas().average_precision:.3f})")
        )
        if len(classes) == 1:
            legend.append((axes.axhline(points[-1].precision, **GUIDE), "Base rate"))
    axes.set(xlabel="Recall (sensitivity)", ylabel="Precision", xlim=UNIT_RANGE, ylim=UNIT_RANGE)
    canvas.add_legend(figure, legend)
    return figure


def _lift(tally: Tally, classes: Sequence[int], subject: str) -> Figure:
    figure, (gains, lifts) = canvas.new_figure(_title("Gains and lift", subject), panels=2)
    legend: Legend = []
    for index, j in enumerate(classes):
        points = curves.lift(tally, j)
        shares = [point.share for point in points]
        gains.plot([0, *shares], [0, *(point.gain for point in points)], **line_style(index))
        (line,) = lifts.plot(shares, [point.lift for point in points], **line_style(index))
        legend.append((line, plain(tally.classes[j])))
    gains.plot([0, 1], [0, 1], **GUIDE)
    legend.append((lifts.axhline(1, **GUIDE), "Calling at random"))
    gains.set(ylabel="Share of the class found", ylim=UNIT_RANGE)
    canvas.percentages(gains.yaxis)
    lifts.set(ylabel="Lift over the base rate", ylim=(0, None))
    for axes in (gains, lifts):
        axes.set(xlabel="Share of rows called, likeliest first", xlim=UNIT_RANGE)
        canvas.percentages(axes.xaxis)
    canvas.add_legend(figure, legend)
    return figure


def _calibration(tally: Tally, classes: Sequence[int], subject: str) -> Figure:
    figure, (axes,) = canvas.new_figure(_title("Calibration", subject))
    legend: Legend = []
    reach = 0.0
    for index, j in enumerate(classes):
        points = curves.calibration(tally, j)
        x, y = [point.mean_probability for point in points], [point.observed_rate for point in points]
        low, high = np.transpose([point.interval for point in points])
        axes.vlines(x, low, high, color=canvas.colour(index), linewidth=1, alpha=0.7)
        (line,) = axes.plot(x, y, marker=canvas.marker(index), markersize=4, **line_style(index))
        legend.append((line, f"{plain(tally.classes[j])}, with 95% intervals"))
        reach = max(reach, *x, *high)
    legend.append((axes.plot([0, 1], [0, 1], **GUIDE)[0], "Perfect"))
    limits = (-0.02 * reach, 1.03 * reach)
    axes.set(xlabel="Mean predicted probability", ylabel="Observed rate", xlim=limits, ylim=limits)
    canvas.add_legend(figure, legend)
    return figure


def _thresholds(tally: Tally, classes: Sequence[int], subject: str) -> Figure:
    (j,) = classes
    figure, (axes,) = canvas.new_figure(_title("Rates by threshold", subject))
    points = curves.by_threshold(tally, j)
    rates = {
        "Sensitivity": [point.sensitivity for point in points],
        "Specificity": [point.specificity for point in points],
        "Error": [point.error for point in points],
    }
    thresholds = [point.threshold for point in points]
    legend: Legend = [
        (axes.plot(thresholds, values, **line_style(index))[0], name)
        for index, (name, values) in enumerate(rates.items())
    ]
    axes.set(xlabel=f"Threshold on the probability of {plain(tally.classes[j])}", ylabel="Rate")
    axes.set(xlim=UNIT_RANGE, ylim=UNIT_RANGE)
    canvas.add_legend(figure, legend)
    return figure


def _approval(tally: Tally, classes: Sequence[int], subject: str) -> Figure:
    (j,) = classes
    figure, (axes,) = canvas.new_figure(_title("Approval rate against bad rate", subject))
    points = curves.approval(tally, j)
    approved, rates = np.transpose([(point.approval_rate, point.approved_positive_rate or 0.0) for point in points])
    (line,) = axes.plot(approved, rates, marker="o" if len(points) < _FEW_POINTS else "", **line_style(0))
    legend: Legend = [(line, "Approving the safest first"), (axes.axhline(rates[-1], **GUIDE), "Approving at random")]
    axes.set(xlabel="Share of rows approved", ylabel=f"Share of those that is {plain(tally.classes[j])}")
    axes.set(xlim=UNIT_RANGE, ylim=(0, 1.08 * rates.max()))
    canvas.percentages(axes.xaxis)
    canvas.percentages(axes.yaxis)
    canvas.add_legend(figure, legend)
    return figure


def _bands(tally: Tally, classes: Sequence[int], subject: str) -> Figure:
    (j,) = classes
    figure, (axes,) = canvas.new_figure(_title("Score bands", subject))
    points = curves.bands(tally, j)
    places = range(1, len(points) + 1)
    bars = axes.bar(places, [point.observed for point in points], color=canvas.colour(0))
    (marks,) = axes.plot(places, [point.mean_probability for point in points], "D", color=canvas.colour(1))
    axes.set(xlabel="Band, riskiest first", ylabel=f"Share that is {plain(tally.classes[j])}", xticks=places)
    canvas.percentages(axes.yaxis)
    canvas.add_legend(figure, [(bars[0], "Observed"), (marks, "Expected")])
    return figure


def _title(name: str, subject: str) -> str:
    return f"{name}\n{plain(subject, 70)}"


_FIGURES: dict[CurveName, Callable[[Tally, Sequence[int], str], Figure]] = {
    CurveName.ROC: _roc,
    CurveName.PRECISION_RECALL: _precision_recall,
    CurveName.LIFT: _lift,
    CurveName.CALIBRATION: _calibration,
    CurveName.THRESHOLDS: _thresholds,
    CurveName.APPROVAL: _approval,
    CurveName.BANDS: _bands,
}
