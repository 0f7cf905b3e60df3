"""Which lines are rows: none may be lost or invented without a word."""

import pytest

from oddsmith.errors import InvalidError
from oddsmith.limits import Limits
from oddsmith.tabular.options import ReadOptions
from oddsmith.tabular.readers import text
from oddsmith.tabular.readers.bodies import read_csv_body
from tests.tabular.support import as_csv, as_json, as_workbook, read, refusal

NAMES = ["firm", "bad", "debt", "years"]
WORDS = ["firm", "bad", "town"]


def cases(count=30):
    return [[f"firm {row}", "yes" if row % 3 else "no", 100 + row % 20 + 0.25, 1 + row % 5] for row in range(count)]


def lines(count=30):
    return as_csv([NAMES, *cases(count)]).splitlines()


def words():
    return [[f"F-{row}", "yes" if row % 3 else "no", "Oslo" if row % 2 else "Bergen"] for row in range(30)]


def body(content):
    return read_csv_body(content.encode(), {"debt": None}, ReadOptions(skip_bad_lines=True), Limits(), imputes=False)


def with_stray_quotes(first):
    rows = lines(first + 60)
    rows[first - 1] = '"' + rows[first - 1]
    rows[first + 39] = rows[first + 39].replace(",", '",', 1)
    return "\n".join(rows)


@pytest.mark.parametrize(("first", "block"), [(2, 10**6), (12, 100), (250, 10**6), (250, 100)])
def test_rows_between_stray_quotes_are_read_as_rows(monkeypatch, first, block):
    monkeypatch.setattr(text, "BLOCK_CHARACTERS", block)
    found = read(with_stray_quotes(first))
    assert found.values["debt"] == [row[2] for row in cases(first + 60)]
    assert found.table.lines.tolist() == list(range(2, first + 62))
    assert f"line {first} to line {first + 40}" in found.warnings["stray_quotes"]
    assert len(body(with_stray_quotes(first))) == first + 60


def test_with_no_numbers_to_go_by_swallowed_rows_are_warned_of():
    content = 'debt,b\nu,v\n"u,v\nw,v\nw",v\nu,v\n'
    assert "line 3 to line 5" in read(content).warnings["rows_in_a_cell"]
    with pytest.raises(InvalidError, match="line 3"):
        body(content)


@pytest.mark.parametrize("note", ["12 High St,\nOslo, Norway", "a, b, c, d\ne, f, g, h\n", "one\n\ntwo"])
@pytest.mark.parametrize("position", [0, 3])
def test_a_cell_of_several_lines_stays_one_cell(note, position):
    rows = [["x", "y", "z"], *(row[1:] for row in cases())]
    rows = [
        [*row[:position], note if index == 5 else "a" if index else "note", *row[position:]]
        for index, row in enumerate(rows)
    ]
    found = read(as_csv(rows))
    assert (found.profile.rows, found.values["note"][4]) == (30, note.strip())


def test_words_that_recur_below_are_no_header():
    assert "header_row=0" in refusal(as_csv(words())).detail
    assert "header_row=0" in refusal("y,n,y\n" + "y,y,n\nn,n,y\n" * 5).detail
    assert "header_row=0" in refusal("?,a,1.5\n" + "2,a,2.5\n" * 5).detail
    assert "header_row=0" in read("Ann,good\nBob,bad\nCy,good\n").warnings["header_assumed"]
    assert "header_row=0" in read("A-1,Ann\nA-2,Bob\nA-30,Cy\n").warnings["header_assumed"]
    assert not read(as_csv([WORDS, *words()])).warnings


@pytest.mark.parametrize("write", [as_csv, as_workbook])
@pytest.mark.parametrize(
    ("title", "table"),
    [
        (["Loans", "North", "Printed", "today"], [NAMES, *cases()]),
        (["Loans", "Branch", "12", "2024"], [NAMES, *cases()]),
        (["Loans", "2024"], [row[1:3] for row in (NAMES, *cases())]),
        (["Loans", "Printed:", "today"], [WORDS, *words()]),
    ],
)
def test_a_title_as_wide_as_the_table(write, title, table):
    found = read(write([title, *table]))
    assert (list(found.values), found.profile.rows, found.left_out) == (table[0], 30, {1: "title"})
    assert "header_row=1" in found.warnings["header_assumed"]


@pytest.mark.parametrize(
    "first", [["firm 99", "no", "unknown", "none"], ["Acme", "yes", "-", "-"], ["Acme", "no", "(blank)", "$"]]
)
def test_a_first_case_with_strays_is_neither_a_header_nor_units(first):
    found = read(as_csv([NAMES, first, *cases()]))
    assert (list(found.values), found.profile.rows) == (NAMES, 31)


@pytest.mark.parametrize("write", [as_csv, as_workbook])
@pytest.mark.parametrize(
    "units",
    [
        ["", "", "USD", "years"],
        ["text", "yes/no", "(in thousands)", "%"],
        ["", "", "€/month", ""],
        ["----"] * 4,
        ["", "", "-", "-"],
        ["", "class", "US dollars", "years"],
    ],
)
def test_a_row_of_units_is_left_out(write, units):
    found = read(write([NAMES, units, *cases()]))
    assert (found.values["debt"][0], found.table.lines[0], found.left_out) == (100.25, 3, {2: "units"})
    assert units[2] in found.warnings["lines_left_out"]


@pytest.mark.parametrize("write", [as_csv, as_workbook])
@pytest.mark.parametrize(
    "closing",
    [
        [["Total", "", 3242.5, 90]],
        [["", "Grand total:", "$3,243", 3]],
        [["TOTAL (30 firms)", "-", 5000, 200]],
        [["", "", 3242.5, 90]],
        [["Total", "", "", ""]],
        [["Total", 3242.5]],
        [["Sum", "", 3242.5, 90], ["Average", "", 108.08, 3]],
        [[], ["(30 rows affected)"], [], ["Completion time: 2024-03-01T10:00:00"]],
        [["30 rows selected.", "", "", ""]],
        [["", "Total", 3242.5, 90], ["Confidential", "", "", ""]],
        [["", "", 3242.5, 90], ["", "Draft", "", ""], ["Do not copy", "", "", ""]],
        [["", "Total loans", 5000, 200]],
        [["Итого", "", 3242.5, 90], ["Source: the loan book"]],
    ],
    ids=lambda closing: "+".join(str(cell) for row in closing for cell in row[:2]),
)
def test_closing_lines_are_left_out_and_quoted(write, closing):
    found = read(write([NAMES, *cases(), *closing]))
    assert (found.profile.rows, list(found.left_out)) == (30, [line for line, row in enumerate(closing, 32) if row])
    assert all(str(next(filter(None, row))) in str(found.warnings) for row in closing if row)


@pytest.mark.parametrize(
    "last",
    [
        ["Total", "no", 3242.5, 90],
        ["Total", "", 110, 2],
        ["Total Energies", "", 9000, 2],
        ["Total Energies", "", 9000, 500],
        ["Total Energies", "", "", ""],
        ["Acme", "", "", ""],
        ["Mean Machines", "yes", 108.08, 3],
        ["", "", 9000, 200],
        ["Summers", "", 3242.5, 2],
        ["12 Records", "no", 101, 1],
    ],
)
def test_a_real_last_row_is_kept(last):
    found = read(as_csv([NAMES, *cases(), last]))
    assert (found.profile.rows, found.left_out) == (31, {})
    assert ("total_row" in found.warnings) == (last[0] == "Total")


def test_a_total_in_a_format_without_lines():
    found = read(as_json([NAMES, *cases(), ["Total", None, 3242.5, 90]]))
    assert (found.profile.rows, found.left_out) == (30, {None: "total"})


@pytest.mark.parametrize(("ending", "line"), [("\r\n\x1a", 302), ("\x1a\x1a", 301), ("\n\x1a\n", 302)])
def test_an_end_of_file_mark_is_left_out(ending, line):
    content = "\n".join(lines(300)) + ending
    found = read(content)
    assert (found.values["years"][-1], found.left_out, len(body(content))) == (5, {line: "end_of_file"}, 300)
    assert "\\x1a" in found.warnings["lines_left_out"]


def test_the_header_of_a_second_file_is_left_out():
    found = read("\n".join(lines() * 2))
    assert (found.profile.rows, found.types["debt"], found.left_out) == (60, "numeric", {32: "repeated_header"})


@pytest.mark.parametrize(
    "junk", ["page 2", "a,b,c,d,e", '"open,no,1,2', '"a"b,no,1,2', "(30 rows affected)", "Total,5"]
)
@pytest.mark.parametrize("line", [2, 20, 250])
def test_a_bad_line_is_refused_or_if_asked_skipped_and_listed(junk, line):
    rows = lines(300)
    content = "\n".join([*rows[: line - 1], junk, *rows[line - 1 :]])
    error = refusal(content)
    assert (error.faults[0].line, "skip_bad_lines" in error.detail) == (line, True)
    found = read(content, skip_bad_lines=True)
    assert (found.profile.rows, found.left_out, found.table.lines[-1]) == (300, {line: "bad_line"}, 302)
    assert f"line {line}, {junk!r}" in found.warnings["bad_lines_skipped"]
    with pytest.raises(InvalidError):
        body(content)


@pytest.mark.parametrize(
    ("start", "row"), [("x,y\n", "1,a\n"), ("", '{"x": 1}\n'), ("@relation r\n@attribute x {1}\n@data\n", "1\n")]
)
def test_every_skipped_line_is_counted(start, row):
    found = read(start + (row * 2 + "junk\n") * 150, skip_bad_lines=True)
    reading = found.profile.reading
    assert (found.profile.rows, reading.left_out_count, len(reading.left_out)) == (300, 150, 100)


def test_a_wide_bad_line_does_not_hide_the_header():
    found = read("Loans of May\nx;y\n" + "1,5;a\n2,5;b\n" * 9 + "1;2;3;4\n3,5;a\n", skip_bad_lines=True)
    assert (found.profile.rows, found.left_out) == (19, {1: "title", 21: "bad_line"})


def test_titles_with_figures_over_the_numbers():
    found = read(as_csv([["Loans", "Branch", 12, 2024], ["Run by", "Ann", "Page", 1], NAMES, *cases()]))
    assert (list(found.values), found.left_out) == (NAMES, {1: "title", 2: "title"})


def test_a_subtotal_is_kept_with_a_warning():
    found = read(as_csv([NAMES, *cases(), ["", "Subtotal", 3242.5, 90], *cases()]))
    assert (found.profile.rows, "'Subtotal'" in found.warnings["total_row"]) == (61, True)


@pytest.mark.parametrize(
    ("start", "index", "end"),
    [
        ("region,income,y\n\n", "", "\n"),
        ("region,income,y\r\r\n", "", "\r\r\n"),
        (",region,income,y\n", "r{},", "\n"),
        ("#id,region,income,y\n", "r{},", "\n"),
    ],
)
def test_a_header_set_apart_does_not_yield_to_a_first_case(start, index, end):
    def read_after(first):
        rows = [first, *(f"{['north', 'south'][n % 2]},{n}.5,{['good', 'bad'][n % 2]}" for n in range(30))]
        return read(start + "".join(index.format(n) + row + end for n, row in enumerate(rows)))

    found = read_after("north,unknown,good")
    assert (list(found.values)[-3:], found.profile.rows) == (["region", "income", "y"], 31)
    assert "header_row=1" in read_after("east,unknown,fair").warnings["header_assumed"]


def test_a_header_that_is_repeated_below_still_displaces_a_title():
    found = read("\n".join(["Loans,of,the,North", "", *lines(), *lines()]))
    assert (list(found.values), found.profile.rows) == (NAMES, 60)


def test_names_that_nothing_bears_out_are_warned_of():
    assert "header_row=0" in read("Ann,Oslo\nBob,Rome\nCy,Bern\n").warnings["header_assumed"]
    assert not read("code,town\nA-1,Rome\nA-2,Bern\n").warnings


@pytest.mark.parametrize("joined", ['"a,1\nb",2', '"a,oops\nb",2'])
def test_a_body_that_may_have_lost_a_row_is_refused(joined):
    with pytest.raises(InvalidError) as raised:
        body(f"note,debt\n{joined}\nc,3\nd,4\n")
    assert raised.value.faults[0].line == 2
    assert len(body('note,debt\n"a\nb",2\nc,3\n')) == 2
