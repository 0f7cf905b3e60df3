"""Choosing rows by conditions."""

from datetime import date

import pytest
from pydantic import ValidationError

from oddsmith.errors import InvalidError
from oddsmith.tabular.conditions import Condition
from oddsmith.tabular.subsets import subset
from tests.tabular.support import Read, as_labels, as_written, read

PARENT = read(
    "rate,region,opened,branch,late\n"
    "5%,EU,01/02/2024,007,true\n"
    "7%,NA,13/02/2024,010,false\n"
    ",eu,02/03/2024 10:30,007,false\n"
    "9%,Asia,,120,false\n"
    "oops,EU,02/03/2024,120,false\n"
)


def choose(*conditions):
    where = [Condition(**dict(zip(("column", "op", "value"), each, strict=False))) for each in conditions]
    table, profile = subset(PARENT.table, PARENT.profile, where)
    return Read(profile, table)


@pytest.mark.parametrize(
    ("condition", "lines"),
    [
        (("rate", ">=", 7), [3, 5]),
        (("rate", "<", "7,5"), [2, 3]),
        (("rate", "!=", 7), [2, 5]),
        (("rate", "in", [5, 9.0]), [2, 5]),
        (("rate", "missing"), [4]),
        (("rate", "present"), [2, 3, 5, 6]),
        (("region", "=", "eu"), [2, 4, 6]),
        (("region", "!=", "EU"), [5]),
        (("opened", "<=", "2024-02-13"), [2, 3]),
        (("opened", "=", "2024-03-02"), [4, 6]),
        (("branch", "in", [7, "010"]), [2, 3, 4]),
        (("branch", ">", 10), [5, 6]),
        (("late", "=", True), [2]),
    ],
)
def test_the_rows_that_meet_a_condition(condition, lines):
    assert choose(condition).table.lines.tolist() == lines


def test_a_subset_is_read_as_its_parent_and_summarised_by_itself():
    found = choose(("branch", "=", "007"), ("opened", "present"))
    rate, region, opened, *_ = found.profile.columns
    assert (rate.max, rate.missing, rate.strays, region.levels, opened.latest) == (5, 1, 0, {"EU": 2}, date(2024, 3, 2))
    assert found.table.dates("opened")[0].item() == date(2024, 2, 1)
    assert as_written(found.table, "rate") == ["5%", None]
    assert as_labels(found.table.written_labels("region")) == ["EU", "eu"]
    assert found.profile.reading == PARENT.profile.reading
    assert set(PARENT.warnings) - set(found.warnings) == {"stray_values"}


def test_blanks_and_unknown_levels_are_warned_of():
    assert "2 rows" in choose(("rate", ">", 0)).warnings["blanks_left_out"]
    assert "'Europe'" in choose(("region", "!=", "Europe")).warnings["unknown_level"]


@pytest.mark.parametrize(
    ("condition", "code", "named"),
    [
        (("rates", ">", 1), "unknown_column", "'rates'"),
        (("rate", ">", 99), "no_rows", "rate > 99"),
        (("region", "=", "Europe"), "no_rows", "'Asia', 'EU'"),
        (("rate", ">", "high"), "wrong_type", "'high'"),
        (("rate", ">", "1,500"), "wrong_type", "'1,500'"),
        (("rate", "=", True), "wrong_type", "True"),
        (("region", "<", "F"), "wrong_type", "no order"),
        (("region", "=", 1), "wrong_type", "not numbers"),
        (("opened", ">", "01/02/2024"), "wrong_type", "2018-01-31"),
        (("opened", ">", 2024), "wrong_type", "dates"),
    ],
)
def test_a_refused_condition_names_the_cause(condition, code, named):
    with pytest.raises(InvalidError, match=named) as raised:
        choose(condition)
    assert raised.value.code == code


@pytest.mark.parametrize("condition", [("rate", "in", 5), ("rate", "in", []), ("rate", "="), ("rate", "missing", 1)])
def test_a_value_must_suit_its_operator(condition):
    with pytest.raises(ValidationError, match="takes"):
        choose(condition)


def test_a_value_is_never_a_structure():
    with pytest.raises(ValidationError, match="give a number, a level or a date"):
        choose(("rate", "in", [{"$gt": 1}]))
