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

_WAIT_SECONDS = 0.5
_FAILURE_STANDS = timedelta(minutes=1)
_NOT_USED = {"possible_leak", "sensitive"}


class Progress(NamedTuple):
    """How far a screening has come. With neither a result nor a failure, it is still to be waited for."""

    job: AnyJob | None = None
    result: Screening | None = None
    failure: str | None = None


async def screen(context: Context, caller: Caller, columns: Columns, fields: Fields, *, is_typing: bool) -> Progress:
    """Start the screening that the form calls for, or find it. While the user types, the last one stands."""
    try:
        if is_typing and "screening" in fields:
            job = await anyio.to_thread.run_sync(submission.get, context, fields["screening"])
        else:
            job = await anyio.to_thread.run_sync(_job, context, caller, _request(columns, fields))
    except OddsmithError as error:
        return Progress(failure=error.detail)
    job = await submission.wait_for(context, job, _WAIT_SECONDS)
    if job.status in UNFINISHED or job.kind != screenings.TASK.kind:
        return Progress(job)
    if job.result is None:
        return Progress(job, failure=job.error.detail if job.error else "It was cancelled.")
    return Progress(job, Screening.model_validate(job.result))


def with_flags_heeded(columns: Columns, fields: Fields, screening: Screening) -> Fields:
    """Untick what may leak and protect what is sensitive, as automatic training would, but each column only once.

    `flagged` holds the columns that this has been done for, so that the user's own ticks stand after that.
    """
    flagged = set(columns.positions(it.name for it in screening.columns if _NOT_USED.intersection(it.flags)))
    sensitive = set(columns.positions(it.name for it in screening.columns if "sensitive" in it.flags))
    before = set(fields.getlist("flagged"))
    changed = {
        "flagged": flagged,
        "features": (set(fields.getlist("features")) - (flagged - before - sensitive)) | (before - flagged),
        "protected": set(fields.getlist("protected")) | (sensitive - before),
    }
    kept = [(name, value) for name, value in fields.multi_items() if name not in changed]
    return Fields(kept + [(name, it) for name, positions in changed.items() for it in sorted(positions)])


def _request(columns: Columns, fields: Fields) -> ScreeningRequest:
    dates = [it.name for it in columns.at.values() if it.type == "date" and it.earliest]
    asked = {
        "dataset": columns.dataset.id,
        "target": columns.at[fields["target"]].name,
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
