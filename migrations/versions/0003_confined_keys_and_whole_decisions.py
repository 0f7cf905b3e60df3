"""Confine keys and let them expire, and give jobs a stage."""

from collections.abc import Iterator
from pathlib import Path

import sqlalchemy as sa
from alembic import op
from alembic.util import load_python_file

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    op.add_column("keys", sa.Column("only", sa.JSON(none_as_null=True), nullable=True))
    op.add_column("keys", sa.Column("expires_at", sa.DateTime(), nullable=True))
    op.add_column("jobs", sa.Column("stage", sa.String(), nullable=True))
    _add_names("jobs", "payload", "result", "models")
    _add_names("reports", "document")
    load_python_file(Path(__file__).parents[1], "old_versions.py").upgrade(op.get_bind())


def _add_names(table_name: str, *documents: str) -> None:
    """Give each row the names of the models and datasets that its documents tell of."""
    op.add_column(table_name, sa.Column("names", sa.JSON(), server_default="[]", nullable=False))
    with op.batch_alter_table(table_name) as batch:
        batch.alter_column("names", server_default=None)
    table = sa.table(table_name, sa.column("id"), *(sa.column(name, sa.JSON) for name in (*documents, "names")))
    connection = op.get_bind()
    for row_id in connection.scalars(sa.select(table.c.id)).all():
        row = dict(connection.execute(sa.select(table).where(table.c.id == row_id)).mappings().one())
        names = {*_names_in(row), *(reference.partition("@")[0] for reference in row.get("models", ()))}
        if made := row.get("payload", {}).get("name"):
            names.add(made)
        connection.execute(sa.update(table).where(table.c.id == row_id).values(names=sorted(names)))


def _names_in(document: object) -> Iterator[str]:
    if isinstance(document, dict):
        if isinstance(document.get("name"), str) and document.keys() & {"version", "sha256"}:
            yield document["name"]
        document = list(document.values())
    for part in document if isinstance(document, list) else ():
        yield from _names_in(part)
