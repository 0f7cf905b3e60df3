"""Brings the profiles of datasets stored in formats 1 and 2 up to format 3."""

from typing import Any

import sqlalchemy as sa

from oddsmith.errors import quote

_DATASETS = sa.table(
    "datasets",
    sa.column("id"),
    sa.column("position"),
    sa.column("created_at", sa.DateTime),
    sa.column("profile", sa.JSON),
)


def upgrade(connection: sa.Connection) -> None:
    from_format_1 = set()
    for dataset_id in connection.scalars(sa.select(_DATASETS.c.id).order_by(_DATASETS.c.position)).all():
        is_this = _DATASETS.c.id == dataset_id
        created_at, profile = connection.execute(
            sa.select(_DATASETS.c.created_at, _DATASETS.c.profile).where(is_this)
        ).one()
        if "percent" not in profile["columns"][0] or (profile.get("parent") or {}).get("id") in from_format_1:
            from_format_1.add(dataset_id)
        for column in profile["columns"]:
            if dataset_id in from_format_1:
                column["keeps_spellings"] = False
                column.setdefault("percent", "sign" if _had_percent_signs(column["name"], profile) else None)
            if column["type"] == "date":
                column["upload_year"] = created_at.year
        connection.execute(sa.update(_DATASETS).where(is_this).values(profile=profile))


def _had_percent_signs(name: str, profile: dict[str, Any]) -> bool:
    """In format 1, only a warning says so."""
    openings = {"percent_signs": f"In column {quote(name)}, ", "mixed_units": f"Column {quote(name)} mixes "}
    return any(
        warning["message"].startswith(opening) and "%" in warning["message"].removeprefix(opening)
        for warning in profile["warnings"]
        if (opening := openings.get(warning["code"]))
    )
