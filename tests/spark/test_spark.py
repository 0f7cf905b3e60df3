"""Exported SQL and a loaded model on real Spark, in local mode on loopback. Run by `make test-spark`."""

import os
import random
import re
import sys
from datetime import date, datetime, timedelta

import numpy as np
import pytest

import oddsmith
from oddsmith.errors import InvalidError
from oddsmith.export.sql.statement import as_sql
from oddsmith.limits import Limits
from oddsmith.scoring.answers import Answers
from oddsmith.scoring.calibration import ModelCalibration
from oddsmith.scoring.model_file import archive
from oddsmith.scoring.policy import Policy
from oddsmith.training.policies import with_policy
from tests.harness import DEFAULT_CSV, ROOT
from tests.scoring import test_expressions as expressions
from tests.scoring import test_sql as recipes
from tests.scoring.training import default, matrix_table, table, train

sql = pytest.importorskip("pyspark.sql", reason="needs pyspark: make test-spark")
pytestmark = pytest.mark.external

POLICY = {
    "rules": [
        {"name": "INCOME", "when": "income < 5000", "decision": "decline"},
        {"name": "RISK", "when": "model.probability > 0.3", "decision": "decline"},
        {"name": "DOUBT", "when": "model.points < 560 OR model.doubtful", "decision": "refer"},
    ],
    "offers": {"limit": "FLOOR(income / 1000) * 100"},
}


@pytest.fixture(scope="module")
def spark(tmp_path_factory):
    settings = {
        "spark.master": "local[1]",
        "spark.driver.host": "127.0.0.1",
        "spark.driver.bindAddress": "127.0.0.1",
        "spark.ui.enabled": "false",
        "spark.sql.warehouse.dir": str(tmp_path_factory.mktemp("warehouse")),
    }
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SPARK_LOCAL_IP", "127.0.0.1")
        patch.setenv("PYSPARK_PYTHON", sys.executable)
        patch.setenv("PYTHONPATH", str(ROOT), prepend=os.pathsep)
        with sql.SparkSession.builder.config(map=settings).getOrCreate() as session:
            yield session


@pytest.fixture(params=["true", "false"], ids=["ansi", "legacy"])
def either_mode(spark, request):
    spark.conf.set("spark.sql.ansi.enabled", request.param)
    yield spark
    spark.conf.unset("spark.sql.ansi.enabled")


def answers_of(spark, model, rows, types):
    """`types` has each column's type."""
    schema = ", ".join(f"`{name}` {kind}" for name, kind in types.items())
    spark.createDataFrame([[row[name] for name in types] for row in rows], schema).createOrReplaceTempView("loans")
    found = spark.sql(as_sql(model, "risk@1", "spark", ["loans"])).collect()
    assert list(found[0].asDict())[: len(types)] == list(types)
    return [dict(list(row.asDict().items())[len(types) :]) for row in found]


@pytest.mark.parametrize("recipe", recipes.RECIPES)
def test_spark_answers_as_the_model_does(spark, recipe):
    model = recipes.model(recipe).with_calibration(
        ModelCalibration(intercept=-1.5, slope=0.9, method="logistic", rate=0.1)
    )
    rows = [
        {name: float(cell) if isinstance(cell, int) else cell for name, cell in row.items()}
        for row in recipes.ROWS
        if recipe != "products" or row["income"] != 1e300
    ]
    found = answers_of(spark, model, rows, {name: "STRING" if name == "town" else "DOUBLE" for name in rows[0]})
    assert found == [recipes.expected(model, row, found[0]) for row in rows]


@pytest.mark.parametrize("kind", recipes.WITH_PAIRS)
def test_pairs_and_blends(spark, kind):
    model, rows = recipes.with_pairs(kind)
    found = answers_of(spark, model, rows, dict.fromkeys(rows[0], "DOUBLE"))
    assert found == [recipes.expected(model, row, found[0]) for row in rows]


def test_a_large_forest_fits_in_the_default_memory(spark):
    chance = np.random.default_rng(0)
    x = chance.normal(size=(8000, 12))
    y = (chance.logistic(size=len(x)) < np.sin(2 * x).sum(axis=1) + x[:, 0] * x[:, 1]) * 1
    model = train(matrix_table(x, y), "boosted_trees").model
    assert len(as_sql(model, "risk@1", "spark", ["loans"])) > 1_500_000
    rows = [{f"x{j}": value for j, value in enumerate(row)} for row in x[:100].tolist()]
    found = [row["probability"] for row in answers_of(spark, model, rows, dict.fromkeys(rows[0], "DOUBLE"))]
    assert found == pytest.approx(model.predict(x[:100]).probabilities[:, 1], abs=1e-9)


def test_expressions_mean_the_same(either_mode):
    chance = random.Random(0)
    texts = [expressions.generated(chance, kind, chance.randint(1, 3)) for kind in ["number", "condition", "text"] * 12]
    model = expressions.offering(*texts, "FLOOR(a)", "MONTHS(born, applied)", "'${env:HOME} \\ it''s'")
    rows = [{name: chance.choice(cells) for name, cells in expressions.CELLS.items()} for _ in range(60)]
    types = {name: "DOUBLE" if kind == "FLOAT8" else "STRING" for name, kind in expressions.TYPES.items()}
    records = Answers.of(model, model.schema.read_records(rows)).records()
    for record, found in zip(records, answers_of(either_mode, model, rows, types), strict=True):
        for name, offer in record["offers"].items():
            close = pytest.approx(offer, rel=1e-12, abs=0) if isinstance(offer, float) else offer
            assert found[f"offer_{name}"] == close, name


@pytest.mark.parametrize(
    ("column", "kind", "cells", "values"),
    [
        ("a", "STRING", ["2.5", "NA", "12d", "many"], [2.5, None, "refused", "refused"]),
        ("a", "FLOAT", [0.3, float("nan"), float("inf")], [0.3, None, "refused"]),
        ("a", "INTERVAL DAY TO SECOND", [timedelta(1.5)], [1.5]),
        ("born", "DATE", [date(1970, 1, 3), None], [2, None]),
        ("born", "TIMESTAMP_NTZ", [datetime.fromisoformat("1970-01-03T23:59")], [2]),
        ("born", "STRING", ["1970-01-03", "1970-02-30", "3/1/1970"], [2, "refused", "refused"]),
        ("flag", "BOOLEAN", [False, True], [0, 1]),
        ("flag", "INT", [0, 1], [0, 1]),
    ],
)
def test_cells_of_sparks_own_types(either_mode, column, kind, cells, values):
    offer = {"a": "a", "born": "DAYS(DATE '1970-01-01', born)", "flag": "CASE WHEN flag = 'Yes' THEN 1 ELSE 0 END"}
    rows = [{"x": 0.5, column: cell} for cell in cells]
    found = answers_of(either_mode, expressions.offering(offer[column]), rows, {"x": "DOUBLE", column: kind})
    assert [row["offer_o0"] if row["label"] else "refused" for row in found] == values


@pytest.fixture(scope="module")
def book(spark):
    frame = spark.read.csv(str(DEFAULT_CSV), header=True, inferSchema=True)
    frame.createOrReplaceTempView("book")
    return frame


def test_a_book_is_decided_and_can_be_filtered_by_its_decisions(spark, book):
    card = train(default(), "scorecard", target="default").model
    model = with_policy(card, Policy(**POLICY), default(), Limits())
    records = Answers.of(model, model.schema.read_table(default())).records()
    kept = spark.sql(as_sql(model, "risk@1", "spark", ["book"])).where("decision <> 'approve'").collect()
    expected = [it for it in records if it["decision"] != "approve"]
    assert [(it.decision, it.points, it.offer_limit) for it in kept] == [
        (it["decision"], it["points"], (it["offers"] or {}).get("limit")) for it in expected
    ]
    assert [it.probability for it in kept] == pytest.approx([it["probability"] for it in expected], abs=1e-9)
    assert {it.decision for it in kept} == {"refer", "decline"}


def test_a_name_that_spark_would_substitute_is_refused():
    model = train(table(**{"${x}": [1.5, 2, 3, 4] * 5, "y": [0, 1, 1, 0] * 5})).model
    with pytest.raises(InvalidError, match="variable"):
        as_sql(model, "risk@1", "spark", ["loans"])


def test_the_manuals_loaded_model_scores_in_map_in_pandas(spark, book, tmp_path, monkeypatch):
    model = oddsmith.Model(archive.dump(train(default(), "knn", target="default").model))
    model.save(tmp_path / "risk.oddsmith")
    monkeypatch.chdir(tmp_path)
    book.limit(500).withColumn("account", sql.functions.monotonically_increasing_id()).createTempView("applicants")
    (example,) = re.findall(r"```py\n(import oddsmith.*?mapInPandas.*?)```", (ROOT / "docs/sql.md").read_text(), re.S)
    exec(example, names := {"spark": spark})
    expected = model.predict_proba(default().records()[:500])[:, 1]
    assert [row.probability for row in sorted(names["scored"].collect())] == pytest.approx(expected, abs=1e-9)
