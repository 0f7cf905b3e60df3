"""Prometheus metrics. Requests are counted by each API process and summed; the rest is read from the database."""

import asyncio
import os
from collections import defaultdict
from collections.abc import Iterator, Mapping
from functools import cache

from prometheus_client import REGISTRY, CollectorRegistry, Counter, Gauge, Histogram, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, HistogramMetricFamily, Metric
from prometheus_client.multiprocess import MultiProcessCollector
from prometheus_client.registry import Collector
from starlette.types import Scope

from app.jobs.ledger import Status
from app.services import health
from app.services.context import Context
from app.services.decisions import log as decision_log
from app.services.decisions.recorder import FAILURE_CODES, Recorder
from app.services.registry.served import ServedModel
from app.storage.failures import DATABASE_TROUBLE

# A model's name and version, the rows that it answered, and how many of them got each decision of its policy.
Predicted = tuple[tuple[str, int], int, Mapping[str, int] | None]

_REQUEST_BOUNDS = (0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 1, 5, 30)
_JOB_BOUNDS = (0.25, 1, 5, 30, 120, 600, 3600)

_REQUESTS = Counter("oddsmith_requests", "Requests answered.", ["method", "route", "status"])
_LATENCY = Histogram("oddsmith_request_seconds", "Time to answer.", ["method", "route"], buckets=_REQUEST_BOUNDS)
_PREDICTIONS = Counter("oddsmith_predictions", "Rows predicted in requests.", ["model", "version"])
_DECISIONS = Counter("oddsmith_decisions", "Rows decided by a policy in requests.", ["model", "version", "decision"])
_FAILED_RECORDINGS = Counter("oddsmith_failed_recordings", "Requests refused as they could not be logged.", ["code"])
# Each starts at zero, or Prometheus would not see its first rise.
_FAILURES_BY_CODE = {code: _FAILED_RECORDINGS.labels(code) for code in FAILURE_CODES}
LOG_BACKLOG = Gauge("oddsmith_log_backlog_rows", "Decisions awaiting a commit.", multiprocess_mode="livesum")


class Tally:
    """Requests are noted as they end, and put in the meters together on the event loop's next turn. Under load that
    is a few updates for a whole batch, where each request's own would cost a tenth of a prediction."""

    def __init__(self) -> None:
        self._seconds: defaultdict[tuple[str, str, int], list[float]] = defaultdict(list)
        self._rows: defaultdict[tuple[str, int], int] = defaultdict(int)
        self._decided: defaultdict[tuple[tuple[str, int], str], int] = defaultdict(int)

    def note(self, method: str, route: str, status: int, seconds: float, predicted: Predicted | None) -> None:
        if not self._seconds:
            asyncio.get_running_loop().call_soon(self._flush)
        self._seconds[method, route, status].append(seconds)
        if predicted:
            version, rows, decided = predicted
            self._rows[version] += rows
            for decision, count in decided.items() if decided else ():
                self._decided[version, decision] += count

    def _flush(self) -> None:
        while self._seconds:
            kind, times = self._seconds.popitem()
            requests, latency = _request_meters(*kind)
            requests.inc(len(times))
            for seconds in times:
                latency.observe(seconds)
        while self._rows:
            version, rows = self._rows.popitem()
            _prediction_meter(*version).inc(rows)
        while self._decided:
            (version, decision), rows = self._decided.popitem()
            _decision_meter(*version, decision).inc(rows)


def watch_recorder(recorder: Recorder) -> None:
    recorder.on_backlog = LOG_BACKLOG.set
    recorder.on_failure = lambda code: _FAILURES_BY_CODE[code].inc()


def count_predictions(scope: Scope, served: ServedModel, rows: int, decided: Mapping[str, int] | None = None) -> None:
    """Marks the request as one that is counted but not logged: a log line would cost as much as it did."""
    scope["predicted"] = ((served.name, served.version), rows, decided)


def exposition(context: Context) -> bytes:
    registry = CollectorRegistry()
    registry.register(_StoreMeters(context))
    if "PROMETHEUS_MULTIPROC_DIR" in os.environ:
        MultiProcessCollector(registry)  # type: ignore[no-untyped-call]
    else:
        registry.register(REGISTRY)
    return generate_latest(registry)


@cache
def _request_meters(method: str, route: str, status: int) -> tuple[Counter, Histogram]:
    return _REQUESTS.labels(method, route, status), _LATENCY.labels(method, route)


@cache
def _prediction_meter(name: str, version: int) -> Counter:
    return _PREDICTIONS.labels(name, version)


@cache
def _decision_meter(name: str, version: int, decision: str) -> Counter:
    return _DECISIONS.labels(name, version, decision)


class _StoreMeters(Collector):
    def __init__(self, context: Context) -> None:
        self._context = context

    def collect(self) -> Iterator[Metric]:
        """Go on without the database's own figures while it is down, which is when the rest are needed most."""
        free = self._context.store.free_bytes()
        yield GaugeMetricFamily("oddsmith_disk_free_bytes", "Room on the disk of the store's folder.", free)
        try:
            stored = list(self._from_database())
        except DATABASE_TROUBLE:
            stored = []
        yield GaugeMetricFamily("oddsmith_database_up", "Whether the database could be read.", bool(stored))
        yield from stored

    def _from_database(self) -> Iterator[Metric]:
        unfinished = health.unfinished_jobs(self._context)
        yield GaugeMetricFamily("oddsmith_queue_depth", "Jobs waiting for a worker.", unfinished[Status.QUEUED])
        yield GaugeMetricFamily("oddsmith_jobs_running", "Jobs being run.", unfinished[Status.RUNNING])
        durations = HistogramMetricFamily("oddsmith_job_seconds", "Time that jobs ran.", labels=["kind", "status"])
        for times in health.job_times(self._context, _JOB_BOUNDS):
            buckets = [*zip(map(str, _JOB_BOUNDS), times.within, strict=True), ("+Inf", times.count)]
            durations.add_metric([times.kind, times.status], buckets, times.seconds)
        yield durations
        logged = CounterMetricFamily("oddsmith_logged_rows", "Decisions recorded.", labels=["model"])
        for name, rows in decision_log.rows_written(self._context).items():
            logged.add_metric([name], rows)
        yield logged
