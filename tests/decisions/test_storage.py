"""The blocks and their index, against a plain list of the same decisions."""

import random
from datetime import timedelta
from zlib import crc32

import numpy as np
import pytest
from sqlalchemy import func, select

from app.services.decisions import retention
from app.storage import decision_index, decision_outcomes, decisions
from app.storage.decision_blocks import BLOCK_ROWS, cut, merge, unpack
from app.storage.decision_tables import BucketRow, LogRow
from app.storage.tables import AuditRow, ModelRow, now

TWINS = ("plumless", "buckeroo")


@pytest.fixture
def log(store, monkeypatch):
    """With runs so short that a few hundred rows cross many of them."""
    monkeypatch.setattr(decision_index, "_RUN_ROWS", 64)
    monkeypatch.setattr(decision_index, "_MOST_UNINDEXED_BLOCKS", 5)
    with store.write() as session:
        for name in ("other", "risk"):
            session.add(ModelRow(name=name, last_version=1))
            session.flush()
            session.add(LogRow(name=name, id_column="id", recording=True))
    return Log(store)


class Log:
    """Each decision's one number, and its one cell, is its serial number."""

    def __init__(self, store):
        self.store, self.serial = store, 0

    def add(self, ids, days_ago=0, name="risk"):
        serials = range(self.serial, self.serial + len(ids))
        self.serial += len(ids)
        blocks = cut(ids, np.array(serials, dtype=float)[:, None], [[serial] for serial in serials])
        with self.store.write() as session:
            decisions.append(session, name, 1, blocks, now() - timedelta(days=days_ago))
        return list(zip(ids, serials, strict=True))

    def do(self, function, *arguments, name="risk"):
        with self.store.write() as session:
            return function(session, decisions.find_log(session, name), *arguments)

    def serials_of(self, wanted):
        def find(session, log):
            for block in decisions.blocks_holding(session, log, wanted):
                for each, (cell,), number in zip(
                    unpack(block.ids), unpack(block.cells), np.frombuffer(block.numbers), strict=True
                ):
                    assert cell == number
                    if each == wanted:
                        yield cell

        return self.do(lambda session, log: sorted(find(session, log)))

    def held(self):
        return self.do(lambda _, log: log.written - log.removed)

    def indexed_bytes(self):
        size = func.coalesce(func.sum(func.length(BucketRow.entries)), 0)
        return self.do(lambda session, log: session.scalar(select(size).where(BucketRow.log == log.position)))

    def keep_for(self, days):
        self.do(lambda _, log: setattr(log, "retention_days", days))


def test_adding_erasing_and_expiring_agree_with_a_list(log):
    chance, names, expected = random.Random(0), [*TWINS, 'a","b', *map(str, range(40))], []
    log.add(names * 2, name="other")
    for _ in range(80):
        expected += log.add(chance.choices(names, k=chance.choice([1, 1, 3, 30])))
        unlucky = chance.choice(names)
        if chance.random() < 0.4:
            assert log.do(decisions.erase, unlucky) == sum(each == unlucky for each, _ in expected)
            expected = [pair for pair in expected if pair[0] != unlucky]
        if chance.random() < 0.1:
            expected = expected[log.do(decisions.remove_through, chance.randrange(log.serial // 2)) :]
        assert log.serials_of(unlucky) == [serial for each, serial in expected if each == unlucky]
    assert log.held() == len(expected) > 100
    assert log.do(decisions.logged_among, [*names, "never"]) == {each for each, _ in expected}
    log.do(decision_index.catch_up)
    assert log.indexed_bytes() == 12 * len(expected)

    with log.store.write() as session:
        assert decisions.drop(session, "risk") == len(expected)
    assert (log.held(), log.indexed_bytes(), log.do(decisions.logged_among, names)) == (0, 0, set())
    assert log.do(decisions.logged_among, names, name="other") == set(names)


def test_ids_with_one_hash_are_kept_apart(log):
    first, second = TWINS
    assert crc32(first.encode()) == crc32(second.encode())
    log.add([first, second])
    log.do(decision_index.catch_up)
    assert log.do(decisions.erase, first) == 1
    assert (log.serials_of(first), log.serials_of(second)) == ([], [1])
    assert log.do(decisions.logged_among, TWINS) == {second}


def test_merged_blocks_keep_their_order_and_their_limit():
    sizes, ids = [1, 2, BLOCK_ROWS - 3, 1, 2500, 7], iter(map(str, range(10_000)))
    requests = [[next(ids) for _ in range(size)] for size in sizes]
    merged = list(merge(block for own in requests for block in cut(own, np.zeros((len(own), 1)), [[0]] * len(own))))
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
