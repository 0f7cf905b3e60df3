"""Drawing stored things. These functions import matplotlib, so call them through `context.helpers.run`."""

from collections.abc import Mapping
from typing import TypeVar

from app.schemas.models import ModelVersion
from app.services.access import callers
from app.services.analysis import comparisons, evaluations, training_rows
from app.services.context import Context
from app.services.registry import loading, models
from oddsmith.errors import InvalidError, listing, quote
from oddsmith.evaluation.curves import CurveName, class_in_question
from oddsmith.evaluation.importance import by_importance
from oddsmith.evaluation.methods import AnyMethod
from oddsmith.evaluation.plots import Format
from oddsmith.scoring.explain.effects import effects
from oddsmith.scoring.model import Model
from oddsmith.training import cases

Item = TypeVar("Item")
_MOST_CLASSES_OVERLAID = 14
_ALL = slice(None)
_FOR_ONE_CLASS = (CurveName.THRESHOLDS, CurveName.APPROVAL, CurveName.BANDS)


def evaluation_plot(
    context: Context, evaluation_id: str, name: CurveName, image_format: Format, class_name: str | None = None
) -> bytes:
    """Above two classes and with none named, the classes are overlaid where the figure has room."""
    from oddsmith.evaluation.plots.curves import draw_curve

    evaluation, tally = evaluations.load(context, evaluation_id)
    classes = [j for j, ranking in tally.probabilities.items() if ranking.has_both]
    if class_name is not None or name in _FOR_ONE_CLASS or not 0 < len(classes) <= _MOST_CLASSES_OVERLAID:
        classes = [class_in_question(tally, class_name)]
    subject = f"{evaluation.model.reference}, {_in_words(evaluation.method)}"
    return draw_curve(name, tally, classes, subject, image_format)


def segments_plot(context: Context, evaluation_id: str, image_format: Format, column: str | None = None) -> bytes:
    """`column` is as the segments give it. By default, the first."""
    from oddsmith.evaluation.plots.segments import draw_segments

    evaluation = evaluations.REPORTS.get(context, evaluation_id)
    columns = list(dict.fromkeys(segment.column for segment in evaluation.segments))
    if not columns:
        raise InvalidError("no_segments", "This evaluation has no segments. Evaluate again with columns in `by`.")
    if column is not None and column not in columns:
        raise InvalidError(
            "unknown_column", f"There are no segments by {quote(column)}. Choose from {listing(columns)}."
        )
    segments = [segment for segment in evaluation.segments if segment.column == (column or columns[0])]
    subject = f"{evaluation.model.reference}, {_in_words(evaluation.method)}"
    return draw_segments(segments, evaluation.metrics.auc, subject, image_format)


def comparison_plot(context: Context, comparison_id: str, image_format: Format) -> bytes:
    from oddsmith.evaluation.plots.curves import draw_roc_lines

    comparison = comparisons.REPORTS.get(context, comparison_id)
    if not (lines := comparisons.roc_lines(context, comparison_id)):
        raise InvalidError(
            "no_roc_curve",
            "Overlaid ROC curves need two classes, with rows of both. Plot each model's own evaluation instead.",
        )
    return draw_roc_lines(lines, _in_words(comparison.method).capitalize(), image_format)


def tuning_plot(context: Context, reference: str, image_format: Format) -> bytes:
    from oddsmith.evaluation.plots.tuning import draw_tuning

    version = models.get(context, reference)
    if version.tuning is None:
        raise InvalidError("not_tuned", f"{version.reference} was not tuned. Train it with `tune` to get a curve.")
    return draw_tuning(version.tuning, version.reference, image_format)


def effects_plot(
    context: Context, reference: str, image_format: Format, feature: str | None = None, ranks: slice = _ALL
) -> bytes:
    from oddsmith.evaluation.plots.effects import draw_effects

    version = models.get(context, reference)
    by_feature = {effect.feature: effect for effect in effects(_model(context, version))}
    return draw_effects(
        _chosen(by_feature, feature)[ranks], str(version.positive_class), version.reference, image_format
    )


def bins_plot(
    context: Context, reference: str, image_format: Format, feature: str | None = None, ranks: slice = _ALL
) -> bytes:
    from oddsmith.evaluation.plots.scorecard import draw_bins

    version = _scorecard(context, reference)
    strongest_first = sorted(version.summary["characteristics"], key=lambda each: -each["information_value"])
    card = {each["feature"]: each for each in strongest_first}
    return draw_bins(_chosen(card, feature)[ranks], str(version.positive_class), version.reference, image_format)


def points_plot(context: Context, reference: str, image_format: Format) -> bytes:
    from oddsmith.evaluation.plots.scorecard import draw_points

    version = _scorecard(context, reference)
    model = _model(context, version)
    if (rows := _training_cases(context, version, model)) is None:
        raise InvalidError("no_training_rows", f"{version.reference} was imported without the rows to draw.")
    answers = model.predict(rows.values)
    assert answers.points is not None
    return draw_points(rows, answers.points, answers.labels == model.positive, version.reference, image_format)


def boundary_plot(
    context: Context, reference: str, image_format: Format, x: str | None = None, y: str | None = None
) -> bytes:
    from oddsmith.evaluation.plots.boundary import draw_boundary

    version = models.get(context, reference)
    model = _model(context, version)
    across, up = map(version.features.index, _axes(model, x, y))
    return draw_boundary(model, _training_cases(context, version, model), across, up, version.reference, image_format)


def pairs_plot(
    context: Context, reference: str, image_format: Format, feature: str | None = None, ranks: slice = _ALL
) -> bytes:
    """Draws the strongest pairs, or those that hold one feature."""
    from oddsmith.evaluation.plots.canvas import MOST_PANELS
    from oddsmith.evaluation.plots.pairs import draw_pairs

    version = models.get(context, reference)
    pairs = getattr(_model(context, version).fitted, "pairs", ())
    if not (chosen := [pair for pair in pairs if feature in (None, *(it.name for it in pair.features))]):
        which = "" if feature is None else f" with {quote(feature)}"
        raise InvalidError(
            "no_pairs", f"{version.reference} has no pair{which}. An `additive` model may find some, with `pairs`."
        )
    return draw_pairs(chosen[ranks][:MOST_PANELS], str(version.positive_class), version.reference, image_format)


def boundary_axes(context: Context, reference: str, x: str | None = None, y: str | None = None) -> tuple[str, str]:
    """The features that `boundary_plot` would draw."""
    return _axes(loading.resolve(context, reference).model, x, y)


def _axes(model: Model, x: str | None, y: str | None) -> tuple[str, str]:
    """The features named; for one left out, the most telling numeric feature to spare."""
    numeric = [feature.name for feature in model.features if feature.type == "numeric"]
    if len(numeric) < 2:
        raise InvalidError(
            "too_few_numeric_features", f"A boundary is drawn over two numeric features; this model has {len(numeric)}."
        )
    for name in (x, y):
        if name is not None and name not in numeric:
            raise InvalidError(
                "unknown_column",
                f"{quote(name)} is not a numeric feature of this model. Choose from {listing(numeric)}.",
            )
    if x is not None and x == y:
        raise InvalidError("same_column", f"`x` and `y` are both {quote(x)}. Choose two of {listing(numeric)}.")
    spare = (name for name in (() if x and y else by_importance(model)) if name not in (x, y))
    return x or next(spare), y or next(spare)


def _model(context: Context, version: ModelVersion) -> Model:
    return loading.resolve(context, version.reference).model


def _training_cases(context: Context, version: ModelVersion, model: Model) -> cases.Cases | None:
    is_visible = version.dataset is not None and callers.current().sees(version.dataset.name)
    return training_rows.cases_of(context, version, model) if is_visible else None


def _scorecard(context: Context, reference: str) -> ModelVersion:
    version = models.get(context, reference)
    if (kind := version.classifier["type"]) != "scorecard":
        raise InvalidError(
            "not_a_scorecard", f"{version.reference} is `{kind}`. Only a `scorecard` has bins and points."
        )
    return version


def _chosen(by_feature: Mapping[str, Item], feature: str | None) -> list[Item]:
    """What there is to draw of one feature, or of all."""
    if not by_feature:
        raise InvalidError("no_features", "This model uses none of its features, so there is nothing to draw.")
    if feature is not None and feature not in by_feature:
        raise InvalidError(
            "unknown_column", f"This model does not use {quote(feature)}. Choose from {listing(by_feature)}."
        )
    return list(by_feature.values()) if feature is None else [by_feature[feature]]


def _in_words(method: AnyMethod) -> str:
    words = {"training": "training rows", "test": "test dataset"}
    return words.get(method.type, method.type.replace("_", "-"))
