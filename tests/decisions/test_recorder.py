"""The recorder on a real database that is healthy, slow or failing."""

import asyncio

import numpy as np
import pytest
from sqlalchemy import select

from app.services.decisions.recorder import Decisions, Recorder
from app.storage.decision_blocks import cut, unpack
from app.storage.decision_tables import BlockRow, LogRow
from app.storage.tables import ModelRow
from oddsmith.errors import UnavailableError


@pytest.fixture
def recorder(store):
    with store.write() as session:
        session.add(ModelRow(name="risk", last_version=2))
        session.flush()
        session.add(LogRow(name="risk", id_column="id", recording=True))
    return Recorder(store, most_rows=10, wait_seconds=30)


def decided(*ids, version=1):
    blocks = cut(ids, np.zeros((len(ids), 3)), [[]] * len(ids))
    return Decisions("risk", version, (), ("No", "Yes"), 1, len(ids), blocks)


def blocks_in(store):
    with store.read() as session:
        return [(block.version, unpack(block.ids)) for block in session.scalars(select(BlockRow).order_by("start"))]


def test_a_slow_database_gives_a_bounded_backlog_and_then_one_commit(store, recorder):
    backlogs = []
    recorder.on_backlog = backlogs.append

    async def scenario():
        with store.write():
            waiting = [
                asyncio.create_task(recorder.record(decided(f"a{n}", f"b{n}", version=1 + n % 2))) for n in range(5)
            ]
            await asyncio.sleep(0.05)
            with pytest.raises(UnavailableError, match="10 decisions are waiting"):
                await recorder.record(decided("refused"))
            assert not any(task.done() for task in waiting)
        await asyncio.gather(*waiting)

    asyncio.run(scenario())
    assert blocks_in(store) == [(1, ["a0", "b0", "a2", "b2", "a4", "b4"]), (2, ["a1", "b1", "a3", "b3"])]
    assert backlogs == [10, 0]


def test_rows_that_waited_too_long_are_not_recorded_later(store, recorder):
    async def scenario():
        recorder._wait_seconds = 0.05
        with store.write(), pytest.raises(UnavailableError, match="were not answered"):
            await recorder.record(decided("late"))
        recorder._wait_seconds = 30
        await recorder.record(decided("next"))

    asyncio.run(scenario())
    assert (blocks_in(store), recorder.backlog) == ([(1, ["next"])], 0)


def test_a_request_larger_than_the_backlog_is_taken_alone(store, recorder):
    asyncio.run(recorder.record(decided(*map(str, range(25)))))
    assert blocks_in(store) == [(1, list(map(str, range(25))))]


def test_a_failed_commit_records_nothing_and_the_next_one_works(store, recorder):
    BlockRow.__table__.drop(store.engine)
    with pytest.raises(UnavailableError, match="could not be recorded"):
        asyncio.run(recorder.record(decided("lost")))
    BlockRow.__table__.create(store.engine)
    asyncio.run(recorder.record(decided("kept")))
    with store.read() as session:
        assert (blocks_in(store), session.scalar(select(LogRow.written))) == ([(1, ["kept"])], 1)
