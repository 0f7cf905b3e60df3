"""From the bytes of a CSV or Arrow body to those of its reply. For child processes."""

import io
from collections.abc import Callable
from functools import partial
from math import isnan
from typing import Any

import polars as pl

from app.schemas.predictions import TablePredictionSettings
from app.services.decisions import recording
from app.services.decisions.recorder import LogColumns
from app.services.registry.served import ServedModel
from app.services.serving.replies import Reply
from oddsmith.export.frames import as_frame
from oddsmith.limits import Limits
from oddsmith.scoring.answers import Answers, as_list
from oddsmith.scoring.explain.attribution import check_row_limit
from oddsmith.tabular.export import spreadsheet_safe
from oddsmith.tabular.readers.bodies import read_arrow_body, read_csv_body
from oddsmith.tabular.table import Table
from oddsmith.tabular.values import Labels


def answer_csv(
    served: ServedModel, limits: Limits, body: bytes, settings: TablePredictionSettings, log: LogColumns | None
) -> Reply:
    model, wanted = served.model, _wanted(served, log)
    table = read_csv_body(
        body, wanted, settings, limits, imputes=model.schema.answers_empty_rows, column_order=model.reading.column_order
    )
    return _answer(served, limits, table, settings, log, lambda frame: spreadsheet_safe(frame).write_csv().encode())


def answer_arrow(
    served: ServedModel, limits: Limits, body: bytes, settings: TablePredictionSettings, log: LogColumns | None
) -> Reply:
    table = read_arrow_body(body, _wanted(served, log), limits)
    return _answer(served, limits, table, settings, log, _as_arrow)


def _as_arrow(frame: pl.DataFrame) -> bytes:
    stream = io.BytesIO()
    frame.write_ipc_stream(stream, compat_level=pl.CompatLevel.oldest())
    return stream.getvalue()


def _wanted(served: ServedModel, log: LogColumns | None) -> dict[str, tuple[str, ...] | None]:
    """The columns to read, each with its levels, or None for numbers."""
    for_log: dict[str, tuple[str, ...] | None] = dict.fromkeys(log.names if log else (), ())
    return for_log | {column.name: () if column.type == "date" else column.levels for column in served.model.inputs}


def _answer(
    served: ServedModel,
    limits: Limits,
    table: Table,
    settings: TablePredictionSettings,
    log: LogColumns | None,
    write: Callable[[pl.DataFrame], bytes],
) -> Reply:
    limits.check_prediction_rows(len(table))
    check_row_limit(served.model, len(table), limits, asked=False)
    schema = served.model.schema.described_by(settings.missing_words, settings.decimal)
    answers = Answers.of(served.model, schema.read_table(table), settings.threshold)
    frame, entries = as_frame(answers.columns()), None
    if log:
        ids, entries = recording.entries_of(served, log, answers, partial(_sent, table, _wanted(served, log)))
        frame = frame.with_columns(id=pl.Series(ids, dtype=pl.String))
    return Reply(write(frame), len(frame), entries, answers.decision_counts())


def _sent(table: Table, wanted: dict[str, tuple[str, ...] | None], name: str) -> list[Any] | None:
    if name not in table.columns:
        return None
    if wanted[name] is not None:
        return as_list(table.written_labels(name))
    written = table.written(name)
    texts = as_list(Labels(written.codes, written.texts))
    return [text if isnan(number) else number for number, text in zip(written.numbers.tolist(), texts, strict=True)]
