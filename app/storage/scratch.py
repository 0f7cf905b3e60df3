"""Folders for files that are being written. Each is locked by its process, so one left by a crash can be told."""

import fcntl
import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from app.storage.tables import new_id

_LOCK = ".lock"
_SECONDS_TO_TAKE_LOCK = 2


@contextmanager
def scratch_folder(parent: Path) -> Iterator[Path]:
    folder = parent / new_id()
    folder.mkdir()
    try:
        with (folder / _LOCK).open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            yield folder
    finally:
        shutil.rmtree(folder, ignore_errors=True)


def is_abandoned(folder: Path) -> bool:
    try:
        if time.time() - folder.stat().st_mtime < _SECONDS_TO_TAKE_LOCK:
            return False
        with suppress(FileNotFoundError), (folder / _LOCK).open("r+") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except OSError:
        return False
    return True
