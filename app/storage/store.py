"""The store: a database, and the folder that holds its files."""

import fcntl
from pathlib import Path

from sqlalchemy import Connection, inspect, select, text
from sqlalchemy.orm import Session

from app.errors import ConflictError
from app.storage.database import Database
from app.storage.files import Files, seal
from app.storage.tables import IdentityRow, new_id

# The newest migration. Knowing it here spares an up-to-date store the import of Alembic.
FORMAT = "0001"
IDENTITY_FILE = "store-id"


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
                self._pair_with_folder(session)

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

    def _pair_with_folder(self, session: Session) -> None:
        """With the wrong database, every file would look like a stray and be swept."""
        marker = self.folder / IDENTITY_FILE
        in_folder = marker.read_text().strip() if marker.exists() else ""
        in_database = session.scalar(select(IdentityRow.id))
        if in_folder == in_database:
            return
        if in_database or self.files.holds_any():
            raise ConflictError(
                "store_mismatch",
                f"The folder {self.folder} and the database belong to different stores. Check ODDSMITH_STORE and "
                "ODDSMITH_DATABASE_URL; to move a store to another database, use `oddsmith backup` and `restore`.",
            )
        identity = new_id()
        marker.write_text(identity + "\n")
        seal(marker)
        session.add(IdentityRow(id=identity))


def migrations_folder() -> Path:
    """Beside this module in a wheel; at the top of a checkout."""
    here = Path(__file__).parent
    return here / "migrations" if (here / "migrations").is_dir() else here.parents[1] / "migrations"
