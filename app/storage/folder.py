"""Files kept in the store's folder, which is the default."""

import shutil
from pathlib import Path

from sqlalchemy.orm import Session

from app.storage.files import Files, is_intact, sync
from app.storage.tables import FILE_TABLES, StoredFile


class FolderFiles(Files):
    def __str__(self) -> str:
        return str(self.root)

    def create_folders(self) -> None:
        super().create_folders()
        for table in FILE_TABLES:
            (self.root / table.folder).mkdir(exist_ok=True)

    def ids(self) -> set[str]:
        return {path.name for table in FILE_TABLES for path in self.root.glob(f"{table.folder}/*") if path.is_file()}

    def copy_out(self, file: StoredFile, target: Path) -> None:
        shutil.copyfile(self._place(file), target)

    def move_in(self, file: StoredFile, source: Path) -> None:
        sync(source)
        self._put_in_place(file, source)

    def read_marker(self, name: str) -> str | None:
        marker = self.root / name
        return marker.read_text().strip() if marker.exists() else None

    def write_marker(self, name: str, text: str) -> None:
        (self.root / name).write_text(text + "\n")
        sync(self.root / name)
        sync(self.root)

    def rename_marker(self, name: str, new_name: str) -> None:
        (self.root / name).replace(self.root / new_name)

    def _keep(self, session: Session, file: StoredFile, sealed_at: Path) -> None:
        self._put_in_place(file, sealed_at)

    def _put_in_place(self, file: StoredFile, synced: Path) -> None:
        sync(synced.replace(self._place(file)).parent)

    def _verified(self, file: StoredFile) -> Path | None:
        path = self._place(file)
        return path if is_intact(path, file.checksum) else None

    def _remove(self, ids: set[str]) -> None:
        for table in FILE_TABLES:
            for file_id in ids:
                (self.root / table.folder / file_id).unlink(missing_ok=True)

    def _place(self, file: StoredFile) -> Path:
        return self.root / file.folder / file.id
