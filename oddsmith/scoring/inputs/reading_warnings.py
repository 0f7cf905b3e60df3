"""Finding where an upload has lost something that a model would have read differently."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from oddsmith.errors import Notice, listing, quote
from oddsmith.scoring.inputs.cells import Blanks, LevelReader
from oddsmith.scoring.inputs.columns import Reader
from oddsmith.scoring.inputs.dates import DateReader
from oddsmith.scoring.inputs.schema import InputSchema
from oddsmith.tabular.profile import Column
from oddsmith.tabular.spelling import missing_spellings

if TYPE_CHECKING:
    from oddsmith.tabular.table import Table


def reading_warnings(schema: InputSchema, table: "Table") -> list[Notice]:
    return [
        Notice(code="reading_differs", message=f"In column {quote(name)}, {loss}")
        for name, reader in schema.readers.items()
        for loss in _losses(reader, table.columns[name], table)
    ]


def _losses(reader: Reader, column: Column, table: "Table") -> Iterator[str]:
    if isinstance(reader, DateReader):
        return
    if isinstance(reader, LevelReader):
        levels = [word for word in missing_spellings(table.missing_values) if word in reader.matcher.exact]
        if levels and column.missing and not column.keeps_spellings:
            yield f"the upload took {listing(levels)} for missing, but the model knows it as a level. Upload it again."
        return
    codes = list(filter(Blanks.of_upload(column, table.missing_values).covers, reader.feature.special))
    if codes and column.missing:
        yield (
            f"the upload took {listing(codes)} for missing, but the model has it as a special code. "
            "Upload it again without that among the missing values."
        )
    if column.percent == "fraction" and reader.trained.percent is None and reader.counts_in_percent:
        yield "the spreadsheet's 12% was read as 0.12. If training had that as 12, save it as plain numbers."
    if not column.keeps_spellings and (column.decimal, reader.trained.decimal) == (".", ","):
        yield "the upload read 1.500 as one and a half, and the training file as 1500. If it has such, upload it again."
    if not column.keeps_spellings and not reader.counts_in_percent and column.percent == "sign":
        yield "the upload read 12% as 12, but the model was trained on fractions. Upload it again."
