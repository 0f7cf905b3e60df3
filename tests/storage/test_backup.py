import threading
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import pytest
from sqlalchemy import delete, event, func, insert, select

from app.storage.backup import copy_store
from app.storage.decision_tables import OutcomeRow
from app.storage.store import Store
from app.storage.tables import ReportRow, now
from oddsmith.errors import ConflictError, NotFoundError, UnavailableError
from tests.embedded import embedded
from tests.faults import support
from tests.faults.support import ended, files_in, listed
from tests.harness import DEFAULT_CSV, ok
from tests.storage.support import add_report, report


def churn(service, dataset, stop):
    while not stop.is_set():
        service.train(dataset, name="risk")
        passing = service.upload(support.noise_csv(20))
        ok(service.http.delete(f"/v1/datasets/{passing['id']}"), 204)


def test_a_backup_of_a_busy_store_can_be_served_and_restored(tmp_path, fresh_backend):
    backup, stop = tmp_path / "backup", threading.Event()
    with embedded(tmp_path / "live", lease_seconds=3, **fresh_backend()) as live, ThreadPoolExecutor(1) as pool:
        key = live.command("keys", "create", "boss", "--role", "admin").stdout.strip()
        live.http.headers["authorization"] = f"Bearer {key}"
        dataset = live.upload(DEFAULT_CSV.read_bytes())
        first = live.train(dataset, name="risk")
        evaluation = live.run("/v1/evaluations", {"model": "risk", "method": {"type": "training"}})
        roc = f"/v1/evaluations/{evaluation['id']}/curves/roc"
        curve = ok(live.http.get(roc))
        churning = pool.submit(churn, live, dataset, stop)
        backed_up = live.command("backup", backup)
        stop.set()
        churning.result()
        assert backed_up.returncode == 0, backed_up.stderr

    backend = fresh_backend()
    restored = live.command("restore", backup, store=tmp_path / "restored", **backend)
    assert restored.returncode == 0, restored.stderr
    for folder, settings in ((backup, {}), (tmp_path / "restored", backend)):
        with embedded(folder, **settings) as copy:
            ok(copy.http.get("/v1/models"), 401)
            copy.http.headers["authorization"] = f"Bearer {key}"
            assert ok(copy.http.get("/v1/models/risk@1")) == first
            assert ok(copy.http.get(roc)) == curve
            assert files_in(copy, "datasets") == {each["id"] for each in listed(copy, "/v1/datasets")}
            jobs = [ended(copy, job) for job in listed(copy, "/v1/jobs")]
            trained = sum(job["kind"] == "training" for job in jobs)
            assert copy.train(dataset, name="risk")["version"] == trained + 1
            for version in range(1, trained + 2):
                support.assert_predicts(copy, f"risk@{version}")


def test_damaged_files_are_named_and_the_rest_is_copied(store, tmp_path):
    sound, damaged, missing = (add_report(store) for _ in range(3))
    support.damage(store.files.path(damaged))
    store.files.path(missing).unlink()
    copy = Store(tmp_path / "copy")
    names = ", ".join(sorted(f"reports/{row.id}" for row in (damaged, missing)))
    with pytest.raises(UnavailableError, match=f"damaged: {names}"):
        copy_store(store, copy)
    copy.prepare()
    with copy.read() as session:
        assert copy.files.path(session.get(ReportRow, sound.position)).read_bytes() == b"content"


def test_a_shared_file_is_copied_once_without_the_row_that_brought_it(store, tmp_path):
    first, heirs = add_report(store), [report(), report()]
    with store.write() as session:
        for heir in heirs:
            store.files.share(session, heir, first)
        session.delete(first)
    copy = Store(tmp_path / "copy")
    copy_store(store, copy)
    with copy.read() as session:
        assert [copy.files.path(row).read_bytes() for row in session.query(ReportRow)] == [b"content"] * 2
    assert copy.files.ids() == {first.id}


def test_what_is_deleted_during_a_backup_is_not_taken_for_damage(store, tmp_path, monkeypatch):
    for _ in range(2):
        add_report(store)
    copy_out, added = store.files.copy_out, []

    def copy_then_replace_everything(file, target):
        copy_out(file, target)
        monkeypatch.undo()
        with store.write() as session:
            session.execute(delete(ReportRow))
        store.sweep()
        added.append(add_report(store).id)

    monkeypatch.setattr(store.files, "copy_out", copy_then_replace_everything)
    copy = Store(tmp_path / "copy")
    copy_store(store, copy)
    with copy.read() as session:
        assert list(session.scalars(select(ReportRow.id))) == list(copy.files.ids()) == added


def test_a_long_table_is_copied_in_little_memory(store, tmp_path):
    rows = 25_000
    with store.write() as session:
        outcomes = [{"log": 1, "id": str(number), "outcome": "No", "reported_at": now()} for number in range(rows)]
        session.execute(insert(OutcomeRow), outcomes)
    copy = Store(tmp_path / "copy")
    tracemalloc.start()
    try:
        copy_store(store, copy)
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert peak < 8 * 2**20  # All at once, they take twice that.
    with copy.read() as session:
        assert session.scalar(select(func.count(OutcomeRow.id))) == rows


def test_a_backup_that_is_cut_short_cannot_be_opened(store, tmp_path):
    def lose_the_database(_connection, _cursor, statement, *_):
        if "FROM audit" in statement:
            raise ConnectionError

    event.listen(store.engine, "before_cursor_execute", lose_the_database)
    with pytest.raises(ConnectionError):
        copy_store(store, Store(tmp_path / "copy"))
    with pytest.raises(ConflictError, match="different stores"):
        Store(tmp_path / "copy").prepare()


def test_nothing_is_overwritten(store, tmp_path):
    with pytest.raises(ConflictError, match="not empty"):
        copy_store(store, store)
    with pytest.raises(NotFoundError, match="no store"):
        copy_store(Store(tmp_path / "mistyped"), Store(tmp_path / "copy"))
    assert not (tmp_path / "copy").exists()
