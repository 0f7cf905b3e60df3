import os

import pytest

from oddsmith.errors import UnavailableError
from tests.faults.support import damage
from tests.storage.support import add_report, report, sealed


def test_the_sweep_takes_only_files_that_no_row_owns(store):
    kept = add_report(store)
    with sealed(store) as file, store.write() as session:
        store.files.add(session, report(), file)
        session.connection().rollback()
        session.expunge_all()
    assert store.files.ids() == {kept.id, file.id}
    store.sweep()
    assert store.files.ids() == {kept.id}
    assert store.files.path(kept).read_bytes() == b"content"


def test_a_shared_file_is_kept_once_for_as_long_as_any_row_needs_it(store):
    rows = first, second, third = add_report(store), report(), report()
    with store.write() as session:
        store.files.share(session, second, first)
        store.files.share(session, third, second)
    for row in rows:
        assert store.files.ids() == {first.id}
        assert store.files.path(row).read_bytes() == b"content"
        with store.write() as session:
            session.delete(row)
        store.sweep()
    assert store.files.ids() == set()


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
    row = add_report(store)
    harm(store.files.path(row))
    with pytest.raises(UnavailableError, match=f"reports/{row.id} is missing or damaged"):
        store.files.path(row)
