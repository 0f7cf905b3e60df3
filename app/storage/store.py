"""The store: a database, and the folder or bucket that holds its files."""

import fcntl
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Self

from sqlalchemy import Connection, inspect, select, text
from sqlalchemy.orm import Session

from app.settings import Settings
from app.storage import decision_tables
from app.storage.database import Database
from app.storage.files import Files
from app.storage.folder import FolderFiles
from app.storage.tables import IdentityRow, new_id
from oddsmith.errors import ConflictError

# The newest migration. Knowing it here spares an up-to-date store the import of Alembic.
FORMAT = "0003"
# Every table. Taken from the last module that declares any, so that none can be left out.
SCHEMA = decision_tables.LogRow.metadata
IDENTITY_FILE = "store-id"
_UNCONFIRMED_IDENTITY_FILE = ".store-id"


class Store(Database):
    def __init__(self, folder: Path, database_url: str | None = None) -> None:
        self.folder = folder.resolve()
        super().__init__(self.folder, database_url, f"oddsmith format {FORMAT}")
        self.files: Files = FolderFiles(self.folder, self)

    @classmethod
    def of(cls, settings: Settings) -> Self:
        store = cls(settings.store, settings.database_url)
        if settings.files_url:
            from app.storage.bucket import BucketFiles  # Its S3 client would cost every process 4 MiB.

            store.files = BucketFiles(store.folder, store, settings)
        return store

    def open(self) -> None:
        """Create the store if it is new, and check it. One of an older format is refused and left as it is."""
        with self._opening():
            if (found := self.format()) not in (None, FORMAT):
                raise ConflictError(
                    "older_store",
                    f"The store {self.folder} has format {found}, and this release needs {FORMAT}. Stop the older "
                    "release's processes, then start this one's service or run `oddsmith migrate`.",
                )
            self._bring_to(FORMAT)

    def prepare(self, wanted_format: str = FORMAT, *, force: bool = False) -> None:
        """Create or migrate the store. Unless forced, it will not migrate one that another program has open."""
        with self._opening():
            if (found := self.format()) not in (None, wanted_format) and not force and self.is_in_use():
                raise ConflictError(
                    "store_in_use",
                    f"The store {self.folder} must be migrated from format {found} to {FORMAT}, but another program "
                    "is connected to its database. Stop every API and worker of the older release first. If none is "
                    "left, run `oddsmith migrate --force`.",
                )
            self._bring_to(wanted_format)

    def format(self) -> str | None:
        """Read the store's format, which is None until it is created. Refuse one that is newer than this release's."""
        with self.read() as session:
            return self._format(session.connection())

    def sweep(self) -> None:
        self.files.sweep()

    @contextmanager
    def _opening(self) -> Iterator[None]:
        """Let any number of processes open the store at once."""
        self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        self.files.create_folders()
        with (self.folder / ".lock").open("w") as lock:
            # SQLite does not wait for other connections while it switches a new file to WAL.
            fcntl.flock(lock, fcntl.LOCK_EX)
            yield

    def _bring_to(self, wanted_format: str) -> None:
        with self.write() as session:
            if self._format(session.connection()) != wanted_format:
                _migrate(session.connection(), wanted_format)
            self._pair_with_files(session)
        # Only now, so that `store-id` never names an identity that a crash kept out of the database.
        with self.write():
            if self.files.read_marker(IDENTITY_FILE) is None:
                self.files.rename_marker(_UNCONFIRMED_IDENTITY_FILE, IDENTITY_FILE)

    def _format(self, connection: Connection) -> str | None:
        if not inspect(connection).has_table("alembic_version"):
            return None
        found: str = connection.scalar(text("SELECT version_num FROM alembic_version"))
        if found > FORMAT:
            raise ConflictError(
                "newer_store",
                f"The store {self.folder} has format {found}, which is newer than this release's {FORMAT}. "
                "Upgrade Oddsmith to open it.",
            )
        return found

    def _pair_with_files(self, session: Session) -> None:
        """A marker beside the files names their database. With the wrong one, every file would be swept as a stray."""
        identity = session.scalar(select(IdentityRow.id))
        marked = self.files.read_marker(IDENTITY_FILE)
        if identity is None and marked is None and not self.files.ids():
            identity = new_id()
            self.files.write_marker(_UNCONFIRMED_IDENTITY_FILE, identity)
            session.add(IdentityRow(id=identity))
        if marked is None:
            marked = self.files.read_marker(_UNCONFIRMED_IDENTITY_FILE)
        self.check_identity(identity, marked)

    def check_identity(self, in_database: str | None, beside_files: str | None) -> None:
        if in_database is None or beside_files != in_database:
            raise ConflictError(
                "store_mismatch",
                f"The files in {self.files} and the database belong to different stores. Check ODDSMITH_STORE, "
                "ODDSMITH_FILES_URL and ODDSMITH_DATABASE_URL; to move a store, use `oddsmith backup` and `restore`.",
            )


def _migrate(connection: Connection, wanted_format: str) -> None:
    from alembic import command
    from alembic.config import Config

    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(migrations_folder()).replace("%", "%%"))
    command.upgrade(config, wanted_format)


def migrations_folder() -> Path:
    """Beside this module in a wheel; at the top of a checkout."""
    here = Path(__file__).parent
    return here / "migrations" if (here / "migrations").is_dir() else here.parents[1] / "migrations"
