"""The recorder on a real database that is healthy, slow or failing."""

import asyncio
from contextlib import contextmanager

import pytest
from sqlalchemy import select, text

from app.services.decisions.recorder import Recorder
from app.storage import decisions
from app.storage.decision_blocks import unpack
from app.storage.decision_tables import BlockRow, LogRow
from oddsmith.errors import NotFoundError, UnavailableError
from tests.decisions.support import Log, decided, until_done


@pytest.fixture
def recorder(store):
    Log(store)
    return Recorder(store, most_rows=10, wait_seconds=30)


@contextmanager
def locked(store):
    with store.write() as session:
        if not store.is_sqlite:
            session.execute(text("LOCK TABLE decision_blocks"))
        yield


def blocks_in(store):
    with store.read() as session:
        return [(block.version, unpack(block.ids)) for block in session.scalars(select(BlockRow).order_by("start"))]


def test_a_slow_database_gives_a_bounded_backlog_and_then_one_commit(store, recorder):
    backlogs = []
    recorder.on_backlog = backlogs.append

    async def scenario():
        with locked(store):
            waiting = [
                asyncio.create_task(recorder.record(decided(f"a{n}", f"b{n}", version=1 + n % 2), "desk"))
                for n in range(5)
            ]
            await asyncio.sleep(0.05)
            with pytest.raises(UnavailableError, match="10 decisions are waiting"):
                await recorder.record(decided("refused"), "desk")
            assert not any(task.done() for task in waiting)
        await asyncio.gather(*waiting)

    asyncio.run(scenario())
    assert blocks_in(store) == [(1, ["a0", "b0", "a2", "b2", "a4", "b4"]), (2, ["a1", "b1", "a3", "b3"])]
    assert backlogs == [10, 0]


def test_rows_that_waited_too_long_behind_a_commit_are_not_recorded_later(store, recorder):
    failures = []
    recorder.on_failure = failures.append

    async def scenario():
        with locked(store):
            first = asyncio.create_task(recorder.record(decided("first"), "desk"))
            await asyncio.sleep(0.3)
            recorder._wait_seconds = 0.05
            for attempt in (recorder.record(decided("late"), "desk"), recorder.check()):
                with pytest.raises(UnavailableError, match="were not answered"):
                    await attempt
        recorder._wait_seconds = 30
        await first
        await recorder.record(decided("next"), "desk")

    asyncio.run(scenario())
    assert (blocks_in(store), recorder.backlog, failures) == ([(1, ["first"]), (1, ["next"])], 0, ["log_too_slow"])


def test_each_decision_is_stored_under_its_own_caller(store, recorder):
    async def scenario():
        await asyncio.gather(*(recorder.record(decided(f"{caller}{n}"), caller) for n in (1, 2) for caller in "ab"))

    asyncio.run(scenario())
    with store.read() as session:
        stored = [(block.caller, block.start, unpack(block.ids)) for block in session.scalars(select(BlockRow))]
    assert sorted(stored) == [("a", 0, ["a1", "a2"]), ("b", 2, ["b1", "b2"])]


def test_a_late_answer_of_a_deleted_model_is_refused_and_enters_no_log(store, recorder):
    def refused():
        with pytest.raises(NotFoundError, match="just been deleted"):
            asyncio.run(recorder.record(decided("late"), "desk"))

    asyncio.run(recorder.record(decided("early"), "desk"))
    with store.write() as session:
        decisions.drop(session, "risk")
    refused()
    with store.write() as session:
        decisions.add_log(session, "risk", "id").first_version = 2
    refused()
    asyncio.run(recorder.record(decided("new", version=2), "desk"))
    until_done(decisions.purge, store)
    assert blocks_in(store) == [(2, ["new"])]


def test_a_request_larger_than_the_backlog_is_taken_alone(store, recorder):
    asyncio.run(recorder.record(decided(*map(str, range(25))), "desk"))
    assert blocks_in(store) == [(1, list(map(str, range(25))))]


def test_a_failed_commit_records_nothing_and_the_next_one_works(store, recorder):
    BlockRow.__table__.drop(store.engine)
    with pytest.raises(UnavailableError, match="could not be recorded"):
        asyncio.run(recorder.record(decided("lost"), "desk"))
    BlockRow.__table__.create(store.engine)
    with pytest.raises(UnavailableError, match="could not be recorded"):
        asyncio.run(recorder.check())
    asyncio.run(recorder.record(decided("kept"), "desk"))
    asyncio.run(recorder.check())
    with store.read() as session:
        assert (blocks_in(store), session.scalar(select(LogRow.written).filter_by(name="risk"))) == ([(1, ["kept"])], 1)
