"""Answering a CSV or Arrow body in kind. For child processes: it brings polars into memory."""

import io
from typing import TYPE_CHECKING

from app.limits import Limits
from app.schemas.predictions import TablePredictionSettings
from app.services.context import ServedModel
from app.services.serving.prediction import Answer, check_row_count

if TYPE_CHECKING:
    import polars as pl

    from app.tabular.table import Table


def answer_csv(served: ServedModel, limits: Limits, body: bytes, settings: TablePredictionSettings) -> Answer:
    from app.tabular.export import spreadsheet_safe
    from app.tabular.readers.bodies import read_csv_body

    levels = {feature.name: feature.levels for feature in served.model.features}
    table = read_csv_body(body, levels, settings, limits, imputes=served.model.imputes)
    answers = _predict(served, limits, table, settings.threshold)
    return Answer(spreadsheet_safe(answers).write_csv().encode(), len(answers))


def answer_arrow(served: ServedModel, limits: Limits, body: bytes, settings: TablePredictionSettings) -> Answer:
    import polars as pl

    from app.tabular.readers.bodies import read_arrow_body

    names = [feature.name for feature in served.model.features]
    answers = _predict(served, limits, read_arrow_body(body, names, limits), settings.threshold)
    stream = io.BytesIO()
    answers.write_ipc_stream(stream, compat_level=pl.CompatLevel.oldest())
    return Answer(stream.getvalue(), len(answers))


def _predict(served: ServedModel, limits: Limits, table: "Table", threshold: float | None) -> "pl.DataFrame":
    import polars as pl

    check_row_count(len(table), limits)
    model = served.model
    values = served.binder.checked_table(table)
    labels, probabilities, scores = model.predict(values, threshold)
    columns: dict[str, object] = {"label": pl.Series(model.classes).gather(labels)}
    if model.positive is not None:
        columns["probability"] = probabilities[:, model.positive]
    columns |= {f"probability_{name}": probabilities[:, index] for index, name in enumerate(model.classes)}
    if scores is not None:
        columns["score"] = scores
    outside = model.columns_outside_range(values)
    columns["outside_range"] = pl.repeat(None, len(table), dtype=pl.String, eager=True).scatter(
        list(outside), pl.Series(["; ".join(names) for names in outside.values()], dtype=pl.String)
    )
    return pl.DataFrame(columns)
