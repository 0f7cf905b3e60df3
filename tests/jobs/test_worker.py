"""Progress, cancelling, limits and deaths, through a live service with one job slot."""

import time

import pytest
from sqlalchemy import select

from app.jobs.worker import Worker
from app.settings import Settings
from app.storage.store import Store
from app.storage.tables import JobRow
from tests.faults import support
from tests.faults.support import attempts, cancel, ended, files_in, fitting_children, look_at, running, submit
from tests.harness import eventually, ok, problem, serving


@pytest.fixture(scope="module")
def service(tmp_path_factory, fresh_backend):
    store = tmp_path_factory.mktemp("jobs") / "store"
    with serving(
        store, job_slots=1, short_job_seconds=0, max_queued_jobs=2, lease_seconds=4, **fresh_backend()
    ) as service:
        yield service


@pytest.fixture(scope="module")
def noise(service):
    return service.upload(support.noise_csv(3000))


@pytest.fixture
def endless(service, noise):
    """A running job that takes the only slot."""
    training = support.endless_training(service, noise)
    job = running(service, submit(service, training))
    yield job | {"name": training["name"]}
    cancel(service, job)
    eventually(lambda: not fitting_children(support.worker_of(service)))


def child_of(service):
    return eventually(lambda: fitting_children(support.worker_of(service)))


def test_progress_rises(service, endless):
    first = eventually(lambda: look_at(service, endless)["progress"])
    eventually(lambda: first < look_at(service, endless)["progress"] < 1)


def test_a_held_reply_ends_with_its_wait(service, noise, endless):
    response = service.submit("/v1/models", service.training(noise), wait=0.1)
    job = ok(response, 202)
    assert (job["status"], response.headers["location"]) == ("queued", f"/v1/jobs/{job['id']}")
    cancel(service, job)


def test_cancelling_stops_the_fit_and_leaves_nothing(service, endless):
    child = child_of(service)
    assert cancel(service, endless)["status"] == "cancelled"
    support.wait_until_gone(child)
    eventually(lambda: not files_in(service, "scratch"))
    assert look_at(service, endless).items() >= {"status": "cancelled", "result": None}.items()
    problem(service.http.get(f"/v1/models/{endless['name']}"), 404)


def test_the_queue_has_a_limit_and_a_job_cancelled_in_it_never_starts(service, noise, endless):
    first, second = (submit(service, service.training(noise)) for _ in range(2))
    refusal = service.submit("/v1/models", service.training(noise), wait=0)
    assert (problem(refusal, 429)["code"], refusal.headers["retry-after"]) == ("queue_full", "10")
    cancel(service, first)
    cancel(service, endless)
    done = ended(service, second)
    assert (done["status"], done["progress"]) == ("succeeded", 1)
    assert attempts(first, service.log) == []
    assert cancel(service, second) == done


def test_a_dataset_that_a_job_needs_cannot_be_deleted(service, endless):
    dataset = service.upload(support.noise_csv(50))
    job = submit(service, service.training(dataset))
    assert job["id"] in problem(service.http.delete(f"/v1/datasets/{dataset['id']}"), 409)["detail"]
    cancel(service, job)
    ok(service.http.delete(f"/v1/datasets/{dataset['id']}"), 204)


def test_a_job_whose_child_dies_runs_again_and_fails_the_second_time(service, endless):
    first = child_of(service)
    support.kill(first)
    eventually(lambda: attempts(endless, service.log) == [1, 2])
    support.kill(child_of(service))
    job = ended(service, endless)
    assert (job["status"], job["error"]["code"]) == ("failed", "worker_died")


def test_a_dead_worker_is_replaced_and_its_job_is_run_again(service, endless):
    worker, _ = support.worker_of(service), child_of(service)
    its_own = worker.children(recursive=True)
    worker.kill()
    support.wait_until_gone(its_own)
    eventually(lambda: attempts(endless, service.log) == [1, 2])
    assert support.worker_of(service) != worker


def test_a_job_outlasts_its_lease_and_ends_at_the_time_limit(tmp_path, fresh_backend):
    with serving(tmp_path / "store", job_seconds=6, lease_seconds=4, **fresh_backend()) as service:
        noise = service.upload(support.noise_csv(3000))
        job = ended(service, submit(service, support.endless_training(service, noise)))
        assert (job["status"], job["error"]["code"]) == ("failed", "time_limit")
        assert "ODDSMITH_JOB_SECONDS" in job["error"]["detail"]
        assert attempts(job, service.log) == [1]
        assert not fitting_children(support.worker_of(service))


def test_a_lock_that_outlasts_the_lease_costs_no_job_its_worker(service, endless):
    store = Store(service.store, service.settings.get("database_url"))
    other = Worker(Settings(**service.settings), perform=None)
    with store.write():
        time.sleep(4.5)
    for _ in range(15):
        other._recover()
        time.sleep(0.1)
    with store.read() as session:
        assert session.scalar(select(JobRow.deaths).filter_by(id=endless["id"])) == 0
    assert attempts(endless, service.log) == [1]
