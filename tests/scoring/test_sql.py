"""The exported statement gives the model's own answers, on real databases."""

import sqlite3
from functools import cache

import numpy as np
import psycopg
import pyreadstat
import pytest

from oddsmith.classifiers.catalogue import describe
from oddsmith.errors import InvalidError
from oddsmith.export.sql.dialects import identifier
from oddsmith.export.sql.statement import as_sql
from oddsmith.scoring.answers import Answers
from oddsmith.scoring.calibration import ModelCalibration
from tests.scoring.training import clouds, matrix_table, messy_loans, read, table, train
from tests.tabular.support import as_statistical

ODD = "ow\"ed'; -- /* %s \\"
TABLE = 'new "loans";\n--'
STEPS = {
    "income": {"log": True, "spline": 3},
    "age": {"cuts": [25, 40]},
    "delays": {"special": [-7, -8], "clip": [0.05, 0.95]},
    "town": {"pool": 0.05},
}
GRADES = [{"name": "it's A", "max_probability": 0.2}, {"name": "B\n--", "max_probability": 1}]
FULL = {"missing": "indicate", "unseen": "average", "transforms": STEPS, "grades": GRADES}
RECIPES = {
    "strict": ("logistic", {}),
    "logistic": ("logistic", FULL | {"positive_class": "good", "grades": None}),
    "products": ({"type": "logistic", "ridge": 1}, {"missing": "impute", "expand": {"degree": 2}}),
    "lda": ("lda", {"missing": "impute", "unseen": "average"}),
    "qda": ({"type": "qda", "shrinkage": 0.1}, FULL),
    "svm": ({"type": "svm", "kernel": "linear"}, FULL),
    **{kind: (kind, FULL) for kind in ("additive", "scorecard", "boosted_trees", "blend", "auto")},
}
USUAL = {"income": 31_000.0, "age": 33.0, "delays": 1.0, "town": "Oslo", "branch": 2.0}
CHANGES = [
    {},
    *({name: None} for name in USUAL),
    *({"income": income} for income in (-999, 0, 1e12, -1e12, 1e300, float("inf"), float("nan"))),
    *({"age": age} for age in (25, 25.000001, 40, 200)),
    *({"delays": delays} for delays in (-7, -8, -9, 50)),
    *(
        {"town": town}
        for town in ("Zürich", " new  YORK\t", "St John's", "NA", "Na", "N/A", "", "unknown", "Atlantis", "t3")
    ),
    *({"branch": branch} for branch in (10, 3, -999)),
]
ROWS = [{ODD if name == "age" else name: cell for name, cell in (USUAL | change).items()} for change in CHANGES]


@cache
def model(recipe):
    classifier, fields = RECIPES[recipe]
    steps = {ODD if name == "age" else name: step for name, step in fields.get("transforms", {}).items()}
    fields = {"positive_class": "bad", "categorical": ["branch"]} | fields | {"transforms": steps}
    return train(messy_loans(age=ODD), classifier, **fields).model


def answers_of(database, model, rows, number="FLOAT8"):
    dialect, connection = database
    quoted = identifier(TABLE, dialect)
    columns = [f"{identifier(name, dialect)} {'TEXT' if name == 'town' else number}" for name in rows[0]]
    connection.execute(f"DROP TABLE IF EXISTS {quoted}")
    connection.execute(f"CREATE TABLE {quoted} (n INTEGER, {', '.join(columns)})")
    places = ", ".join("?" if dialect == "sqlite" else f"${place + 1}" for place in range(len(columns) + 1))
    for number, row in enumerate(rows):
        connection.execute(f"INSERT INTO {quoted} VALUES ({places})", [number, *row.values()])
    cursor = connection.execute(as_sql(model, "risk@1", dialect, [TABLE]))
    names = [column[0] for column in cursor.description]
    assert names[: len(columns) + 1] == ["n", *rows[0]]
    return [dict(list(zip(names, row, strict=True))[len(columns) + 1 :]) for row in sorted(cursor.fetchall())]


def expected(model, row, names):
    try:
        (record,) = Answers.of(model, model.schema.read_records([row])).records()
    except InvalidError:
        return dict.fromkeys(names)
    del record["probabilities"]
    return {
        name: pytest.approx(record[name], abs=1e-9)
        for name in ("probability", "label", "points", "grade")
        if name in record
    }


@pytest.mark.parametrize("recipe", RECIPES)
def test_a_database_answers_as_the_model_does(database, recipe):
    calibration = ModelCalibration(intercept=-1.5, slope=0.9, method="logistic", rate=0.1)
    # A product of such a number overflows in the model, which refuses the row; in SQL it is held back instead.
    rows = [row for row in ROWS if recipe != "products" or row["income"] != 1e300]
    for version in model(recipe), model(recipe).with_calibration(calibration):
        found = answers_of(database, version, rows)
        assert dict(enumerate(found)) == {n: expected(version, row, found[0]) for n, row in enumerate(rows)}
        assert 0 < sum(answer["label"] is None for answer in found) < len(rows) / 2


WITH_PAIRS = {"additive": {"pairs": 3}, "blend": {}}


@cache
def with_pairs(kind):
    """A model of two features that work only together, and some rows to score."""
    x, _ = clouds(1500, 2)
    y = (np.sign(x[:, 0] - 1) * np.sign(x[:, 1] - 0.5) + np.random.default_rng(0).normal(size=len(x)) > 0) * 1
    trained = train(matrix_table(x, y), {"type": kind, **WITH_PAIRS[kind]}).model
    assert "substr" in as_sql(trained, "risk@1", "sqlite", ["t"]) or kind == "blend"
    return trained, [{"x0": a, "x1": b} for a, b in x[:30].tolist()]


@pytest.mark.parametrize("kind", WITH_PAIRS)
def test_pairs_and_blends(database, kind):
    trained, rows = with_pairs(kind)
    assert answers_of(database, trained, rows) == [expected(trained, row, ()) for row in rows]


def test_postgresql_compiles_none_of_the_trees(postgresql):
    """The server is made to compile whatever it can, and to keep the result."""
    with psycopg.connect(postgresql.fresh_url(), cursor_factory=psycopg.RawCursor) as connection:
        connection.execute("SET jit_above_cost = 0; SET jit_dump_bitcode = on")
        sizes = []
        for kind in "lda", "boosted_trees":
            answers_of(("postgresql", connection), train(matrix_table(*clouds(1000, 1)), kind).model, [{"x0": 0.5}])
            files = list((postgresql.folder / "data").glob("*.bc"))
            sizes.append(max(file.stat().st_size for file in files))
    assert sizes[1] < 1.5 * sizes[0]


@pytest.mark.parametrize(
    ("kind", "cells", "days"),
    [
        ("DATE", ["1970-01-03", "1969-12-31", None], [2, -1, None]),
        ("TIMESTAMP", ["1970-01-03 23:59:59"], [2]),
        ("TEXT", ["1970-01-03T23:59-08:00", "NA", "1970-02-30", "1970-13-01", "3/1/1970"], [2, None, *["refused"] * 3]),
    ],
)
def test_a_date_in_the_databases_own_type(database, kind, cells, days):
    if database[0] == "postgresql":
        database[1].execute("SET DateStyle = 'German'")
    rows = [{"born": cell} for cell in cells]
    data = table(born=["1970-01-01", "1980-01-01", None] * 20, y=[0, 1, 1, 0] * 15)
    age = {"age": "DAYS(DATE '1970-01-01', born)"}
    trained = train(data, derive=age, missing="impute", policy={"offers": {"age": "age"}}).model
    assert [
        row["offer_age"] if row["label"] else "refused" for row in answers_of(database, trained, rows, kind)
    ] == days


def test_a_single_precision_number_on_a_cut_stays_in_its_bin(database):
    x, y = clouds(200, 1)
    cut = train(matrix_table(x, y), transforms={"x0": {"cuts": [0.3]}}).model
    (found,) = answers_of(database, cut, [{"x0": 0.3}], "FLOAT4")
    assert found["probability"] == pytest.approx(cut.predict(np.zeros((1, 1))).probabilities[0, 1])


@pytest.mark.parametrize(
    ("levels", "kind"),
    [([1, 2, 10], "DECIMAL(10, 2)"), ([0.5, 1.25, 20], "DECIMAL(10, 3)"), ([False, True], "BOOLEAN")],
)
def test_a_level_is_known_in_the_databases_own_type(database, levels, kind):
    rates = table(x=levels * 40, y=[int(row % 7 < row % len(levels) + 1) for row in range(40 * len(levels))])
    trained = train(rates, categorical=["x"], unseen="average").model
    rows = [{"x": level} for level in levels]
    found = answers_of(database, trained, rows, kind)
    assert found == [expected(trained, row, ()) for row in rows]
    assert len({answer["probability"] for answer in found}) == len(levels)


def test_what_spss_declares_missing_is_missing_here_as_in_training(database):
    rows = [
        [("Oslo", "Bergen", "XX")[n % 3], -950 if n % 4 == 0 else n % 11, int(n % 7 < 1 + n % 3)] for n in range(120)
    ]
    missing = {"town": ["XX"], "x": [{"lo": -999, "hi": -900}]}
    file = as_statistical(pyreadstat.write_sav, [["town", "x", "y"], *rows], missing_ranges=missing)
    trained = train(read(file), missing="indicate", unseen="average").model
    sent = [{"town": "XX", "x": -901.5}, {"town": None, "x": None}]
    assert np.isnan(trained.schema.read_records(sent).checked()).all()
    assert (
        answers_of(database, trained, sent)
        == [expected(trained, sent[1], ())] * 2
        == [expected(trained, row, ()) for row in sent]
    )


def test_a_prefix_keeps_the_answers_apart_from_the_tables_own_columns(database):
    dialect, connection = database
    trained = train(matrix_table(*clouds(60, 1))).model
    connection.execute("CREATE TABLE scored AS SELECT 0.5 AS x0, 'old' AS label")
    statement, name = as_sql(trained, "risk@1", dialect, ["scored"], TABLE), identifier(f"{TABLE}label", dialect)
    (found,) = connection.execute(f"SELECT label, {name} FROM ({statement}) AS again").fetchall()
    assert found == ("old", expected(trained, {"x0": 0.5}, ())["label"])


def test_text_in_a_numeric_column_is_not_taken_for_zero():
    database = "sqlite", sqlite3.connect(":memory:")
    stray, blank, null = answers_of(
        database, model("logistic"), [ROWS[0] | {"income": it} for it in ("12O", "N/A", None)]
    )
    assert stray["probability"] is None
    assert blank == null


@cache
def wide_model():
    x, y = clouds(80, 450)
    return x, train(matrix_table(x, y), {"type": "logistic", "ridge": 10}, missing="impute").model


def test_a_wide_model_passes_on_only_what_is_needed(database):
    x, wide = wide_model()
    (found,) = answers_of(database, wide, [{f"x{j}": value for j, value in enumerate(x[0].tolist())}])
    assert found["probability"] == pytest.approx(wide.predict(x[:1]).probabilities[0, 1], abs=1e-9)


def test_a_model_too_wide_for_the_database_is_refused():
    x, y = clouds(40, 900)
    with pytest.raises(InvalidError, match="postgresql allows 1,664"):
        as_sql(train(matrix_table(x, y), {"type": "logistic", "ridge": 10}).model, "risk@1", "postgresql", ["t"])


@pytest.mark.parametrize("kind", sorted({info.type for info in describe()} - {*RECIPES, "auto", "blend"} | {"svm"}))
def test_other_models_are_refused_by_name(kind):
    with pytest.raises(InvalidError, match=kind):
        as_sql(train(matrix_table(*clouds()), kind).model, "risk@1", "sqlite", ["t"])


def test_more_classes_are_refused():
    with pytest.raises(InvalidError, match="two classes"):
        as_sql(train(matrix_table(*clouds(classes=3))).model, "risk@1", "sqlite", ["t"])
