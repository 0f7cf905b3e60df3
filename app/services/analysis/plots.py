"""Drawing stored things. These functions import matplotlib, so call them through `context.helpers.run`."""

from collections.abc import Sequence

from app.errors import InvalidError, listing, quote
from app.evaluation.curves import CurveName, class_in_question
from app.evaluation.methods import AnyMethod
from app.evaluation.plots import Format
from app.modelling.inputs.features import Feature
from app.modelling.training import cases
from app.services.analysis import comparisons, evaluations
from app.services.context import Context
from app.services.registry import datasets, models

_MOST_CLASSES_OVERLAID = 14


def evaluation_plot(
    context: Context, evaluation_id: str, name: CurveName, image_format: Format, class_name: str | None = None
) -> bytes:
    """Above two classes and with none named, the classes are overlaid where the figure has room."""
    from app.evaluation.plots.curves import draw_curve

    evaluation, tally = evaluations.load(context, evaluation_id)
    classes = [j for j, ranking in tally.probabilities.items() if ranking.has_both]
    if class_name is not None or name is CurveName.THRESHOLDS or not 0 < len(classes) <= _MOST_CLASSES_OVERLAID:
        classes = [class_in_question(tally, class_name)]
    subject = f"{evaluation.model.reference}, {_in_words(evaluation.method)}"
    return draw_curve(name, tally, classes, subject, image_format)


def comparison_plot(context: Context, comparison_id: str, image_format: Format) -> bytes:
    from app.evaluation.plots.curves import draw_roc_lines

    comparison = comparisons.REPORTS.get(context, comparison_id)
    if not (lines := comparisons.roc_lines(context, comparison_id)):
        raise InvalidError(
            "no_roc_curve",
            "Overlaid ROC curves need two classes, with rows of both. Plot each model's own evaluation instead.",
        )
    return draw_roc_lines(lines, _in_words(comparison.method).capitalize(), image_format)


def tuning_plot(context: Context, reference: str, image_format: Format) -> bytes:
    from app.evaluation.plots.tuning import draw_tuning

    version = models.get(context, reference)
    if version.tuning is None:
        raise InvalidError("not_tuned", f"{version.reference} was not tuned. Train it with `tune` to get a curve.")
    return draw_tuning(version.tuning, version.reference, image_format)


def boundary_plot(
    context: Context, reference: str, image_format: Format, x: str | None = None, y: str | None = None
) -> bytes:
    from app.evaluation.plots.boundary import draw_boundary

    version = models.get(context, reference)
    across, up = _axes(version.inputs, x, y)
    model = models.resolve(context, version.reference).model
    rows = None
    if version.dataset:
        rows, _ = cases.prepare(datasets.open_table(context, version.dataset.id), model.recipe, context.settings)
    return draw_boundary(model, rows, across, up, version.reference, image_format)


def _axes(features: Sequence[Feature], x: str | None, y: str | None) -> tuple[int, int]:
    """The positions of the features named; for one left out, the first numeric feature to spare."""
    numeric = {feature.name: index for index, feature in enumerate(features) if feature.type == "numeric"}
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
    spare = (index for name, index in numeric.items() if name not in (x, y))
    return next(spare) if x is None else numeric[x], next(spare) if y is None else numeric[y]


def _in_words(method: AnyMethod) -> str:
    words = {"training": "training rows", "test": "test dataset"}
    return words.get(method.type, method.type.replace("_", "-"))
