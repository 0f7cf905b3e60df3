"""Reading dates, and grouping them by period."""

from datetime import date

import numpy as np
import pytest

from oddsmith.errors import InvalidError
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
