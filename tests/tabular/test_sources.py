"""Flags, durations and dates mean the same whichever program wrote them."""

from datetime import date, datetime, timedelta

import duckdb
import pandas as pd
import polars as pl
import pyreadstat
import pytest

from oddsmith import tables
from oddsmith.records import plain_records
from oddsmith.tabular.ingest import from_frame
from oddsmith.tabular.spelling import flag_aliases
from tests.tabular.support import (
    as_csv,
    as_old_workbook,
    as_statistical,
    as_workbook,
    read,
    read_column,
    refusal,
    saved,
)

SPSS_DAY = (date(2015, 4, 1) - date(1582, 10, 14)).days
WRITERS = {"dta": pyreadstat.write_dta, "xpt": pyreadstat.write_xport, "sav": pyreadstat.write_sav}


def formatted(ending, shown_as, counts):
    rows = [["x", "y"], *([count, "a"] for count in counts)]
    return read(as_statistical(WRITERS[ending], rows, variable_format={"x": shown_as}))


@pytest.mark.parametrize(
    ("ending", "shown_as", "count", "day"),
    [
        ("dta", "%tm", 663, "2015-04-01"),
        ("dta", "%tq", 221, "2015-04-01"),
        ("dta", "%th", -1, "1959-07-01"),
        ("dta", "%ty", 2015, "2015-01-01"),
        ("dta", "%tw", 2861, "2015-01-08"),
        ("dta", "%tdDD/NN/CCYY", 20179, "2015-04-01"),
        ("dta", "%tcCCYY.NN.DD_HH:MM", 20179.5 * 86_400_000, "2015-04-01 12:00:00"),
        ("xpt", "MONYY7.", 20179, "2015-04-01"),
        ("xpt", "YYMMN6.", 20179, "2015-04-01"),
        ("xpt", "YYQ6.", 20179, "2015-04-01"),
        ("xpt", "DTDATE9.", 20179 * 86_400, "2015-04-01"),
        ("xpt", "TIME8.", 45_000, "12:30:00"),
        ("sav", "MOYR8", SPSS_DAY * 86_400, "2015-04-01"),
        ("sav", "QYR8", SPSS_DAY * 86_400, "2015-04-01"),
    ],
)
def test_a_statistical_files_formatted_number_is_a_date(ending, shown_as, count, day):
    found = formatted(ending, shown_as, [float(count), None])
    assert (found.types["x"], found.values["x"]) == ("date", [day, None])


def test_other_formats_stay_numbers_and_a_count_past_any_year_stays_visible():
    assert formatted("xpt", "YEARS8.", [3.0]).values["x"] == [3]
    assert formatted("dta", "%td", [0.0] * 9 + [1e30]).values["x"][-2:] == ["1960-01-01", "1e+30"]


def extension(name, values, metadata=""):
    stored = pl.Series(values)
    frame = pl.DataFrame({"x": stored.ext.to(pl.Extension(name, stored.dtype, metadata)), "y": "a"})
    return saved(frame.write_parquet)


@pytest.mark.parametrize("frequency", ["M", "Q-DEC", "Q-MAR", "Y-DEC", "Y-JUN", "W-SUN", "W-WED", "D", "h"])
def test_a_period_is_its_first_day(frequency):
    periods = pd.period_range("1969-11-30", periods=20, freq=frequency)
    found = read(extension("pandas.period", [*periods.asi8.tolist(), None], f'{{"freq": "{frequency}"}}'))
    in_memory, _ = from_frame(tables.to_polars(pd.DataFrame({"x": periods})))
    assert found.types["x"] == in_memory.columns["x"].type == "date"
    assert found.table.dates("x").tolist() == [*in_memory.dates("x").tolist(), None]
    assert in_memory.dates("x").tolist() == list(periods.start_time.date)


def test_json_is_no_feature_and_an_unknown_period_is_named():
    assert read(extension("arrow.json", ['{"a": 1}', "[]"] * 9)).types == {"x": "identifier", "y": "categorical"}
    assert "'x'" in refusal(extension("pandas.period", [1, 2], '{"freq": "B"}')).detail


DAYS = [90, 1.5, 0, -0.5]
SPANS = [timedelta(days) for days in DAYS]
DURATIONS = {
    "Parquet": lambda: read(saved(pl.DataFrame({"x": SPANS, "y": "a"}).write_parquet)).table,
    "polars": lambda: from_frame(pl.DataFrame({"x": SPANS}))[0],
    "pandas": lambda: from_frame(tables.to_polars(pd.DataFrame({"x": SPANS})))[0],
    "pandas' CSV": lambda: read(pd.DataFrame({"x": SPANS, "y": "a"}).to_csv(index=False)).table,
    "Python's CSV": lambda: read_column(SPANS).table,
    "PostgreSQL's CSV": lambda: read_column(["90 days", "1 day 12:00:00", "00:00:00", "-12:00:00"]).table,
    "ISO 8601": lambda: read_column(["P90D", "P1DT12H", "PT0S", "-PT12H"]).table,
    "xlsx": lambda: read(as_workbook([["x", "y"], *([span, "a"] for span in SPANS)])).table,
    "xls": lambda: read(as_old_workbook([["x", "y"], *([days, "a"] for days in DAYS)], {0: "[h]:mm:ss"})).table,
    "SPSS": lambda: formatted("sav", "DTIME11", [86_400.0 * days for days in DAYS]).table,
}


@pytest.mark.parametrize("source", DURATIONS)
def test_a_duration_is_a_number_of_days(source):
    table = DURATIONS[source]()
    assert (table.columns["x"].type, table.numbers("x").values.tolist()) == ("numeric", DAYS)
    assert table.written("x").numbers.tolist() == DAYS


def test_times_of_day_and_bands_of_days_are_not_durations():
    assert read_column(["09:30:00", "17:05:10"]).types["x"] == "date"
    assert read_column(["0 days", "1-30 days", "90+ days"] * 5).types["x"] == "categorical"


def test_an_interval_whose_months_are_lost_is_no_number(tmp_path):
    duckdb.sql("SELECT INTERVAL 3 MONTH + INTERVAL 2 DAY AS x").write_parquet(str(tmp_path / "table"))
    found = read((tmp_path / "table").read_bytes())
    assert (found.types["x"], list(found.warnings)) == ("identifier", ["unread_intervals"])
    assert found.table.numbers("x").strays


def test_dicts_hold_what_their_frame_does():
    frame = pd.DataFrame(
        {"band": pd.cut([1, 5], [0, 4, 10]), "late": SPANS[:2], "day": [datetime(2024, 1, 31), None]}  # noqa: DTZ001
    )
    assert plain_records(frame.to_dict("records")) == tables.to_records(frame)
    assert tables.to_records(frame)[1] == {"band": "(4, 10]", "late": 1.5, "day": None}


@pytest.mark.parametrize(
    ("cells", "kind", "missing"),
    [(["0", "1", ".", "."], "numeric", 40), (["2024-01-31", "."], "date", 20), (["a", "b", "."], "categorical", 0)],
)
def test_a_lone_point_is_missing_except_among_words(cells, kind, missing):
    column = read_column(cells * 20).profile.columns[0]
    assert (column.type, column.missing) == (kind, missing)


def test_an_infinity_is_a_stray_among_few_numbers():
    column = read_column(["0", "1", "inf", "-Inf"] * 20).profile.columns[0]
    assert (column.type, column.strays) == ("numeric", 40)


LOANS = [["amount", "term", "grade"], *([5000 + 25 * (n % 40), "36 months", "AB"[n % 2]] for n in range(300))]


@pytest.mark.parametrize("position", [20, 280])
@pytest.mark.parametrize(("write", "padding"), [(as_csv, []), (as_csv, ["", ""]), (as_workbook, [])])
def test_a_heading_between_blocks_is_listed(write, padding, position):
    found = read(write([*LOANS[:position], [], ["Loans outside the policy", *padding], *LOANS[position:]]))
    assert (found.values, found.left_out) == (read(as_csv(LOANS)).values, {position + 2: "heading"})
    assert not found.warnings


def test_a_short_line_among_the_rows_is_no_heading():
    assert refusal(as_csv([*LOANS[:20], ["Loans outside the policy"], *LOANS[20:]])).code == "ragged_line"


@pytest.mark.parametrize("ending", ["|Exempt", ""])
def test_a_register_without_a_header_is_told_so(ending):
    lines = [f"2|BANK|{3 + n % 3}|{'Exempt' if n % 4 == 0 else 50_000 + 37 * n}{ending}" for n in range(100)]
    assert refusal("\n".join(lines)).code == "no_header"


@pytest.mark.parametrize(
    ("levels", "pair"),
    [
        (["No", "Yes", "unknown"], ("No", "Yes")),
        (["0.0", "1.0"], ("0.0", "1.0")),
        (["N", "true"], ("N", "true")),
        (["TRUE"], (None, "TRUE")),
        (["0", "1", "2"], (None, None)),
        (["F", "M"], (None, None)),
        (["N", "F", "Y"], (None, None)),
        (["a", "b", "c", "f", "t"], (None, None)),
    ],
)
def test_only_a_flags_levels_take_other_spellings(levels, pair):
    aliases = flag_aliases(levels)
    for false, true in [("false", "true"), "01", "ft", "ny", ("no", "yes")]:
        assert (aliases.get(false), aliases.get(true)) == pair


@pytest.mark.parametrize("unit", ["ms", "us", "ns"])
def test_whole_days_are_exact_in_every_unit(unit):
    spans = pl.Series([*map(timedelta, range(400)), None], dtype=pl.Duration(unit))
    assert from_frame(pl.DataFrame({"x": spans}))[0].numbers("x").values[:-1].tolist() == list(range(400))
