"""The versions that share one fit, and so can speak for each other."""

from typing import NamedTuple, Self

from sqlalchemy import func, select

from app.schemas.common import ModelId
from app.schemas.models import ModelVersion
from app.services.context import Context
from app.services.registry import models
from app.storage.tables import VersionRow

_MOST_VERSIONS = 50


class Lineage(NamedTuple):
    """Versions share a fit where they share a file, so deleting one of them parts no others."""

    same_probabilities: list[ModelId]
    """The version itself, then the others, nearest first."""
    same_policy: list[ModelId]
    """Those of them that also decide as it does, if it has a policy."""
    same_ranking: list[ModelId]
    """Those with another calibration, or none."""
    calibrated_from: ModelId | None

    @classmethod
    def of(cls, context: Context, version: ModelVersion) -> Self:
        with context.store.read() as session:
            own = models.find(session, version.reference)
            rows = session.scalars(
                select(VersionRow)
                .where(VersionRow.name == own.name, func.coalesce(VersionRow.file_id, VersionRow.id) == own.file.id)
                .order_by(func.abs(VersionRow.version - own.version))
                .limit(_MOST_VERSIONS)
            ).all()
            alike = [row for row in rows if row.document.get("calibration") == own.document.get("calibration")]
            parent = min(alike, key=lambda row: row.version).document["derived_from"]
        return cls(
            [ModelId(name=row.name, version=row.version) for row in alike],
            [
                ModelId(name=row.name, version=row.version)
                for row in alike
                if _rules(row) == _rules(own) and version.policy
            ],
            [ModelId(name=row.name, version=row.version) for row in rows if row not in alike],
            ModelId(**parent) if parent and version.calibration else None,
        )


def _rules(row: VersionRow) -> tuple[object, object]:
    """Returns what decisions follow from: the policy's rules, and the grades that they may read."""
    policy = row.document.get("policy")
    return policy and policy["rules"], row.document.get("grades")
