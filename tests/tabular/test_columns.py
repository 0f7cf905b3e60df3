"""What cells mean: numbers, levels, missing values, and each column's type."""

import random

import pytest

from tests.tabular.support import read, read_column, refusal

AMOUNTS = [f"{3.5 * number}" for number in range(50)]


@pytest.mark.parametrize(
    ("cell", "value"),
    [
        ("1,234.5", 1234.5),
        ("1.234,5", 1234.5),
        ("1 234,5", 1234.5),
        ("1'234.50", 1234.5),
        ("12,34,567", 1234567),
        ("1.234.567", 1234567),
        ("0,125", 0.125),
        ("-$3.50", -3.5),
        ("$(40)", -40),
        ("12,5 €", 12.5),
        ("USD 7", 7),
        ("−2", -2),
        ("12.5%", 12.5),
        ("1,5E-03", 0.0015),
    ],
)
def test_a_number_as_people_write_it(cell, value):
    assert read_column([cell], delimiter="\t").values["x"] == [value]


@pytest.mark.parametrize(("other", "value"), [("2,5", 1.234), ("2.5", 1234)])
def test_a_doubtful_column_is_settled_by_the_rest_of_the_file(other, value):
    assert read(f"x\tz\n1,234\t{other}\n").values["x"] == [value]


@pytest.mark.parametrize("cell", ["1,234", "1.234"])
def test_or_else_the_refusal_names_the_override(cell):
    content = f"x;y\n{cell};a\n"
    assert "decimal=" in refusal(content).detail
    assert read(content, decimal=cell[1]).values["x"] == [1.234]


def test_between_commas_a_comma_groups_thousands_with_a_warning():
    found = read_column(["1,234"])
    assert found.values["x"] == [1234]
    assert "decimal=," in found.warnings["decimal_assumed"]


@pytest.mark.parametrize(
    ("cells", "delimiter", "thousands"),
    [(["800", "1.200", "25.000"], ",", [800, 1200, 25000]), (["1.200", "25.000"], "\t", [1200, 25000])],
)
def test_a_point_that_may_group_thousands_draws_a_warning(cells, delimiter, thousands):
    found = read_column(cells, delimiter=delimiter)
    assert found.values["x"] == [float(cell) for cell in cells]
    assert "decimal=," in found.warnings["decimal_assumed"]
    told = read_column(cells, delimiter=delimiter, decimal=",")
    assert (told.values["x"], told.warnings) == (thousands, {})


@pytest.mark.parametrize("cells", [["1.200", "25.000"], ["800", "1.200", "2.5"], ["800", "1.200", "0.125"]])
def test_a_point_that_is_plainly_decimal_draws_none(cells):
    assert read_column(cells).warnings == {}


@pytest.mark.parametrize(("cells", "code"), [(["5%", "7%"], "percent_signs"), (["$5", "7 €"], "mixed_units")])
def test_dropped_signs_draw_a_warning(cells, code):
    assert set(read_column(cells).warnings) == {code}


@pytest.mark.parametrize("stray", ["12O4.5", "inf", "#DIV/0!"])
def test_a_stray_leaves_a_column_numeric_and_is_named_by_line(stray):
    found = read_column([*AMOUNTS, stray])
    assert (found.types["x"], found.table.numbers("x").strays) == ("numeric", {50: stray})
    assert f"{stray!r} on line 52" in found.warnings["stray_values"]


def test_letter_cases_merge_under_the_commonest():
    found = read_column(["yes", "Yes", "Yes", "YES", "no"])
    assert found.profile.columns[0].levels == {"no": 1, "Yes": 4}
    assert "'YES' as 'Yes'" in found.warnings["levels_merged"]


def test_what_unicode_calls_the_same_is_merged():
    found = read_column(["good", "good", "\uff47\uff4f\uff4f\uff44", "Zürich", "Zu\u0308rich", "Zürich"])
    assert found.profile.columns[0].levels == {"good": 3, "Zürich": 3}


@pytest.mark.parametrize(
    ("level", "twin"),
    [
        ("good", "good."),
        ("<=50K", "<=50K."),
        ("good", "goood"),
        ("good", "go\u200bod"),
        ("Zürich", "Zurich"),
        ("own car", "own-car"),
    ],
)
def test_a_near_twin_is_kept_and_named(level, twin):
    found = read_column([level, "bad"] * 30 + [twin])
    assert len(found.profile.columns[0].levels) == 3
    assert f"{twin!r} beside {level!r}" in found.warnings["similar_levels"]


@pytest.mark.parametrize(
    "levels",
    [
        ("A", "A+", "A-"),
        ("<5", ">5", "v1.5", "v15"),
        ("male", "female"),
        ("employed", "unemployed"),
        ("insured", "uninsured"),
    ],
)
def test_distinct_levels_are_no_twins(levels):
    assert not read_column([levels[0]] * 50 + list(levels)).warnings


@pytest.mark.parametrize("word", ["", " ", "NA", "n/a", "#N/A", "<NA>", "nan", "NULL", "?"])
def test_a_word_for_a_missing_value(word):
    found = read_column([1.5, word, 2])
    assert (found.values["x"], found.warnings) == ([1.5, None, 2], {})


def test_a_missing_word_among_levels_is_counted_and_can_be_kept():
    cells = ["EU", "NA", "NA", "None", "Na"]
    found = read_column(cells)
    assert found.values["x"] == ["EU", None, None, "None", "Na"]
    assert "'NA' in 2 rows" in found.warnings["missing_words"]
    assert "missing_values" in found.warnings["missing_words"]
    assert read_column(cells[:4], missing_values=[""]).values["x"] == cells[:4]


def test_a_number_can_mean_missing():
    assert read_column([1] * 300 + [-999], missing_values=["-999"]).values["x"][-2:] == [1, None]


@pytest.mark.parametrize("levels", [("0", "1"), ("false", "true"), ("2", "10"), ("1.0", "2.0"), ("007", "010")])
def test_labels_keep_their_spelling_and_natural_order(levels):
    assert read_column(levels[::-1] * 150).table.labels("x").levels == levels


@pytest.mark.parametrize(
    ("name", "cells", "expected"),
    [
        ("x", range(1, 31), "identifier"),
        ("customer_id", range(100, 4000, 97), "identifier"),
        ("x", [f"{7 * n:05}" for n in range(30)], "identifier"),
        ("x", [f"A-{n}" for n in range(30)], "identifier"),
        ("x", [f"called {n} times about the same late fee" for n in range(30)] * 3, "identifier"),
        ("x", ["2024-01-31", "2024-02-01 10:30"], "date"),
        ("x", ["31/01/2024", "1 Feb 2024"], "date"),
        ("x", [20240131, 20240201], "date"),
        ("x", ["01234", "90210"] * 5, "categorical"),
        ("x", ["0", "1", "2", "3+"] * 5, "categorical"),
        ("income", random.Random(0).sample(range(20_000, 90_000), 300), "numeric"),
        ("paid", range(100, 4000, 97), "numeric"),
    ],
)
def test_a_columns_type(name, cells, expected):
    assert read_column(cells, name).types[name] == expected


def test_a_type_can_be_given_and_row_numbers_can_still_be_used():
    assert read_column(range(30), types=["x:numeric"]).types["x"] == "numeric"
    assert read_column(range(30)).table.numbers("x").values.tolist() == list(range(30))
    assert refusal("x,y\n1,a\n", types=["z:date"]).code == "unknown_column"
