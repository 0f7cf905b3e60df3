"""Deciding past applications again, by a version and by the one that it would replace."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

from pydantic import BaseModel

from app.schemas.common import DatasetId, ModelId
from app.schemas.decisions import LogSelection
from app.schemas.models import ModelVersion
from app.schemas.replays import Replay, ReplayFindings, ReplayRequest, ReplaySide
from app.services.access.callers import Caller
from app.services.analysis.training_rows import TrainingRows
from app.services.context import Context
from app.services.decisions.selection import Selection
from app.services.jobs import submission
from app.services.jobs.submission import AnyJob, Save, Task, Work
from app.services.registry import datasets, loading, models
from app.services.reports import Reports
from app.storage import decisions
from oddsmith.arrays import Mask
from oddsmith.errors import InvalidError, Notice, listing, quote
from oddsmith.evaluation.replay import DecidedBlock, check_columns, columns_to_summarise, replay
from oddsmith.scoring.model import Model
from oddsmith.scoring.outcomes import is_good_outcome
from oddsmith.scoring.recipe import Recipe
from oddsmith.tabular.profile import Column, Profile
from oddsmith.training.checks import require_columns
from oddsmith.training.derived import with_foreseen
from oddsmith.training.preparation import cases_to_judge

if TYPE_CHECKING:
    from oddsmith.tabular.table import Table

REPORTS = Reports("replay", Replay)
_BLOCK_CELLS = 2_000_000
_BLOCK_ROWS = 100_000


class ReplayPayload(BaseModel):
    version_ids: tuple[str, str]
    model: ModelId
    against: ModelId
    dataset: DatasetId | None
    log: Selection | None
    amount: str | None
    by: list[str]
    warnings: list[Notice]


class _Rows(NamedTuple):
    """A table on disk. `open` takes some columns' names, and perhaps an offset and a number of rows."""

    profile: Profile
    open: Callable[..., "Table"]


def start(context: Context, caller: Caller, request: ReplayRequest) -> AnyJob:
    dataset = selection = None
    with context.store.read() as session:
        tried, against = models.find(session, request.model), models.find(session, request.against)
        versions = [models.as_reply(session, row) for row in (tried, against)]
        warnings = list(_check_classes(versions))
        if request.dataset is None:
            logged = against if decisions.find_log(session, against.name) else tried
            selection = Selection.of(session, logged, LogSelection(model=logged.name))
        else:
            dataset = datasets.as_reply(datasets.find(session, request.dataset))
    if dataset:
        require_columns([name for version in versions for name in version.input_names], dataset.column_names)
        check_columns(_with_derivable(dataset.columns, versions[0]), request.amount, request.by)
        warnings += _same_file_warnings(versions, dataset.sha256)
    payload = ReplayPayload(
        version_ids=(tried.id, against.id),
        model=ModelId(name=tried.name, version=tried.version),
        against=ModelId(name=against.name, version=against.version),
        dataset=datasets.identify(dataset) if dataset else None,
        log=selection,
        amount=request.amount,
        by=request.by,
        warnings=warnings,
    )
    return submission.submit(context, caller, TASK, request, payload)


def _replay(work: Work, payload: ReplayPayload) -> Save:
    tried, against = (loading.load(work.context, each).model for each in payload.version_ids)
    rows = _open(work, payload, tried, against)
    table = rows.open(columns_to_summarise(tried, against, payload.amount, payload.by))
    found = replay(_blocks(work, rows, tried, against), table, (tried, against), payload.amount, payload.by)
    flattery = _rows_trained_on(work.context, payload, tried, rows, found.is_judged)
    findings = ReplayFindings(
        **payload.model_dump(include={"model", "against", "dataset", "amount"}),
        log=payload.log.name if payload.log else None,
        positive_class=str(tried.positive_class),
        rows=found.rows,
        swaps=found.swaps,
        sides=[
            ReplaySide(**dict(side), model=model)
            for side, model in zip(found.sides, (payload.model, payload.against), strict=True)
        ],
        warnings=[*payload.warnings, *flattery, *found.warnings],
    )
    return REPORTS.saver(work, findings, payload.version_ids[0])


TASK = Task(REPORTS.kind, ReplayPayload, _replay)


def _open(work: Work, payload: ReplayPayload, tried: Model, against: Model) -> _Rows:
    """A log is copied to a scratch file, as it is for a snapshot."""
    from app.services.decisions.snapshot_table import write_snapshot
    from oddsmith.tabular.table import Table

    if payload.log is None:
        assert payload.dataset is not None, "`start` finds one source or the other"
        dataset = datasets.get(work.context, payload.dataset.id)
        return _Rows(dataset, partial(datasets.open_table, work.context, dataset.id))
    profile = write_snapshot(work, payload.log, tried, path := work.scratch / "log")
    needed = [*tried.schema.names, *against.schema.names, *filter(None, [payload.amount])]
    if absent := [name for name in dict.fromkeys(needed) if name not in profile.column_names]:
        raise InvalidError(
            "unknown_column",
            f"The log of {payload.log.name} does not hold {listing(absent)}. Replay on a `dataset` that does, or have "
            "the log `keep` such columns from now on.",
        )
    return _Rows(profile, partial(Table.open, path, profile.columns))


def _blocks(work: Work, rows: _Rows, *versions: Model) -> Iterator[list[DecidedBlock]]:
    from oddsmith.export.batch import ScoredBlock

    names = {name for model in versions for name in model.schema.names}
    size = min(_BLOCK_ROWS, _BLOCK_CELLS // max(len(names), 1))
    for offset in range(0, rows.profile.rows, size):
        table = rows.open(names, offset, size)
        scored = (ScoredBlock.of(model, table, offset, None) for model in versions)
        yield [DecidedBlock(each.answers, each.errors) for each in scored]
        work.progress((offset + len(table)) / rows.profile.rows)


def _rows_trained_on(
    context: Context, payload: ReplayPayload, model: Model, rows: _Rows, is_judged: Mask
) -> list[Notice]:
    """Looks by log id and, failing that, by the values in one block, so that memory stays bounded."""
    name = payload.model.reference
    trained_on = TrainingRows.of(context, models.get(context, name), model)
    if trained_on is None or (payload.dataset and payload.dataset.sha256 == trained_on.dataset.sha256):
        return []
    if repeats := int(trained_on.has_known_id(rows.profile, rows.open).sum()):
        which = f"{repeats:,} of these {rows.profile.rows:,} ids"
    elif is_judged.any():
        start, size = int(is_judged.argmax()), min(_BLOCK_ROWS, _BLOCK_CELLS // len(rows.profile.columns))
        table = rows.open(None, start, size).filter(is_judged[start : start + size])
        if not (overlap := trained_on.overlap(table, cases_to_judge(table, model)[0])):
            return []
        which = f"about {overlap.repeats:,} of the {len(table):,} rows that were checked"
    else:
        return []
    message = (
        f"{name} was trained on {which}, so their outcomes flatter its decisions. The swaps and approval rates stand."
    )
    return [Notice(code="overlaps_training", message=message)]


def _with_derivable(columns: Sequence[Column], version: ModelVersion) -> Mapping[str, Column]:
    return {it.name: it for it in with_foreseen(Recipe.model_validate(version.recipe), columns, version.derived)}


def _check_classes(versions: Sequence[ModelVersion]) -> Iterator[Notice]:
    for it in versions:
        if it.positive_class is None:
            raise InvalidError(
                "replay_needs_two_classes",
                f"A replay approves or declines, and {it.reference} has {len(it.classes)} classes. Compare it instead.",
            )
        if is_good_outcome(it.target, tuple(it.classes), it.classes.index(it.positive_class)):
            message = (
                f"{it.reference} is taken to decline what it labels {quote(it.positive_class)}, which is the good "
                "outcome, so its approvals here are upside down. Train it with `positive_class` set to the bad one."
            )
            yield Notice(code="positive_class_is_good", message=message)


def _same_file_warnings(versions: Sequence[ModelVersion], sha256: str) -> list[Notice]:
    trained_on_it = dict.fromkeys(it.reference for it in versions if it.dataset and it.dataset.sha256 == sha256)
    message = (
        f"These are the rows that {' and '.join(trained_on_it)} learnt from, so their outcomes flatter the decisions. "
        "The swaps and approval rates stand."
    )
    return [Notice(code="judged_on_training_rows", message=message)] if trained_on_it else []
