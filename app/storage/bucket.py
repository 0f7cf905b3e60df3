"""Files kept in an S3 bucket. Machines share only the bucket and the database; each has its own folder of copies."""

import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import timedelta
from functools import cached_property
from pathlib import Path

from obstore import exceptions
from obstore.store import S3Store
from sqlalchemy import delete, select
from sqlalchemy.orm import Session

from app.logs import log
from app.settings import Settings
from app.storage.database import Database
from app.storage.files import Files, Sealed, checksum_of, is_intact
from app.storage.tables import StoredFile, UploadRow, now
from oddsmith.errors import UnavailableError

# From the start of an upload to the transaction that records it. After that, the sweep takes the file.
UPLOAD_TIME = timedelta(hours=1)
_UNUSED_COPY_SECONDS = 3600
_PREFIX = "files/"
# The server's own name for a fault, and what it means here.
_CAUSES = {
    "NoSuchBucket": "has no such bucket. Create it, or correct ODDSMITH_FILES_URL",
    "InvalidAccessKeyId": "does not know the access key. Correct ODDSMITH_S3_ACCESS_KEY_ID",
    "SignatureDoesNotMatch": "refused the secret. Correct ODDSMITH_S3_SECRET_ACCESS_KEY",
    "AccessDenied": "denied access. The key must be allowed to list, read, write and delete in the bucket",
    "incorrectly configured region": "has the bucket in another region. Correct ODDSMITH_S3_REGION",
}


class BucketFiles(Files):
    def __init__(self, root: Path, database: Database, settings: Settings) -> None:
        super().__init__(root, database)
        self._settings = settings
        self._copies = root / "copies"

    def __str__(self) -> str:
        return str(self._settings.files_url)

    def create_folders(self) -> None:
        super().create_folders()
        self._copies.mkdir(exist_ok=True)

    def seal(self, path: Path) -> Sealed:
        """Uploads the file, so that no writer waits for the network. A row keeps the sweep off it meanwhile."""
        file = super().seal(path)
        with self._database.write() as session:
            session.add(UploadRow(file_id=file.id, expires_at=now() + UPLOAD_TIME))
        self._upload(file.id, path)
        return file

    def sweep(self) -> None:
        with suppress(UnavailableError):  # It is logged, and the next sweep makes up for this one.
            super().sweep()

    def tidy(self) -> None:
        super().tidy()
        for copy in self._copies.iterdir():
            with suppress(FileNotFoundError):
                if _seconds_unused(copy) > _UNUSED_COPY_SECONDS:
                    copy.unlink()

    def ids(self) -> set[str]:
        with self._bucket() as bucket:
            return {entry["path"].removeprefix(_PREFIX) for page in bucket.list(_PREFIX) for entry in page}

    def copy_out(self, file: StoredFile, target: Path) -> None:
        with self._bucket() as bucket:
            chunks = bucket.get(_PREFIX + file.id).stream(min_chunk_size=2**20)
            with target.open("wb") as output:
                output.writelines(chunks)

    def move_in(self, file: StoredFile, source: Path) -> None:
        self._upload(file.id, source)
        source.unlink()

    def read_marker(self, name: str) -> str | None:
        with suppress(FileNotFoundError), self._bucket() as bucket:
            return bytes(bucket.get(name).bytes()).decode().strip()
        return None

    def write_marker(self, name: str, text: str) -> None:
        with self._bucket() as bucket:
            bucket.put(name, f"{text}\n".encode())

    def rename_marker(self, name: str, new_name: str) -> None:
        with self._bucket() as bucket:
            bucket.rename(name, new_name)

    def _keep(self, session: Session, file: StoredFile, sealed_at: Path) -> None:
        upload = session.get(UploadRow, file.id)
        if upload is None:
            raise UnavailableError("store_unavailable", "The file took too long to reach object storage. Try again.")
        session.delete(upload)
        sealed_at.replace(self._copies / file.id)

    def _verified(self, file: StoredFile) -> Path | None:
        copy = self._copies / file.id
        with suppress(FileNotFoundError):
            # Not at every use, since a touched file is verified again.
            if _seconds_unused(copy) > _UNUSED_COPY_SECONDS / 10:
                copy.touch()
        if is_intact(copy, file.checksum):
            return copy
        with suppress(FileNotFoundError), self.scratch() as scratch:
            self.copy_out(file, scratch / file.id)
            if checksum_of(scratch / file.id) == file.checksum:
                return (scratch / file.id).replace(copy)
        return None

    def _needed(self, session: Session) -> set[str]:
        session.execute(delete(UploadRow).where(UploadRow.expires_at < now()))
        return super()._needed(session) | set(session.scalars(select(UploadRow.file_id)))

    def _remove(self, ids: set[str]) -> None:
        for file_id in ids:
            (self._copies / file_id).unlink(missing_ok=True)
            # One at a time, since not every server can delete in bulk.
            with suppress(FileNotFoundError), self._bucket() as bucket:
                bucket.delete(_PREFIX + file_id)

    def _upload(self, file_id: str, path: Path) -> None:
        with self._bucket() as bucket:
            bucket.put(_PREFIX + file_id, path, max_concurrency=2)

    @contextmanager
    def _bucket(self) -> Iterator[S3Store]:
        """The client, with its failures put into words. An absent object is a FileNotFoundError."""
        try:
            yield self._client
        except (exceptions.BaseError, FileNotFoundError) as error:
            cause = next((meaning for name, meaning in _CAUSES.items() if name in str(error)), None)
            if isinstance(error, FileNotFoundError) and not cause:
                raise
            log.error("object_storage_failed", cause=str(error).partition("\n")[0])
            cause = cause or "cannot be reached, or is failing. Try again shortly; the service's log has the details"
            raise UnavailableError("store_unavailable", f"The object storage {cause}.") from None

    @cached_property
    def _client(self) -> S3Store:
        """What the settings leave out is taken from the `AWS_*` variables, or from the machine's role."""
        options = self._settings.model_dump(exclude_none=True)
        config = {name.removeprefix("s3_"): value for name, value in options.items() if name.startswith("s3_")}
        return S3Store.from_url(
            str(self),
            client_options={"allow_http": True, "connect_timeout": "3s", "read_timeout": "10s", "timeout": UPLOAD_TIME},
            retry_config={"max_retries": 4, "retry_timeout": timedelta(seconds=5)},
            disable_bulk_delete=True,
            **config,
        )


def _seconds_unused(copy: Path) -> float:
    return time.time() - copy.stat().st_mtime
