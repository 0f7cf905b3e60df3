"""Two APIs and two workers on PostgreSQL, Redis and one folder. Run by `make test-cluster`."""

import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import psutil
import pytest
from sqlalchemy.exc import DBAPIError

from app.storage import database
from app.storage.tables import ModelRow
from tests.faults import support
from tests.faults.support import assert_predicts, attempts, ended, events, listed, look_at, running, submit
from tests.harness import DEFAULT_CSV, STUDENT, Service, eventually, fresh_name, launch, ok, problem, serving

PROMISED_SECONDS = 1


class Cluster:
    def __init__(self, stack, store, backend):
        self._stack, self._settings = stack, {"job_slots": 1, "lease_seconds": 4, **backend}
        self.store, self.log, self.workers = store, store.with_name("workers.log"), {}
        self.add_worker()
        self.add_worker()
        self.apis = [stack.enter_context(serving(store, job_worker=False, **self._settings)) for _ in range(2)]
        self.first, self.second = self.apis
        key = self.first.command("keys", "create", "boss", "--role", "admin").stdout.strip()
        for api in self.apis:
            api.http.headers["authorization"] = f"Bearer {key}"
        self.default = self.first.upload(DEFAULT_CSV.read_bytes())
        self.noise = self.second.upload(support.noise_csv(3000))
        eventually(lambda: len(events(self.log, "worker_started")) == 2, 120)

    def add_worker(self):
        worker = self._stack.enter_context(launch("worker", {"store": self.store, **self._settings}, self.log))
        self._stack.callback(worker.terminate)
        self.workers[worker.pid] = worker

    def runners(self, job):
        return [self.workers[start["pid"]] for start in events(self.log, "job_started") if start["job"] == job["id"]]

    def frozen_in_mid_job(self):
        """A job that cannot end by itself, as its child is stopped; and its worker."""
        while True:
            job = submit(self.first, support.slow_training(self.first, self.noise))
            worker, *_ = eventually(lambda job=job: self.runners(job))
            for child in support.fitting_children(worker):
                if support.freeze(child) and look_at(self.first, job)["status"] == "running":
                    return job, worker, child
            ended(self.first, job)


@pytest.fixture(scope="module")
def cluster(backends, tmp_path_factory, fresh_backend):
    with ExitStack() as stack:
        yield Cluster(stack, tmp_path_factory.mktemp("cluster") / "store", fresh_backend())


def only_version(api, job):
    job = ended(api, job)
    assert job["status"] == "succeeded", job
    assert listed(api, f"/v1/models/{job['result']['name']}/versions") == [job["result"]]


def test_both_apis_and_both_workers_share_32_trainings(cluster):
    name = fresh_name()
    with ThreadPoolExecutor(32) as pool:
        jobs = list(pool.map(lambda api: submit(api, api.training(cluster.default, name=name)), cluster.apis * 16))
    assert sorted(ended(cluster.first, job)["result"]["version"] for job in jobs) == list(range(1, 33))
    assert len({worker for job in jobs for worker in cluster.runners(job)}) == 2
    for api in cluster.apis:
        assert_predicts(api, f"{name}@32")
    assert not list(cluster.store.glob("*.db"))


def test_a_promotion_reaches_every_process(cluster):
    name = fresh_name()
    for _ in range(2):
        cluster.first.train(cluster.default, name=name)

    def live_in(api):
        return ok(api.ask(name, [STUDENT]))["model"]["version"]

    assert [live_in(api) for api in cluster.apis] == [1, 1]
    ok(cluster.first.http.put(f"/v1/models/{name}/aliases/live", json={"version": 2}))
    assert live_in(cluster.first) == 2
    time.sleep(PROMISED_SECONDS)
    assert live_in(cluster.second) == 2


def test_a_revoked_key_is_refused_everywhere_once_the_command_returns(cluster):
    key = cluster.first.command("keys", "create", "loans", "--role", "predict").stdout.strip()

    def statuses():
        return {
            api.http.get("/metrics", headers={"authorization": f"Bearer {key}"}).status_code for api in cluster.apis
        }

    assert statuses() == {200}
    with ThreadPoolExecutor(1) as pool:
        revoking = pool.submit(cluster.first.command, "keys", "revoke", "loans")
        eventually(lambda: statuses() and revoking.done())  # Keeps the key in each process's memory.
    assert statuses() == {401}


def test_one_api_cancels_what_the_other_started(cluster):
    job = running(cluster.first, submit(cluster.first, support.endless_training(cluster.first, cluster.noise)))
    (worker,) = eventually(lambda: cluster.runners(job))
    child = eventually(lambda: support.fitting_children(worker))
    support.cancel(cluster.second, job)
    support.wait_until_gone(child)


def test_a_worker_that_wakes_after_its_job_was_taken_over_adds_nothing(cluster):
    job, worker, child = cluster.frozen_in_mid_job()
    psutil.Process(worker.pid).suspend()
    try:
        only_version(cluster.second, job)
        child.resume()  # It finishes its fit, unwatched, and tries to save it.
        eventually(lambda: not support.files_in(cluster.first, "scratch"))
    finally:
        psutil.Process(worker.pid).resume()
    support.wait_until_gone([child])
    only_version(cluster.second, job)


def test_another_worker_finishes_the_job_of_one_that_is_killed(cluster):
    job, worker, child = cluster.frozen_in_mid_job()
    worker.kill()
    support.kill([child])
    only_version(cluster.second, job)
    assert attempts(job, cluster.log) == [1, 2]
    cluster.add_worker()
    eventually(lambda: len(events(cluster.log, "worker_started")) == 3, 120)


def test_redis_restarted_empty_loses_no_job(cluster, redis):
    api = cluster.first
    model = api.train(cluster.default)["name"]
    blockers = [running(api, submit(api, support.endless_training(api, cluster.noise))) for _ in range(2)]
    lost = submit(api, api.training(cluster.default))
    with redis.stopped():
        never_sent = submit(api, api.training(cluster.default))
        for job in blockers:
            support.cancel(api, job)
        assert_predicts(cluster.second, model)
        ok(api.http.get("/health"))
    for job in (lost, never_sent):
        only_version(api, job)


def test_a_restart_of_postgresql_is_ridden_out(cluster, postgresql):
    api = cluster.first
    model = api.train(cluster.default)["name"]
    job = submit(api, support.slow_training(api, cluster.noise))
    with postgresql.stopped():
        assert problem(api.http.get("/health"), 503)["code"] == "database_unavailable"
        ok(api.http.get("/health/live"))
        assert "Connection refused" in api.command("keys", "list").stderr
    for each in cluster.apis:
        assert_predicts(each, model)
    only_version(api, job)


def test_a_fit_survives_an_outage_shorter_than_its_lease(postgresql, tmp_path, fresh_backend):
    with serving(tmp_path / "store", lease_seconds=3600, **fresh_backend()) as service:
        job = submit(service, support.endless_training(service, service.upload(support.noise_csv(3000))))
        eventually(lambda: look_at(service, job)["progress"])
        with postgresql.stopped():
            time.sleep(1)  # Several of the worker's looks at its claim.
        progress = look_at(service, job)["progress"]
        eventually(lambda: look_at(service, job)["progress"] > progress)
        assert attempts(job, service.log) == [1]


def test_a_silent_writer_loses_the_lock(backends, store, monkeypatch):
    def write(name):
        with store.write() as session:
            session.add(ModelRow(name=name, last_version=0))

    def fall_silent():
        with store.write() as session:
            session.add(ModelRow(name="silent", last_version=0))
            monkeypatch.undo()
            write("other")

    monkeypatch.setattr(database, "SILENT_WRITER_SECONDS", 1)
    with pytest.raises(DBAPIError):
        fall_silent()
    with store.read() as session:
        assert [row.name for row in session.query(ModelRow)] == ["other"]


def test_a_member_without_the_database_url_is_refused(cluster, tmp_path):
    refused = Service(cluster.store).command("backup", tmp_path / "backup")
    for stray in cluster.store.glob("oddsmith.db*"):
        stray.unlink()
    assert (refused.returncode, "different stores" in refused.stderr) == (1, True)
