import io

import polars as pl
import pytest

from tests.harness import DEFAULT_CSV, STUDENT, ok, problem

ARROW = "application/vnd.apache.arrow.stream"
ACCOUNTS = pl.read_csv(DEFAULT_CSV)


def post(service, model, content, media_type, **params):
    headers = {"content-type": media_type}
    return service.http.post(f"/v1/models/{model}/predict", content=content, headers=headers, params=params)


def test_the_example_row(service, default_model):
    probability = pytest.approx(0.0578819, abs=1e-7)
    shares = {"No": pytest.approx(0.9421181, abs=1e-7), "Yes": probability}
    assert ok(service.ask(default_model, [STUDENT])) == {
        "positive_class": "Yes",
        "model": {"name": default_model, "version": 1},
        "threshold": 0.5,
        "predictions": [{"label": "No", "probability": probability, "probabilities": shares}],
    }


def test_the_label_is_positive_only_above_the_threshold(service, default_model):
    probability = service.predict(default_model, [STUDENT])[0]["probability"]
    labels = [service.predict(default_model, [STUDENT], threshold=t)[0]["label"] for t in (0, probability, 1)]
    assert labels == ["Yes", "No", "No"]


def test_no_rows_give_no_predictions(service, default_model):
    assert service.predict(default_model, []) == service.predict(default_model, [], explain=True) == []


def test_a_number_beyond_the_training_range_is_flagged(service, default_model):
    usual, rich = service.predict(default_model, [STUDENT, STUDENT | {"income": 1e6}])
    assert ("outside_range" in usual, rich["outside_range"]) == (False, ["income"])
    alone = [service.predict(default_model, [STUDENT | {"income": income}])[0] for income in (-1, 40000, 1e6)]
    assert [answer.get("outside_range") for answer in alone] == [["income"], None, ["income"]]


def test_every_faulty_cell_is_named(service, default_model):
    rows = [STUDENT, {"student": "Maybe", "balance": True, "income": 1}, {"student": "No", "balance": 1}]
    errors = problem(service.ask(default_model, rows))["errors"]
    assert [(e["row"], e["column"]) for e in errors] == [(1, "student"), (1, "balance"), (2, "income")]
    assert all(word in errors[0]["message"] for word in ("Maybe", "No", "Yes"))
    assert len(problem(service.ask(default_model, [{}] * 5000))["errors"]) == 100


@pytest.mark.parametrize(
    "body",
    [STUDENT, [STUDENT], {"rows": STUDENT}, {"rows": [[1]]}, {"rows": [], "treshold": 1}, {"rows": [], "threshold": 2}],
)
def test_a_misshapen_request(service, default_model, body):
    problem(service.http.post(f"/v1/models/{default_model}/predict", json=body))


def test_a_threshold_in_the_wrong_place_is_not_ignored(service, default_model):
    response = post(service, default_model, '{"rows": []}', "application/json", threshold=0.1)
    assert "body" in problem(response)["detail"]


def test_every_format_and_size_gives_the_same_answers(service, default_model):
    whole = service.predict(default_model, ACCOUNTS.to_dicts(), threshold=0.1)
    expected = [prediction["probability"] for prediction in whole]
    few = service.predict(default_model, ACCOUNTS.head(5).to_dicts())
    assert [prediction["probability"] for prediction in few] == pytest.approx(expected[:5], rel=1e-12)
    as_csv = post(service, default_model, ACCOUNTS.write_csv(), "text/csv; charset=utf-8", threshold=0.1)
    as_arrow = post(service, default_model, ACCOUNTS.write_ipc_stream(None).getvalue(), ARROW, threshold=0.1)
    assert as_arrow.headers["oddsmith-model"] == f"{default_model}@1"
    for answers in (pl.read_csv(as_csv.content), pl.read_ipc_stream(io.BytesIO(as_arrow.content))):
        assert answers["probability"].to_list() == pytest.approx(expected, rel=1e-12)
        assert answers["label"].to_list() == [prediction["label"] for prediction in whole]


def test_a_faulty_csv_cell_is_named_by_line(service, default_model):
    body = "student,balance,income\nNo,1,2\n\nNo,12O4.5,2\n"
    (error,) = problem(post(service, default_model, body, "text/csv"))["errors"]
    assert (error["line"], error["column"]) == (4, "balance")


def test_other_bodies_are_refused(service, default_model):
    problem(post(service, default_model, "<rows/>", "application/xml"), 415)
    problem(post(service, default_model, b"not arrow at all", ARROW), 400)
