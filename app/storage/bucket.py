"""Files kept in an S3 bucket. Machines share only the bucket and the database; each has its own folder of copies."""

import os
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import timedelta
from functools import cached_property
from pathlib import Path
from typing import Any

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
# How long the server may be silent. The client counts sending as silence, so each 5 MiB part of an upload gets longer.
_ANSWER_TIME = timedelta(seconds=10)
_PART_TIME = timedelta(minutes=5)
_RETRY_TIME = timedelta(seconds=5)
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
        """Resumes a download that is cut, for as long as it advances. The client does so only at first."""
        with self._bucket() as bucket, target.open("wb") as output:
            while True:
                start = output.tell()
                rest = bucket.get(_PREFIX + file.id, options={"range": {"offset": start}} if start else None)
                try:
                    return output.writelines(rest.stream(min_chunk_size=2**16))
                except exceptions.GenericError:
                    if output.tell() == start:
                        raise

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
            with suppress(FileNotFoundError):
                bucket.head(_PREFIX + file_id)  # Finds a frozen server out sooner than the uploader would.
            self._uploader.put(_PREFIX + file_id, path, max_concurrency=2)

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
        return s3_client(self._settings, _ANSWER_TIME)

    @cached_property
    def _uploader(self) -> S3Store:
        return s3_client(self._settings, _PART_TIME)


def s3_client(settings: Settings, patience: timedelta) -> S3Store:
    """What the settings leave out is taken from the `AWS_*` variables, or from the machine's role."""
    given: dict[str, Any] = {"region": settings.s3_region} if settings.s3_region else {}
    if settings.s3_endpoint:
        given["endpoint"] = settings.s3_endpoint
        os.environ.pop("AWS_ENDPOINT_URL_S3", None)  # The client would prefer it, and has no option against that.
    if settings.s3_access_key_id:
        # Given as plain options, the key would be sent with any AWS_SESSION_TOKEN, which is another key's.
        key = {"access_key_id": settings.s3_access_key_id, "secret_access_key": settings.s3_secret_access_key}
        given["credential_provider"] = lambda: key | {"token": None, "expires_at": None}
    return S3Store.from_url(
        str(settings.files_url),
        client_options={"allow_http": True, "connect_timeout": "3s", "read_timeout": patience, "timeout": UPLOAD_TIME},
        retry_config={"max_retries": 4, "retry_timeout": _RETRY_TIME},
        disable_bulk_delete=True,
        **given,
    )


def _seconds_unused(copy: Path) -> float:
    return time.time() - copy.stat().st_mtime
