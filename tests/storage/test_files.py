import os

import pytest

from app.errors import UnavailableError
from app.storage.files import seal
from app.storage.tables import ReportRow
from tests.faults.support import damage


def add_report(store, session):
    row = ReportRow(kind="scoring", document={}, created_by="test")
    with store.files.scratch() as scratch:
        (scratch / "file").write_bytes(b"content")
        store.files.add(session, row, seal(scratch / "file"))
    return row


def test_the_sweep_takes_only_files_that_no_row_owns(store):
    with store.write() as session:
        kept = add_report(store, session)
    with store.write() as session:
        stray = store.files.place(add_report(store, session))
        session.connection().rollback()
        session.expunge_all()
    assert stray.exists()
    store.sweep()
    assert not stray.exists()
    assert store.files.path(kept).read_bytes() == b"content"


def test_the_sweep_takes_only_scratch_that_no_process_holds(store):
    unlocked, lockless = store.folder / "scratch" / "unlocked", store.folder / "scratch" / "lockless"
    unlocked.mkdir()
    (unlocked / ".lock").touch()
    lockless.mkdir()
    with store.files.scratch() as held:
        for folder in (held, unlocked, lockless):
            os.utime(folder, (0, 0))
        store.sweep()
        assert list(held.parent.iterdir()) == [held]


@pytest.mark.parametrize("harm", [damage, os.remove, lambda path: os.truncate(path, 3)])
def test_a_harmed_file_is_refused(store, harm):
    with store.write() as session:
        row = add_report(store, session)
    harm(store.files.place(row))
    with pytest.raises(UnavailableError, match=f"reports/{row.id} is missing or damaged"):
        store.files.path(row)
