"""The same table, however it was saved."""

import bz2
import csv
import gzip
import json
import lzma

import pyreadstat
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from oddsmith.tabular.options import MISSING_VALUES
from oddsmith.tabular.spelling import missing_spellings
from tests.harness import DEFAULT_CSV
from tests.tabular.support import (
    as_csv,
    as_json,
    as_json_lines,
    as_old_workbook,
    as_parquet,
    as_statistical,
    as_workbook,
    read,
    refusal,
    zipped,
)

# More rows than the reader looks at first, so that both it and its shortcut are used.
NAMES, *_LINES = csv.reader(DEFAULT_CSV.read_text().splitlines()[:401])
BODY = [[default, student, round(float(b), 2), round(float(i), 2)] for default, student, b, i in _LINES]
ROWS = [NAMES, *BODY]
CLEAN = as_csv(ROWS, lineterminator="\n")
EUROPEAN = CLEAN.replace(",", ";").replace(".", ",")
TITLE = [["Card accounts – März", None, None, None], [None] * 4]


def by_column(rows):
    return {name: list(cells) for name, *cells in zip(*rows, strict=True)}


def formatted(spell, **dialect):
    return as_csv([NAMES, *([*row[:2], *map(spell, row[2:])] for row in BODY)], **dialect)


def numbered(names=("",)):
    return [[*names, *NAMES], *([*[number] * len(names), *row] for number, row in enumerate(BODY, 1))]


FORMS = {
    "semicolons and decimal commas": EUROPEAN,
    "quoted decimal commas": formatted(lambda x: str(x).replace(".", ",")),
    "Excel's Unicode text": as_csv(ROWS, delimiter="\t").encode("utf-16"),
    "big-endian UTF-16": ("\ufeff" + CLEAN).encode("utf-16-be"),
    "Excel's UTF-8": as_csv(ROWS).encode("utf-8-sig"),
    "carriage returns": CLEAN.replace("\n", "\r"),
    "doubled line ends": CLEAN.replace("\n", "\r\r\n"),
    "a declared delimiter": "sep=;\n" + EUROPEAN,
    "a title in Windows-1252": as_csv(TITLE + ROWS).encode("cp1252"),
    "a title with commas": "Accounts, March, 2024\n" + CLEAN,
    "notes as wide as the table": "Report,Cards,Region,North\nDate,today,By,us\n\n" + CLEAN,
    "comments": "# default, student, and two amounts, in dollars\n" + CLEAN,
    "empty rows": as_csv([*ROWS[:9], [], [""] * 4, *ROWS[9:300], [], [" "] * 4, *ROWS[300:], [""] * 4, []]),
    "empty columns": as_csv([["", *row[:2], "", *row[2:], ""] for row in ROWS]),
    "a delimiter closing each row": CLEAN.replace("\n", ",\n").replace("income,", "income"),
    "padded cells": CLEAN.replace(",", " , "),
    "padded quoted cells": as_csv(ROWS, quoting=csv.QUOTE_ALL).replace(",", " , "),
    "pandas' index": as_csv(numbered()),
    "pandas' index, saved twice": as_csv(numbered(("", "Unnamed: 0"))),
    "R's write.table": as_csv([NAMES, *numbered()[1:]], delimiter=" ", quoting=csv.QUOTE_NONNUMERIC),
    "thousands and dollars": formatted("${:,.2f}".format),
    "Excel's accounting format": formatted(lambda x: f" ${x:,.2f} " if x else " $-   "),
    "German euros": formatted(lambda x: f"{x:_.2f} €".replace(".", ",").replace("_", "."), delimiter=";"),
    "French spaces": formatted(lambda x: f"{x:_}".replace(".", ",").replace("_", "\xa0"), delimiter=";"),
    "mixed letter case": as_csv([NAMES, *([row[0].upper(), *row[1:]] for row in BODY[:20]), *BODY[20:]]),
    "a workbook": as_workbook(ROWS),
    "a workbook with a title and a margin": as_workbook([[], *([None, *row] for row in TITLE + ROWS)]),
    "a title as wide as the table": "Card accounts,Branch 12,Printed,2024-03-01\n" + CLEAN,
    "an older workbook": as_old_workbook(TITLE + ROWS),
    "gzip": gzip.compress(CLEAN.encode()),
    "bzip2": bz2.compress(as_json_lines(ROWS).encode()),
    "xz": lzma.compress(as_parquet(ROWS)),
    "a Mac's zip": zipped({"a/": "", "a/cards.csv": CLEAN, "__MACOSX/a/._cards.csv": "x", "a/.DS_Store": "x"}),
    "a zipped workbook": zipped({"cards.xlsx": as_workbook(ROWS), "README.txt": "Cards."}),
    "ARFF": "% cards\n@RELATION card accounts\n@attribute default{No, Yes}\n@attribute 'student' string\n"
    "@attribute balance integer\n@attribute income REAL\n@data\n" + CLEAN.partition("\n")[2],
    "Stata": as_statistical(pyreadstat.write_dta, ROWS),
    "older Stata": as_statistical(pyreadstat.write_dta, ROWS, version=10),
    "SPSS": as_statistical(pyreadstat.write_sav, ROWS, compress=True),
    "SAS transport": as_statistical(pyreadstat.write_xport, ROWS, file_format_version=5),
    "Parquet": as_parquet(ROWS),
    "JSON": as_json(ROWS, indent=2),
    "JSON in a wrapper": json.dumps({"count": 400, "rows": json.loads(as_json(ROWS))}),
    "JSON in UTF-16": as_json(ROWS).encode("utf-16"),
    "JSON Lines": as_json_lines(ROWS),
}


@pytest.mark.parametrize("form", FORMS)
def test_default_reads_the_same(form):
    found = read(FORMS[form])
    assert {name: cells for name, cells in found.values.items() if found.types[name] != "identifier"} == by_column(ROWS)


@pytest.mark.parametrize(
    ("form", "expected"),
    [
        ("semicolons and decimal commas", {"format": "csv", "delimiter": ";", "decimal": ",", "header_row": 1}),
        ("Excel's Unicode text", {"format": "tsv", "encoding": "utf-16", "decimal": "."}),
        ("a title in Windows-1252", {"encoding": "cp1252", "header_row": 3}),
        ("a workbook with a title and a margin", {"format": "xlsx", "sheet": "Sheet1", "header_row": 4}),
        ("a Mac's zip", {"format": "csv", "compression": "zip", "member": "a/cards.csv"}),
        ("an older workbook", {"format": "xls", "header_row": 3, "left_out_count": 1}),
        ("Parquet", {"format": "parquet"}),
        ("JSON Lines", {"format": "jsonl"}),
    ],
)
def test_the_profile_says_how_the_file_was_read(form, expected):
    assert read(FORMS[form]).profile.reading.model_dump(include=set(expected)) == expected


def test_the_profile_sums_up_each_column():
    x, y = read("x,y\n1,b\n,a\n2.5,b\n8.5,\n").profile.columns
    assert (x.missing, x.distinct, x.min, x.mean, x.max) == (1, 3, 1, 4, 8.5)
    assert (y.missing, y.levels) == (1, {"a": 1, "b": 2})


@pytest.mark.parametrize("content", ["", "\n \n", "x,y\n", "x,y\n,\n", "[]", as_workbook([]), as_workbook([NAMES])])
def test_a_file_without_rows_is_refused(content):
    assert refusal(content).code == "no_rows"


_word = st.text("abcXYZéßø€–", min_size=1, max_size=5).filter(lambda w: w not in missing_spellings(MISSING_VALUES))
_text = _word | st.builds("{}{}{}".format, _word, st.sampled_from([*" ,;|\t\n\"'\\", '", "', "7"]), _word)
_names = st.lists(_text.filter(lambda text: "\n" not in text), min_size=2, max_size=5, unique=True)
_kinds = st.one_of(
    st.just(st.integers(-(10**6), 10**6)),
    # Workbooks hold 15 digits.
    st.just(st.floats(-1e12, 1e12, allow_subnormal=False).map(lambda x: float(f"{x:.15g}"))),
    st.just(st.integers(0, 999).map("{:04}".format)),
    st.lists(_text, min_size=1, max_size=4, unique_by=lambda text: " ".join(text.lower().split())).map(st.sampled_from),
)


@st.composite
def tables(draw):
    """Rows of one kind of value a column. The first column is full, so no row is empty."""
    names = [f"{name}_" for name in draw(_names)]  # Names that recur as values would be taken for a row of data.
    first, *others = (draw(_kinds) for _ in names)
    body = draw(st.lists(st.tuples(first, *(kind | st.none() for kind in others)), min_size=1, max_size=8))
    return [names, *map(list, body * draw(st.sampled_from([1, 210 // len(body) + 1])))]


@st.composite
def delimited_writers(draw):
    delimiter, mark = draw(st.sampled_from(",;\t")), draw(st.sampled_from(".,"))
    quoting = draw(st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]))
    encoding = draw(st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]))
    line_end = draw(st.sampled_from(["\n", "\r\n", "\r"]))

    def write(rows):
        spelled = [[str(cell).replace(".", mark) if isinstance(cell, float) else cell for cell in row] for row in rows]
        text = as_csv(spelled, delimiter=delimiter, quoting=quoting, lineterminator="\n")
        # What a tiny table cannot show is given, as a refusal would ask.
        has_rival = any(rival in text for rival in set(",;|\t") - {delimiter})
        options = {"decimal": mark} | ({"delimiter": delimiter} if has_rival else {})
        options |= {"encoding": encoding} if encoding == "cp1252" else {}
        return text.replace("\n", line_end).encode(encoding), options

    return write


_typed_writers = st.sampled_from([as_workbook, as_parquet, as_json, as_json_lines]).map(
    lambda write: lambda rows: (write(rows), {})
)


@settings(max_examples=100, derandomize=True, database=None, deadline=None)
@given(tables(), delimited_writers() | _typed_writers)
def test_any_table_in_any_form_reads_back_equal(rows, write):
    content, options = write(rows)
    assert read(content, **options).values == by_column(rows)
