"""Numbers as people write them: 1,234.5 and 1.234,5, $12 and 12 €, 7%, and an accountant's (40)."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import polars as pl

from app.errors import Fault, InvalidError, Notice, listing, quote
from app.tabular.options import DecimalMark
from app.tabular.raw import Cells, either, nulls, only

# A numeric column with no more values than this may serve as classes or levels, so its spellings are kept.
MAX_SPELLED_VALUES = 100
PLAIN_WHOLE = r"^(0|-?[1-9][0-9]{0,14})$"

_CURRENCY = r"(?:(?:US|CA|AU|NZ|HK|[RAC])?\p{Sc}|USD|EUR|GBP|CHF|JPY|CAD|AUD|INR|SEK|NOK|DKK|PLN|kr\.?|zł)"
_SIGNS = [
    (r"[−–]", "-"),
    (rf"^(?:{_CURRENCY}\s*-|-\s*{_CURRENCY})$", "0"),  # Zero, in Excel's accounting format.
    (rf"^([-+(]?)\s*{_CURRENCY}\s*", "${1}"),
    (rf"\s*(?:{_CURRENCY}|%)(\)?)$", "${1}"),
    (r"^\((.+)\)$", "-${1}"),
    (r"^(.+[.,][0-9]+)-$", "-${1}"),
]


@dataclass(frozen=True)
class Numerals:
    """A column's different spellings, how often each occurs, and its value under each decimal mark (or null)."""

    cells: Cells
    spellings: pl.Series
    counts: pl.Series
    values: dict[DecimalMark, pl.Series]

    @classmethod
    def of(cls, cells: Cells) -> "Numerals":
        text = pl.Series(dtype=pl.String) if cells.text is None else cells.text.drop_nulls()
        spellings, counts = text.alias("spelling").value_counts()
        return cls(cells, spellings, counts.cast(pl.Int64), _parse(spellings))

    def numbers(self, mark: DecimalMark) -> pl.Series:
        """Each cell's value, or null."""
        given, text = self.cells.numbers, self.cells.text
        if text is None:
            return nulls(self.cells.rows, pl.Float64) if given is None else given
        parsed = text.replace_strict(self.spellings, self.values[mark], default=None, return_dtype=pl.Float64)
        return parsed if given is None else either(given, parsed)

    def signs(self) -> list[str]:
        """The currency and percent signs in use."""
        return sorted(self.spellings.str.extract(f"({_CURRENCY}|%)").drop_nulls().unique())

    @cached_property
    def ambiguous(self) -> pl.Series:
        """Which spellings, like 1,234, have a different value under each mark."""
        return (self.values["."] != self.values[","]).fill_null(False)

    @cached_property
    def evident_mark(self) -> DecimalMark | None:
        """The mark that the column's own cells call for. One typo among many like 1,234 is no evidence."""
        if self.cells.mark:
            return self.cells.mark
        point, comma = (values.is_not_null() for values in self.values.values())
        for_point, for_comma = (int(self.counts.filter(sole).sum()) for sole in (point & ~comma, comma & ~point))
        if for_point == for_comma == 0 or 50 * max(for_point, for_comma) < self.counts.filter(self.ambiguous).sum():
            return None
        return "." if for_point >= for_comma else ","


def settle_marks(
    columns: Mapping[str, Numerals], given: DecimalMark | None, delimiter: str | None
) -> tuple[dict[str, DecimalMark], list[Notice]]:
    """Each numeric column's decimal mark: as given, or from its own cells, or from the rest of the file."""
    if given:
        return dict.fromkeys(columns, given), []
    evident = {column.evident_mark for column in columns.values()} - {None}
    shared = evident.pop() if len(evident) == 1 else None
    marks: dict[str, DecimalMark] = {name: column.evident_mark or shared or "." for name, column in columns.items()}
    if shared:
        return marks, []

    grouped = []
    for name, column in columns.items():
        doubtful = column.spellings.filter(column.ambiguous).sort()
        has_commas = doubtful.str.contains(",", literal=True).any()
        if column.evident_mark or doubtful.is_empty() or not (has_commas or delimiter == ";" or "," in evident):
            continue
        if delimiter != "," or "," in evident:
            found = f"{quote(doubtful[0])} could have a decimal mark or a thousands separator"
            raise InvalidError(
                "ambiguous_numbers",
                f"In column {quote(name)}, {found}, and the rest of the file does not say which. "
                "Give `decimal=,` or `decimal=.`.",
                [Fault(column=name, message=f"{found}.")],
            )
        grouped.append(name)
    message = (
        f"In {listing(grouped)}, the comma in values like 1,234 was taken to group thousands. "
        "If it is a decimal comma, upload again with `decimal=,`."
    )
    return marks, [Notice(code="decimal_assumed", message=message)] if grouped else []


def _parse(spellings: pl.Series) -> dict[DecimalMark, pl.Series]:
    if not spellings.str.contains("[0-9]").any():
        return dict.fromkeys((".", ","), nulls(len(spellings), pl.Float64))
    if spellings.str.contains(r"[^-+.,0-9eE]|-$").any():
        for pattern, replacement in _SIGNS:
            spellings = spellings.str.replace(pattern, replacement)
    return {".": _values(spellings, ".", ","), ",": _values(spellings, ",", ".")}


def _values(bare: pl.Series, mark: str, other: str) -> pl.Series:
    group = rf"[{other}'’\s]"
    # Thousands come in threes, or as in India's 12,34,567.
    whole = rf"[0-9]+|[1-9][0-9]{{0,2}}({group}[0-9]{{3}})+|[1-9][0-9]?(,[0-9]{{2}})+{group}[0-9]{{3}}"
    valid = bare.str.contains(rf"^[-+]?(({whole})([{mark}][0-9]*)?|[{mark}][0-9]+)([eE][-+]?[0-9]+)?$")
    plain = only(bare, valid).str.replace_all(group, "").str.replace(mark, ".", literal=True)
    values = plain.cast(pl.Float64, strict=False)
    return only(values, values.is_finite())
