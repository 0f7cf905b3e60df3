"""Which evaluations and checks speak for a version, and which of them is the strongest."""

from collections.abc import Sequence
from contextlib import suppress
from itertools import takewhile
from typing import NamedTuple, Self, TypeVar

from app.schemas.common import ModelId, Paging, Resource
from app.schemas.decisions import MonitoringReport
from app.schemas.evaluations import Evaluation
from app.schemas.models import ModelVersion
from app.services.analysis import evaluations
from app.services.context import Context
from app.services.decisions import monitoring
from app.services.registry import models
from app.services.reports import Reports
from oddsmith.errors import NotFoundError

Found = TypeVar("Found", bound=Resource)

LISTED = 50
# Later business tests more than other rows do, and those more than rows held back from the same table.
_STRONGEST_FIRST = ("out_of_time", "test", "cross_validation", "bootstrap", "holdout", "leave_one_out", "training")
_SEEN_ROWS = ("judged_on_training_rows", "overlaps_training")


class Lineage(NamedTuple):
    """A version and those that it was derived from, nearest first."""

    same_probabilities: list[ModelId]
    same_ranking: list[ModelId]
    """Those before its latest calibration."""
    calibrated_from: ModelId | None

    @classmethod
    def of(cls, context: Context, version: ModelVersion) -> Self:
        chain = [version]
        with suppress(NotFoundError):
            while (parent := chain[-1].derived_from) and len(chain) < LISTED:
                chain.append(models.get(context, parent.reference))
        alike = list(takewhile(lambda it: it.calibration == version.calibration, chain))
        versions = [ModelId(name=it.name, version=it.version) for it in chain]
        source = alike[-1].derived_from if version.calibration else None
        return cls(versions[: len(alike)], versions[len(alike) :], source)


def newest(context: Context, reports: Reports[Found], versions: Sequence[ModelId]) -> list[Found]:
    """The reports on any of these versions, newest first."""
    found = [it for each in versions for it in reports.page(context, Paging(limit=LISTED), each.reference).items]
    return sorted(found, key=lambda it: it.created_at, reverse=True)[:LISTED]


def monitoring_reports(context: Context, versions: Sequence[ModelId]) -> list[MonitoringReport]:
    """Newest first. All versions of a name share its log, and so the reports on it."""
    of_name = monitoring.REPORTS.page(context, Paging(limit=LISTED), versions[0].name)
    return [it for it in of_name.items if it.dataset is None or it.model in versions]


def evaluations_of(context: Context, versions: Sequence[ModelId]) -> list[Evaluation]:
    """The strongest first: by kind, then by the rows judged, then the newest. How well the model did plays no part."""
    return sorted(
        newest(context, evaluations.REPORTS, versions),
        key=lambda it: (
            not is_out_of_sample(it),
            it.metrics.auc is None,
            _STRONGEST_FIRST.index(it.method.type),
            -it.rows,
        ),
    )


def is_out_of_sample(evaluation: Evaluation) -> bool:
    return evaluation.method.type != "training" and not any(it.code in _SEEN_ROWS for it in evaluation.warnings)
