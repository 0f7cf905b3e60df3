"""PostgreSQL as others set it up: with another isolation level, behind PgBouncer, or beside a frozen peer."""

import asyncio
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pytest
from sqlalchemy import Engine, event

from app.services.decisions.recorder import Recorder
from app.storage import decisions
from app.storage.store import Store
from app.storage.tables import ModelRow
from tests.decisions.support import Log, decided
from tests.embedded import embedded
from tests.harness import DEFAULT_CSV, STUDENT, eventually, ok


def peer_of(store):
    return Store(store.folder, str(store.engine.url))


def record(store, *ids):
    asyncio.run(Recorder(store, most_rows=100, wait_seconds=10).record(decided(*ids), "desk"))


@pytest.mark.parametrize("level", ["repeatable read", "serializable"])
def test_no_write_or_decision_is_lost_under_another_default_isolation(store, postgresql, level):
    def work(name):
        peer = peer_of(store)
        for number in range(15):
            with peer.write() as session:
                session.get(ModelRow, "risk").last_version += 1
            record(peer, f"{name}{number}")

    log = Log(store)
    with postgresql.connect() as connection:
        connection.execute(f"ALTER DATABASE {store.engine.url.database} SET default_transaction_isolation = '{level}'")
    with ThreadPoolExecutor(6) as pool:
        list(pool.map(work, "abcdef"))
    with store.read() as session:
        assert (session.get(ModelRow, "risk").last_version, log.held()) == (91, 90)


def test_decisions_do_not_wait_for_a_peer_that_froze_with_the_write_lock(backends, store):
    def write():
        with store.write():
            pass

    log = Log(store)
    with ThreadPoolExecutor(30) as pool, peer_of(store).write() as frozen:
        decisions.find_log(frozen, "risk").retention_days = 1
        frozen.flush()
        writers = [pool.submit(write) for _ in range(30)]
        eventually(lambda: all(writer.running() for writer in writers))
        record(store, "A")
        with store.read() as session:
            assert decisions.find_log(session, "risk").written == 1
    assert log.held() == 1


def test_decisions_do_not_wait_for_a_peer_that_freezes_while_it_records(backends, store):
    def freeze(_connection, _cursor, statement, *_):
        if "INSERT" in statement and not is_frozen.is_set():
            is_frozen.set()
            pool.submit(record, store, f"while {len(frozen_after)}").result()
            frozen_after.append(statement)
            is_frozen.clear()

    log, is_frozen, frozen_after = Log(store), threading.Event(), []
    with ThreadPoolExecutor(1) as pool, ExitStack() as stack:
        event.listen(Engine, "after_cursor_execute", freeze)
        stack.callback(event.remove, Engine, "after_cursor_execute", freeze)
        record(peer_of(store), "frozen")
    assert (len(frozen_after), log.held()) == (2, 3)


def test_the_service_works_behind_a_pooler_in_transaction_mode(backends, postgresql, program, tmp_path):
    program("pgbouncer")
    with (
        backends.running(backends.PgBouncer, postgresql) as pooler,
        embedded(tmp_path / "store", database_url=pooler.fresh_url()) as service,
        ThreadPoolExecutor(6) as pool,
    ):
        name = service.train(service.upload(DEFAULT_CSV.read_bytes()))["name"]
        log = f"/v1/models/{name}/log"
        ok(service.http.put(log, json={"id_column": "id"}))

        def lend(number):
            service.predict(name, [STUDENT | {"id": number}])
            ok(service.http.post(f"/v1/models/{name}/outcomes", json={"outcomes": [{"id": number, "outcome": "No"}]}))
            return ok(service.http.get(f"{log}/{number}"))["items"][0]["outcome"]

        assert list(pool.map(lend, range(40))) == ["No"] * 40
