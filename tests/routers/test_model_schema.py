import csv
import json
from statistics import median

import pytest
from jsonschema_rs import Draft202012Validator
from playwright.sync_api import expect

from tests.browsers import chromium
from tests.harness import DEFAULT_CSV, STUDENT, ok, problem

MARKUP = "<img src=/injected onerror=alert(1)>![x](/injected)"


def document_of(service, model):
    return ok(service.http.get(f"/v1/models/{model}/openapi.json"))


def example_of(document):
    ((path, operations),) = document["paths"].items()
    return path, operations["post"]["requestBody"]["content"]["application/json"]["example"]


def fits(document, name, value):
    return Draft202012Validator(document | {"$ref": f"#/components/schemas/{name}"}).is_valid(value)


@pytest.fixture(scope="module")
def odd_model(service):
    """Three classes, imputing, and markup for a column, a level and a class."""
    rows = [{MARKUP: [MARKUP, "b"][n % 2], "x": n % 7, "y": [MARKUP, "q", "r"][n % 3]} for n in range(60)]
    return service.train(service.upload(json.dumps(rows)), "y", missing="impute")["name"]


def test_the_example_is_medians_and_commonest_levels(service, default_model):
    accounts = list(csv.DictReader(DEFAULT_CSV.read_text().splitlines()))
    medians = {name: median(float(account[name]) for account in accounts) for name in ("balance", "income")}
    assert example_of(document_of(service, default_model))[1]["rows"] == [pytest.approx({"student": "No", **medians})]


@pytest.mark.parametrize("model", ["default_model", "odd_model"])
def test_the_example_and_its_answer_fit_the_document(service, request, model):
    document = document_of(service, request.getfixturevalue(model))
    path, example = example_of(document)
    assert fits(document, "PredictionRequest", example)
    assert fits(document, "PredictionReply", ok(service.http.post(path, json=example | {"explain": True})))
    assert fits(document, "Problem", problem(service.http.post(path, json={"rows": [{}]})))


@pytest.mark.parametrize(
    "row", [STUDENT | {"student": "Maybe"}, STUDENT | {"balance": "much"}, STUDENT | {"income": None}, {"balance": 1}]
)
def test_the_schema_refuses_what_the_service_does(service, default_model, row):
    problem(service.ask(default_model, [row]))
    assert not fits(document_of(service, default_model), "PredictionRequest", {"rows": [row]})


def test_null_needs_imputing_and_a_threshold_needs_two_classes(service, odd_model):
    document, rows = document_of(service, odd_model), [{MARKUP: None, "x": None}]
    assert fits(document, "PredictionRequest", {"rows": rows})
    assert not fits(document, "PredictionRequest", {"rows": rows, "threshold": 0.2})


def test_each_version_has_its_own(service, default_dataset):
    name = service.train(default_dataset)["name"]
    service.train(default_dataset, name=name, features=["income"])
    for reference, version, columns in [(name, "1", list(STUDENT)), (f"{name}@2", "2", ["income"])]:
        document = document_of(service, reference)
        assert (document["info"]["version"], document["components"]["schemas"]["Row"]["required"]) == (version, columns)
        assert list(document["paths"]) == [f"/v1/models/{reference}/predict"]
    for page in ("docs", "openapi.json"):
        problem(service.http.get(f"/v1/models/{name}@3/{page}"), 404)


@pytest.mark.external
def test_the_page_predicts_and_loads_nothing_from_elsewhere(service, odd_model):
    with chromium() as browser:
        page, asked = browser.new_page(), []
        page.on("request", lambda request: asked.append(request.url))
        page.goto(f"{service.url}/v1/models/{odd_model}@1/docs")
        page.get_by_role("button", name="Execute").click()
        expect(page.locator(".live-responses-table")).to_contain_text('"probabilities"', timeout=60_000)
    assert all(url.startswith((service.url, "data:")) and "injected" not in url for url in asked)
