"""Feeding a monitor from a log or a dated table. For child processes: it brings polars into memory."""

from collections.abc import Collection

import numpy as np
import polars as pl
from numpy.typing import NDArray
from sqlalchemy import select

from app.services.analysis.training_rows import TrainingRows
from app.services.context import Context
from app.services.decisions.history import PROBABILITY, History, feature_column
from app.services.decisions.selection import Selection
from app.services.jobs.submission import Work
from app.services.registry import datasets, loading, models
from app.services.registry.served import ServedModel
from app.storage.decision_blocks import Layout
from app.storage.tables import VersionRow
from oddsmith.arrays import Ints, Mask
from oddsmith.classifiers.design import UNSEEN
from oddsmith.errors import InvalidError, Notice, quote
from oddsmith.evaluation import outcome_bias
from oddsmith.evaluation.overlap import Overlap, overlap_warning
from oddsmith.metrics.predictions import Predictions
from oddsmith.monitoring.by_period import UNKNOWN, Monitor, ScoredRows
from oddsmith.monitoring.periods import Timeline
from oddsmith.scoring.answers import Answers
from oddsmith.scoring.decision import APPROVE, DECISIONS, DECLINE
from oddsmith.scoring.expressions.tree import columns_behind
from oddsmith.scoring.inputs.reading_warnings import reading_warnings
from oddsmith.scoring.model import Model
from oddsmith.scoring.plan import log_odds_of
from oddsmith.tabular.periods import Period, label_periods
from oddsmith.tabular.table import Table
from oddsmith.training.derived import with_derived
from oddsmith.training.preparation import cases_to_judge, read_weights

_BLOCK_ROWS = 2**16


def of_log(work: Work, served: ServedModel, selection: Selection, period: Period) -> Timeline:
    """The answers as they were given. In each period an id counts once, by its latest decision."""
    history, classes = History.of(work, selection), served.model.classes
    periods, ids = label_periods(history.days(), period), history.column("id")
    monitor = Monitor(periods.levels, classes, served.model.positive)
    y = _codes(history.outcomes_of(ids).cast(pl.String), classes)
    latest = np.empty(len(ids), dtype=bool)
    for code in range(len(periods.levels)):
        rows = np.flatnonzero(periods.codes == code)
        latest[rows] = ids.gather(rows).is_last_distinct()

    layouts = {version: layout for version, layout in history.layouts.items() if layout.classes == classes}
    kept = _kept_versions(work.context, served.name, layouts)
    for within, page in history.pages():
        for version, layout in layouts.items():
            if len(rows := np.flatnonzero(latest[within] & (page["version"] == version).to_numpy())):
                logged = _logged_rows(page[rows], layout, periods.codes[within][rows], y[within][rows])
                if model := kept.get(version):  # The log has its inputs, and drift is of its features.
                    values = model.lineage.apply(logged.values)
                    logged = logged._replace(values=values, unread=np.zeros(values.shape, dtype=bool))
                monitor.add(version, model, logged)
    warnings = _version_warnings(served, history.layouts.keys() - layouts, layouts.keys() - kept)
    warnings += outcome_bias.approved_only(history.column("declined").to_numpy()[latest], y[latest] != UNKNOWN)
    versions = history.column("version").to_numpy()
    for version, model in kept.items():
        answered = ids.filter(latest & (versions == version))
        warnings += _ids_trained_on(work.context, f"{served.name}@{version}", model, answered, history.id_column)
    return monitor.timeline(warnings)


def of_dataset(work: Work, served: ServedModel, dataset_id: str, date_column: str, period: Period) -> Timeline:
    """The version's answers to the rows, a block at a time."""
    model, recipe = served.model, served.model.recipe
    roles = [recipe.target, recipe.weight_column or ""]
    table = datasets.open_table(work.context, dataset_id, [date_column, *columns_behind(roles, model.derived)])
    table = with_derived(table, recipe, roles)
    periods = label_periods(table.dates(date_column), period)
    if not len(dated := np.flatnonzero(periods.codes >= 0)):
        raise InvalidError("no_dates", f"Column {quote(date_column)} is blank in every row. Name a column of dates.")
    monitor = Monitor(periods.levels, model.classes, model.positive)
    has_target = recipe.target in table.columns
    y = model.schema.read_classes(table, recipe.target, model.classes) if has_target else np.full(len(table), UNKNOWN)
    weights = read_weights(table, recipe, dated)

    warnings = _table_warnings(len(table) - len(dated), date_column, None if has_target else recipe.target)
    is_judged = np.zeros(len(table), dtype=np.bool_)
    for offset in range(0, len(table), _BLOCK_ROWS):
        block = datasets.open_table(work.context, dataset_id, model.schema.names, offset, _BLOCK_ROWS)
        within = slice(*dated.searchsorted([offset, offset + _BLOCK_ROWS]))
        if len(rows := dated[within]):
            scored = _scored_rows(
                model, block.filter(periods.codes[offset : offset + len(block)] >= 0), periods.codes[rows], y[rows]
            )
            is_judged[rows] = scored.scored & (scored.y != UNKNOWN)
            monitor.add(served.version, model, scored._replace(weights=None if weights is None else weights[within]))
        warnings += reading_warnings(model.schema, block)
        work.progress((offset + len(block)) / len(table))
    return monitor.timeline(list(dict.fromkeys([*_flattery(work.context, served, dataset_id, is_judged), *warnings])))


def _flattery(context: Context, served: ServedModel, dataset_id: str, is_judged: Mask) -> list[Notice]:
    """Warns where the rows that have outcomes are not a fair test: only the approved, or rows that were trained on."""
    if not is_judged.any():
        return []
    version, dataset = models.get(context, f"{served.name}@{served.version}"), datasets.get(context, dataset_id)
    warnings = outcome_bias.inherited(dataset.warnings)
    if trained_on := TrainingRows.of(context, version, served.model):
        table = datasets.open_table(context, dataset_id)
        table = table if is_judged.all() else table.filter(is_judged)
        warnings += trained_on.overlap_warnings(
            version.reference, dataset, table, cases_to_judge(table, served.model)[0]
        )
    return warnings


def _ids_trained_on(
    context: Context, reference: str, model: Model, answered: pl.Series, id_column: str
) -> list[Notice]:
    trained_on = TrainingRows.of(context, models.get(context, reference), model)
    known = trained_on.logged_ids(id_column) if trained_on else set()
    repeats = int(answered.is_in(list(known)).sum()) if known else 0
    return [overlap_warning(Overlap(same_ids=repeats), len(answered), reference)] if repeats else []


def _scored_rows(model: Model, table: Table, periods: NDArray[np.int32], y: Ints) -> ScoredRows:
    rows = model.schema.read_table(table)
    unread = np.zeros(rows.values.shape, dtype=bool)
    for j, name in enumerate(model.feature_names):
        unread[list(rows.unread.get(name, ())), j] = True
    predictions = model.predict_unchecked(np.where(rows.faulty[:, None], model.typical_values, rows.values))
    scored = ~(rows.faulty | predictions.overflowed())
    predictions = model.with_log_odds(np.where(scored[:, None], rows.values, model.typical_values), predictions)
    decisions = Answers(model, rows.inputs, rows.values, predictions, model.threshold).decisions
    return ScoredRows(periods, rows.values, unread & np.isnan(rows.values), predictions, scored, y, decisions)


def _logged_rows(frame: pl.DataFrame, layout: Layout, periods: NDArray[np.int32], y: Ints) -> ScoredRows:
    values = np.empty((len(frame), len(layout.inputs)), order="F")
    for j, (name, levels) in enumerate(layout.inputs.items()):
        cells = frame[feature_column(name, levels)]
        values[:, j] = cells if levels is None else np.where(cells.is_null(), np.nan, _codes(cells, levels, UNSEEN))
    probabilities = np.column_stack([frame[PROBABILITY + name] for name in layout.classes])
    log_odds = None if layout.positive is None else log_odds_of(probabilities)
    predictions = Predictions(_codes(frame["label"], layout.classes), probabilities, None, log_odds=log_odds)
    decisions = np.where(frame["declined"], DECLINE, _codes(frame["decision"], DECISIONS, APPROVE))
    return ScoredRows(
        periods, values, np.zeros(values.shape, dtype=bool), predictions, np.ones(len(y), dtype=bool), y, decisions
    )


def _codes(cells: pl.Series, levels: tuple[str, ...], other: float = UNKNOWN) -> Ints:
    """Each cell's index among the levels, or `other`."""
    return cells.cast(pl.Enum(levels), strict=False).to_physical().cast(pl.Int64).fill_null(int(other)).to_numpy()


def _kept_versions(context: Context, name: str, versions: Collection[int]) -> dict[int, Model]:
    with context.store.read() as session:
        kept = select(VersionRow.version, VersionRow.id).where(
            VersionRow.name == name, VersionRow.version.in_(versions)
        )
        rows = session.execute(kept).all()
    return {version: loading.load(context, version_id).model for version, version_id in rows}


def _version_warnings(served: ServedModel, unlike: Collection[int], deleted: Collection[int]) -> list[Notice]:
    warnings = [
        Notice(
            code="other_classes",
            message=f"The decisions of version {version} are left out, as its classes are not those of version "
            f"{served.version}. Report on {served.name}@{version} to see them.",
        )
        for version in sorted(unlike)
    ]
    return warnings + [
        Notice(
            code="version_deleted",
            message=f"Version {version} has been deleted, so its decisions count in every figure but the stability "
            "indices, which need its training rows.",
        )
        for version in sorted(deleted)
    ]


def _table_warnings(undated: int, date_column: str, absent_target: str | None) -> list[Notice]:
    warnings = []
    if undated:
        message = f"{undated:,} rows are left out, as their {quote(date_column)} is blank."
        warnings.append(Notice(code="rows_undated", message=message))
    if absent_target is not None:
        message = f"The dataset has no column {quote(absent_target)}, so no outcome is known."
        warnings.append(Notice(code="no_outcomes", message=message))
    return warnings
