"""The store: a database, and the folder that holds its files."""

import fcntl
from pathlib import Path

from sqlalchemy import Connection, inspect, select, text
from sqlalchemy.orm import Session

from app.errors import ConflictError
from app.storage.database import Database
from app.storage.files import Files, sync
from app.storage.tables import IdentityRow, new_id

# The newest migration. Knowing it here spares an up-to-date store the import of Alembic.
FORMAT = "0001"
IDENTITY_FILE = "store-id"
_UNCONFIRMED_IDENTITY_FILE = ".store-id"


class Store(Database):
    def __init__(self, folder: Path, database_url: str | None = None) -> None:
        self.folder = folder.resolve()
        super().__init__(self.folder, database_url)
        self.files = Files(self.folder)

    def prepare(self) -> None:
        """Creates or migrates the store. Any number of processes may do so at once."""
        self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        self.files.create_folders()
        with (self.folder / ".lock").open("w") as lock:
            # SQLite does not wait for other connections while it switches a new file to WAL.
            fcntl.flock(lock, fcntl.LOCK_EX)
            with self.write() as session:
                self._migrate(session.connection())
                marker = self._pair_with_folder(session)
            # Only now, so that `store-id` never names an identity that a crash kept out of the database.
            marker.replace(self.folder / IDENTITY_FILE)

    def sweep(self) -> None:
        with self.write() as session:
            self.files.sweep(session)

    def _migrate(self, connection: Connection) -> None:
        is_new = not inspect(connection).has_table("alembic_version")
        found = "" if is_new else connection.scalar(text("SELECT version_num FROM alembic_version"))
        if found == FORMAT:
            return
        if found > FORMAT:
            raise ConflictError(
                "newer_store",
                f"The store {self.folder} has format {found}, which is newer than this release's {FORMAT}. "
                "Upgrade Oddsmith to open it.",
            )
        from alembic import command
        from alembic.config import Config

        config = Config(attributes={"connection": connection})
        config.set_main_option("script_location", str(migrations_folder()).replace("%", "%%"))
        command.upgrade(config, "head")

    def _pair_with_folder(self, session: Session) -> Path:
        """The file that names this database. With the wrong one, every file would look like a stray and be swept."""
        confirmed, unconfirmed = self.folder / IDENTITY_FILE, self.folder / _UNCONFIRMED_IDENTITY_FILE
        identity = session.scalar(select(IdentityRow.id))
        if identity is None and not confirmed.exists() and not self.files.holds_any():
            identity = new_id()
            unconfirmed.write_text(identity + "\n")
            sync(unconfirmed)
            sync(self.folder)
            session.add(IdentityRow(id=identity))
        marker = confirmed if confirmed.exists() else unconfirmed
        if marker.exists() and marker.read_text().strip() == identity:
            return marker
        raise ConflictError(
            "store_mismatch",
            f"The folder {self.folder} and the database belong to different stores. Check ODDSMITH_STORE and "
            "ODDSMITH_DATABASE_URL; to move a store to another database, use `oddsmith backup` and `restore`.",
        )


def migrations_folder() -> Path:
    """Beside this module in a wheel; at the top of a checkout."""
    here = Path(__file__).parent
    return here / "migrations" if (here / "migrations").is_dir() else here.parents[1] / "migrations"
