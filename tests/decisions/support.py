"""A log with no service on it, filled through the storage layer."""

from datetime import timedelta

import numpy as np

from app.services.decisions.recorder import Entries
from app.storage import decision_outcomes, decisions
from app.storage.decision_appends import Addition, append
from app.storage.decision_blocks import Layout, cut, unpack
from app.storage.tables import ModelRow, now

LAYOUT = Layout(inputs={}, classes=("No", "Yes"), positive=1)


def decided(*ids, name="risk", version=1):
    blocks = cut(ids, np.zeros((len(ids), 3)), [[]] * len(ids), [{}] * len(ids))
    return Entries(name, version, LAYOUT, blocks, len(ids))


class Log:
    """Each decision's one number, its one cell and its one detail are its serial number."""

    def __init__(self, store):
        self.store, self.serial = store, 0
        with store.write() as session:
            for name in ("other", "risk"):
                session.add(ModelRow(name=name, last_version=1))
                session.flush()
                decisions.add_log(session, name, "id")

    def add(self, ids, days_ago=0, name="risk"):
        serials = range(self.serial, self.serial + len(ids))
        self.serial += len(ids)
        numbers = np.array(serials, dtype=float)[:, None]
        blocks = cut(ids, numbers, [[each] for each in serials], [{"points": each} for each in serials])
        with self.store.append() as connection:
            addition = Addition(name, 1, [("desk", block) for block in blocks])
            assert append(connection, addition, now() - timedelta(days=days_ago))
        return list(zip(ids, serials, strict=True))

    def do(self, function, *arguments, name="risk"):
        with self.store.write() as session:
            return function(session, decisions.find_log(session, name), *arguments)

    def row(self, name="risk"):
        return self.do(lambda _, log: log, name=name)

    def serials_of(self, wanted):
        def find(session, log):
            for block in decisions.blocks_holding(session, log, wanted):
                columns = unpack(block.ids), unpack(block.cells), np.frombuffer(block.numbers), unpack(block.details)
                for each, (cell,), number, details in zip(*columns, strict=True):
                    assert cell == number == details["points"]
                    if each == wanted:
                        yield cell

        return self.do(lambda session, log: sorted(find(session, log)))

    def held(self):
        return self.do(lambda _, log: log.written - log.removed)

    def outcomes(self):
        return dict(map(tuple, self.do(decision_outcomes.page_after, "")))

    def keep_for(self, days):
        self.do(lambda _, log: setattr(log, "retention_days", days))


def until_done(chore, store):
    """Run a worker's chore for as long as it has work, and count its steps."""
    return sum(1 for _ in iter(lambda: chore(store), False))
