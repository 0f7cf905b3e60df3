from typing import Annotated, Any

from fastapi import Path, Query, Response

from app.routers.infrastructure.common import ModelRef, TheContext
from app.routers.infrastructure.route import new_router
from app.routers.v1.comparisons import ComparisonId
from app.routers.v1.evaluations import ClassName, EvaluationId, TheCurve
from app.services.analysis import plots
from oddsmith.evaluation.plots import Format

router = new_router("Plots", "/v1")
Extension = Annotated[Format, Path(description="The kind of image.")]
FeatureName = Annotated[str | None, Query(description="One feature to draw alone. By default, the 24 strongest.")]
MEDIA_TYPES = {"svg": "image/svg+xml", "png": "image/png"}
IMAGE: dict[str, Any] = {
    "response_class": Response,
    "responses": {200: {"description": "The image.", "content": {kind: {} for kind in MEDIA_TYPES.values()}}},
}


# Before the curves' route, which would take "segments" for the name of a curve.
@router.get("/evaluations/{evaluation_id}/plots/segments.{extension}", **IMAGE)
async def plot_segments(
    context: TheContext,
    evaluation_id: EvaluationId,
    extension: Extension,
    column: Annotated[str | None, Query(description="The `column` of some segments. By default, the first.")] = None,
) -> Response:
    """AUC, and the observed rate against the mean probability, for each segment or period of one column."""
    image = await context.helpers.run(plots.segments_plot, context, evaluation_id, extension, column)
    return Response(image, media_type=MEDIA_TYPES[extension])


@router.get("/evaluations/{evaluation_id}/plots/{curve}.{extension}", **IMAGE)
async def plot_curve(
    context: TheContext,
    evaluation_id: EvaluationId,
    curve: TheCurve,
    extension: Extension,
    class_name: ClassName = None,
) -> Response:
    """One of an evaluation's curves. Above two classes, all are overlaid unless one is named."""
    image = await context.helpers.run(plots.evaluation_plot, context, evaluation_id, curve, extension, class_name)
    return Response(image, media_type=MEDIA_TYPES[extension])


@router.get("/comparisons/{comparison_id}/plots/roc.{extension}", **IMAGE)
async def plot_comparison(context: TheContext, comparison_id: ComparisonId, extension: Extension) -> Response:
    """The ROC curves of the models compared, overlaid."""
    image = await context.helpers.run(plots.comparison_plot, context, comparison_id, extension)
    return Response(image, media_type=MEDIA_TYPES[extension])


@router.get("/models/{ref}/plots/boundary.{extension}", **IMAGE)
async def plot_boundary(
    context: TheContext,
    ref: ModelRef,
    extension: Extension,
    x: Annotated[str | None, Query(description="The number to run across. By default, the most telling.")] = None,
    y: Annotated[str | None, Query(description="The number to run up. By default, the next most telling.")] = None,
) -> Response:
    """The decision boundary and the data, with an SVM's margins and support vectors.

    Other features are held at their median or commonest level.
    """
    image = await context.helpers.run(plots.boundary_plot, context, ref, extension, x, y)
    return Response(image, media_type=MEDIA_TYPES[extension])


@router.get("/models/{ref}/plots/effects.{extension}", **IMAGE)
async def plot_effects(
    context: TheContext, ref: ModelRef, extension: Extension, feature: FeatureName = None
) -> Response:
    """Each feature's effect on the log-odds, with the training rows' spread beneath.

    For two-class models whose log-odds are a sum over their features.
    """
    image = await context.helpers.run(plots.effects_plot, context, ref, extension, feature)
    return Response(image, media_type=MEDIA_TYPES[extension])


@router.get("/models/{ref}/plots/bins.{extension}", **IMAGE)
async def plot_bins(context: TheContext, ref: ModelRef, extension: Extension, feature: FeatureName = None) -> Response:
    """A scorecard's bins, with the rows and the bad rate of each."""
    image = await context.helpers.run(plots.bins_plot, context, ref, extension, feature)
    return Response(image, media_type=MEDIA_TYPES[extension])


@router.get("/models/{ref}/plots/pairs.{extension}", **IMAGE)
async def plot_pairs(
    context: TheContext,
    ref: ModelRef,
    extension: Extension,
    feature: Annotated[
        str | None, Query(description="Only the pairs with this feature. By default, the 24 strongest.")
    ] = None,
) -> Response:
    """A heat map of what each of an additive model's pairs adds to the log-odds."""
    image = await context.helpers.run(plots.pairs_plot, context, ref, extension, feature)
    return Response(image, media_type=MEDIA_TYPES[extension])


@router.get("/models/{ref}/plots/points.{extension}", **IMAGE)
async def plot_points(context: TheContext, ref: ModelRef, extension: Extension) -> Response:
    """The spread of a scorecard's points over the training rows of each class."""
    image = await context.helpers.run(plots.points_plot, context, ref, extension)
    return Response(image, media_type=MEDIA_TYPES[extension])


@router.get("/models/{ref}/plots/tuning.{extension}", **IMAGE)
async def plot_tuning(context: TheContext, ref: ModelRef, extension: Extension) -> Response:
    """The cross-validated metric of every setting that tuning tried."""
    image = await context.helpers.run(plots.tuning_plot, context, ref, extension)
    return Response(image, media_type=MEDIA_TYPES[extension])
