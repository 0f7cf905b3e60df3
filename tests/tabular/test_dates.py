"""Reading dates, and grouping them by period."""

from datetime import date

import numpy as np
import pytest

from oddsmith.errors import InvalidError
from oddsmith.scoring.inputs.cells import Blanks
from oddsmith.scoring.inputs.dates import DateReader, DateReading
from oddsmith.tabular.periods import label_periods
from tests.tabular.support import as_labels, read_column


def dates_of(cells, **options):
    return read_column(cells, **options).table.dates("x").tolist()


@pytest.mark.parametrize(
    "cell",
    [
        "2024-01-31",
        "2024/1/31",
        "2024-01-31T23:41:07-05:00",
        "2024-01-31 09:41:07.123 UTC",
        "20240131",
        "31/01/2024",
        "1/31/24 9:05 PM",
        "31.01.2024",
        "31 January 2024",
        "31-Jan-24",
        "31JAN2024:10:00:00",
        "Wed, Jan 31st, 2024",
    ],
)
def test_a_date_as_people_write_it(cell):
    found = read_column([cell, ""])
    assert found.table.dates("x").tolist() == [date(2024, 1, 31), None]
    assert (found.types["x"], found.profile.columns[0].latest) == ("date", date(2024, 1, 31))


@pytest.mark.parametrize("cell", ["1998-10", "10/1998", "Oct-1998", "Oct-98", "199810", "1998-Q4"])
def test_a_month_or_a_quarter_is_its_first_day(cell):
    assert dates_of([cell]) == [date(1998, 10, 1)]


def test_the_column_or_the_caller_says_whether_the_day_comes_first():
    assert dates_of(["01/02/2024", "13/02/2024"])[0] == dates_of(["01.02.2024"])[0] == date(2024, 2, 1)
    assert dates_of(["01/02/2024", "02/13/2024"])[0] == date(2024, 1, 2)
    assert dates_of(["01/02/2024"], date_order="day-first") == [date(2024, 2, 1)]


@pytest.mark.parametrize(
    ("cells", "code"),
    [
        (["02/02/2024", "01/02/2024"], "ambiguous_dates"),
        (["02/02/2024", "13/02/2024", "02/13/2024"], "ambiguous_dates"),
        (["2024-02-29", "2023-02-29"], "not_a_date"),
        (["2024-02-29", "0000-01-01"], "not_a_date"),
        (["2024-02-29", "soon"], "not_a_date"),
    ],
)
def test_a_doubtful_date_is_refused_by_its_line(cells, code):
    assert read_column(cells).profile.columns[0].earliest is None
    with pytest.raises(InvalidError, match=f"'{cells[1]}' on line 3") as raised:
        dates_of(cells)
    assert raised.value.code == code


def years_of(cells, **options):
    return [day.year for day in dates_of(cells, **options)]


def test_a_late_year_goes_back_a_century_among_as_many_old_ones():
    cells = ["Jan-62", "Dec-99", "Mar-05"]
    assert years_of(cells) == [1962, 1999, 2005]
    assert "century_assumed" in read_column(cells).warnings
    assert years_of(cells, two_digit_years="future") == [2062, 1999, 2005]
    assert not read_column(cells[1:]).warnings


def test_late_years_are_otherwise_unsettled():
    cells = ["31/01/62", "31/01/62", "31/12/99"]
    with pytest.raises(InvalidError, match="two_digit_years=past"):
        dates_of(cells)
    assert years_of(cells, two_digit_years="past") == [1962, 1962, 1999]


def test_a_stored_year_does_not_move_as_time_passes():
    column = read_column(["Jan-20"], two_digit_years="past").profile.columns[0]
    assert column.model_copy(update={"upload_year": 2019}).date_rules.read("Jan-20") == date(1920, 1, 1)


def test_serials_are_dates_when_asked_for():
    cells = ["45322", "45323.75", "9133", "2024-03-01"]
    assert dates_of(cells, types=["x:date"]) == [
        date(2024, 1, 31),
        date(2024, 2, 1),
        date(1925, 1, 1),
        date(2024, 3, 1),
    ]
    with pytest.raises(InvalidError, match="types=x:date"):
        dates_of(cells[:2])
    with pytest.raises(InvalidError, match="not a date"):
        dates_of(["2018", "2019"], types=["x:date"])


def days(*day):
    return (date(*day) - date(1970, 1, 1)).days


@pytest.mark.parametrize(
    "cell", ["2024-02-01", " 01/02/2024", "2024-02-01T23:59:00-08:00", 20240201, 20240201.0, date(2024, 2, 1)]
)
def test_a_request_is_read_as_training_was(cell):
    found = read_column(["01/02/2024", "13/02/2024", ""])
    reader = DateReader(DateReading.of(found.table.columns["x"]), Blanks())
    assert reader.read(cell) == found.table.days("x")[0] == days(2024, 2, 1)
    assert np.isnan([found.table.days("x")[2], reader.read(None), reader.read("NA"), reader.read(np.nan)]).all()


@pytest.mark.parametrize(
    ("cell", "cause"),
    [("01/02/2024", "day or the month"), ("Jan-62", "century"), (45322, "not a date"), (True, "not a date")],
)
def test_what_training_left_unsettled_is_refused(cell, cause):
    reader = DateReader(DateReading(), Blanks())
    assert reader.read(cell) is None
    assert cause in reader.complaint(cell)


def test_a_table_keeps_its_own_order_and_takes_the_models_century():
    column = read_column(["01/02/62", "13/02/99"]).table.columns["x"]
    reader = DateReader(DateReading(order="month-first", two_digit_years="future"), Blanks())
    assert reader.for_column(column).read("01/02/62") == days(2062, 2, 1)


@pytest.mark.parametrize(
    ("period", "expected"),
    [
        ("day", ["2021-04-01", "2021-01-03", "2020-12-31"]),
        ("week", ["2021-W13", "2020-W53", "2020-W53"]),
        ("month", ["2021-04", "2021-01", "2020-12"]),
        ("quarter", ["2021-Q2", "2021-Q1", "2020-Q4"]),
        ("year", ["2021", "2021", "2020"]),
    ],
)
def test_periods_come_oldest_first(period, expected):
    dates = np.array(["NaT", "2021-04-01", "2021-01-03", "2020-12-31"], "datetime64[D]")
    labels = label_periods(dates, period)
    assert (as_labels(labels), list(labels.levels)) == ([None, *expected], sorted(set(expected)))
    assert as_labels(label_periods(dates[:1], period)) == [None]
