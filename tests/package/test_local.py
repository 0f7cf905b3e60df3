"""`oddsmith.load` and `oddsmith.Classifier`, which need no service."""

import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.datasets import load_iris
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from sklearn.utils.estimator_checks import parametrize_with_checks

import oddsmith
from oddsmith import tables
from tests.harness import DEFAULT_CSV, STUDENT, fresh_name

pytestmark = pytest.mark.filterwarnings("ignore::oddsmith.OddsmithWarning")

R_PROBABILITY = pytest.approx(0.0578819, abs=1e-7)
DEFAULT = pd.read_csv(DEFAULT_CSV)
X, Y = DEFAULT.drop(columns="default"), DEFAULT["default"]
MESSY = [
    {"student": " YES", "balance": "$1,500.00", "income": 40000, "notes": {"not": "a cell"}},
    {"student": "Maybe", "balance": "-9", "income": 1e7, "notes": None},
    {"student": None, "balance": "2500", "income": float("nan"), "notes": None},
]


@parametrize_with_checks([oddsmith.Classifier("logistic"), oddsmith.Classifier("additive")])
def test_scikit_learns_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("kind", [pd.DataFrame, pl.DataFrame, list])
def test_each_kind_of_table_gives_rs_probability(kind):
    fitted = oddsmith.Classifier("logistic").fit(kind(X.to_dict("records")), Y)
    shuffled = dict(reversed(STUDENT.items())) | {"unused": 1}
    assert fitted.predict_proba(kind([shuffled]))[0, 1] == R_PROBABILITY
    assert fitted.predict(kind([STUDENT, STUDENT | {"balance": 2500}])).tolist() == ["No", "Yes"]
    assert list(fitted.feature_names_in_) == list(STUDENT)


@pytest.mark.parametrize("classes", [["10", "9", "b"], [10, -2, 1], [2.0, 1.0, 0.0]])
def test_columns_follow_scikit_learns_order_of_classes(classes):
    x, codes = load_iris(return_X_y=True)
    x, y = x[:, :1], np.array(classes)[codes]
    ours, theirs = (
        oddsmith.Classifier("logistic").fit(x, y),
        LogisticRegression(C=np.inf, tol=1e-10, max_iter=10_000).fit(x, y),
    )
    assert ours.predict_proba(x) == pytest.approx(theirs.predict_proba(x), abs=1e-5)
    assert ours.predict(x).tolist() == theirs.predict(x).tolist()


def test_a_search_reaches_settings_that_were_not_given():
    encoder = make_column_transformer((OneHotEncoder(drop="first"), ["student"]), remainder="passthrough")
    pipeline = make_pipeline(encoder, oddsmith.Classifier("logistic", standardize=True))
    grid = {"classifier__ridge": np.array([1e6, 0.0]), "classifier__seed": np.arange(1)}
    search = GridSearchCV(pipeline, grid, scoring="neg_log_loss", cv=2, error_score="raise").fit(X, Y)
    assert search.best_params_["classifier__ridge"] == 0
    assert search.predict_proba(pd.DataFrame([STUDENT]))[0, 1] == R_PROBABILITY


def test_a_setting_is_an_attribute():
    estimator = oddsmith.Classifier("knn", k=3)
    estimator.k += 2
    assert pickle.loads(pickle.dumps(clone(estimator))).get_params() == {"type": "knn", "k": 5}


@pytest.mark.parametrize(
    ("settings", "x", "y", "cause"),
    [
        ({"type": "logistic", "rigde": 1}, X, Y, "rigde"),
        ({"type": "forest"}, X, Y, "forest"),
        ({}, DEFAULT, Y, "column 'default', like y"),
        ({}, X, Y.where(X["student"] == "No", "NA"), "read as missing"),
        ({}, X, Y.where(X["student"] == "No", "no"), "as one class"),
    ],
)
def test_a_mistake_is_the_packages_error(settings, x, y, cause):
    with pytest.raises(oddsmith.OddsmithError, match=cause):
        oddsmith.Classifier(**settings).fit(x, y)


def test_the_services_warnings_are_issued():
    with pytest.warns(oddsmith.OddsmithWarning) as issued:
        oddsmith.Classifier("logistic", extra_missing_values=["0"], missing="drop").fit(X, Y)
    assert "rows_dropped" in {it.message.code for it in issued}


@pytest.mark.parametrize("kind", ["logistic", "additive", "boosted_trees", "scorecard"])
def test_here_and_in_the_service_training_and_answers_are_the_same(client, tmp_path, kind):
    frame = DEFAULT.head(3000).assign(balance=X["balance"].replace(0, -9))
    grades = [{"name": "A", "max_probability": 0.1}, {"name": "B", "max_probability": 1}]
    recipe, reading = {"missing": "indicate", "unseen": "average", "grades": grades}, {"extra_missing_values": ["-9"]}
    served = client.train(fresh_name(), client.upload(frame, fresh_name(), **reading), "default", kind, **recipe)
    client.export(served, tmp_path / "served")
    oddsmith.Classifier(kind, **recipe, **reading).fit(frame[list(X)], frame["default"]).save(tmp_path / "local")
    expected = client.predict(served, MESSY)
    assert expected[1]["imputed"] == ["balance"]
    assert expected[1].get("unseen", []) == ["student"] * ("student" in served["features"])
    assert client.predict(client.import_model(tmp_path / "local", fresh_name()), MESSY) == expected

    loaded, rows = oddsmith.load(tmp_path / "served"), pd.DataFrame(MESSY, index=[7, 8, 9])
    assert loaded.answers(MESSY) == expected == pickle.loads(pickle.dumps(loaded)).answers(MESSY)
    pd.testing.assert_frame_equal(loaded.answers(rows), client.predict(served, rows))
    assert loaded.predict(rows).tolist() == [it["label"] for it in expected]
    assert loaded.predict_proba(rows)[:, loaded.classes.index("Yes")].tolist() == [it["probability"] for it in expected]
    assert loaded.summary() == served["summary"]


def test_a_loaded_model_refuses_what_the_service_does(client, default_model, tmp_path):
    client.export(default_model, tmp_path / "file")
    for rows in (MESSY, pd.DataFrame(MESSY), pl.DataFrame({"student": ["No"]})):
        with pytest.raises(oddsmith.OddsmithError) as served:
            client.predict(default_model, rows)
        with pytest.raises(oddsmith.OddsmithError) as local:
            oddsmith.load(tmp_path / "file").predict(rows)
        assert (local.value.code, local.value.errors) == (served.value.code, served.value.errors)
    with pytest.raises(oddsmith.OddsmithError):
        oddsmith.load(DEFAULT_CSV)


def test_a_single_precision_number_on_a_cut_stays_in_its_bin():
    x = np.arange(200)[:, None] % 7 / 10
    fitted = oddsmith.Classifier("logistic", transforms={"x0": {"cuts": [0.3]}}).fit(
        x, np.arange(200) % 5 < 6 * x[:, 0]
    )
    single = np.array([[0.3]], np.float32)
    frames = [pl.DataFrame({"x0": single[0]}), pd.DataFrame({"x0": single[0]}, dtype="Float32")]
    expected = fitted.predict_proba([[0.3]]).tolist()
    assert fitted.predict_proba(single.astype(np.float64)).tolist() != expected == fitted.predict_proba(single).tolist()
    for given in (*frames, [{"x0": single[0, 0]}]):
        assert fitted.model_.predict_proba(given).tolist() == expected
        assert tables.to_records(given) == [{"x0": 0.3}]


def test_a_long_id_among_floats_keeps_its_digits():
    assert tables.to_polars([{"id": 2**60 + 1}, {"id": 3.0}])["id"].to_list() == [str(2**60 + 1), "3"]
