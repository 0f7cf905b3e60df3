import pytest

from app.jobs import ledger
from app.storage.tables import JobRow

LONG, OVER = 3600, -1


@pytest.fixture
def session(store):
    with store.write() as session:
        yield session


@pytest.fixture
def job(session):
    job = JobRow(kind="training", payload={}, created_by="test", due_at=ledger.after(LONG))
    session.add(job)
    session.flush()
    return job


def test_an_id_that_arrives_twice_is_claimed_once(session, job):
    assert ledger.claim(session, job.id, LONG).job(session) is job
    assert ledger.claim(session, job.id, LONG) is None
    assert ledger.recover(session, LONG) == []


def test_a_worker_given_up_for_dead_loses_its_claim(session, job):
    first = ledger.claim(session, job.id, OVER)
    assert ledger.recover(session, LONG) == [job.id]
    second = ledger.claim(session, job.id, LONG)
    assert (first.job(session), second.job(session)) == (None, job)


def test_the_second_death_fails_a_job_but_handing_back_never_does(session, job):
    for _ in range(3):
        ledger.hand_back(ledger.claim(session, job.id, LONG).job(session))
    for status in ("queued", "failed"):
        ledger.claim(session, job.id, OVER)
        ledger.recover(session, LONG)
        assert job.status == status
    assert job.error["code"] == "worker_died"


def test_a_job_that_stays_queued_is_sent_again_once_per_period(session, job):
    assert ledger.recover(session, LONG) == []
    job.due_at = ledger.after(OVER)
    assert ledger.recover(session, LONG) == [job.id]
    assert ledger.recover(session, LONG) == []


def test_a_cancelled_job_can_be_neither_finished_nor_claimed(session, job):
    claim = ledger.claim(session, job.id, OVER)
    ledger.cancel(job)
    assert (claim.job(session), ledger.claim(session, job.id, LONG), ledger.recover(session, LONG)) == (None, None, [])
