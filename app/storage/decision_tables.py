"""The decision log's tables. A change here needs a migration.

Decisions are stored in blocks, since a database row for each would cost several times as much as predicting it.
"""

from datetime import datetime

from sqlalchemy import JSON, BigInteger, ForeignKey, Index, func, select
from sqlalchemy.orm import Mapped, column_property, mapped_column

from app.storage.tables import Base, Document, new_id, now


class CountRow(Base):
    """What a log has ever recorded. Only recording changes it, so recording waits for no other writer's lock."""

    __tablename__ = "decision_counts"

    log: Mapped[int] = mapped_column(ForeignKey("decision_logs.position"), primary_key=True)
    # Also the number of the next decision.
    written: Mapped[int] = mapped_column(BigInteger, default=0)
    made_up_ids: Mapped[int] = mapped_column(BigInteger, default=0)


class LogRow(Base):
    """The log of one model name, which all its versions share. A later model of that name gets another."""

    __tablename__ = "decision_logs"
    __table_args__ = ({"sqlite_autoincrement": True},)

    position: Mapped[int] = mapped_column(primary_key=True)
    # Null once the model is deleted, while the log's rows are being removed.
    name: Mapped[str | None] = mapped_column(ForeignKey("models.name"), unique=True)
    # Lower numbers were those of an earlier model of this name, whose last answers may still be on their way.
    first_version: Mapped[int] = mapped_column(default=0)
    id_column: Mapped[str]
    keep: Mapped[list[str]] = mapped_column(JSON, default=list)
    retention_days: Mapped[float | None]
    recording: Mapped[bool]
    written: Mapped[int] = column_property(
        select(func.coalesce(func.max(CountRow.written), 0)).where(CountRow.log == position).scalar_subquery(),
        expire_on_flush=False,
    )
    # The decisions that have been erased or have expired.
    removed: Mapped[int] = mapped_column(BigInteger, default=0)
    # The blocks that start from here on are not in the index yet.
    indexed: Mapped[int] = mapped_column(BigInteger, default=0)


class LayoutRow(Base):
    """The inputs and classes behind a version's blocks. It outlives the version, as its decisions do."""

    __tablename__ = "decision_layouts"

    log: Mapped[int] = mapped_column(ForeignKey("decision_logs.position"), primary_key=True)
    version: Mapped[int] = mapped_column(primary_key=True)
    document: Mapped[Document]


class BlockRow(Base):
    """Decisions that one version made for one caller at one moment. `start` is the number of the first."""

    __tablename__ = "decision_blocks"

    log: Mapped[int] = mapped_column(primary_key=True)
    start: Mapped[int] = mapped_column(BigInteger, primary_key=True)
    version: Mapped[int]
    predicted_at: Mapped[datetime]
    rows: Mapped[int]
    hashes: Mapped[bytes]
    ids: Mapped[bytes]
    numbers: Mapped[bytes]
    cells: Mapped[bytes]
    # Format 2 recorded neither.
    details: Mapped[bytes | None]
    caller: Mapped[str | None]


class BucketRow(Base):
    """Part of the index from ids to blocks, which `decision_index` explains."""

    __tablename__ = "decision_buckets"

    log: Mapped[int] = mapped_column(primary_key=True)
    bucket: Mapped[int] = mapped_column(primary_key=True)
    run: Mapped[int] = mapped_column(primary_key=True)
    entries: Mapped[bytes]


class ErasureRow(Base):
    """The SHA-256 of an id that was erased, by which its outcome is turned away if it is reported again."""

    __tablename__ = "erasures"

    log: Mapped[int] = mapped_column(primary_key=True)
    digest: Mapped[str] = mapped_column(primary_key=True)


class OutcomeRow(Base):
    __tablename__ = "outcomes"
    __table_args__ = (Index(None, "log", "reported_at"), {"sqlite_with_rowid": False})

    log: Mapped[int] = mapped_column(primary_key=True)
    id: Mapped[str] = mapped_column(primary_key=True)
    outcome: Mapped[str]
    reported_at: Mapped[datetime]


class OutcomeBatchRow(Base):
    """Outcomes on their way into a log, which `outcome_batches` explains."""

    __tablename__ = "outcome_batches"

    id: Mapped[str] = mapped_column(primary_key=True, default=new_id)
    log: Mapped[int]
    reported_at: Mapped[datetime] = mapped_column(default=now)
    # Its place in the order in which batches are applied. Null until it is accepted.
    turn: Mapped[int | None]


class OutcomePageRow(Base):
    """Part of a batch, as a JSON object from ids to outcomes."""

    __tablename__ = "outcome_pages"

    position: Mapped[int] = mapped_column(primary_key=True)
    batch: Mapped[str] = mapped_column(index=True)
    outcomes: Mapped[bytes]
