import pytest

from tests.harness import fresh_name, ok, serving
from tests.web.support import Page, post, table, visit

CHOICE = {"target": 3, "features": [0, 1, 2, 3], "classifier": "logistic"}


@pytest.fixture(scope="module")
def form(service):
    return f"/datasets/{service.upload(table('pq'))['id']}"


def send(service, content, status=200, **fields):
    files = {"file": ("Q3 Loans.csv", content)}
    return Page(service.http.post("/upload", data=fields, files=files, follow_redirects=True), status)


def test_an_empty_store_says_what_to_do_and_jobs_are_listed_until_cancelled(tmp_path):
    with serving(tmp_path / "store", job_worker=False) as service:
        assert "Start with a table of past cases" in visit(service, "/").text
        assert "there are none" in visit(service, "/compare").text
        assert "10,000 rows" in post(service, "/upload/example").text
        job = ok(service.submit("/v1/models", service.training({"id": "default"}), wait=0), 202)
        assert visit(service, "/").rows("Running jobs")["Training"][0] == "queued"
        assert "made no model" in post(service, f"/jobs/{job['id']}/validate", status=409).text
        assert "was cancelled" in post(service, f"/jobs/{job['id']}/cancel").text
        assert "Running jobs" not in visit(service, "/").tables


def test_an_upload_is_named_after_its_file_and_read_as_asked(service):
    page = send(service, b"code;y\n1;a\n2;-\n1;b\n", types="code:categorical", missing_values="-\r\nx", header_row="1")
    assert "q3-loans" in page.text
    assert [(name, kind, missing) for _, name, kind, _, missing, _ in page.tables["Columns"][1:]] == [
        ("code", "categorical", "0"),
        ("y", "categorical", "1"),
    ]


def test_a_refused_upload_says_why_and_keeps_the_form(service):
    page = send(service, table("pq"), 422, name="no spaces")
    assert "A name has up to 100 letters" in page.text
    assert "no spaces" in page.values("input", "value")
    assert "Send the file with this form" in post(service, "/upload", {"file": "text"}, 415).text


def test_the_form_becomes_the_apis_recipe(service, form):
    name = fresh_name()
    settings = {"svm.kernel": "linear", "svm.cost": "[0.1, 1]", "svm.class_weights": "balanced", "knn.k": "3"}
    more = {"features": [0, 2, 3], "positive.3": 0, "missing": "impute", "threshold": "0.3", "degree": "2"}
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
        ({"target": ""}, "Choose the column to predict"),
        ({"features": [3]}, "Tick at least one"),
        ({"features": [9]}, "Choose the feature"),
        ({"classifier": "forest"}, "forest"),
        ({"classifier": "knn", "knn.k": "500"}, "only 120 rows"),
        ({"logistic.ridge": "0,5"}, "valid number"),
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
    (onward,) = post(service, f"/datasets/{dataset['id']}", fields).values("form", "action")
    for _ in range(2):
        assert expected in post(service, onward).text
    assert len(ok(service.http.get("/v1/evaluations", params={"model": name}))["items"]) == (rows > 3)


def test_validation_keeps_the_groups_that_tuning_did(service):
    dataset = service.upload(table("pq", levels=[f"customer {number}" for number in range(20)]))
    tune = {"grid": {"ridge": [1]}, "group_column": "kind"}
    job = ok(service.submit("/v1/models", service.training(dataset, "y", tune=tune)))
    assert "grouped by kind" in post(service, f"/jobs/{job['id']}/validate").text


def test_a_failed_job_says_why_and_leads_back(service):
    form = f"/datasets/{service.upload(table('pq') + b',1,a,p')['id']}"
    page = post(service, form, CHOICE | {"missing": "error"})
    assert "The job failed" in page.text
    assert form in page.values("a", "href")
