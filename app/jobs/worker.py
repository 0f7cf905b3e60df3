"""The worker: claims jobs, runs each in a child process, and keeps watch over it."""

import signal
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial

from app.errors import InvalidError, OddsmithError
from app.jobs import ledger
from app.jobs.children import Child, ChildDiedError, warm_up, when_parent_dies
from app.jobs.ledger import Claim
from app.jobs.queue import Queue
from app.logs import log
from app.settings import Settings
from app.storage.failures import DATABASE_TROUBLE
from app.storage.store import Store
from app.storage.tables import JobRow

_WATCH_SECONDS = 0.1
_HOUSEKEEPING_SECONDS = 0.5
_SWEEP_SECONDS = 60


class Worker:
    def __init__(self, settings: Settings, perform: Callable[[Settings, Claim], None]) -> None:
        """`perform` runs in the child, and records the job's success itself, along with what it made."""
        self._settings = settings
        self._perform = perform
        self._store = Store(settings.store, settings.database_url)
        self._queue = Queue(settings)
        self._consumer = self._queue.consumer(self._handle, settings.job_slots)
        self._stopping: threading.Event = self._consumer.stop_flag
        self._sweep_at = 0.0

    def run(self) -> None:
        """Works until SIGTERM, SIGINT or its parent's death, then hands running jobs back."""
        warm_up()  # Before any claim, so that it does not count against a lease.
        self._consumer.start()
        for signal_number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(signal_number, lambda *_: self._stopping.set())
        when_parent_dies(self._stopping.set)
        log.info("worker_started")
        while not self._stopping.is_set():
            for chore in (self._sweep, self._recover):
                try:
                    chore()
                except Exception as error:
                    log.error("housekeeping_failed", exc_info=error)
            time.sleep(_HOUSEKEEPING_SECONDS)
        self._consumer.stop(graceful=True)

    def _sweep(self) -> None:
        if time.monotonic() > self._sweep_at or self._store.files.abandoned_scratch():
            self._sweep_at = time.monotonic() + _SWEEP_SECONDS
            self._store.sweep()

    def _recover(self) -> None:
        with self._store.write() as session:
            stranded = ledger.recover(session, self._settings.lease_seconds)
        self._queue.send_missing(stranded)

    def _handle(self, job_id: str) -> None:
        if self._stopping.is_set():
            self._queue.send(job_id)
            return
        with self._store.write() as session:
            claim = ledger.claim(session, job_id, self._settings.lease_seconds)
        if claim is None:
            return
        log.info("job_started", job=job_id, attempt=claim.attempt)
        try:
            self._run_in_child(claim)
        except ChildDiedError:
            log.warning("job_died", job=job_id)
            self._update(claim, ledger.hand_back if self._stopping.is_set() else ledger.record_death)
        except OddsmithError as error:
            log.info("job_failed", job=job_id, code=error.code)
            self._update(claim, partial(ledger.fail, error=error))
        else:
            # A job that succeeded or was cancelled is no longer claimed; what remains was interrupted.
            self._update(claim, ledger.hand_back)
            log.info("job_left", job=job_id)

    def _run_in_child(self, claim: Claim) -> None:
        child = Child()
        try:
            child.begin(self._perform, self._settings, claim)
            started = renewed = time.monotonic()
            while not child.has_answered(_WATCH_SECONDS):
                if self._stopping.is_set():
                    return
                if time.monotonic() - started > self._settings.job_seconds:
                    raise InvalidError(
                        "time_limit",
                        f"The job passed its time limit of {self._settings.job_seconds:g} seconds. Use fewer rows, "
                        "folds or settings, or a cheaper classifier, or raise ODDSMITH_JOB_SECONDS.",
                    )
                with suppress(*DATABASE_TROUBLE):  # A short outage should not cost a long fit.
                    if not self._holds(claim):
                        return
                    if time.monotonic() - renewed > self._settings.lease_seconds / 4:
                        self._update(claim, self._renew)
                        renewed = time.monotonic()
            child.result()
        finally:
            child.kill()

    def _holds(self, claim: Claim) -> bool:
        with self._store.read() as session:
            return claim.job(session) is not None

    def _renew(self, job: JobRow) -> None:
        job.due_at = ledger.after(self._settings.lease_seconds)

    def _update(self, claim: Claim, change: Callable[[JobRow], None]) -> None:
        with self._store.write() as session:
            if job := claim.job(session):
                change(job)
