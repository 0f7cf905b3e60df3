"""Taking in what came of decisions."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import anyio

from app.schemas.decisions import OutcomesRequest, OutcomesStored
from app.schemas.models import ModelVersion
from app.services.access import audit
from app.services.access.callers import Caller
from app.services.context import Context
from app.services.decisions import ids
from app.services.records import made_before, make_once
from app.services.registry import datasets, models
from app.storage import decision_erasures, decisions, outcome_batches
from app.storage.decision_tables import LogRow
from app.storage.tables import AuditRow
from oddsmith.arrays import Ints
from oddsmith.errors import MAX_FAULTS, ConflictError, InvalidError, listing, quote
from oddsmith.scoring.inputs.cells import LevelMatcher
from oddsmith.scoring.inputs.rows import cell_fault, place_of
from oddsmith.scoring.recipe import Recipe
from oddsmith.training.checks import require_columns
from oddsmith.training.derived import target_columns, with_derived


class _Batch(NamedTuple):
    """Outcomes that have been checked, as pages to store."""

    pages: list[bytes]
    counts: OutcomesStored


async def report(context: Context, caller: Caller, reference: str, request: OutcomesRequest) -> OutcomesStored:
    """Store all the outcomes or, if any is faulty, none.

    A child process reads a dataset, but does not write: at its low priority it would hold the lock for too long.
    """
    version, log = await anyio.to_thread.run_sync(_model_and_log, context, reference)
    run = anyio.to_thread.run_sync if request.dataset is None else context.helpers.run
    batch = await run(_read, context, version, log, request)
    return await anyio.to_thread.run_sync(_store, context, caller, version.name, log, request, batch)


def _read(context: Context, version: ModelVersion, log: LogRow, request: OutcomesRequest) -> _Batch:
    if request.dataset is None:
        rows = ((row, each.id, each.outcome) for row, each in enumerate(request.outcomes or ()))
        outcomes, skipped = _checked(rows, version.classes, ("id", "outcome")), 0
    else:
        outcomes, skipped = _from_dataset(context, request.dataset, version, log.id_column)
    with context.store.read() as session:
        log = decisions.reread(session, log)
        matched = len(decisions.logged_among(session, log, outcomes))
        erased = decision_erasures.erased_among(session, log, outcomes)
    for each in erased:
        del outcomes[each]
    counts = OutcomesStored(matched=matched, unmatched=len(outcomes) - matched, skipped=skipped, erased=len(erased))
    return _Batch(outcome_batches.pages_of(outcomes), counts)


def _store(
    context: Context, caller: Caller, name: str, log: LogRow, request: OutcomesRequest, batch: _Batch
) -> OutcomesStored:
    # A retry gets the first answer from the audit entry, and so cannot undo a later correction.
    asked = [name, request.model_dump(mode="json")]
    with context.store.read() as session:
        if earlier := made_before(session, caller, AuditRow, asked):
            return OutcomesStored(**earlier.details)
    batch_id = outcome_batches.stage(context.store, log, batch.pages)

    def accept() -> AuditRow:
        decisions.reread(session, log)
        entry = audit.record(session, caller.name, "outcomes.reported", name, **dict(batch.counts))
        session.flush()
        outcome_batches.accept(session, batch_id, turn=entry.position)
        return entry

    with context.store.write() as session:
        entry = make_once(session, caller, AuditRow, asked, accept)
    outcome_batches.finish(context.store, log, batch_id)
    return OutcomesStored(**entry.details)


def _model_and_log(context: Context, reference: str) -> tuple[ModelVersion, LogRow]:
    with context.store.read() as session:
        version = models.as_reply(session, models.find_any(session, reference))
        log = decisions.find_log(session, version.name)
    if log is None:
        raise ConflictError(
            "no_log", f"{version.name} has no decision log to hold outcomes. Switch it on first.", topic="log"
        )
    return version, log


def _from_dataset(
    context: Context, reference: str, version: ModelVersion, id_column: str
) -> tuple[dict[str, str], int]:
    """Read each id's outcome, and count the rows whose target is blank: they have none yet, as in a snapshot."""
    names = (id_column, version.target)
    dataset, recipe = datasets.get(context, reference), Recipe.model_validate(version.recipe)
    needed = [id_column, *target_columns(recipe, dataset.column_names)]
    require_columns(needed, dataset.column_names)
    table = with_derived(datasets.open_table(context, dataset.id, needed), recipe, [version.target])
    if table.columns[id_column].type != "identifier" and not table.columns[id_column].keeps_spellings:
        raise InvalidError(
            "invalid_outcomes",
            f"This dataset did not keep the spelling of the ids in {quote(id_column)}. Upload it again.",
        )
    cells = enumerate(zip(ids.written_ids(table, id_column), table.cells([version.target]).to_series(), strict=True))
    known = [(row, decision_id, outcome) for row, (decision_id, outcome) in cells if outcome is not None]
    return _checked(known, version.classes, names, table.lines), len(table) - len(known)


def _checked(
    rows: Iterable[tuple[int, object, object]],
    classes: Sequence[str],
    names: tuple[str, str],
    lines: Ints | None = None,
) -> dict[str, str]:
    """Each id's last outcome. `rows` holds positions, ids and outcomes; `names` says what to call the last two."""
    matcher, outcomes, faults = LevelMatcher(classes), {}, []
    for row, cell, outcome in rows:
        decision_id, code = ids.as_id(cell), matcher.match(outcome)
        if not decision_id:
            found = "The outcome has no id." if decision_id == "" else f"{quote(cell)} cannot be an id. {ids.ALLOWED}"
            faults.append(cell_fault(row, lines, names[0], found))
        elif code is None:
            found = "The outcome is missing." if outcome is None else f"{quote(outcome)} is not a class of this model."
            faults.append(cell_fault(row, lines, names[1], f"{found} Send one of {listing(classes)}."))
        else:
            outcomes[decision_id] = classes[int(code)]
        if len(faults) == MAX_FAULTS:
            break
    if faults:
        detail = f"{place_of(faults[0])}: {faults[0].message} No outcome was stored."
        raise InvalidError("invalid_outcomes", detail, faults)
    return outcomes
