"""The decision log: what recording costs, and how it copes with millions of rows."""

import itertools
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from tempfile import NamedTemporaryFile

import httpx
import numpy as np
import polars as pl
from sqlalchemy import select

from app.routers.v1.predictions import ARROW
from app.services.decisions.ids import new_ids
from app.storage.decision_tables import LogRow
from app.storage.store import Store
from benchmarks.data import accounts
from benchmarks.figures import Figure, interleaved, milliseconds, require_same
from benchmarks.load import Call
from benchmarks.service import Service, oddsmith, probabilities
from benchmarks.stage import CONNECTIONS, Stage, with_default

_FEW, _MANY = 50_000, 5_000_000
_RETIRED = 2_000_000
_REQUEST_ROWS = 50_000
_LOOK_UPS = 100
_ID = "application"


def recording(stage: Stage) -> Iterator[Figure]:
    with oddsmith(stage.folder / "recording") as service:
        with_default(service).train("logged", "default", type="logistic")
        _start_log(service, "logged")
        for work, rows, connections, target in (("one row", 1, CONNECTIONS, 0.6), ("1,000 rows", 1000, 4, 0.3)):
            sent = accounts(rows).with_columns(pl.Series(_ID, new_ids(rows))).to_dicts()
            calls = {name: service.prediction(name, sent) for name in ("logged", "logistic")}
            require_same("With the log on", *map(probabilities, calls.values()), 0)
            rates = interleaved({name: partial(call.per_second, connections, 1) for name, call in calls.items()}, 9)
            yield Figure(f"{work}, logged", rates["logged"], "the log off", rates["logistic"], "req/s", at_least=target)


def large_log(stage: Stage) -> Iterator[Figure]:
    """Twenty features, random ids, and an outcome for every other id."""
    with oddsmith(stage.folder / "large-log") as service:
        service.upload("simulated", stage.simulated_csv(_REQUEST_ROWS))
        rows = pl.read_csv(stage.simulated_csv(_REQUEST_ROWS))
        look_ups = {
            name: milliseconds(partial(_look_up_some, service, name, _fill(service, name, rows, size)))
            for name, size in (("few", _FEW), ("many", _MANY))
        }
        times = {name: total / _LOOK_UPS for name, total in interleaved(look_ups, rounds=5).items()}
        many = f"{_MANY:,} logged rows"
        yield Figure(f"look up an id, {many}", times["many"], f"{_FEW:,} rows", times["few"], "ms", at_most=1.5)

        def snapshot() -> None:
            require_same("Snapshot", service.run("/v1/log-snapshots", model="many", name="decided")["rows"], _MANY, 0)

        def report() -> None:
            periods = service.run("/v1/monitoring-reports", model="many")["periods"]
            require_same("Monitored outcomes", sum(period["outcomes"] for period in periods), _MANY // 2, 0)

        for work, job in (("snapshot", snapshot), ("monitoring report", report)):
            yield Figure(f"{work}, {many}: memory", service.server.extra_mib(job), "the limit", 2048, "MiB", at_most=1)


def beside_bulk_work(stage: Stage) -> Iterator[Figure]:
    """The longest wait for one model's logged prediction, while another's log is worked on. Any refusal fails it."""
    with oddsmith(folder := stage.folder / "bulk-work") as service:
        http, old = service.server.http, "/v1/models/old"
        with_default(service).upload("simulated", stage.simulated_csv(_REQUEST_ROWS))
        _start_log(service, "logistic")
        _fill(service, "old", pl.read_csv(stage.simulated_csv(_REQUEST_ROWS)), _RETIRED)
        works = {
            f"{_RETIRED // 2:,} outcomes": partial(http.post, f"{old}/outcomes", json={"dataset": "outcomes"}),
            f"deleting {_RETIRED:,} decisions": partial(_delete_and_wait, service, old, Store(folder)),
        }
        call = service.prediction("logistic", accounts(1).to_dicts())
        for work, send in works.items():
            longest = call.longest_milliseconds(lambda: send().raise_for_status())  # noqa: B023
            yield Figure(f"longest logged wait, beside {work}", longest, "the limit", 500, "ms", at_most=1)


def _delete_and_wait(service: Service, path: str, store: Store) -> httpx.Response:
    """A worker goes on removing a large log after the reply."""
    reply = service.server.http.delete(path)
    while True:
        with store.read() as session:
            if session.scalar(select(LogRow).where(LogRow.name.is_(None))) is None:
                return reply
        time.sleep(0.2)


def _start_log(service: Service, name: str) -> None:
    service.server.http.put(f"/v1/models/{name}/log", json={"id_column": _ID}).raise_for_status()


def _fill(service: Service, name: str, rows: pl.DataFrame, size: int) -> Iterator[str]:
    """Has a new model answer `size` rows, and reports half their outcomes. Gives ids from all over its log."""
    service.train(name, "simulated", type="logistic")
    _start_log(service, name)
    sample, known = [], []
    for _ in range(size // len(rows)):
        sent = rows.with_columns(pl.Series(_ID, new_ids(len(rows))))
        Call(service.server, f"/v1/models/{name}/predict", sent.write_ipc_stream(None).getvalue(), ARROW).send()
        sample += sent[_ID].head(_LOOK_UPS).to_list()
        known.append(sent.select(_ID, "default").gather_every(2))
    with NamedTemporaryFile() as file:
        pl.concat(known).write_parquet(file.name)
        service.upload("outcomes", Path(file.name))
    service.server.http.post(f"/v1/models/{name}/outcomes", json={"dataset": "outcomes"}).raise_for_status()
    return itertools.cycle(np.random.default_rng(0).permutation(sample).tolist())


def _look_up_some(service: Service, name: str, ids: Iterator[str]) -> None:
    for each in itertools.islice(ids, _LOOK_UPS):
        service.server.http.get(f"/v1/models/{name}/log/{each}").raise_for_status()
