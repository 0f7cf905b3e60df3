"""The service on large tables: uploads, waits under load, growth, and what it costs when idle."""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager
from functools import partial
from time import perf_counter
from typing import TypeVar

from benchmarks import rivals
from benchmarks.data import COLUMNS, accounts
from benchmarks.figures import Figure, interleaved, milliseconds, require_same
from benchmarks.load import Call
from benchmarks.service import oddsmith
from benchmarks.stage import LARGE_ROWS, Stage, with_default
from oddsmith.limits import MIB, Limits

Running = TypeVar("Running")

_SMALL_ROWS = LARGE_ROWS // 10


def upload(stage: Stage) -> Iterator[Figure]:
    path = stage.simulated_csv()
    ours = partial(stage.service.upload, "large", path)
    pandas = partial(stage.libraries.call, "read_csv", path)
    means = [column["mean"] for column in ours()["columns"][:COLUMNS]]
    require_same("Columns' means", means, pandas().answer, 1e-12)
    times = interleaved({"ours": milliseconds(ours), "pandas": lambda: pandas().milliseconds}, rounds=5)
    work = f"upload and profile a CSV, {LARGE_ROWS:,} × {COLUMNS}"
    yield Figure(work, times["ours"], "`pandas.read_csv`", times["pandas"], "ms", speedup=True)


def under_load(stage: Stage) -> Iterator[Figure]:
    service, path = stage.service, stage.simulated_csv()
    service.upload("large", path)
    largest = service.prediction("logistic", accounts(Limits().max_prediction_rows).to_dicts())

    def burden() -> None:
        with ThreadPoolExecutor(2) as threads:
            uploading = threads.submit(service.upload, "large", path)
            training = threads.submit(service.train, "burden", "large", type="logistic")
            while not (uploading.done() and training.done()):
                largest.send()
            uploading.result()
            training.result()

    one_row = service.prediction("logistic", accounts(1).to_dicts())
    longest = max(one_row.longest_milliseconds(burden) for _ in range(3))
    work = "longest wait of one row, during an upload, a training and the largest predictions"
    yield Figure(work, longest, "the limit", 100, "ms", at_most=1)


def growth(stage: Stage) -> Iterator[Figure]:
    service = stage.service
    tasks: dict[str, Callable[[int], object]] = {
        "upload": lambda rows: service.upload(f"d{rows}", stage.simulated_csv(rows)),
        "logistic training": lambda rows: service.train(f"logistic{rows}", f"d{rows}", type="logistic"),
        "LDA training": lambda rows: service.train(f"lda{rows}", f"d{rows}", type="lda"),
        "batch scoring": lambda rows: service.run("/v1/scorings", model=f"logistic{rows}", dataset=f"d{rows}"),
    }
    for rows in (_SMALL_ROWS, LARGE_ROWS):
        stage.simulated_csv(rows)
    smaller, data_mib = f"{_SMALL_ROWS:,} rows", LARGE_ROWS * COLUMNS * 8 / MIB
    for name, task in tasks.items():
        sizes = {"small": partial(task, _SMALL_ROWS), "large": partial(task, LARGE_ROWS)}
        # Apart, since watching the memory takes time.
        times = interleaved({size: milliseconds(run) for size, run in sizes.items()}, rounds=3)
        peaks = interleaved({size: partial(service.server.extra_mib, run) for size, run in sizes.items()}, rounds=3)
        work = f"{name}, {LARGE_ROWS:,} rows"
        yield Figure(f"{work}: time", times["large"], smaller, times["small"], "ms", at_most=10)
        yield Figure(f"{work}: memory", peaks["large"], smaller, peaks["small"], "MiB", at_most=10)
        yield Figure(f"{work}: memory", peaks["large"], "the data as float64", data_mib, "MiB", at_most=4)


def replay(stage: Stage) -> Iterator[Figure]:
    service = stage.service
    service.upload("applications", stage.simulated_csv())
    service.train("replayed", "applications", type="logistic")
    rules = [
        {"name": "RISK", "when": "model.probability > 0.3", "decision": "decline"},
        {"name": "DOUBT", "when": "model.probability > 0.15 OR model.doubtful", "decision": "refer"},
    ]
    service.server.http.post("/v1/models/replayed/versions", json={"policy": {"rules": rules}}).raise_for_status()
    asked = {"model": "replayed@2", "against": "replayed@1", "dataset": "applications", "amount": "x0", "by": ["x1"]}
    replaying = partial(service.run, "/v1/replays", **asked)
    scoring = partial(service.run, "/v1/scorings", model="replayed@1", dataset="applications")
    require_same("Rows replayed", sum(swap["rows"] for swap in replaying()["swaps"]), LARGE_ROWS, 0)
    times = interleaved({"replay": milliseconds(replaying), "scoring": milliseconds(scoring)}, rounds=3)
    work = f"replay, {LARGE_ROWS:,} × {COLUMNS}"
    yield Figure(f"{work}: time", times["replay"], "a scoring job", times["scoring"], "ms", at_most=3)
    yield Figure(f"{work}: memory", service.server.extra_mib(replaying), "the limit", 2048, "MiB", at_most=1)


def footprint(stage: Stage) -> Iterator[Figure]:
    store, rows = stage.folder / "restarted", accounts(1).to_dicts()
    with oddsmith(store) as service:
        call = with_default(service).prediction("logistic", rows)
        call.send()
        yield Figure("idle API process", service.server.own_mib(), "the limit", 170, "MiB", at_most=1)
    measures = {
        "ours": lambda: _start(oddsmith(store), lambda service: service.prediction("logistic", rows)),
        "theirs": lambda: _start(rivals.fastapi_sklearn(stage.folder), lambda peer: Call(peer, "/predict", call.body)),
    }
    times = interleaved(measures, rounds=5)
    work, baseline = "from start to first prediction", "FastAPI + scikit-learn"
    yield Figure(work, times["ours"], baseline, times["theirs"], "ms", at_least=1, speedup=True)


def _start(server: AbstractContextManager[Running], first_call: Callable[[Running], Call]) -> float:
    started = perf_counter()
    with server as running:
        first_call(running).send()
        return 1000 * (perf_counter() - started)
