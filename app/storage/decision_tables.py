"""The decision log's tables. A change here needs a migration.

Decisions are stored in blocks, since a database row for each would cost several times as much as predicting it.
"""

from datetime import datetime

from sqlalchemy import BigInteger, ForeignKey, Index
from sqlalchemy.orm import Mapped, mapped_column

from app.storage.tables import Base, Document


class LogRow(Base):
    """The log of one model name, which all its versions share."""

    __tablename__ = "decision_logs"

    position: Mapped[int] = mapped_column(primary_key=True)
    name: Mapped[str] = mapped_column(ForeignKey("models.name"), unique=True)
    id_column: Mapped[str]
    retention_days: Mapped[float | None]
    recording: Mapped[bool]
    # Decisions ever recorded, which is also the next one's number; and those since erased or expired.
    written: Mapped[int] = mapped_column(BigInteger, default=0)
    removed: Mapped[int] = mapped_column(BigInteger, default=0)
    # The number of the first decision that is not in the index yet, and the blocks written from there on.
    indexed: Mapped[int] = mapped_column(BigInteger, default=0)
    unindexed_blocks: Mapped[int] = mapped_column(default=0)


class LayoutRow(Base):
    """The features and classes behind a version's blocks. It outlives the version, as its decisions do."""

    __tablename__ = "decision_layouts"

    log: Mapped[int] = mapped_column(ForeignKey("decision_logs.position"), primary_key=True)
    version: Mapped[int] = mapped_column(primary_key=True)
    document: Mapped[Document]


class BlockRow(Base):
    """Decisions that one version made at one moment. `start` is the number of the first."""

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


class BucketRow(Base):
    """Part of the index from ids to blocks, which `decision_index` explains."""

    __tablename__ = "decision_buckets"

    log: Mapped[int] = mapped_column(primary_key=True)
    bucket: Mapped[int] = mapped_column(primary_key=True)
    run: Mapped[int] = mapped_column(primary_key=True)
    entries: Mapped[bytes]


class OutcomeRow(Base):
    __tablename__ = "outcomes"
    __table_args__ = (Index(None, "log", "reported_at"), {"sqlite_with_rowid": False})

    log: Mapped[int] = mapped_column(primary_key=True)
    id: Mapped[str] = mapped_column(primary_key=True)
    outcome: Mapped[str]
    reported_at: Mapped[datetime]
