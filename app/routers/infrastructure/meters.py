"""Prometheus metrics. Requests are counted by each API process and summed; jobs are read from the database."""

import os
from collections.abc import Iterator
from functools import cache

from prometheus_client import REGISTRY, CollectorRegistry, Counter, Histogram, generate_latest
from prometheus_client.core import GaugeMetricFamily, HistogramMetricFamily, Metric
from prometheus_client.multiprocess import MultiProcessCollector
from prometheus_client.registry import Collector
from starlette.types import Scope

from app.jobs.ledger import Status
from app.services import health
from app.services.context import Context, ServedModel

_REQUEST_BOUNDS = (0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 1, 5, 30)
_JOB_BOUNDS = (0.25, 1, 5, 30, 120, 600, 3600)

_REQUESTS = Counter("oddsmith_requests", "Requests answered.", ["method", "route", "status"])
_LATENCY = Histogram("oddsmith_request_seconds", "Time to answer.", ["method", "route"], buckets=_REQUEST_BOUNDS)
_PREDICTIONS = Counter("oddsmith_predictions", "Rows predicted in requests.", ["model", "version"])


def count_request(method: str, route: str, status: int, seconds: float) -> None:
    requests, latency = _request_meters(method, route, status)
    requests.inc()
    latency.observe(seconds)


def count_predictions(scope: Scope, served: ServedModel, rows: int) -> None:
    """Also marks the request as one that is counted but not logged: a log line would cost as much as it did."""
    scope["predicted"] = True
    _prediction_meter(served.name, served.version).inc(rows)


def exposition(context: Context) -> bytes:
    registry = CollectorRegistry()
    registry.register(_JobMeters(context))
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


class _JobMeters(Collector):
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
