"""A service whose PostgreSQL is down, frozen or read-only, or whose Redis refuses it."""

import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from sqlalchemy import text
from sqlalchemy.exc import DBAPIError

from app.jobs.queue import Queue
from app.settings import Settings
from app.storage import postgresql as connections
from app.storage.failures import explain_failure
from app.storage.store import Store
from oddsmith.errors import UnavailableError
from tests.embedded import embedded
from tests.faults.support import assert_predicts
from tests.harness import DEFAULT_CSV, STUDENT, Service, eventually, free_port, ok, problem
from tests.storage.support import add_report

# A bound on a hang, not a measure of speed.
NO_HANG_SECONDS = 30


@pytest.fixture(scope="module")
def lender(backends, tmp_path_factory, fresh_backend):
    """A service with a key, and the models `risk` and `unused`."""
    with embedded(tmp_path_factory.mktemp("outages") / "store", **fresh_backend()) as service:
        key = service.command("keys", "create", "boss", "--role", "admin").stdout.strip()
        service.http.headers["authorization"] = f"Bearer {key}"
        dataset = service.upload(DEFAULT_CSV.read_bytes())
        for name in ("risk", "unused"):
            service.train(dataset, name=name)
        service.http.timeout = NO_HANG_SECONDS
        yield service


def promote(service):
    return service.http.put("/v1/models/unused/aliases/staging", json={"version": 1})


@pytest.mark.parametrize(("outage", "cause"), [("stopped", "is not running"), ("frozen", "does not answer")])
def test_only_what_is_in_memory_is_served_without_the_database(lender, postgresql, outage, cause):
    assert_predicts(lender, "risk")
    with getattr(postgresql, outage)(), ThreadPoolExecutor(30) as pool:
        replies = [pool.submit(lender.http.get, path) for path in ["/health", "/v1/models"] * 12]
        replies += [pool.submit(promote, lender), pool.submit(lender.ask, "unused", [STUDENT])]
        stranger = pool.submit(lender.http.get, "/v1/classifiers", headers={"authorization": "Bearer odd_unknown"})
        for reply in (*replies, stranger):
            assert cause in problem(reply.result(), 503)["detail"]
        time.sleep(1)  # Past the time for which an alias or a key is trusted otherwise.
        assert_predicts(lender, "risk")
        assert len(lender.predict("risk", [STUDENT] * 10_000)) == 10_000  # So many are scored by a child process.
    eventually(lambda: promote(lender).is_success)


def test_memory_is_trusted_no_longer_than_configured(lender, postgresql):
    with embedded(**lender.settings | {"port": free_port(), "outage_seconds": 1, "job_worker": False}) as strict:
        strict.http.headers = lender.http.headers
        assert_predicts(strict, "risk")
        with postgresql.stopped():
            time.sleep(1)
            assert problem(strict.ask("risk", [STUDENT]), 503)["code"] == "database_unavailable"


def test_a_read_only_database_answers_questions_and_names_why_it_saves_nothing(lender, postgresql):
    with postgresql.standby():
        for refused in (promote(lender), lender.send(b"a,b\n1,2\n3,4\n"), lender.http.delete("/v1/models/unused")):
            assert problem(refused, 503)["code"] == "database_read_only"
        ok(lender.http.get("/v1/models"))
        assert_predicts(lender, "risk@1")
        ok(lender.http.get("/health/ready"))
        assert "read-only" in problem(lender.http.get("/health/recording"), 503)["detail"]
    eventually(lambda: lender.http.get("/health/recording").is_success)
    ok(promote(lender))


def test_writing_resumes_once_a_database_is_no_longer_set_read_only(store, postgresql):
    def set_read_only(value):
        with postgresql.connect() as connection:
            connection.execute(
                f"ALTER DATABASE {store.engine.url.database} SET default_transaction_read_only = {value}"
            )

    set_read_only("on")
    store.engine.dispose()
    with pytest.raises(DBAPIError) as failure:
        add_report(store)
    assert explain_failure(failure.value).code == "database_read_only"
    set_read_only("off")
    assert store.files.path(add_report(store)).exists()


def test_a_mistyped_database_is_named(postgresql, tmp_path):
    with pytest.raises(DBAPIError) as failure:
        Store(tmp_path, postgresql.fresh_url() + "x").prepare()
    assert "does not exist. Create it" in explain_failure(failure.value).detail


def test_a_slow_statement_is_not_taken_for_a_frozen_server(backends, store, monkeypatch):
    monkeypatch.setattr(connections, "QUIET_SECONDS", 0.1)
    with store.read() as session:
        assert session.scalar(text("SELECT 1 FROM pg_sleep(0.6)")) == 1


def test_redis_must_accept_the_service_at_start_but_need_not_be_up(backends, tmp_path):
    with backends.running(backends.Redis) as redis:
        redis.connect().config_set("requirepass", "right")
        address = f"127.0.0.1:{redis.port}"
        Queue(Settings(queue_url=f"redis://:right@{address}/0")).check()
        for url, cause in {f"{address}/0": "needs one", f":right@{address}/9999": "DB index is out of range"}.items():
            with pytest.raises(UnavailableError, match=cause):
                Queue(Settings(queue_url=f"redis://{url}")).check()
        for command in ("serve", "worker"):
            refused = Service(tmp_path / "store", queue_url=f"redis://:mistyped@{address}/0").command(command)
            assert (refused.returncode, "Redis refused the password" in refused.stderr) == (1, True)
            assert "mistyped" not in refused.stdout + refused.stderr
    Queue(Settings(queue_url=f"redis://:right@{address}/0")).check()
