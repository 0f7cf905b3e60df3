import pytest

from tests.harness import DEFAULT_CSV, STUDENT, fresh_name, ok, problem, serving

pytestmark = pytest.mark.backends


def served(service, reference):
    return ok(service.ask(reference, [STUDENT]))["model"]["version"]


def point(service, name, alias, version):
    return service.http.put(f"/v1/models/{name}/aliases/{alias}", json={"version": version})


@pytest.fixture
def two_versions(service, default_dataset):
    name = service.train(default_dataset)["name"]
    service.train(default_dataset, name=name, classifier={"type": "lda"})
    return name


def test_a_version_holds_r_s_coefficients_and_its_provenance(service, default_dataset, default_model):
    model = ok(service.http.get(f"/v1/models/{default_model}"))
    estimates = {entry["term"]: entry["estimate"] for entry in model["summary"]["coefficients"]}
    expected = {"(intercept)": -10.86905, "student[Yes]": -0.6467758, "balance": 5.736505e-03, "income": 3.033450e-06}
    assert estimates == pytest.approx(expected, rel=1e-6)
    assert model["training"]["confusion"] == {"No": {"No": 9627, "Yes": 40}, "Yes": {"No": 228, "Yes": 105}}
    assert (model["dataset"]["sha256"], model["seed"], model["aliases"]) == (default_dataset["sha256"], 0, ["live"])


def test_a_job_can_be_followed_at_its_location(service, default_dataset):
    response = service.http.post("/v1/models", json=service.training(default_dataset))
    assert ok(response, 202)["status"] == "queued"
    job = ok(service.http.get(response.headers["location"], params={"wait": 120}))
    assert (job["status"], job["progress"], job["result"]["version"]) == ("succeeded", 1, 1)


def test_only_a_promotion_changes_what_callers_get(service, default_dataset, two_versions):
    name = two_versions
    assert [served(service, name + suffix) for suffix in ("", "@live", "@latest", "@2")] == [1, 1, 2, 2]
    for version in (2, 1):
        ok(point(service, name, "live", version))
        assert served(service, name) == version
    service.train(default_dataset, name=name, promote=True)
    assert served(service, name) == served(service, f"{name}@latest") == 3


def test_aliases(service, two_versions):
    name = two_versions
    assert ok(point(service, name, "staging", 2))["aliases"] == ["staging"]
    assert served(service, f"{name}@staging") == 2
    assert problem(point(service, name, "latest", 1))["code"] == problem(point(service, name, "7", 1))["code"]
    problem(point(service, name, "live", 3), 404)
    problem(service.http.delete(f"/v1/models/{name}/aliases/live"), 409)
    ok(service.http.delete(f"/v1/models/{name}/aliases/staging"), 204)
    assert "staging" in problem(service.ask(f"{name}@staging", [STUDENT]), 404)["detail"]


def test_lists_show_each_name_once_and_every_version(service, two_versions):
    listed = [m for m in ok(service.http.get("/v1/models"))["items"] if m["name"] == two_versions]
    assert [(model["version"], model["live_version"]) for model in listed] == [(2, 1)]
    assert [m["version"] for m in ok(service.http.get(f"/v1/models/{two_versions}/versions"))["items"]] == [2, 1]


def test_numbers_are_never_reused(service, default_dataset, two_versions):
    name = two_versions
    assert "live" in problem(service.http.delete(f"/v1/models/{name}@1"), 409)["detail"]
    assert served(service, f"{name}@2") == 2
    ok(service.http.delete(f"/v1/models/{name}@2"), 204)
    problem(service.ask(f"{name}@2", [STUDENT]), 404)
    assert service.train(default_dataset, name=name)["version"] == 3
    ok(service.http.delete(f"/v1/models/{name}"), 204)
    problem(service.ask(name, [STUDENT]), 404)
    again = service.train(default_dataset, name=name)
    assert (again["version"], again["aliases"]) == (4, ["live"])


def test_a_threshold_is_kept_as_a_version_with_the_same_fit(service, default_dataset):
    first = service.train(default_dataset)
    second = ok(service.http.post(f"/v1/models/{first['name']}/versions", json={"threshold": 0.1}), 201)
    assert (second["version"], second["threshold"], second["derived_from"]["version"]) == (2, 0.1, 1)
    assert second["summary"] == first["summary"]
    assert second["training"]["metrics"]["error"] == pytest.approx(0.0645)
    row = [STUDENT | {"balance": 1700}]
    assert [service.predict(first["name"] + suffix, row)[0]["label"] for suffix in ("", "@2")] == ["No", "Yes"]


@pytest.mark.parametrize(
    ("fields", "named"),
    [
        ({"features": ["balence"]}, "balence"),
        ({"classifier": {"type": "knn", "kk": 3}}, "kk"),
        ({"classifier": {"type": "forest"}}, "kernel_lda"),
        ({"classifier": {"type": "knn", "k": 10_001}}, "at most"),
        ({"treshold": 0.1}, "treshold"),
        ({"threshold": True}, "threshold"),
        ({"name": "a@b"}, "name"),
    ],
)
def test_what_is_plainly_wrong_is_refused_without_a_job(service, default_dataset, fields, named):
    assert named in problem(service.submit("/v1/models", service.training(default_dataset, **fields)))["detail"]


@pytest.mark.parametrize(("body", "status"), [("", 400), ("{", 400), ('{"seed": NaN}', 400), ("[]", 422)])
def test_a_body_that_is_no_request(service, body, status):
    problem(service.http.post("/v1/models", content=body), status)


def test_support_vectors_are_listed_with_their_rows(service, default_model):
    header, *lines = DEFAULT_CSV.read_text().splitlines()[:1001]
    model = service.train(service.upload("\n".join([header, *lines])), classifier={"type": "svm", "cost": 2})
    path = f"/v1/models/{model['name']}/support-vectors"
    page = ok(service.http.get(path, params={"limit": 5}))
    vectors = page["items"] + ok(service.http.get(path, params={"limit": 1000, "cursor": page["next"]}))["items"]
    for vector in vectors:
        actual, student, balance, _ = lines[vector["row"]].split(",")
        assert (vector["class"], vector["values"]["student"]) == (actual, student)
        assert vector["values"]["balance"] == float(balance)
        assert 0 < vector["alpha"] <= 2
    # The dual problem's constraint, which holds only if none is missing.
    assert sum(v["alpha"] * (1 if v["class"] == "Yes" else -1) for v in vectors) == pytest.approx(0, abs=1e-9)
    assert problem(service.http.get(f"/v1/models/{default_model}/support-vectors"))["code"] == "no_support_vectors"


def test_everything_survives_a_restart(tmp_path):
    name = fresh_name()
    with serving(tmp_path / "store", example=True) as before:
        dataset = ok(before.http.get("/v1/datasets/default"))
        model = before.train(dataset, name=name, classifier={"type": "knn"})
        answer = before.predict(name, [STUDENT])
    assert before.process.returncode == 0
    with serving(tmp_path / "store", example=True) as after:
        assert ok(after.http.get("/v1/datasets"))["items"] == [dataset]
        assert (ok(after.http.get(f"/v1/models/{name}")), after.predict(name, [STUDENT])) == (model, answer)
        assert served(after, "default-risk@latest") == 1
