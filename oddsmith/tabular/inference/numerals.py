"""Numbers as people write them: 1,234.5 and 1.234,5, $12 and 12 €, 7%, and an accountant's (40)."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import polars as pl

from oddsmith.errors import Fault, InvalidError, Notice, listing, quote
from oddsmith.tabular.cells import Cells, coalesce, null_unless, nulls
from oddsmith.tabular.spelling import (
    BARE_NUMBER,
    CURRENCY,
    DURATION_START,
    FULL_WIDTH,
    LONGEST_NUMBER,
    SIGNS,
    THOUSANDS_SEPARATOR,
    DecimalMark,
    hundredth,
    read_duration,
)

# A numeric column with no more values than this may serve as classes or levels, so its spellings are kept.
MAX_SPELLED_VALUES = 100
PLAIN_WHOLE = r"^(0|-?[1-9][0-9]{0,14})$"
_THREE_DECIMALS = r"^-?[1-9][0-9]{0,2}\.[0-9]{3}$"
# Every number has a currency, or else no letter but an exponent's and no dash between digits. Most other text fails.
_LIKE_A_NUMBER = rf"{CURRENCY}|^[^A-Za-z0-9]*[^-A-Za-z]*([eE][^A-Za-z]*)?[^A-Za-z0-9]*$|[\uff01-\uffe6]"


@dataclass(frozen=True)
class Numerals:
    """A column's different spellings, how often each occurs, and its value under each decimal mark (or null)."""

    cells: Cells
    spellings: pl.Series
    counts: pl.Series
    values: dict[DecimalMark, pl.Series]

    @classmethod
    def of(cls, cells: Cells) -> "Numerals":
        if cells.text is None:
            values = dict.fromkeys(BARE_NUMBER, pl.Series(dtype=pl.Float64))
            return cls(cells, pl.Series(dtype=pl.String), pl.Series(dtype=pl.Int64), values)
        spellings, counts = cells.text.drop_nulls().alias("spelling").value_counts()
        return cls(cells, spellings, counts.cast(pl.Int64), _parse(spellings))

    def numbers(self, mark: DecimalMark) -> pl.Series:
        """Each cell's value, or null."""
        given, text = self.cells.numbers, self.cells.text
        if text is None:
            return nulls(self.cells.rows, pl.Float64) if given is None else given
        parsed = text.replace_strict(self.spellings, self.values[mark], default=None, return_dtype=pl.Float64)
        return parsed if given is None else coalesce(given, parsed)

    def as_fractions(self) -> "Numerals":
        """With 12% read as 0.12."""
        percentages = self.is_percent.arg_true()
        values = {
            mark: read.clone().scatter(percentages, read.gather(percentages).map_elements(hundredth, pl.Float64))
            for mark, read in self.values.items()
        }
        return replace(self, values=values)

    def signs(self) -> list[str]:
        """The currency and percent signs in use."""
        return sorted(_half_width(self.spellings).str.extract(f"({CURRENCY}|%)").drop_nulls().unique())

    def rows_of(self, chosen: pl.Series) -> pl.Series:
        """Which cells have one of the `chosen` spellings."""
        if self.cells.text is None or not chosen.any():
            return pl.repeat(False, self.cells.rows, eager=True)
        return self.cells.text.is_in(self.spellings.filter(chosen).implode()).fill_null(False)

    @cached_property
    def is_percent(self) -> pl.Series:
        return self.spellings.str.contains("[%\uff05]")

    @cached_property
    def sole_values(self) -> pl.Series:
        """The value of each spelling that has just one, whichever mark it uses."""
        return null_unless(coalesce(self.values["."], self.values[","]), ~self.ambiguous)

    @cached_property
    def ambiguous(self) -> pl.Series:
        """Which spellings, like 1,234, have a different value under each mark."""
        return (self.values["."] != self.values[","]).fill_null(False)

    @property
    def has_plain_numbers(self) -> bool:
        """Whether any number was written with no mark at all."""
        return self.cells.numbers is not None or self.spellings.str.contains(PLAIN_WHOLE).any()

    @cached_property
    def evident_mark(self) -> DecimalMark | None:
        """The mark that the column's own cells call for. One typo among many like 1,234 is no evidence."""
        if self.cells.mark or self.cells.text is None:
            return self.cells.mark
        point, comma = (values.is_not_null() for values in self.values.values())
        for_point, for_comma = (int(self.counts.filter(sole).sum()) for sole in (point & ~comma, comma & ~point))
        if for_point == for_comma == 0 or 50 * max(for_point, for_comma) < self.counts.filter(self.ambiguous).sum():
            return None
        return "." if for_point >= for_comma else ","


def shown_marks(columns: Mapping[str, Numerals], given: DecimalMark | None) -> dict[str, DecimalMark | None]:
    """Each numeric column's decimal mark: as given, or from its own cells, or from the rest of the file."""
    if given:
        return dict.fromkeys(columns, given)
    evident = {column.evident_mark for column in columns.values()} - {None}
    shared = evident.pop() if len(evident) == 1 else None
    return {name: column.evident_mark or shared for name, column in columns.items()}


def check_unshown_marks(
    columns: Mapping[str, Numerals], marks: Mapping[str, DecimalMark | None], delimiter: str | None
) -> list[Notice]:
    """Where no mark is shown, a point is assumed. That is refused, or warned of, if it may well be wrong."""
    evident = set(marks.values())
    grouped, pointed = [], []
    for name, column in columns.items():
        if marks[name] or not column.ambiguous.any():
            continue
        doubtful = column.spellings.filter(column.ambiguous).sort()
        has_commas = doubtful.str.contains(",", literal=True).any()
        if "," in evident or delimiter == ";" or (has_commas and delimiter != ","):
            found = f"{quote(doubtful[0])} could have a decimal mark or a thousands separator"
            raise InvalidError(
                "ambiguous_numbers",
                f"In column {quote(name)}, {found}, and the rest of the file does not say which. "
                "Give `decimal=,` or `decimal=.`.",
                [Fault(column=name, message=f"{found}.")],
            )
        if has_commas:
            grouped.append(name)
        # Between commas a point is decimal, unless the column looks like 800, 1.200, 25.000.
        elif delimiter != "," or column.has_plain_numbers:
            pointed.append(name)
    assumptions = [
        (grouped, "the comma in values like 1,234 was taken to group thousands. If it is a decimal comma"),
        (pointed, "the point in values like 1.234 was taken to be decimal. If it groups thousands"),
    ]
    said = [f"In {listing(names)}, {taken}, upload again with `decimal=,`." for names, taken in assumptions if names]
    return [Notice(code="decimal_assumed", message=" ".join(said))] if said else []


def _parse(spellings: pl.Series) -> dict[DecimalMark, pl.Series]:
    """`read_numeral` and `read_duration`, for a whole column of unpadded text."""
    if spellings.str.contains(_THREE_DECIMALS).all():  # The usual doubt in a request, so worth a shortcut.
        with_point = spellings.cast(pl.Float64)
        return {".": with_point, ",": pl.Series(np.rint(1000 * with_point.to_numpy()))}
    if spellings.str.contains(DURATION_START).any():  # Only beside those is 12:00:00 a duration.
        days = pl.Series(list(map(read_duration, spellings)), dtype=pl.Float64)
        return {mark: coalesce(days, values) for mark, values in _parse_numerals(spellings).items()}
    return _parse_numerals(spellings)


def _parse_numerals(spellings: pl.Series) -> dict[DecimalMark, pl.Series]:
    hopeful = spellings.str.contains(_LIKE_A_NUMBER)
    if not hopeful.any():
        return dict.fromkeys(BARE_NUMBER, nulls(len(spellings), pl.Float64))
    bare = null_unless(spellings, hopeful & (spellings.str.len_chars() <= LONGEST_NUMBER))
    if bare.str.contains(r"[^-+.,0-9eE]|-$").any():
        bare = _half_width(bare)
        for pattern, replacement in SIGNS:
            bare = bare.str.replace(pattern, replacement.format("${1}"))
    return {mark: _values(bare, mark) for mark in BARE_NUMBER}


def _values(bare: pl.Series, mark: DecimalMark) -> pl.Series:
    plain = null_unless(bare, bare.str.contains(BARE_NUMBER[mark]))
    if plain.str.contains(r"['’\s]").any():
        plain = plain.str.replace_all(THOUSANDS_SEPARATOR[mark], "")
    plain = plain.str.replace_all("," if mark == "." else ".", "", literal=True)  # Far quicker than a pattern.
    values = (plain if mark == "." else plain.str.replace(",", ".", literal=True)).cast(pl.Float64, strict=False)
    return null_unless(values, values.is_finite())


def _half_width(text: pl.Series) -> pl.Series:
    return text.str.replace_many(FULL_WIDTH) if text.str.contains("[\uff01-\uffe6]").any() else text
