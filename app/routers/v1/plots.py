from typing import Annotated, Any

from fastapi import Path, Query, Response

from app.evaluation.plots import Format
from app.routers.infrastructure.common import ModelRef, TheContext
from app.routers.infrastructure.route import new_router
from app.routers.v1.comparisons import ComparisonId
from app.routers.v1.evaluations import ClassName, EvaluationId, TheCurve
from app.services.analysis import plots

router = new_router("Plots", "/v1")
Extension = Annotated[Format, Path(description="The kind of image.")]
_MEDIA_TYPES = {"svg": "image/svg+xml", "png": "image/png"}
_IMAGE: dict[str, Any] = {
    "response_class": Response,
    "responses": {200: {"description": "The image.", "content": {kind: {} for kind in _MEDIA_TYPES.values()}}},
}


@router.get("/evaluations/{evaluation_id}/plots/{curve}.{extension}", **_IMAGE)
async def plot_curve(
    context: TheContext,
    evaluation_id: EvaluationId,
    curve: TheCurve,
    extension: Extension,
    class_name: ClassName = None,
) -> Response:
    """One of an evaluation's curves. Above two classes, all are overlaid unless one is named."""
    image = await context.helpers.run(plots.evaluation_plot, context, evaluation_id, curve, extension, class_name)
    return Response(image, media_type=_MEDIA_TYPES[extension])


@router.get("/comparisons/{comparison_id}/plots/roc.{extension}", **_IMAGE)
async def plot_comparison(context: TheContext, comparison_id: ComparisonId, extension: Extension) -> Response:
    """The ROC curves of the models compared, overlaid."""
    image = await context.helpers.run(plots.comparison_plot, context, comparison_id, extension)
    return Response(image, media_type=_MEDIA_TYPES[extension])


@router.get("/models/{ref}/plots/boundary.{extension}", **_IMAGE)
async def plot_boundary(
    context: TheContext,
    ref: ModelRef,
    extension: Extension,
    x: Annotated[str | None, Query(description="The numeric feature to run across. By default, the first.")] = None,
    y: Annotated[str | None, Query(description="The numeric feature to run up. By default, the next.")] = None,
) -> Response:
    """The decision boundary and the data, with an SVM's margins and support vectors.

    Other features are held at their median or commonest level.
    """
    image = await context.helpers.run(plots.boundary_plot, context, ref, extension, x, y)
    return Response(image, media_type=_MEDIA_TYPES[extension])


@router.get("/models/{ref}/plots/tuning.{extension}", **_IMAGE)
async def plot_tuning(context: TheContext, ref: ModelRef, extension: Extension) -> Response:
    """The cross-validated metric of every setting that tuning tried."""
    image = await context.helpers.run(plots.tuning_plot, context, ref, extension)
    return Response(image, media_type=_MEDIA_TYPES[extension])
