"""Confine keys and let them expire, and give jobs a stage and the names of their datasets."""

import re

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    op.add_column("keys", sa.Column("only", sa.JSON(none_as_null=True), nullable=True))
    op.add_column("keys", sa.Column("expires_at", sa.DateTime(), nullable=True))
    op.add_column("jobs", sa.Column("stage", sa.String(), nullable=True))
    op.add_column("jobs", sa.Column("datasets", sa.JSON(), server_default="[]", nullable=False))
    with op.batch_alter_table("jobs") as jobs:
        jobs.alter_column("datasets", server_default=None)
    _name_the_datasets_of_jobs(op.get_bind())


def _name_the_datasets_of_jobs(connection: sa.Connection) -> None:
    """Find the datasets that each job read by the ids in its payload. A snapshot also made one."""
    columns = (sa.column("id"), sa.column("kind"), sa.column("payload", sa.JSON), sa.column("datasets", sa.JSON))
    jobs = sa.table("jobs", *columns)
    name_of = {row.id: row.name for row in connection.execute(sa.text("SELECT id, name FROM datasets"))}
    for job in connection.execute(sa.select(jobs)).all():
        names = {name_of[word] for word in re.findall(r"\w+", str(job.payload)) if word in name_of}
        if job.kind == "log_snapshot":
            names.add(job.payload["name"])
        if names:
            connection.execute(sa.update(jobs).where(jobs.c.id == job.id).values(datasets=sorted(names)))
