"""Let rows share a file, and add the tables of uploads to object storage and of the decision log."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    for table in ("datasets", "versions", "reports"):
        op.add_column(table, sa.Column("file_id", sa.String(), nullable=True))
    op.add_column("jobs", sa.Column("models", sa.JSON(), server_default="[]", nullable=False))
    with op.batch_alter_table("jobs") as jobs:
        jobs.alter_column("models", server_default=None)
    op.create_table(
        "decision_blocks",
        sa.Column("log", sa.Integer(), nullable=False),
        sa.Column("start", sa.BigInteger(), nullable=False),
        sa.Column("version", sa.Integer(), nullable=False),
        sa.Column("predicted_at", sa.DateTime(), nullable=False),
        sa.Column("rows", sa.Integer(), nullable=False),
        sa.Column("hashes", sa.LargeBinary(), nullable=False),
        sa.Column("ids", sa.LargeBinary(), nullable=False),
        sa.Column("numbers", sa.LargeBinary(), nullable=False),
        sa.Column("cells", sa.LargeBinary(), nullable=False),
        sa.PrimaryKeyConstraint("log", "start", name=op.f("pk_decision_blocks")),
    )
    op.create_table(
        "decision_buckets",
        sa.Column("log", sa.Integer(), nullable=False),
        sa.Column("bucket", sa.Integer(), nullable=False),
        sa.Column("run", sa.Integer(), nullable=False),
        sa.Column("entries", sa.LargeBinary(), nullable=False),
        sa.PrimaryKeyConstraint("log", "bucket", "run", name=op.f("pk_decision_buckets")),
    )
    op.create_table(
        "outcomes",
        sa.Column("log", sa.Integer(), nullable=False),
        sa.Column("id", sa.String(), nullable=False),
        sa.Column("outcome", sa.String(), nullable=False),
        sa.Column("reported_at", sa.DateTime(), nullable=False),
        sa.PrimaryKeyConstraint("log", "id", name=op.f("pk_outcomes")),
        sqlite_with_rowid=False,
    )
    op.create_index(op.f("ix_outcomes_log_reported_at"), "outcomes", ["log", "reported_at"])
    op.create_table(
        "uploads",
        sa.Column("file_id", sa.String(), nullable=False),
        sa.Column("expires_at", sa.DateTime(), nullable=False),
        sa.PrimaryKeyConstraint("file_id", name=op.f("pk_uploads")),
    )
    op.create_table(
        "decision_logs",
        sa.Column("position", sa.Integer(), nullable=False),
        sa.Column("name", sa.String(), nullable=False),
        sa.Column("id_column", sa.String(), nullable=False),
        sa.Column("retention_days", sa.Double(), nullable=True),
        sa.Column("recording", sa.Boolean(), nullable=False),
        sa.Column("written", sa.BigInteger(), nullable=False),
        sa.Column("removed", sa.BigInteger(), nullable=False),
        sa.Column("indexed", sa.BigInteger(), nullable=False),
        sa.Column("unindexed_blocks", sa.Integer(), nullable=False),
        sa.ForeignKeyConstraint(["name"], ["models.name"], name=op.f("fk_decision_logs_name")),
        sa.PrimaryKeyConstraint("position", name=op.f("pk_decision_logs")),
        sa.UniqueConstraint("name", name=op.f("uq_decision_logs_name")),
    )
    op.create_table(
        "decision_layouts",
        sa.Column("log", sa.Integer(), nullable=False),
        sa.Column("version", sa.Integer(), nullable=False),
        sa.Column("document", sa.JSON(none_as_null=True), nullable=False),
        sa.ForeignKeyConstraint(["log"], ["decision_logs.position"], name=op.f("fk_decision_layouts_log")),
        sa.PrimaryKeyConstraint("log", "version", name=op.f("pk_decision_layouts")),
    )
