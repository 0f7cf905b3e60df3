"""Taking in what came of decisions."""

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, NamedTuple

import anyio
from sqlalchemy.orm import Session

from app.schemas.decisions import OutcomesRequest, OutcomesStored
from app.schemas.models import ModelVersion
from app.services.access import audit
from app.services.access.callers import Caller
from app.services.context import Context
from app.services.decisions import ids
from app.services.records import make_once
from app.services.registry import datasets, models
from app.storage import decision_outcomes, decisions
from app.storage.decision_tables import LogRow
from app.storage.tables import AuditRow, now
from oddsmith.arrays import Ints
from oddsmith.errors import MAX_FAULTS, ConflictError, InvalidError, listing, quote
from oddsmith.scoring.inputs.cells import LevelMatcher
from oddsmith.scoring.inputs.rows import cell_fault, place_of
from oddsmith.training.checks import require_columns

if TYPE_CHECKING:
    from oddsmith.tabular.table import Table


class _Batch(NamedTuple):
    outcomes: dict[str, str]
    skipped: int = 0


async def report(context: Context, caller: Caller, reference: str, request: OutcomesRequest) -> OutcomesStored:
    """Stores all the outcomes or, if any is faulty, none."""
    if request.dataset is None:
        return await anyio.to_thread.run_sync(_report, context, caller, reference, request)
    return await context.helpers.run(_report, context, caller, reference, request)


def _report(context: Context, caller: Caller, reference: str, request: OutcomesRequest) -> OutcomesStored:
    with context.store.read() as session:
        version, log = _model_and_log(session, reference)
    if request.dataset is None:
        rows = ((row, each.id, each.outcome) for row, each in enumerate(request.outcomes or ()))
        batch = _Batch(_checked(rows, version.classes, ("id", "outcome")))
    else:
        batch = _from_dataset(context, request.dataset, version, log.id_column)
    with context.store.read() as session:
        matched = len(decisions.logged_among(session, session.get_one(LogRow, log.position), batch.outcomes))
    counts = OutcomesStored(matched=matched, unmatched=len(batch.outcomes) - matched, skipped=batch.skipped)

    def store() -> AuditRow:
        models.find_any(session, log.name)  # Outcomes must not outlive a model that was deleted meanwhile.
        decision_outcomes.put(session, log, batch.outcomes, now())
        entry = audit.record(session, caller.name, "outcomes.reported", log.name, **dict(counts))
        session.flush()
        return entry

    # A retry gets the first answer from the audit entry, and so cannot undo a later correction.
    asked = [log.name, request.model_dump(mode="json")]
    with context.store.write() as session:
        return OutcomesStored(**make_once(session, caller, AuditRow, asked, store).details)


def _model_and_log(session: Session, reference: str) -> tuple[ModelVersion, LogRow]:
    version = models.as_reply(session, models.find_any(session, reference))
    if (log := decisions.find_log(session, version.name)) is None:
        raise ConflictError(
            "no_log", f"{version.name} has no decision log to hold outcomes. Switch it on first.", topic="log"
        )
    return version, log


def _from_dataset(context: Context, reference: str, version: ModelVersion, id_column: str) -> _Batch:
    """A row whose target is blank has no outcome yet, as in a snapshot."""
    names = (id_column, version.target)
    dataset = datasets.get(context, reference)
    require_columns(names, dataset.column_names)
    table = datasets.open_table(context, dataset.id, names)
    cells = enumerate(zip(_written_ids(table, id_column), table.cells([version.target]).to_series(), strict=True))
    known = [(row, decision_id, outcome) for row, (decision_id, outcome) in cells if outcome is not None]
    return _Batch(_checked(known, version.classes, names, table.lines), len(table) - len(known))


def _written_ids(table: "Table", name: str) -> list[object]:
    """The ids as the file spelled them: aB0 is not Ab0, nor 12E3 12000. Only a number like 17.0 goes by value."""
    kind = table.columns[name].type
    if kind != "identifier" and not table.keeps_spellings:
        raise InvalidError(
            "invalid_outcomes", f"This dataset did not keep the spelling of the ids in {quote(name)}. Upload it again."
        )
    written = table.written_labels(name)
    spellings: list[object] = [*written.levels, None]
    if kind != "numeric":
        return [spellings[code] for code in written.codes.tolist()]
    marked = {code for code, text in enumerate(written.levels) if "." in text or "," in text}
    numbers = table.numbers(name)
    return [
        number if code in marked and row not in numbers.strays else spellings[code]
        for row, (code, number) in enumerate(zip(written.codes.tolist(), numbers.values.tolist(), strict=True))
    ]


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
