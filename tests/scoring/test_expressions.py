"""Expressions mean the same on arrays, on one row and on each database, and nothing else gets through."""

import math
import random
from datetime import date
from functools import cache

import numpy as np
import pytest

from oddsmith.errors import InvalidError
from oddsmith.export.sql.dialects import identifier
from oddsmith.export.sql.statement import as_sql
from oddsmith.limits import Limits
from oddsmith.scoring.answers import Answers
from oddsmith.scoring.expressions.syntax import column_text, literal_text, parse
from oddsmith.scoring.one_row import answer_one
from oddsmith.scoring.policy import Policy
from oddsmith.training.policies import with_policy
from tests.scoring.training import table, train

ODD = 'it\'s "b"; --'
B = column_text(ODD)
TYPES = {"x": "FLOAT8", "a": "FLOAT8", ODD: "FLOAT8", "town": "TEXT", "flag": "TEXT", "born": "DATE", "applied": "DATE"}
CELLS = {
    "x": [0.5],
    "a": [None, 0.0, 1.0, -1.0, 2.5, -8.0, 3.0, 1e308, -1e308, 1e-300],
    ODD: [None, 0.0, 1.0, 7.0, -2.5, 1e200, 1e-200],
    "town": [None, "Oslo", " OSLO ", "St John's", "Bern", "Atlantis", "Mars", "TRUE", "7.50"],
    "flag": [None, "Yes", "no", "t", "0", "mars", "Bern", "7.5"],
    "born": [None, "1962-01-31", "1999-12-01", "2024-02-29"],
    "applied": [None, "2024-02-29", "2024-03-01", "1969-12-31"],
}
ROW = {"x": 0.5, "a": 3, ODD: 2, "town": "oslo", "flag": "y", "born": "2000-01-31", "applied": "2001-03-01"}


@cache
def trained():
    rows = range(60)
    data = table(
        x=[row % 7 for row in rows],
        a=[row % 5 - 0.5 for row in rows],
        **{ODD: [row % 3 + 0.5 for row in rows]},
        town=["Oslo", "Bern", "St John's"] * 20,
        flag=["Yes", "No"] * 30,
        born=["1980-05-17", "1990-01-02"] * 30,
        applied=["2020-05-17", "2021-01-02"] * 30,
        y=[row % 2 for row in rows],
    )
    policy = {"offers": {"a": "a"}}
    return train(data, features=["x"], transforms={"a": {"special": [-8]}}, policy=policy).model, data


def offering(*expressions):
    """A model whose offers are these expressions, as that is the way by which every route shows a value."""
    model, data = trained()
    return with_policy(model, Policy(offers={f"o{n}": text for n, text in enumerate(expressions)}), data, Limits())


def value_of(expression, **changes):
    model = offering(expression)
    return Answers.of(model, model.schema.read_records([ROW | changes])).records()[0]["offers"]["o0"]


@pytest.mark.parametrize(
    ("expression", "changes", "expected"),
    [
        (f"1 + a * {B} - -1", {}, 8),
        (f"(1 + a) / {B} / 4", {}, 0.5),
        ("7 / 2", {}, 3.5),
        ("a / 0", {}, None),
        ("a * 1e308", {}, None),
        ("LN(a - 3)", {}, None),
        ("SQRT(-a)", {}, None),
        ("FLOOR(-a / 2) + abs(-a) + Ln(1) + SQRT(4)", {}, 3),
        ("LEAST(a, 2, 5) + GREATEST(a, 1)", {}, 5),
        ("LEAST(a, NULL)", {}, None),
        ("COALESCE(a, NULL, 9)", {"a": None}, 9),
        ("DAYS(born, applied)", {}, (date(2001, 3, 1) - date(2000, 1, 31)).days),
        ("MONTHS(born, applied)", {}, 14),
        ("MONTHS(applied, DATE '1969-12-31')", {}, -375),
        ("born < DATE '2000-02-01' AND LEAST(born, applied) = born", {}, "true"),
        ("a + 1", {"a": -8}, None),
        ("a < 0", {"a": -8}, None),
        ("a BETWEEN -9 AND 0", {"a": -8}, None),
        ("COALESCE(a, 0) + 1", {"a": -8}, None),
        ("a = -8 AND a IN (1, -8) AND a IS NOT NULL", {"a": -8}, "true"),
        ("a > 1 OR a IS NULL", {"a": None}, "true"),
        ("a > 1 AND 1 = 2", {"a": None}, "false"),
        ("NOT a > 1", {"a": None}, None),
        ("a NOT IN (1, NULL)", {}, None),
        ("a NOT BETWEEN 1 AND 3 OR a != 3", {}, "false"),
        ("NOT 1 = 2 AND 1 = 2 OR 2 = 2", {}, "true"),
        ("town = ' OSLO'", {}, "true"),
        ("town IN ('St John''s', 'Atlantis')", {"town": "atlantis"}, "true"),
        ("town <> 'Atlantis'", {"town": "Mars"}, "true"),
        ("COALESCE(town, 'none')", {"town": None}, "none"),
        ("CASE WHEN a > 5 THEN 'high' WHEN a > 1 THEN town END", {}, "Oslo"),
        ("CASE WHEN a > 5 THEN 1 ELSE 2 END", {"a": None}, 2),
        ("flag = 'true' AND flag = 1 AND flag AND (a > 1) = 'yes'", {}, "true"),
        ("flag = 'maybe'", {"flag": "Maybe"}, "true"),
        ("flag IN ('a', 'b', 'c', 'd') OR flag = 'true'", {"flag": True}, "true"),
        ("flag IN ('a', 'b', 'c', 'd')", {"flag": "d"}, None),
        ("flag = 'N'", {"flag": False}, "true"),
        ("town = flag", {"town": "Mars", "flag": " MARS"}, "true"),
        ("town = flag", {"town": "Mars", "flag": "Venus"}, "false"),
        ("town = flag", {"town": "Oslo", "flag": "oslo"}, "true"),
        ("town = flag", {"town": "Mars", "flag": None}, None),
        ("town = flag", {"town": True, "flag": "Yes"}, "true"),
        ("town = flag", {"town": 70, "flag": "70.0"}, "true"),
        ("town = flag", {"town": "070", "flag": "70"}, "false"),
        ("COALESCE(town, 'none') <> flag", {"town": "Mars", "flag": "mars"}, "false"),
    ],
)
def test_an_expression_has_the_value_that_it_would_by_hand(expression, changes, expected):
    assert value_of(expression, **changes) == expected


@pytest.mark.parametrize(
    ("expression", "cause"),
    [
        ("a +", "ends where it needs"),
        ("Town", "The nearest is 'town'"),
        ("town * 2", "needs a number, but gets text ('town')"),
        ("town > 'A'", "needs a number or a date"),
        ("a = 'many'", "cannot mix a number ('a') with text"),
        ("town = 3", "cannot mix"),
        ("applied - born", "Use DAYS or MONTHS"),
        ("born < '2020-01-01'", "DATE '2024-01-31'"),
        ("DATE '2023-02-29' < born", "is not a date"),
        ("CASE WHEN a THEN 1 END", "WHEN needs a condition"),
        ("CASE WHEN a > 1 THEN 1 ELSE 'no' END", "cannot mix"),
        ("COALESCE(town, '')", "Write NULL"),
        ("SLEEP(1)", "no function 'SLEEP'"),
        ("ABS(1, 2)", "one value"),
        ("(SELECT 1)", "'SELECT'"),
        ("a; DROP TABLE t", "';'"),
        ("a -- b", "'--'"),
        ("a % 2", "'%'"),
        ("1 < a < 2", "'<'"),
        ("town = 'Oslo", "never closed"),
        ("1e999", "too large"),
        ("(" * 51 + "a" + ")" * 51, "50 levels"),
        ("-+" * 26 + "a", "50 levels"),
        ("a" + " + a" * 500, "limit is 2,000"),
    ],
)
def test_a_fault_quotes_the_expression_and_names_the_cause(expression, cause):
    with pytest.raises(InvalidError) as refused:
        offering(expression)
    assert refused.value.code == "invalid_expression"
    assert cause in refused.value.detail
    assert expression[:300] in refused.value.detail


def test_the_limits_themselves_are_allowed():
    assert value_of("(" * 50 + "a" + ")" * 50) == 3
    assert value_of("+".join("a" * 1000)) == 3000
    assert value_of("COALESCE(" * 49 + "a" + ", a) + 0" * 49) == 3


@pytest.mark.parametrize("text", ["debt", "credit.amount", "Größe", "end", "1st", 'say "so"', "a b", "it's", "Select"])
def test_any_name_or_level_can_be_written(text):
    assert parse("it", f"{column_text(text)} = {literal_text(text)}").nodes[:2] == (("column", text), ("text", text))


GRAMMAR = {
    "number": [
        *["a", B, "0", "2", "-8", "0.5", "1e300", "NULL"],
        *(f"({{number}} {sign} {{number}})" for sign in "+-*/"),
        *(f"{function}({{number}})" for function in ("ABS", "LN", "SQRT", "FLOOR")),
        *(f"{function}({{number}}, {{number}})" for function in ("LEAST", "GREATEST", "COALESCE")),
        *["DAYS({date}, {date})", "MONTHS({date}, {date})", "-({number})"],
        "CASE WHEN {condition} THEN {number} WHEN {condition} THEN {number} ELSE {number} END",
    ],
    "date": ["born", "applied", "DATE '2024-02-29'", "DATE '1900-03-01'"] * 2
    + ["COALESCE({date}, {date})", "GREATEST({date}, {date})"],
    "text": [
        *["town", "town", "town", "'oslo'", "'Atlantis'", "'St John''s'", "'x;--'", "flag"],
        *["COALESCE({text}, {text})", "CASE WHEN {condition} THEN {text} ELSE {text} END"],
    ],
    "condition": [
        *["flag", "flag = 'true'", "flag <> 0", "a = -8", "a > 0", "town IS NULL", "town = 'Bern'", "born < applied"],
        *(f"({{number}} {sign} {{number}})" for sign in ("=", "<>", "<", "<=", ">", ">=")),
        *["({condition} AND {condition})", "({condition} OR {condition} OR {condition})", "(NOT {condition})"],
        *["({number} IN ({number}, 1, 0))", "({text} NOT IN ({text}, 'Bern'))", "({text} = {text})"],
        *["({number} BETWEEN {number} AND {number})", "({date} >= {date})", "({number} IS NULL)"],
    ],
}
LEAVES = 8


def generated(chance, kind, depth):
    class Parts(dict):
        def __missing__(self, part):
            return generated(chance, part, depth - 1)

    return chance.choice(
        GRAMMAR[kind][LEAVES:] if depth > 1 else GRAMMAR[kind][: None if depth else LEAVES]
    ).format_map(Parts())


def from_database(database, model, rows):
    dialect, connection = database
    columns = ", ".join(f"{identifier(name, dialect)} {kind}" for name, kind in TYPES.items())
    connection.execute("DROP TABLE IF EXISTS t")
    connection.execute(f"CREATE TABLE t (n INTEGER, {columns})")
    places = ", ".join("?" if dialect == "sqlite" else f"${place + 1}" for place in range(len(TYPES) + 1))
    for number, row in enumerate(rows):
        connection.execute(f"INSERT INTO t VALUES ({places})", [number, *row.values()])
    found = connection.execute(as_sql(model, "m@1", dialect, ["t"])).fetchall()
    return [list(row[-len(model.policy.offers) :]) for row in sorted(found, key=lambda row: row[0])]


@pytest.mark.parametrize("seed", range(3))
def test_arrays_one_row_and_each_database_agree(database, seed):
    chance = random.Random(seed)
    expressions = [generated(chance, kind, chance.randint(1, 3)) for kind in ["number", "condition", "text"] * 16]
    expressions += ["town = flag", "flag <> COALESCE(town, flag)"]
    rows = [{name: chance.choice(cells) for name, cells in CELLS.items()} for _ in range(60)]
    rows += [rows[0] | {"town": town, "flag": flag} for town in CELLS["town"][5:] for flag in CELLS["flag"]]
    model = offering(*expressions)
    by_arrays = [list(it["offers"].values()) for it in Answers.of(model, model.schema.read_records(rows)).records()]
    one_by_one = [list(answer_one(model, model.schema, row, None).record["offers"].values()) for row in rows]
    for found in (one_by_one, from_database(database, model, rows)):
        for row, ours, theirs in zip(rows, by_arrays, found, strict=True):
            close = [pytest.approx(value, rel=1e-12, abs=0) if isinstance(value, float) else value for value in ours]
            assert dict(zip(expressions, theirs, strict=True)) == dict(zip(expressions, close, strict=True)), row
    assert 0.1 < np.mean([value is None for row in by_arrays for value in row]) < 0.7


def test_whatever_is_typed_is_refused_or_gives_a_value():
    chance, accepted = random.Random(0), 0
    junk = [
        ";",
        "--",
        "/*",
        "'",
        '"',
        "\\",
        "\0",
        "(",
        ")",
        ",",
        "||",
        "::",
        "$1",
        "SELECT",
        "END",
        "NULL",
        "é",
        "1e",
        ".",
    ]
    for _ in range(600):
        pieces = generated(chance, chance.choice(list(GRAMMAR)), chance.randint(0, 2)).split(" ")
        place = chance.randrange(len(pieces))
        pieces[place : place + chance.randint(0, 1)] = [
            chance.choice([*junk, generated(chance, chance.choice(list(GRAMMAR)), 0)])
        ]
        try:
            value = value_of(" ".join(pieces))
        except InvalidError as refusal:
            assert refusal.code == "invalid_expression"  # noqa: PT017
        else:
            assert value is None or isinstance(value, str) or math.isfinite(value)
            accepted += 1
    assert 10 < accepted < 300
