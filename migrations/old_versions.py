"""Bringing the documents of versions from formats 1 and 2 to format 3."""

from typing import Any

import sqlalchemy as sa

from oddsmith.scoring.inputs.reading import ModelReading
from oddsmith.scoring.model_file import format_2
from oddsmith.tabular.profile import Profile

_VERSIONS = sa.table("versions", sa.column("id"), sa.column("dataset_id"), sa.column("document", sa.JSON))
_DATASETS = sa.table("datasets", sa.column("id"), sa.column("profile", sa.JSON))


def upgrade(connection: sa.Connection) -> None:
    """The datasets' profiles must be in format 3 already."""
    for version_id in connection.scalars(sa.select(_VERSIONS.c.id)).all():
        is_it = _VERSIONS.c.id == version_id
        dataset_id, document = connection.execute(
            sa.select(_VERSIONS.c.dataset_id, _VERSIONS.c.document).where(is_it)
        ).one()
        if "reading" not in document:
            profile = connection.scalar(sa.select(_DATASETS.c.profile).where(_DATASETS.c.id == dataset_id))
            document["reading"] = _reading(document, profile).model_dump(mode="json")
        document["inputs"] = format_2.with_tolerances(document["inputs"], document["recipe"])
        document["decision_settings"] = format_2.decision_settings(
            document["recipe"], document.pop("recalibration", None)
        )
        connection.execute(sa.update(_VERSIONS).where(is_it).values(document=document))


def _reading(document: dict[str, Any], stored_profile: dict[str, Any] | None) -> ModelReading:
    """A version of format 1 did not remember how its cells were read, but its dataset does."""
    if stored_profile is None:
        return ModelReading()
    profile = Profile.model_validate(stored_profile)
    return ModelReading.of(profile.columns, profile.reading.missing_values, [document["target"], *document["features"]])
