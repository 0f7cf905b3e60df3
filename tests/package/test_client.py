"""`oddsmith.Client` against the service."""

import datetime
import pickle
import subprocess
import sys
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pytest

import oddsmith
from tests.harness import DEFAULT_CSV, STUDENT, fresh_name

R_PROBABILITY = pytest.approx(0.0578819, abs=1e-7)
KINDS = {"pandas": pd.DataFrame, "polars": pl.DataFrame, "records": list}


def test_importing_loads_no_heavy_library():
    script = "import sys, oddsmith; oddsmith.Client().close(); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert {"app", "numpy", "pandas", "polars", "sklearn"}.isdisjoint(loaded)


@pytest.mark.parametrize("kind", KINDS.values(), ids=KINDS)
def test_upload_train_and_predict_with_each_kind_of_table(client, kind):
    name = fresh_name()
    client.upload(kind(pl.read_csv(DEFAULT_CSV).to_dicts()), name=name)
    client.train(name, dataset=name, target="default", classifier={"type": "logistic"})
    answers = client.predict(name, kind([STUDENT]))
    assert type(answers) is kind
    first = answers[0] if kind is list else {column: answers[column][0] for column in answers.columns}
    assert (first["label"], first["probability"]) == ("No", R_PROBABILITY)


def test_answers_keep_a_frames_index(client, default_model):
    frame = pd.DataFrame([STUDENT | {"balance": 2500}, STUDENT], index=pd.Index(["b", "a"], name="application"))
    assert frame.join(client.predict(default_model, frame)).loc["a", "probability"] == R_PROBABILITY
    assert client.predict(default_model, frame.head(0)).empty
    assert list(client.predict(default_model, frame, threshold=0.01)["label"]) == ["Yes", "Yes"]


def test_pandas_types_arrive_as_what_they_mean(client):
    frame = pd.DataFrame(
        {
            "count": pd.array([1, None, 3, 3], dtype="Int64"),
            "code": pd.Categorical([10.0, 2.0, None, 2.0]),
            "flag": pd.array([True, False, None, True], dtype="boolean"),
            "word": pd.array(["a", None, "b", "a"], dtype="string"),
            "mixed": [45.125, "1,500.5", np.nan, Decimal("2.5")],
            "opened": pd.to_datetime(["2020-01-31", None, "2020-02-01", "2020-02-01"]),
            "day": [datetime.date(2020, 1, 31)] * 3 + [None],
            7: np.array([0.5, 1.5, np.nan, 0.5], dtype="float32"),
        }
    )
    columns = {column["name"]: column for column in client.upload(frame, fresh_name())["columns"]}
    assert [column["missing"] for column in columns.values()] == [1] * 8
    assert [name for name, column in columns.items() if column["type"] == "numeric"] == ["count", "mixed", "7"]
    assert [name for name, column in columns.items() if column["type"] == "date"] == ["opened", "day"]
    assert (columns["code"]["levels"], columns["flag"]["levels"]) == ({"2": 2, "10": 1}, {"false": 1, "true": 2})
    assert columns["mixed"]["mean"] == pytest.approx((45.125 + 1500.5 + 2.5) / 3)


@pytest.mark.parametrize("kind", KINDS.values(), ids=KINDS)
def test_nan_is_a_blank_and_infinity_is_a_fault(client, default_dataset, kind):
    model = client.train(fresh_name(), default_dataset, "default", missing="impute")
    answers = client.predict(model, kind([STUDENT | {"income": np.float64("nan")}]))
    expected = client.predict(model, [STUDENT | {"income": None}])[0]["probability"]
    assert (answers[0]["probability"] if kind is list else answers["probability"][0]) == pytest.approx(expected)
    with pytest.raises(oddsmith.OddsmithError, match="income"):
        client.predict(model, kind([STUDENT | {"income": float("inf")}]))


@pytest.mark.parametrize("kind", KINDS.values(), ids=KINDS)
def test_a_decimal_is_its_number_even_where_its_text_has_two_readings(client, default_model, kind):
    answers = client.predict(default_model, kind([STUDENT | {"income": Decimal("45.125")}]))
    expected = client.predict(default_model, [STUDENT | {"income": 45.125}])[0]["probability"]
    assert (answers[0]["probability"] if kind is list else answers["probability"][0]) == pytest.approx(expected)


def test_what_is_no_table_is_refused(client, default_model):
    with pytest.raises(TypeError, match="list of dicts"):
        client.predict(default_model, STUDENT)
    with pytest.raises(oddsmith.OddsmithError, match="More than one column is named '1'"):
        client.upload(pd.DataFrame([[1, 2]], columns=[1, "1"]))


def test_an_error_carries_the_problem(client, default_model):
    with pytest.raises(oddsmith.OddsmithError) as raised:
        client.predict(default_model, pl.DataFrame([STUDENT, STUDENT | {"student": "Maybe"}]))
    error = pickle.loads(pickle.dumps(raised.value))
    assert (error.status, error.code, str(error)) == (422, raised.value.code, raised.value.detail)
    assert [(fault["row"], fault["column"]) for fault in error.errors] == [(1, "student")]


def test_a_failed_job_raises_its_problem(client):
    dataset = client.upload([{"x": n % 7, "z": n % 2 * (n % 5), "y": f"c{n % 2}"} for n in range(40)], fresh_name())
    with pytest.raises(oddsmith.OddsmithError) as raised:
        client.train(fresh_name(), dataset, "y", "qda")
    assert raised.value.detail == client.request("GET", "/v1/jobs", status="failed")["items"][0]["error"]["detail"]


def test_a_warning_points_at_the_callers_line(client):
    dataset = client.upload(DEFAULT_CSV, fresh_name(), missing_values=["0"])
    with pytest.warns(oddsmith.OddsmithWarning) as issued:
        client.train(fresh_name(), dataset, "default", "logistic", missing="drop")
    assert ("rows_dropped", __file__) in [(it.message.code, it.filename) for it in issued]


def test_from_two_versions_to_a_promotion_and_a_file(client, default_dataset, tmp_path):
    name = fresh_name()
    weak = client.train(name, default_dataset, "default", features=["income"])
    strong = client.train(name, default_dataset, "default", "lda", tune={"grid": {"shrinkage": np.linspace(0, 0.5, 2)}})
    assert client.compare([weak, strong], "holdout")["ranking"][0]["model"]["version"] == 2
    with pytest.warns(oddsmith.OddsmithWarning, match="train"):
        found = client.evaluate(strong, {"type": "test", "dataset": default_dataset})
    assert client.evaluations(strong) == [client.evaluation(found["id"])] == [found]
    assert client.curve(found, "roc")["positive_class"] == "Yes"
    choice = client.threshold(found, min_sensitivity=0.9)
    client.promote(client.derive(strong, threshold=choice["threshold"]))
    assert (client.model(name)["version"], client.model(name)["threshold"]) == (3, choice["threshold"])
    scored = client.score(name, default_dataset, keep=["default"]).filter(default="Yes")
    assert (scored["label"] == "Yes").mean() == pytest.approx(choice["metrics"]["sensitivity"])
    assert client.check_drift(name, default_dataset)["score"]["status"] == "stable"
    assert client.explain(name, pd.DataFrame([STUDENT]))[0]["explanation"]["reasons"]

    client.export(name, tmp_path / "file")
    copy = client.import_model(tmp_path / "file", fresh_name())
    assert client.predict(copy, [STUDENT]) == client.predict(name, [STUDENT])
    client.delete_model(weak)
    assert [version["version"] for version in client.versions(name)] == [3, 2]


def test_a_list_is_read_to_its_last_page(client, monkeypatch):
    made = [client.upload([{"x": 1, "y": 2}], fresh_name())["id"] for _ in range(3)]
    monkeypatch.setattr("oddsmith.connection._PAGE_ITEMS", 2)
    client.delete_dataset(client.upload([{"x": 1, "y": 2}]))
    assert [dataset["id"] for dataset in client.datasets()[:3]] == made[::-1]
