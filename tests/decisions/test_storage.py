"""The blocks and their index, against a plain list of the same decisions."""

import random
from datetime import timedelta
from zlib import crc32

import numpy as np
import pytest
from sqlalchemy import func, select

from app.services.decisions import retention
from app.storage import decision_erasures, decision_index, decision_outcomes, decisions
from app.storage.decision_blocks import BLOCK_ROWS, Block, merge, unpack
from app.storage.decision_tables import BucketRow
from app.storage.tables import AuditRow, now
from tests.decisions.support import Log, decided, until_done

TWINS = ("plumless", "buckeroo")


@pytest.fixture
def log(store, monkeypatch):
    """With runs so short that a few hundred rows cross many of them."""
    monkeypatch.setattr(decision_index, "_RUN_ROWS", 64)
    monkeypatch.setattr(decision_index, "_MOST_UNINDEXED_BLOCKS", 5)
    monkeypatch.setattr(decision_index, "_MOST_BLOCKS_PER_STEP", 4)
    return Log(store)


def erase(log, unwanted):
    return log.do(
        lambda session, row: decisions.erase(
            session, row, unwanted, decision_index.likely_starts(session, row, [unwanted])
        )
    )


def indexed_bytes(log):
    size = func.coalesce(func.sum(func.length(BucketRow.entries)), 0)
    return log.do(lambda session, row: session.scalar(select(size).where(BucketRow.log == row.position)))


def test_adding_erasing_and_expiring_agree_with_a_list(log):
    chance, names, expected = random.Random(0), [*TWINS, 'a","b', *map(str, range(40))], []
    log.add(names * 2, name="other")
    for _ in range(80):
        expected += log.add(chance.choices(names, k=chance.choice([1, 1, 3, 30])))
        if chance.random() < 0.5:
            decision_index.keep_up(log.store)
        unlucky = chance.choice(names)
        if chance.random() < 0.4:
            assert erase(log, unlucky) == sum(each == unlucky for each, _ in expected)
            expected = [pair for pair in expected if pair[0] != unlucky]
        if chance.random() < 0.1:
            expected = expected[log.do(decisions.remove_through, chance.randrange(log.serial // 2)) :]
        assert log.serials_of(unlucky) == [serial for each, serial in expected if each == unlucky]
    assert log.held() == len(expected) > 100
    assert log.do(decisions.logged_among, [*names, "never"]) == {each for each, _ in expected}
    assert indexed_bytes(log) > 0
    for twin in TWINS:  # An erased one stays in the index while its block holds the other.
        erase(log, twin)
    expected = [pair for pair in expected if pair[0] not in TWINS]
    for _ in range(9):
        log.do(decision_index.catch_up)
    assert indexed_bytes(log) == 12 * len(expected)

    with log.store.write() as session:
        assert decisions.drop(session, "risk") == len(expected)
    until_done(decisions.purge, log.store)
    assert log.do(decisions.logged_among, names, name="other") == set(names)


def test_ids_with_one_hash_are_kept_apart(log):
    first, second = TWINS
    assert crc32(first.encode()) == crc32(second.encode())
    log.add([first, second])
    log.do(decision_index.catch_up)
    assert erase(log, first) == 1
    assert (log.serials_of(first), log.serials_of(second)) == ([], [1])
    assert log.do(decisions.logged_among, TWINS) == {second}


def test_merged_blocks_keep_their_order_and_their_limit():
    sizes, ids = [1, 2, BLOCK_ROWS - 3, 1, 2500, 7], iter(map(str, range(10_000)))
    requests = [[next(ids) for _ in range(size)] for size in sizes]
    merged = list(merge(block for own in requests for block in decided(*own).blocks))
    assert [block.rows for block in merged] == [1000, 1, 1000, 1000, 507]
    assert unpack(*(block.ids for block in merged)) == [each for own in requests for each in own]


def test_retention_removes_old_decisions_with_their_outcomes(log):
    log.add(["gone", "back"], days_ago=40)
    log.add(["back", "recent"], days_ago=20)
    log.add(["untouched"], days_ago=90, name="other")
    log.do(decision_outcomes.put, dict.fromkeys(["gone", "back", "recent", "early"], "No"), now())
    log.do(decision_outcomes.put, {"stale": "Yes"}, now() - timedelta(days=31))
    retention.expire(log.store)
    assert log.held() == 4

    log.keep_for(30)
    for _ in range(2):
        retention.expire(log.store)
    assert (log.held(), log.serials_of("gone"), log.serials_of("back")) == (2, [], [2])
    assert [each for each, _ in log.do(decision_outcomes.page_after, "")] == ["back", "early", "recent"]
    assert log.do(decisions.logged_among, ["untouched"], name="other") == {"untouched"}
    with log.store.read() as session:
        (entry,) = session.scalars(select(AuditRow))
    assert (entry.action, entry.subject, entry.details["rows"], entry.details["outcomes"]) == (
        "log.expired",
        "risk",
        2,
        2,
    )


def test_an_erased_id_that_had_a_new_decision_is_not_erased_again_when_that_expires(log):
    for each in ("back", "away"):
        log.do(decision_erasures.remember, each)
    log.add(["back"], days_ago=40)
    log.keep_for(30)
    for _ in range(2):
        assert log.do(decision_erasures.erased_among, ["back", "away", "other"]) == {"away"}
        until_done(retention.expire, log.store)
    assert log.held() == 0


def test_one_row_is_encoded_as_it_would_be_among_many():
    row = ('é"1', [1.0, 0.25, np.nan], ["$1,500", None, 2], {"threshold": 0.5, "rules": ["AGE"]})
    assert Block.of_one(*row) == Block.of([row[0]], np.array([row[1]]), [row[2]], [row[3]])
