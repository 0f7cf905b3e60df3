"""The database's tables. A change here needs a migration."""

from datetime import UTC, datetime
from typing import Any, ClassVar, NamedTuple
from uuid import uuid4

from sqlalchemy import JSON, DateTime, Dialect, Double, ForeignKey, MetaData, TypeDecorator, UniqueConstraint
from sqlalchemy.orm import DeclarativeBase, Mapped, mapped_column

Document = dict[str, Any]


def now() -> datetime:
    return datetime.now(UTC)


def new_id() -> str:
    return uuid4().hex


class UtcDateTime(TypeDecorator[datetime]):
    """SQLite forgets time zones, so every back end stores UTC without one."""

    impl = DateTime
    cache_ok = True

    def process_bind_param(self, value: datetime | None, dialect: Dialect) -> datetime | None:
        return value and value.astimezone(UTC).replace(tzinfo=None)

    def process_result_value(self, value: datetime | None, dialect: Dialect) -> datetime | None:
        return value and value.replace(tzinfo=UTC)


class Base(DeclarativeBase):
    metadata = MetaData(
        naming_convention={
            "ix": "ix_%(table_name)s_%(column_0_N_name)s",
            "uq": "uq_%(table_name)s_%(column_0_N_name)s",
            "fk": "fk_%(table_name)s_%(column_0_N_name)s",
            "pk": "pk_%(table_name)s",
        }
    )
    type_annotation_map: ClassVar = {Document: JSON(none_as_null=True), datetime: UtcDateTime, float: Double}


class Record(Base):
    """A row that can be listed, newest first by `position`."""

    __abstract__ = True

    position: Mapped[int] = mapped_column(primary_key=True, sort_order=-1)
    id: Mapped[str] = mapped_column(unique=True, default=new_id, sort_order=-1)
    created_at: Mapped[datetime] = mapped_column(default=now, sort_order=-1)
    created_by: Mapped[str] = mapped_column(sort_order=-1)


class StoredFile(NamedTuple):
    folder: str
    id: str
    checksum: str

    def __str__(self) -> str:
        return f"{self.folder}/{self.id}"


class FileRecord(Record):
    """A record that may have a file in the store."""

    __abstract__ = True

    folder: ClassVar[str]
    checksum: Mapped[str | None]
    # Null where the file has the row's own id.
    file_id: Mapped[str | None]

    @property
    def file(self) -> StoredFile:
        if self.checksum is None:
            raise LookupError(f"{self.folder}/{self.id} has no file")
        return StoredFile(self.folder, self.file_id or self.id, self.checksum)


class UploadRow(Base):
    """A file on its way to object storage, which the sweep must leave although no record has it yet."""

    __tablename__ = "uploads"

    file_id: Mapped[str] = mapped_column(primary_key=True)
    expires_at: Mapped[datetime]


class IdentityRow(Base):
    """The one row that ties this database to its files."""

    __tablename__ = "identity"

    id: Mapped[str] = mapped_column(primary_key=True)


class DatasetRow(FileRecord):
    __tablename__ = "datasets"
    folder = "datasets"

    name: Mapped[str] = mapped_column(index=True)
    sha256: Mapped[str]
    profile: Mapped[Document]


class ModelRow(Base):
    """Outlives its versions, so that their numbers are never reused."""

    __tablename__ = "models"

    name: Mapped[str] = mapped_column(primary_key=True)
    last_version: Mapped[int]


class VersionRow(FileRecord):
    __tablename__ = "versions"
    __table_args__ = (UniqueConstraint("name", "version"),)
    folder = "models"

    name: Mapped[str] = mapped_column(ForeignKey("models.name"))
    version: Mapped[int]
    dataset_id: Mapped[str | None] = mapped_column(ForeignKey("datasets.id"), index=True)
    document: Mapped[Document]


class AliasRow(Base):
    __tablename__ = "aliases"

    name: Mapped[str] = mapped_column(ForeignKey("models.name"), primary_key=True)
    alias: Mapped[str] = mapped_column(primary_key=True)
    version: Mapped[int]


class ReportRow(FileRecord):
    """What a job found out about a model: an evaluation, a comparison, a scoring or a drift check."""

    __tablename__ = "reports"
    folder = "reports"

    kind: Mapped[str] = mapped_column(index=True)
    version_id: Mapped[str | None] = mapped_column(ForeignKey("versions.id", ondelete="CASCADE"), index=True)
    document: Mapped[Document]
    # As for a job.
    names: Mapped[list[str]] = mapped_column(JSON, default=list)


class JobRow(Record):
    __tablename__ = "jobs"

    kind: Mapped[str]
    payload: Mapped[Document]
    # The models that it is for, as its request named them.
    models: Mapped[list[str]] = mapped_column(JSON, default=list)
    # Of every model and dataset that it tells of, all of which a confined key must be allowed to see.
    names: Mapped[list[str]] = mapped_column(JSON, default=list)
    status: Mapped[str] = mapped_column(default="queued", index=True)
    progress: Mapped[float] = mapped_column(default=0.0)
    stage: Mapped[str | None]
    attempt: Mapped[int] = mapped_column(default=0)
    deaths: Mapped[int] = mapped_column(default=0)
    # While running: when the lease ends. While queued: when the id is sent to the queue again.
    due_at: Mapped[datetime]
    started_at: Mapped[datetime | None]
    finished_at: Mapped[datetime | None]
    seconds: Mapped[float | None]
    result: Mapped[Document | None]
    error: Mapped[Document | None]


class KeyRow(Record):
    __tablename__ = "keys"

    name: Mapped[str] = mapped_column(index=True)
    role: Mapped[str]
    digest: Mapped[str] = mapped_column(unique=True)
    # Patterns for the names of the models and datasets that it is confined to.
    only: Mapped[list[str] | None] = mapped_column(JSON(none_as_null=True))
    expires_at: Mapped[datetime | None]
    revoked_at: Mapped[datetime | None]


class SignInRow(Base):
    """A browser's cookie, which stands for a key."""

    __tablename__ = "sign_ins"

    digest: Mapped[str] = mapped_column(primary_key=True)
    key_id: Mapped[str] = mapped_column(ForeignKey("keys.id"))
    expires_at: Mapped[datetime]


class AuditRow(Record):
    __tablename__ = "audit"

    action: Mapped[str]
    subject: Mapped[str] = mapped_column(index=True)
    details: Mapped[Document]


class ReceiptRow(Base):
    """What a request with an `Idempotency-Key` made."""

    __tablename__ = "receipts"

    digest: Mapped[str] = mapped_column(primary_key=True)
    fingerprint: Mapped[str]
    made_id: Mapped[str]


FILE_TABLES: tuple[type[FileRecord], ...] = (DatasetRow, VersionRow, ReportRow)
