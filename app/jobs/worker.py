"""The worker: claims jobs, runs each in a child process, and keeps watch over it.

Nobody can tell beforehand how long a job will take. So while long jobs hold every slot, each newcomer gets a short
trial beside them, and goes back to the queue if it does not end in that time.
"""

import math
import signal
import threading
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from datetime import datetime
from functools import partial

from app.jobs import ledger
from app.jobs.children import ChildDiedError, warm_up, when_parent_dies
from app.jobs.ledger import Claim
from app.jobs.queue import Queue
from app.jobs.runs import Run, Runs
from app.logs import log
from app.settings import Settings
from app.storage.failures import DATABASE_TROUBLE
from app.storage.store import Store
from app.storage.tables import JobRow
from oddsmith.errors import InvalidError, OddsmithError, UnavailableError

_WATCH_SECONDS = 0.1
_HOUSEKEEPING_SECONDS = 0.5
_MEMORY_SECONDS = 0.02
_SWEEP_SECONDS = 60
_LONG_SECONDS = 1  # Behind shorter jobs than this, a job simply waits its turn.
_MOST_RUNS = 3
_RENEWAL_SHARE = 0.25  # Of a lease.


class Worker:
    def __init__(
        self,
        settings: Settings,
        perform: Callable[[Settings, Claim], None],
        chores: Sequence[Callable[[Store], object]] = (),
    ) -> None:
        """`perform` runs in the child, and records the job's success itself, along with what it made. `chores` are
        done twice a second, and at once again while any tells that it had work to do."""
        self._settings = settings
        self._perform = perform
        self._store = Store.of(settings)
        self._queue = Queue(settings)
        self._consumer = self._queue.consumer(self._handle, settings.job_slots)
        self._stopping: threading.Event = self._consumer.stop_flag
        self._chores = [partial(chore, self._store) for chore in chores]
        self._runs = Runs(settings.worker_memory_bytes)
        self._sweep_at = 0.0
        # When this worker made each claim that it holds, and first saw each of the others' leases overdue.
        self._claimed_at: dict[Claim, float] = {}
        self._overdue_since: dict[tuple[str, datetime], float] = {}

    def run(self) -> None:
        """Works until SIGTERM, SIGINT or its parent's death, then hands running jobs back."""
        warm_up()  # Before any claim, so that it does not count against a lease.
        self._consumer.start()
        for signal_number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(signal_number, lambda *_: self._stopping.set())
        when_parent_dies(self._stopping.set)
        log.info("worker_started")
        with ThreadPoolExecutor() as threads:
            threads.submit(self._repeat, [self._runs.relieve_memory], _MEMORY_SECONDS)
            threads.submit(self._repeat, [self._give_trial], _WATCH_SECONDS)
            threads.submit(self._repeat, self._chores, _HOUSEKEEPING_SECONDS)
            self._repeat([self._sweep, self._recover], _HOUSEKEEPING_SECONDS)
        self._consumer.stop(graceful=True)

    def _repeat(self, chores: Sequence[Callable[[], object]], pause: float) -> None:
        while not self._stopping.is_set():
            had_work = False
            for chore in chores:
                try:
                    had_work |= bool(chore())
                except Exception as error:
                    log.error("housekeeping_failed", exc_info=error)
            if not had_work:
                time.sleep(pause)

    def _sweep(self) -> None:
        if time.monotonic() > self._sweep_at or self._store.files.abandoned_scratch():
            self._sweep_at = time.monotonic() + _SWEEP_SECONDS
            self._store.sweep()

    def _recover(self) -> None:
        with self._store.read() as session:
            if not ledger.overdue(session):
                self._overdue_since.clear()
                return
        with self._store.write() as session:
            stranded = ledger.recover(session, self._settings.lease_seconds, self._is_silent)
        self._queue.send_missing(stranded)

    def _is_silent(self, job: JobRow) -> bool:
        """Tell whether the worker of an overdue job is gone.

        A long lock or an outage also keeps a healthy one from renewing its lease. This is asked under the write lock,
        so any such trouble is over, and from now the worker gets time to renew.
        """
        if Claim(job.id, job.attempt) in self._claimed_at:
            return False
        since = self._overdue_since.setdefault((job.id, job.due_at), time.monotonic())
        return time.monotonic() - since > self._settings.lease_seconds * _RENEWAL_SHARE

    def _give_trial(self) -> None:
        # By claims and not by runs: a job that was stopped for memory holds its slot while it waits to start again.
        long_jobs = sum(time.monotonic() - since > _LONG_SECONDS for since in list(self._claimed_at.values()))
        if self._settings.short_job_seconds and long_jobs >= self._settings.job_slots:
            with suppress(*DATABASE_TROUBLE):
                with self._store.read() as session:
                    job_id = ledger.newest_untried(session)
                if job_id:
                    self._handle(job_id, self._settings.short_job_seconds)

    def _handle(self, job_id: str, trial_seconds: float = math.inf) -> None:
        if self._stopping.is_set():
            self._queue.send(job_id)
            return
        with self._store.write() as session:
            claim = ledger.claim(session, job_id, self._settings.lease_seconds)
        if claim is None:
            return
        log.info("job_started", job=job_id, attempt=claim.attempt)
        self._claimed_at[claim] = time.monotonic()
        try:
            self._run(claim, trial_seconds)
        except ChildDiedError as death:
            log.warning("job_died", job=job_id)
            died = partial(ledger.record_death, cause=_out_of_memory() if death.for_memory else None)
            self._update(claim, ledger.hand_back if self._stopping.is_set() else died)
        except OddsmithError as error:
            log.info("job_failed", job=job_id, code=error.code)
            self._update(claim, partial(ledger.fail, error=error))
        else:
            # A job that succeeded or was cancelled is no longer claimed; what remains was interrupted.
            self._update(claim, ledger.hand_back)
            log.info("job_left", job=job_id)
        finally:
            del self._claimed_at[claim]

    def _run(self, claim: Claim, trial_seconds: float) -> None:
        """A job that others crowded out of memory starts again once they have ended, as it may well fit alone."""
        for _ in range(_MOST_RUNS):
            with self._runs.new() as run:
                try:
                    return self._run_in_child(claim, run, trial_seconds)
                except ChildDiedError:
                    if run.rivals is None:
                        raise
            if not run.rivals:
                break
            log.warning("job_crowded_out", job=claim.job_id)
            if trial_seconds < math.inf or not self._keep_claim(claim, run.outlasted_rivals):
                return None
        raise _out_of_memory()

    def _run_in_child(self, claim: Claim, run: Run, trial_seconds: float) -> None:
        run.child.begin(self._perform, self._settings, claim)
        if self._keep_claim(claim, run.child.has_answered, min(trial_seconds, self._settings.job_seconds)):
            run.child.result()
        elif run.seconds > self._settings.job_seconds:
            raise InvalidError(
                "time_limit",
                f"The job passed its time limit of {self._settings.job_seconds:g} seconds. Use fewer rows, "
                "folds or settings, or a cheaper classifier, or raise ODDSMITH_JOB_SECONDS.",
            )

    def _keep_claim(self, claim: Claim, wait: Callable[[float], bool], seconds: float = math.inf) -> bool:
        """Renews the lease until `wait(timeout)` is true. False if the time, the claim or the worker ends first."""
        started = renewed = time.monotonic()
        while not wait(_WATCH_SECONDS):
            if self._stopping.is_set() or time.monotonic() - started > seconds:
                return False
            with suppress(*DATABASE_TROUBLE):  # A short outage should not cost a long fit.
                if not self._holds(claim):
                    return False
                if time.monotonic() - renewed > self._settings.lease_seconds * _RENEWAL_SHARE:
                    self._update(claim, self._renew)
                    renewed = time.monotonic()
        return True

    def _holds(self, claim: Claim) -> bool:
        with self._store.read() as session:
            return claim.job(session) is not None

    def _renew(self, job: JobRow) -> None:
        job.due_at = ledger.after(self._settings.lease_seconds)

    def _update(self, claim: Claim, change: Callable[[JobRow], None]) -> None:
        with self._store.write() as session:
            if job := claim.job(session):
                change(job)


def _out_of_memory() -> UnavailableError:
    return UnavailableError(
        "out_of_memory", "The job ran out of memory. Use fewer rows or columns, or a cheaper classifier."
    )
