import pytest

from app.schemas.models import TrainingRequest
from app.web.training.methods import NOT_OFFERED
from tests.embedded import embedded
from tests.harness import fresh_name, ok
from tests.web.support import post, send, shown, table, train, visit

CHOICE = {"target": 3, "features": [0, 1, 2, 3], "classifier": "logistic", "method": "cross_validation"}


@pytest.fixture(scope="module")
def form(service):
    return f"/datasets/{service.upload(table('pq'))['id']}"


def test_an_empty_store_says_what_to_do_and_jobs_are_listed_until_cancelled(tmp_path):
    with embedded(tmp_path / "store", job_worker=False) as service:
        assert "Start with a table of past cases" in visit(service, "/").text
        assert "there are none" in visit(service, "/compare").text
        assert "10,000 rows" in post(service, "/upload/example").text
        job = ok(service.submit("/v1/models", service.training({"id": "default"}), wait=0), 202)
        assert visit(service, "/").rows("Jobs")[f"Training {job['models'][0]}"][0] == "queued"
        assert "after it was asked for" in visit(service, f"/jobs/{job['id']}").text
        assert "was cancelled" in post(service, f"/jobs/{job['id']}/cancel").text
        assert "Jobs" not in visit(service, "/").tables


def test_the_form_becomes_the_apis_recipe(service, form):
    name = fresh_name()
    settings = {"svm.kernel": "linear", "svm.cost": "[0.1, 1]", "svm.class_weights": "balanced", "knn.k": "3"}
    more = {
        "features": [0, 2, 3],
        "positive.3": 0,
        "missing": "impute",
        "threshold": "0.3",
        "degree": "2",
        "method": "none",
    }
    post(service, form, CHOICE | settings | more | {"classifier": "svm", "name": name})
    model = ok(service.http.get(f"/v1/models/{name}"))
    assert (model["features"], model["positive_class"], model["threshold"]) == (["u", "kind"], "p", 0.3)
    assert model["classifier"].items() >= {"type": "svm", "kernel": "linear", "class_weights": "balanced"}.items()
    assert model["recipe"]["tune"]["grid"] == {"cost": [0.1, 1]}
    assert (model["recipe"]["missing"], model["recipe"]["expand"]) == ("impute", {"degree": 2})


@pytest.mark.parametrize("classes", [["0", "1"], ["1.0", "2.5"], ["-1", "10"]], ids=str)
def test_a_numeric_target_takes_the_positive_class_chosen(service, classes):
    name, dataset = fresh_name(), service.upload(table(classes))
    post(service, f"/datasets/{dataset['id']}", CHOICE | {"positive.3": 0, "name": name})
    assert float(ok(service.http.get(f"/v1/models/{name}"))["positive_class"]) == float(classes[0])


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"target": ""}, "Choose the outcome"),
        ({"features": [3]}, "Tick at least one"),
        ({"classifier": "forest"}, "Method: Choose from the list."),
        ({"classifier": "knn", "knn.k": "500"}, "only 120 rows"),
        ({"logistic.ridge": "some"}, "Ridge: 'some' is not a number."),
        ({"logistic.ridge": "[1, -1]"}, "Ridge: It must be at least 0."),
        ({"threshold": "80"}, "Threshold: This is a share, so write 80% or 0.8."),
        ({"seed": "1.5"}, "Seed: 1.5 is not a whole number."),
        ({"logistic.ridge": "1,000"}, "thousands or decimals"),
        ({"degree": "0"}, "Polynomial degree: "),
    ],
)
def test_a_refused_choice_says_why_and_keeps_the_form(service, form, change, cause):
    page = post(service, form, CHOICE | change | {"name": "kept"}, 422)
    assert cause in page.text
    assert "kept" in page.values("input", "value")


@pytest.mark.parametrize(("rows", "expected"), [(120, "10-fold"), (8, "4-fold"), (3, "Not out of sample")])
def test_a_new_model_is_validated_once_with_as_many_folds_as_fit(service, rows, expected):
    name, dataset = fresh_name(), service.upload(table("pq", rows=rows))
    fields = CHOICE | {"features": [0], "logistic.ridge": "1", "name": name}
    assert expected in post(service, f"/datasets/{dataset['id']}", fields).text
    assert len(ok(service.http.get("/v1/evaluations", params={"model": name}))["items"]) == (rows > 3)


def test_a_validation_that_fails_leaves_no_model(service):
    name, dataset = fresh_name(), service.upload(table("pq", rows=20) + b",1,a,p\n,1,a,q\n" * 5)
    typed = {"name": name, "cross_validation.folds": "12"}
    page = post(service, f"/datasets/{dataset['id']}", CHOICE | typed | {"missing": "drop"})
    assert "The training failed, and stored nothing" in page.text
    assert page.fields(dataset["id"]).items() >= typed.items()
    assert service.http.get(f"/v1/models/{name}").status_code == 404


def test_training_again_keeps_the_groups_that_tuning_had(service):
    dataset = service.upload(table("pq", levels=[f"customer {number}" for number in range(20)]))
    name = service.train(dataset, "y", tune={"grid": {"ridge": [1]}, "group_column": "kind", "folds": 3})["name"]
    page = send(service, visit(service, f"/datasets/{dataset['id']}", like=name), dataset["id"])
    assert "grouped by kind" in page.text
    assert shown(service, page)["recipe"]["tune"] == ok(service.http.get(f"/v1/models/{name}@1"))["recipe"]["tune"]


def test_the_cost_of_dropping_incomplete_rows_is_told(service, book):
    page, blanks = visit(service, f"/datasets/{book['id']}"), book["columns"][2]["missing"]
    fields = page.fields(book["id"]) | {"target": "7", "missing": "drop"}
    told = post(service, f"/datasets/{book['id']}/preview", fields).text
    assert f"would keep {600 - blanks} of 600 rows" in told
    assert "no blanks" in post(service, f"/datasets/{book['id']}/preview", fields | {"features": "3"}).text
    dropped = shown(service, train(service, book, {"missing": "drop"}))
    bad = sum(dropped["training"]["confusion"]["bad"].values())
    assert f"to {bad / dropped['rows']:.1%}" in told


def test_steps_roles_and_grades_reach_the_recipe_and_come_back_to_the_form(service, book):
    steps = {"clip.2": "0.01, 0.99", "log.2": "true", "spline.2": "3", "cuts.3": "-0.5, 1", "pool.4": "0.01"}
    typed = steps | {"protected": "5", "weight_column": "6", "unseen": "average", "grades": "A 0.1\nB 1"}
    typed |= {"method": "out_of_time", "out_of_time.date_column": '"opened"', "out_of_time.from": "2024-09-01"}
    model = shown(service, train(service, book, typed | {"features": ["2", "3", "4", "5", "6"]}))
    recipe = model["recipe"]
    assert model["features"] == ["income", "debt", "home"]
    assert (recipe["protected"], recipe["weight_column"], recipe["unseen"]) == (["sex"], "weight", "average")
    assert recipe["transforms"]["income"].items() >= {"clip": [0.01, 0.99], "log": True, "spline": 3}.items()
    again = visit(service, f"/datasets/{book['id']}", like=model["name"])
    assert again.fields(book["id"]).items() >= typed.items()
    assert shown(service, send(service, again, book["id"]))["recipe"] == recipe


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"cuts.2": "5 3"}, "Steps of income: the numbers of “Cuts” must rise"),
        ({"spline.3": "many"}, "Spline columns of debt: "),
        ({"grades": "A 5%"}, "Grades: the last grade"),
        ({"grades": "A"}, "needs a name and its highest probability"),
    ],
)
def test_a_refusal_speaks_of_the_forms_labels(service, book, change, cause):
    assert cause in train(service, book, change, 422).text


def test_a_subset_is_made_and_says_how(service, book):
    page = visit(service, f"/datasets/{book['id']}/subsets")
    where = {
        "column.1": "1",
        "op.1": "<",
        "value.1": "2024-07-01",
        "column.2": "4",
        "op.2": "in",
        "value.2": "own; rent",
    }
    made = send(service, page, "subsets", where | {"name": fresh_name()})
    assert "299 rows" in made.text
    assert "where opened is below 2024-07-01 and home is one of own; rent" in made.text
    refused = send(service, page, "subsets", where | {"name": "none", "value.1": "2020-01-01"}, 422)
    assert refused.fields("subsets")["value.1"] == "2020-01-01"


def test_a_failed_job_gives_its_cause_and_the_form_as_it_was_sent(service):
    dataset = service.upload(table("pq") + b",1,a,p")
    typed = {"target": "3", "features": ["0", "2", "d0"], "positive.3": "0", "name": fresh_name(), "missing": "error"}
    typed |= {"classifier": "svm", "svm.cost": "[0.5, 2]", "svm.kernel": "linear", "threshold": "0.3", "degree": "2"}
    page = send(service, visit(service, f"/datasets/{dataset['id']}"), dataset["id"], typed)
    assert "The training failed" in page.text
    assert "alert" in page.values("div", "role")
    assert page.fields(dataset["id"]).items() >= typed.items()
    assert typed["name"] in send(service, page, dataset["id"], {"missing": "drop", "method": "none"}).text


def test_a_form_sent_twice_trains_once_and_again_once_it_is_changed(service, form):
    page, name = visit(service, form), fresh_name()
    for ridge in ("1", "1", "2"):
        send(service, page, form.rpartition("/")[2], CHOICE | {"name": name, "logistic.ridge": ridge})
    versions = ok(service.http.get(f"/v1/models/{name}/versions"))["items"]
    assert [version["classifier"]["ridge"] for version in versions] == [2, 1]


def test_a_method_is_sent_only_what_it_takes(service, book):
    hidden = {"classifier": "knn", "weight_column": "6", "monotone.2": "increasing", "method": "none"}
    recipe = shown(service, train(service, book, hidden))["recipe"]
    assert (recipe["weight_column"], recipe["transforms"]) == (None, {})
    hidden = {"classifier": "scorecard", "degree": "2", "spline.2": "3", "method": "none"}
    recipe = shown(service, train(service, book, hidden))["recipe"]
    assert (recipe["expand"], recipe["transforms"]) == (None, {})


def test_the_form_sets_no_default_of_its_own(service, book):
    page = visit(service, f"/datasets/{book['id']}")
    name = fresh_name()
    by_form = shown(service, send(service, page, book["id"], {"target": "7", "name": name, "method": "none"}))
    by_api = service.run("/v1/models", {"name": name, "dataset": book["id"], "target": "status"})
    assert by_form["recipe"] == by_api["recipe"] | {"positive_class": by_api["positive_class"]}


EVERYTHING = {
    "derive": {"burden": "debt / income", "owns": "home = 'own'"},
    "features": ["income", "debt", "home", "burden", "owns"],
    "protected": ["sex"],
    "weight_column": "weight",
    "classifier": {"type": "scorecard", "max_bins": 4},
    "positive_class": "bad",
    "threshold": 0.25,
    "grades": [{"name": "A", "max_probability": 1}],
    "policy": {"rules": [{"name": "R", "when": "debt > 1", "decision": "refer"}]},
    "missing": "impute",
    "unseen": "error",
    "transforms": {"income": {"special": [], "monotone": "decreasing"}, "home": {"groups": [["own"], ["rent"]]}},
    "select": {"max_features": 3, "keep": ["home"]},
    "find_ratios": 1,
    "tune": {"grid": {"ridge": [1, 2]}, "folds": 2},
    "seed": 7,
    "purpose": "2024",
    "limitations": "None known.\nAsk again.",
    "validate": {"type": "holdout", "fraction": 0.3},
    "refit": False,
    "calibrate": {"type": "base_rate", "rate": 0.1},
}
THE_REST = {"exclude": ["id", "debt"], "categorical": ["weight"], "standardize": True, "expand": {"degree": 2}}
THE_REST |= {"policy": EVERYTHING["policy"], "transforms": {"debt": {"special": [-1]}}}


def test_no_field_of_a_request_is_forgotten_by_the_tests_below():
    fields = {field.alias or name for name, field in TrainingRequest.model_fields.items()}
    assert fields == {*EVERYTHING, *THE_REST, "name", "dataset", "target", *NOT_OFFERED}


@pytest.mark.parametrize("asked", [EVERYTHING, THE_REST], ids=["most fields", "the rest"])
def test_every_field_survives_a_trip_through_the_form(service, book, asked):
    first = service.train(book, "status", **asked)
    form = visit(service, f"/datasets/{book['id']}", like=first["name"])
    second = shown(service, send(service, form, book["id"]))
    for field in ("summary", "features", "calibration", "threshold", "policy", "purpose", "limitations", "held_out"):
        assert second[field] == first[field], field
    same_by_other_means = dict.fromkeys(["features", "exclude", "positive_class"])
    assert second["recipe"] | same_by_other_means == first["recipe"] | same_by_other_means


def test_validation_out_of_time_keeps_the_model_that_was_judged_unless_told_not_to(service, book):
    later = {"method": "out_of_time", "out_of_time.from": "2024-07-01"}
    assert shown(service, train(service, book, later))["rows"] == 299
    assert shown(service, train(service, book, later | {"out_of_time.refit": "true"}))["rows"] == 600
