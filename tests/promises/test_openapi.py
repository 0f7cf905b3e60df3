"""A program written against a release keeps working."""

import copy
import json

import pytest

from tests.harness import ROOT, ok
from tests.promises.compatibility import Comparison

COMMITTED = json.loads((ROOT / "docs" / "openapi.json").read_text())


@pytest.fixture(scope="module")
def served(service):
    return ok(service.http.get("/openapi.json"))


def test_nothing_that_was_published_is_broken(served):
    assert list(Comparison(COMMITTED, served).breaks()) == []


def test_the_committed_document_is_current(served):
    assert served == COMMITTED, "Once the test above passes, run `make openapi`."


@pytest.mark.parametrize(
    "change",
    [
        lambda paths, schemas: paths.pop("/v1/jobs/{id}/cancel"),
        lambda paths, schemas: paths["/v1/datasets"]["get"]["parameters"].pop(),
        lambda paths, schemas: schemas["Prediction"]["properties"].pop("probability"),
        lambda paths, schemas: schemas["ModelId"]["properties"]["version"].update(type="string"),
        lambda paths, schemas: schemas["TrainingRequest"]["required"].append("seed"),
        lambda paths, schemas: schemas["TrainingRequest"]["properties"]["missing"]["enum"].pop(),
        lambda paths, schemas: schemas["TrainingRequest"]["properties"]["promote"].update(default=True),
        lambda paths, schemas: schemas["TrainingRequest"]["properties"]["classifier"]["oneOf"].pop(),
    ],
)
def test_a_breaking_change_is_noticed(change):
    changed = copy.deepcopy(COMMITTED)
    change(changed["paths"], changed["components"]["schemas"])
    assert list(Comparison(COMMITTED, changed).breaks())


def test_an_addition_is_no_break():
    changed = copy.deepcopy(COMMITTED)
    for name in ("TrainingRequest", "Prediction"):
        changed["components"]["schemas"][name]["properties"]["note"] = {"type": "string"}
    assert list(Comparison(COMMITTED, changed).breaks()) == []
