"""The screening that the training form shows once its outcome is picked."""

from dataclasses import replace
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

import anyio

from app.jobs.ledger import UNFINISHED
from app.schemas.screenings import Screening, ScreeningRequest
from app.services.access.callers import Caller
from app.services.analysis import screenings
from app.services.context import Context
from app.services.jobs import submission
from app.services.jobs.submission import AnyJob
from app.web.forms import Fields, validated
from app.web.training.columns import Columns
from app.web.training.deriving import expressions_of
from oddsmith.errors import OddsmithError

_BRIEF_SECONDS, _PATIENT_SECONDS = 0.3, 10
_FAILURE_STANDS = timedelta(minutes=1)
_NOT_USED = {"possible_leak", "sensitive"}


class Progress(NamedTuple):
    """How far a screening has come. With neither a result nor a failure, it is still to be waited for."""

    job: AnyJob | None = None
    result: Screening | None = None
    failure: str | None = None


async def screen(context: Context, caller: Caller, columns: Columns, fields: Fields, occasion: str | None) -> Progress:
    """Start the screening that the form calls for, or find it.

    The last one stands while the script says that the user is `typing`, or that it is `waiting` for that one.
    """

    def find() -> AnyJob:
        request = _request(columns, fields)
        last = submission.get(context, fields["screening"]) if occasion and "screening" in fields else None
        if last and (last.result is None or last.result.get("target") == request.target):
            return last
        return _job(context, caller, request)

    try:
        job = await anyio.to_thread.run_sync(find)
    except OddsmithError as error:
        return Progress(failure=error.detail)
    job = await submission.wait_for(context, job, _PATIENT_SECONDS if occasion == "waiting" else _BRIEF_SECONDS)
    if job.status in UNFINISHED or job.kind != screenings.TASK.kind:
        return Progress(job)
    if job.result is None:
        return Progress(job, failure=job.error.detail if job.error else "It was cancelled.")
    return Progress(job, Screening.model_validate(job.result))


def with_flags_heeded(columns: Columns, fields: Fields, screening: Screening) -> Fields:
    """Untick what may leak and protect what is sensitive, as automatic training would, but each column only once.

    `flagged` holds the columns that have had their turn, so that the user's own ticks stand after it. `set_aside` holds
    those that were unticked here, to be ticked again if another outcome clears them.
    """
    flagged = set(columns.positions(it.name for it in screening.columns if _NOT_USED.intersection(it.flags)))
    sensitive = set(columns.positions(it.name for it in screening.columns if "sensitive" in it.flags))
    ticked, set_aside = set(fields.getlist("features")), set(fields.getlist("set_aside"))
    new = flagged.difference(fields.getlist("flagged"))
    changed = {
        "flagged": flagged,
        "set_aside": (set_aside & flagged) | (ticked & (new - sensitive)),
        "features": (ticked - (new - sensitive)) | (set_aside - flagged),
        "protected": set(fields.getlist("protected")) | (new & sensitive),
    }
    kept = [(name, value) for name, value in fields.multi_items() if name not in changed]
    return Fields(kept + [(name, it) for name, positions in changed.items() for it in sorted(positions)])


def _request(columns: Columns, fields: Fields) -> ScreeningRequest:
    dates = [it.name for it in columns.at.values() if it.type == "date" and it.earliest]
    target = columns.at[fields["target"]]
    asked = {
        "dataset": columns.dataset.id,
        "target": target.name,
        "exclude": [it.name for it in columns.at.values() if it.strays and it is not target],
        "positive_class": columns.positive_class(fields),
        "derive": expressions_of(columns.derivations),
        "weight_column": next(iter(columns.names(fields.getlist("weight_column"))), None),
        "date_column": next(iter(columns.names(fields.getlist("dated_by")) + dates), None),
    }
    return validated(ScreeningRequest, {name: value for name, value in asked.items() if value})


def _job(context: Context, caller: Caller, request: ScreeningRequest) -> AnyJob:
    """A request is its own idempotency key, so it is screened once. One that failed is tried again after a while."""
    key = request.model_dump_json()
    while True:
        asker = replace(caller, idempotency_key=key)
        job = submission.submitted_before(context, asker, request) or screenings.start(context, asker, request)
        if job.result or not job.finished_at or datetime.now(UTC) - job.finished_at < _FAILURE_STANDS:
            return job
        key = f"after {job.id}"
