"""Files in a real S3 server, with PostgreSQL. A machine is a folder of its own."""

import random
import socket
import socketserver
import threading
import time
from contextlib import suppress
from datetime import timedelta

import pytest
from obstore.store import S3Store
from sqlalchemy import select, update

from app.settings import Settings
from app.storage.backup import copy_store
from app.storage.store import Store
from app.storage.tables import FILE_TABLES, UploadRow, now
from oddsmith.errors import ConflictError, UnavailableError
from tests.embedded import embedded
from tests.faults import test_kills
from tests.faults.support import assert_predicts, damage, ended, listed
from tests.harness import DEFAULT_CSV, fresh_name, ok, problem, serving
from tests.storage.support import add_report, report, sealed


@pytest.fixture(scope="module")
def s3(backends):
    with backends.running(backends.SeaweedFS) as server:
        yield server


@pytest.fixture
def shared(s3, fresh_backend):
    """All that the machines of one store have in common."""
    return fresh_backend() | s3.fresh_settings()


@pytest.fixture
def machine(tmp_path, shared):
    """Gives the store as a new machine opens it."""
    opened = []

    def open_store(prepare=True, **changes):
        opened.append(store := Store.of(Settings(store=tmp_path / fresh_name(), **shared | changes)))
        if prepare:
            store.prepare()
        return store

    yield open_store
    for store in opened:
        store.engine.dispose()


class Link(socketserver.BaseRequestHandler):
    """A network to the S3 server, which is slow on the way there and may cut each connection on the way back."""

    def handle(self):
        with socket.create_connection(("127.0.0.1", self.server.s3_port)) as far:
            threading.Thread(target=self.carry, args=(self.request, far, self.server.pause), daemon=True).start()
            self.carry(far, self.request, most=self.server.cut_after)

    @staticmethod
    def carry(source, sink, pause=0, most=2**40):
        with suppress(OSError):
            while most > 0 and (data := source.recv(2**16)):
                sink.sendall(data)
                most -= len(data)
                time.sleep(pause * len(data) / 2**20)
            sink.shutdown(socket.SHUT_RDWR)


@pytest.fixture
def link(s3):
    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Link) as server:
        server.daemon_threads, server.s3_port, server.pause, server.cut_after = True, s3.port, 0, 2**40
        server.url = f"http://127.0.0.1:{server.server_address[1]}"
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


def let_uploads_expire(store):
    with store.write() as session:
        session.execute(update(UploadRow).values(expires_at=now() - timedelta(seconds=1)))


def test_a_large_file_reaches_another_machine_and_is_fetched_again_if_harmed_there(machine):
    content = random.Random(0).randbytes(12 * 2**20)  # Uploaded in several parts.
    row, other = add_report(machine(), content), machine()
    damage(other.files.path(row))
    assert other.files.path(row).read_bytes() == content


def test_an_upload_may_take_longer_than_an_answer(machine, link, monkeypatch):
    machine()
    monkeypatch.setattr("app.storage.bucket._ANSWER_TIME", timedelta(seconds=2))
    link.pause, content = 0.6, random.Random(0).randbytes(11 * 2**20)
    row = add_report(machine(s3_endpoint=link.url), content)
    assert machine().files.path(row).read_bytes() == content


def test_a_download_that_is_cut_late_is_resumed(machine, link, monkeypatch):
    row = add_report(machine(), content := random.Random(0).randbytes(5 * 2**20))
    monkeypatch.setattr("app.storage.bucket._RETRY_TIME", timedelta(0))
    link.cut_after = 2**20
    assert machine(s3_endpoint=link.url).files.path(row).read_bytes() == content


@pytest.mark.parametrize("variable", ["AWS_ENDPOINT_URL_S3", "AWS_ENDPOINT_URL", "AWS_SESSION_TOKEN"])
def test_our_settings_outrank_the_environment(machine, link, monkeypatch, variable):
    link.cut_after = 0
    monkeypatch.setenv(variable, link.url)
    row = add_report(machine(), b"kept")
    assert machine().files.path(row).read_bytes() == b"kept"


@pytest.mark.parametrize("harm", [lambda bucket, key: bucket.put(key, b"altered"), S3Store.delete])
def test_a_harmed_object_is_refused_and_named_by_a_backup(machine, s3, shared, tmp_path, harm):
    row = add_report(machine())
    harm(s3.client(shared), f"files/{row.id}")
    for use in (lambda store: store.files.path(row), lambda store: copy_store(store, Store(tmp_path / "backup"))):
        with pytest.raises(UnavailableError, match=f"reports/{row.id}") as refusal:
            use(machine())
        assert refusal.value.code == "damaged_file"


def test_the_sweep_spares_an_upload_under_way_and_takes_a_deleted_file_at_once(machine):
    uploader, sweeper, row = machine(), machine(), report()
    with sealed(uploader) as file:
        sweeper.sweep()
        with uploader.write() as session:
            uploader.files.add(session, row, file)
    copy = sweeper.files.path(row)
    with sweeper.write() as session:
        session.delete(row)
    sweeper.sweep()
    assert (sweeper.files.ids(), copy.exists()) == (set(), False)


def test_an_upload_that_was_given_up_is_swept_and_cannot_be_recorded(machine):
    store = machine()
    with sealed(store) as file:
        let_uploads_expire(store)
        store.sweep()
        assert store.files.ids() == set()
        with pytest.raises(UnavailableError, match="took too long"), store.write() as session:
            store.files.add(session, report(), file)


def test_a_bucket_and_a_database_go_only_with_each_other(machine, s3, postgresql, tmp_path):
    add_report(machine())
    for mistake in ({"database_url": postgresql.fresh_url()}, s3.fresh_settings(), {"files_url": None}):
        with pytest.raises(ConflictError, match="different stores"):
            machine(**mistake)
    (backup := Store(tmp_path / "backup")).prepare()
    with pytest.raises(ConflictError, match="not empty"):
        copy_store(backup, machine(prepare=False))


@pytest.mark.parametrize(
    ("mistake", "cause"),
    [
        ({"s3_access_key_id": "nobody"}, "does not know the access key"),
        ({"s3_secret_access_key": "mistyped"}, "refused the secret"),
        ({"s3_access_key_id": "reader"}, "denied access"),
        ({"files_url": "s3://no-such-bucket/store"}, "no such bucket"),
    ],
)
def test_a_wrong_setting_is_named_at_start(machine, mistake, cause):
    with pytest.raises(UnavailableError, match=cause):
        machine(**mistake)


def test_a_service_on_two_machines_is_backed_up_and_restored_to_another_bucket(s3, shared, fresh_backend, tmp_path):
    with embedded(tmp_path / "api", job_worker=False, **shared) as api, embedded(tmp_path / "worker", **shared):
        dataset = api.upload(DEFAULT_CSV.read_bytes())
        api.train(dataset, name="risk")
        ok(api.http.post("/v1/models/risk/versions", json={"threshold": 0.2}), 201)
        download = f"/v1/scorings/{api.run('/v1/scorings', {'model': 'risk', 'dataset': dataset['id']})['id']}/rows"
        assert len((scores := api.http.get(download).text).splitlines()) == 10_001
        assert api.command("backup", tmp_path / "backup").returncode == 0
    elsewhere = fresh_backend() | s3.fresh_settings()
    assert api.command("restore", tmp_path / "backup", store=tmp_path / "restorer", **elsewhere).returncode == 0
    for folder, settings in (("backup", {}), ("restored", elsewhere)):
        with embedded(tmp_path / folder, **settings) as copy:
            assert_predicts(copy, "risk@2")
            assert copy.http.get(download).text == scores
            assert copy.train(dataset, name="risk")["version"] == 3


@pytest.mark.parametrize("outage", ["stopped", "frozen"])
def test_predictions_go_on_without_the_bucket(s3, shared, tmp_path, outage):
    with embedded(tmp_path / "store", **shared) as service:
        dataset = service.upload(DEFAULT_CSV.read_bytes())
        service.train(dataset, name="risk")
        with getattr(s3, outage)():
            assert "object storage cannot be reached" in problem(service.send(b"a,b\n1,2\n3,4\n"), 503)["detail"]
            assert_predicts(service, "risk")
        assert listed(service, "/v1/datasets") == [dataset]
        assert service.train(dataset, name="risk")["version"] == 2


@pytest.mark.slow
def test_nothing_acknowledged_is_lost_to_kill_9(request, shared, machine, tmp_path):
    rounds, chance = request.config.getoption("rounds"), random.Random(request.config.getoption("fault_seed"))
    with serving(tmp_path / "killed", lease_seconds=3, **shared) as service:
        clients = test_kills.Clients(service)
        for victim in (test_kills.VICTIMS * rounds)[:rounds]:
            test_kills.play_round(service, clients, victim, chance.uniform(0.02, 1.5))
            clients.repeat_unanswered()
        versions = sorted(
            job["result"]["version"] for each in clients.jobs.values() if (job := ended(service, each))["result"]
        )
    with embedded(tmp_path / "survivor", **shared) as survivor:
        assert {dataset["id"]: dataset for dataset in listed(survivor, "/v1/datasets")} == clients.datasets
        assert sorted(each["version"] for each in listed(survivor, "/v1/models/risk/versions")) == versions
        test_kills.check_files(survivor, clients.datasets.values(), versions)
    let_uploads_expire(store := machine())
    store.sweep()
    with store.read() as session:
        rows = [row for table in FILE_TABLES for row in session.scalars(select(table)) if row.checksum]
    assert store.files.ids() == {row.file.id for row in rows}
