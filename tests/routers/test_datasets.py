import hashlib

import pytest

from tests.harness import DEFAULT_CSV, fresh_name, ok, problem

pytestmark = pytest.mark.backends

SMALL = "x,y\n1.5,a\n2,b\n3,a\n4,b\n5,b\n6,a\n"


def test_a_form_and_a_raw_body_give_the_same_dataset(service, default_dataset):
    files = {"file": ("Default.csv", DEFAULT_CSV.read_bytes())}
    by_form = ok(service.http.post("/v1/datasets", params={"name": fresh_name()}, files=files), 201)
    assert by_form["columns"] == default_dataset["columns"]
    assert by_form["sha256"] == default_dataset["sha256"] == hashlib.sha256(DEFAULT_CSV.read_bytes()).hexdigest()
    assert (by_form["rows"], by_form["columns"][1]["levels"]) == (10_000, {"No": 7056, "Yes": 2944})


def test_a_form_without_the_file_field_says_so(service):
    response = service.http.post("/v1/datasets", params={"name": "x"}, files={"upload": ("a.csv", SMALL)})
    assert problem(response)["code"] == "file_missing"


def test_a_name_means_the_newest_upload(service):
    name = fresh_name()
    first, second = (service.upload(text, name=name) for text in (SMALL, SMALL + "7,a\n"))
    assert ok(service.http.get(f"/v1/datasets/{name}")) == second
    assert ok(service.http.get(f"/v1/datasets/{first['id']}")) == first


def test_lists_page_newest_first(service):
    made = [service.upload(SMALL)["id"] for _ in range(3)]
    page = ok(service.http.get("/v1/datasets", params={"limit": 2}))
    following = ok(service.http.get("/v1/datasets", params={"limit": 1, "cursor": page["next"]}))
    assert [item["id"] for item in page["items"] + following["items"]] == made[::-1]


def test_rows_page_in_file_order(service):
    path = f"/v1/datasets/{service.upload(SMALL)['id']}/rows"
    page = ok(service.http.get(path, params={"limit": 4}))
    last = ok(service.http.get(path, params={"limit": 4, "cursor": page["next"]}))
    assert [row["x"] for row in page["items"] + last["items"]] == [1.5, 2, 3, 4, 5, 6]
    assert last["next"] is None
    assert ok(service.http.get(path, params={"cursor": 99})) == {"items": [], "next": None}


def test_a_dataset_is_kept_while_a_model_needs_it(service):
    dataset = service.upload(SMALL)
    model, path = service.train(dataset, "y")["name"], f"/v1/datasets/{dataset['id']}"
    assert model in problem(service.http.delete(path), 409)["detail"]
    ok(service.http.delete(f"/v1/models/{model}"), 204)
    ok(service.http.delete(path), 204)
    problem(service.http.get(path), 404)
    assert not (service.store / "datasets" / dataset["id"]).exists()


def test_a_name_cannot_be_a_path_and_a_typo_is_not_ignored(service):
    assert problem(service.send(SMALL, name="../x"))["errors"][0]["column"] == "name"
    assert problem(service.send(SMALL, delimeter=";"))["errors"][0]["column"] == "delimeter"
    problem(service.http.get("/v1/datasets/a%00b"), 404)


def test_a_subset_is_a_dataset_that_records_its_origin_and_is_made_once(service):
    parent = service.upload(SMALL)
    where = [{"column": "x", "op": ">", "value": 2}, {"column": "y", "op": "in", "value": ["b"]}]
    path, request = f"/v1/datasets/{parent['name']}/subsets", {"name": fresh_name(), "where": where}
    headers = {"Idempotency-Key": fresh_name()}
    made = ok(service.http.post(path, json=request, headers=headers), 201)
    assert (made["rows"], made["parent"]["id"], made["where"]) == (2, parent["id"], where)
    entries = ok(service.http.get("/v1/audit", params={"subject": made["name"]}))["items"]
    assert [(entry["action"], entry["details"]["parent"]) for entry in entries] == [
        ("dataset.subset_created", parent["id"])
    ]

    ok(service.http.delete(f"/v1/datasets/{parent['id']}"), 204)
    assert ok(service.http.post(path, json=request, headers=headers), 201) == made
    assert ok(service.http.get(f"/v1/datasets/{made['name']}/rows"))["items"] == [
        {"x": 4, "y": "b"},
        {"x": 5, "y": "b"},
    ]
    problem(service.http.post(path, json=request), 404)
