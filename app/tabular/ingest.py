"""The one path from an uploaded file to a stored table and its profile."""

from collections import Counter
from pathlib import Path

from app.errors import Fault, InvalidError, listing
from app.limits import Limits
from app.parallel import parallel_map
from app.tabular.inference.columns import Draft, TypedColumn
from app.tabular.inference.kinds import is_numeric
from app.tabular.inference.numerals import settle_marks
from app.tabular.options import ColumnType, DecimalMark, ReadOptions
from app.tabular.profile import Profile
from app.tabular.raw import missing_spellings
from app.tabular.readers.formats import read_file
from app.tabular.readers.header import no_table
from app.tabular.readers.tidy import total_row_warnings, unique_names, without_blanks
from app.tabular.table import Table


def ingest(source: Path, destination: Path, options: ReadOptions, limits: Limits) -> Profile:
    """Reads `source`, whatever its format, and writes it to `destination` for `Table.open`."""
    raw = without_blanks(read_file(source, options, limits))
    if not raw.columns or not raw.columns[0].rows:
        raise no_table()
    names = unique_names(raw.names)
    given = _given_types(options, names)
    missing = missing_spellings(options.missing_values)

    drafts = list(parallel_map(lambda j: Draft.of(names[j], raw.names[j], raw.columns[j], missing), range(len(names))))
    numeric = {
        draft.name: draft.numerals
        for draft in drafts
        if (given[draft.name] == "numeric" if draft.name in given else is_numeric(draft.numerals))
    }
    marks, mark_warnings = settle_marks(numeric, options.decimal, raw.reading.delimiter)
    votes = Counter(marks.values())
    usual_mark: DecimalMark = options.decimal or ("," if votes[","] > votes["."] else ".")

    def finish(draft: Draft) -> TypedColumn:
        if draft.name in numeric:
            return draft.as_numbers(marks[draft.name], raw.lines, insist=draft.name in given)
        return draft.as_text(given.get(draft.name), usual_mark)

    typed = list(parallel_map(finish, drafts))
    table = Table.of([(each.column, each.cells) for each in typed], raw.columns[0].rows, raw.lines)
    table.write(destination)
    return Profile(
        rows=len(table),
        columns=[each.column for each in typed],
        reading=raw.reading.model_copy(update={"decimal": usual_mark, "missing_values": options.missing_values}),
        warnings=[*raw.warnings, *total_row_warnings(raw), *mark_warnings, *(w for t in typed for w in t.warnings)],
    )


def _given_types(options: ReadOptions, names: list[str]) -> dict[str, ColumnType]:
    given = options.column_types
    if unknown := [name for name in given if name not in names]:
        raise InvalidError(
            "unknown_column",
            f"`types` names {listing(unknown)}, but the file's columns are {listing(names, 30)}.",
            [Fault(column=name, message="There is no such column.") for name in unknown],
        )
    return given
