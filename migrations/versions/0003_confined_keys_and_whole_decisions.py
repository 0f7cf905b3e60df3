"""Confine keys and let them expire, give jobs a stage, and let the log keep whole answers and work in steps."""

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
    _reshape_logs()
    _remember_erasures()
    _add_outcome_batches()
    for script in ("old_datasets.py", "old_versions.py"):  # The second reads what the first has converted.
        load_python_file(Path(__file__).parents[1], script).upgrade(op.get_bind())


def _reshape_logs() -> None:
    connection = op.get_bind()
    logs = connection.execute(sa.text("SELECT position AS log, written FROM decision_logs")).mappings().all()
    # SQLite must rebuild the table, to which no row may refer meanwhile.
    layouts = sa.table("decision_layouts", sa.column("log"), sa.column("version"), sa.column("document", sa.JSON))
    described = [dict(row) for row in connection.execute(sa.select(layouts)).mappings()]
    connection.execute(sa.delete(layouts))
    op.add_column("decision_logs", sa.Column("first_version", sa.Integer(), server_default="0", nullable=False))
    op.add_column("decision_logs", sa.Column("keep", sa.JSON(), server_default="[]", nullable=False))
    with op.batch_alter_table("decision_logs", table_kwargs={"sqlite_autoincrement": True}) as batch:
        batch.alter_column("first_version", server_default=None)
        batch.alter_column("keep", server_default=None)
        batch.alter_column("name", nullable=True)
        batch.drop_column("written")
        batch.drop_column("unindexed_blocks")
    for layout in described:
        layout["document"]["inputs"] = layout["document"].pop("features")
    op.bulk_insert(layouts, described)
    # What a deleted model left behind is removed by the first worker.
    op.execute(
        "UPDATE decision_logs SET name = NULL, retention_days = NULL WHERE name NOT IN (SELECT name FROM versions)"
    )
    counts = op.create_table(
        "decision_counts",
        sa.Column("log", sa.Integer(), nullable=False),
        sa.Column("written", sa.BigInteger(), nullable=False),
        sa.Column("made_up_ids", sa.BigInteger(), nullable=False),
        sa.ForeignKeyConstraint(["log"], ["decision_logs.position"], name=op.f("fk_decision_counts_log")),
        sa.PrimaryKeyConstraint("log", name=op.f("pk_decision_counts")),
    )
    op.bulk_insert(counts, [{**log, "made_up_ids": 0} for log in logs])
    op.add_column("decision_blocks", sa.Column("details", sa.LargeBinary(), nullable=True))
    op.add_column("decision_blocks", sa.Column("caller", sa.String(), nullable=True))


def _remember_erasures() -> None:
    """The audit trail has the digest of each id that was erased."""
    erasures = op.create_table(
        "erasures",
        sa.Column("log", sa.Integer(), nullable=False),
        sa.Column("digest", sa.String(), nullable=False),
        sa.PrimaryKeyConstraint("log", "digest", name=op.f("pk_erasures")),
    )
    erased = sa.text(
        "SELECT decision_logs.position, details FROM audit JOIN decision_logs ON name = subject "
        "WHERE action = 'log.erased'"
    ).columns(details=sa.JSON)
    digests = {(log, details["id_sha256"]) for log, details in op.get_bind().execute(erased)}
    op.bulk_insert(erasures, [{"log": log, "digest": digest} for log, digest in digests])


def _add_outcome_batches() -> None:
    op.create_table(
        "outcome_batches",
        sa.Column("id", sa.String(), nullable=False),
        sa.Column("log", sa.Integer(), nullable=False),
        sa.Column("reported_at", sa.DateTime(), nullable=False),
        sa.Column("turn", sa.Integer(), nullable=True),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_outcome_batches")),
    )
    op.create_table(
        "outcome_pages",
        sa.Column("position", sa.Integer(), nullable=False),
        sa.Column("batch", sa.String(), nullable=False),
        sa.Column("outcomes", sa.LargeBinary(), nullable=False),
        sa.PrimaryKeyConstraint("position", name=op.f("pk_outcome_pages")),
    )
    op.create_index(op.f("ix_outcome_pages_batch"), "outcome_pages", ["batch"])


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
