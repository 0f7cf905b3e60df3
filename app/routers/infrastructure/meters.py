"""Prometheus metrics. Requests are counted by each API process and summed; the rest is read from the database."""

import asyncio
import os
from collections import defaultdict
from collections.abc import Iterator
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
from app.services.registry.served import ServedModel

# A model's name and version, and the rows that it answered.
Predicted = tuple[tuple[str, int], int]

_REQUEST_BOUNDS = (0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 1, 5, 30)
_JOB_BOUNDS = (0.25, 1, 5, 30, 120, 600, 3600)

_REQUESTS = Counter("oddsmith_requests", "Requests answered.", ["method", "route", "status"])
_LATENCY = Histogram("oddsmith_request_seconds", "Time to answer.", ["method", "route"], buckets=_REQUEST_BOUNDS)
_PREDICTIONS = Counter("oddsmith_predictions", "Rows predicted in requests.", ["model", "version"])
LOG_BACKLOG = Gauge("oddsmith_log_backlog_rows", "Decisions awaiting a commit.", multiprocess_mode="livesum")


class Tally:
    """Requests are noted as they end, and put in the meters together on the event loop's next turn. Under load that
    is a few updates for a whole batch, where each request's own would cost a tenth of a prediction."""

    def __init__(self) -> None:
        self.last_batch = 0
        self._seconds: defaultdict[tuple[str, str, int], list[float]] = defaultdict(list)
        self._rows: defaultdict[tuple[str, int], int] = defaultdict(int)

    def note(self, method: str, route: str, status: int, seconds: float, predicted: Predicted | None) -> None:
        if not self._seconds:
            asyncio.get_running_loop().call_soon(self._flush)
        self._seconds[method, route, status].append(seconds)
        if predicted:
            version, rows = predicted
            self._rows[version] += rows

    def _flush(self) -> None:
        self.last_batch = sum(map(len, self._seconds.values()))
        while self._seconds:
            kind, times = self._seconds.popitem()
            requests, latency = _request_meters(*kind)
            requests.inc(len(times))
            for seconds in times:
                latency.observe(seconds)
        while self._rows:
            version, rows = self._rows.popitem()
            _prediction_meter(*version).inc(rows)


def count_predictions(scope: Scope, served: ServedModel, rows: int) -> None:
    """Marks the request as one that is counted but not logged: a log line would cost as much as it did."""
    scope["predicted"] = ((served.name, served.version), rows)


def exposition(context: Context) -> bytes:
    registry = CollectorRegistry()
    registry.register(_DatabaseMeters(context))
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


class _DatabaseMeters(Collector):
    def __init__(self, context: Context) -> None:
        self._context = context

    def collect(self) -> Iterator[Metric]:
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
