"""Bulk work goes in short steps, between which decisions are recorded, and a batch of outcomes is still all or none."""

import asyncio
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from datetime import timedelta

import pytest
from sqlalchemy import func, select, update

from app.services.decisions import retention
from app.services.decisions.recorder import Recorder
from app.storage import decision_erasures, decision_index, decision_outcomes, decisions, outcome_batches
from app.storage.decision_tables import BlockRow, OutcomeBatchRow, OutcomePageRow, OutcomeRow
from app.storage.store import SCHEMA
from app.storage.tables import now
from oddsmith.errors import UnavailableError
from tests.decisions.support import Log, decided, until_done

IDS = [f"A{number}" for number in range(12_000)]


@pytest.fixture
def log(store):
    return Log(store)


def count(store, table):
    with store.read() as session:
        return session.scalar(select(func.count()).select_from(table))


def stage(log, outcomes):
    return outcome_batches.stage(log.store, log.row(), outcome_batches.pages_of(outcomes))


def accept(log, batch, turn):
    with log.store.write() as session:
        outcome_batches.accept(session, batch, turn)


def report_outcomes(log):
    accept(log, batch := stage(log, dict.fromkeys(IDS, "Yes")), 1)
    outcome_batches.finish(log.store, log.row(), batch)


def delete_the_model(log):
    with log.store.write() as session:
        decisions.drop(session, "risk")
    until_done(decisions.purge, log.store)


def shorten_retention(log):
    log.keep_for(1)
    until_done(retention.expire, log.store)


@pytest.mark.parametrize("work", [report_outcomes, delete_the_model, shorten_retention])
def test_no_transaction_of_bulk_work_touches_more_than_a_step_of_rows(log, work, monkeypatch):
    def sizes():
        with log.store.read() as session:
            return session.scalar(select(func.sum(BlockRow.rows))) or 0, session.scalar(
                select(func.count(OutcomeRow.id))
            )

    @contextmanager
    def measured_write():
        before = sizes()
        with write() as session:
            yield session
        changes.extend(abs(now - then) for now, then in zip(sizes(), before, strict=True))

    log.add(IDS, days_ago=9)
    if work is not report_outcomes:
        report_outcomes(log)
    changes, write = [], log.store.write
    monkeypatch.setattr(log.store, "write", measured_write)
    work(log)
    assert sum(changes) == len(IDS) * (1 if work is report_outcomes else 2)
    assert max(changes) <= 3000


def test_decisions_get_in_between_the_steps_of_two_bulk_works(log):
    def take_steps():
        while len(recorded_at) < 10 and len(steps) < 400:
            with log.store.step() as session:
                session.scalar(select(func.count(OutcomeRow.id)))
                steps.append(asyncio.run(asyncio.sleep(0.02)))

    recorder, steps, recorded_at = Recorder(log.store, 100, 60), [], []
    with ThreadPoolExecutor() as pool:
        works = [pool.submit(take_steps) for _ in range(2)]
        for number in range(10):
            asyncio.run(recorder.record(decided(str(number), name="other"), "desk"))
            recorded_at.append(len(steps))
    assert [work.result() for work in works] == [None, None]
    assert recorded_at[-1] < 60


def test_a_dropped_log_leaves_no_row_behind_and_spares_the_others(log):
    log.add(["kept"], name="other")
    tables = [table for name, table in SCHEMA.tables.items() if "log" in table.columns or name == "outcome_pages"]
    before = {table.name: count(log.store, table) for table in tables}
    asyncio.run(Recorder(log.store, 10**6, 60).record(decided(*IDS), "desk"))
    log.do(decision_index.catch_up)
    log.do(decision_outcomes.put, dict.fromkeys(IDS, "No"), now())
    log.do(decision_erasures.remember, "erased")
    stage(log, {"waiting": "No"})
    assert all(count(log.store, table) > before[table.name] for table in tables if table.name != "decision_counts")
    delete_the_model(log)
    assert {table.name: count(log.store, table) for table in tables} == before | {"decision_counts": 1}


def test_a_worker_finishes_accepted_batches_in_their_turn_and_removes_abandoned_ones(log):
    never, later, earlier = (
        stage(log, dict.fromkeys(IDS[:rows], word)) for word, rows in zip("ABC", (9000, 2, 4500), strict=True)
    )
    assert (until_done(outcome_batches.tidy, log.store), log.outcomes()) == (0, {})
    accept(log, earlier, 1)
    accept(log, later, 2)
    log.do(decision_erasures.remember, "A7")
    with log.store.write() as session:
        session.execute(update(OutcomeBatchRow).values(reported_at=now() - timedelta(hours=1)))
    until_done(outcome_batches.tidy, log.store)
    assert log.outcomes() == {each: "C" for each in IDS[:4500] if each != "A7"} | {"A0": "B", "A1": "B"}
    assert count(log.store, OutcomeBatchRow) == count(log.store, OutcomePageRow) == 0
    with pytest.raises(UnavailableError, match="none was"):
        accept(log, never, 3)
