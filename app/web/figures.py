"""The report's plots: which ones apply, where a page finds them, and how a file embeds them."""

from base64 import b64encode
from collections.abc import Callable
from functools import partial
from typing import NamedTuple
from urllib.parse import urlencode

from app.evaluation.curves import CurveName
from app.schemas.evaluations import Evaluation
from app.schemas.models import ModelVersion
from app.services.analysis import plots
from app.services.context import Context

_CURVES = (CurveName.ROC, CurveName.CALIBRATION, CurveName.LIFT)


class Figure(NamedTuple):
    source: str
    draw: Callable[[], bytes]

    async def embedded(self, context: Context) -> "Figure":
        image = await context.helpers.run(self.draw)
        return self._replace(source=f"data:image/svg+xml;base64,{b64encode(image).decode()}")


def curves(context: Context, evaluation: Evaluation, class_name: str | None) -> dict[str, Figure]:
    query = "" if class_name is None else "?" + urlencode({"class": class_name})
    return {
        curve: Figure(
            f"/v1/evaluations/{evaluation.id}/plots/{curve}.svg{query}",
            partial(plots.evaluation_plot, context, evaluation.id, curve, "svg", class_name),
        )
        for curve in _CURVES
    }


def boundary(context: Context, version: ModelVersion, x: str, y: str) -> Figure:
    return Figure(
        f"/v1/models/{version.reference}/plots/boundary.svg?{urlencode({'x': x, 'y': y})}",
        partial(plots.boundary_plot, context, version.reference, "svg", x, y),
    )


def tuning(context: Context, version: ModelVersion) -> Figure:
    return Figure(
        f"/v1/models/{version.reference}/plots/tuning.svg",
        partial(plots.tuning_plot, context, version.reference, "svg"),
    )
