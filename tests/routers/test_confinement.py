"""Keys made with `--only` or `--expires`, the audit of reads and refusals, and the two-person rule.

The walks take their routes from the application and their requests from its OpenAPI examples, so they cover a new
route unasked. The examples use the example model and dataset, which the confined keys must not see.
"""

import json
import re
from datetime import UTC, datetime, timedelta
from itertools import product
from types import SimpleNamespace

import httpx
import pytest

from app.services.access.refusals import MOST_ENTRIES
from app.services.registry import example
from tests.embedded import embedded, run_command
from tests.harness import DEFAULT_CSV, STUDENT, eventually, ok, problem
from tests.routers.test_access import guarded_routes

pytestmark = pytest.mark.backends
ROWS = "\n".join(DEFAULT_CSV.read_text().splitlines()[:1500]).encode()
CUSTOMER, SHARED_CUSTOMER = "customer-4711", "customer-0815"
# What fits each path parameter but the first. Any other gets 1.
LATER_PARAMETERS = {"id": SHARED_CUSTOMER, "alias": "staging", "curve": "roc", "plot": "volume", "extension": "svg"}
QUERIES = {"export.sql": "?dialect=sqlite", "threshold": "?approval_rate=0.8"}


def holder(service, name, *flags, role="admin"):
    made = run_command(service, "keys", "create", name, "--role", role, *flags)
    assert made.returncode == 0, made.stderr
    headers = {"authorization": f"Bearer {made.stdout.strip()}"}
    return httpx.Client(base_url=service.url, headers=headers, timeout=300, trust_env=False)


def run(http, path, body):
    job = ok(http.post(path, params={"wait": 120}, json=body))
    assert job["status"] == "succeeded", job
    return job


def upload_and_train(http, name, dataset):
    made = ok(http.post("/v1/datasets", params={"name": dataset}, content=ROWS), 201)
    return made, run(http, "/v1/models", example.TRAINING | {"name": name, "dataset": dataset})


def trail(http, action, **query):
    entries = ok(http.get("/v1/audit", params=query | {"limit": 10_000}))["items"]
    return [entry for entry in entries if entry["action"] == action]


@pytest.fixture(scope="module")
def bank(tmp_path_factory, fresh_backend):
    """A service where every kind of job has run on the example, and `cards` has a model of its own."""
    with embedded(tmp_path_factory.mktemp("bank") / "store", **fresh_backend()) as service:
        boss, cards = holder(service, "boss"), holder(service, "cards-team", "--only", "cards-*", "--only", "c?")
        dataset, training = upload_and_train(boss, example.MODEL, example.DATASET)
        upload_and_train(cards, "cards-risk", "cards-book")
        for name, cases in {example.MODEL: [CUSTOMER, SHARED_CUSTOMER], "cards-risk": [SHARED_CUSTOMER]}.items():
            ok(boss.put(f"/v1/models/{name}/log", json={"id_column": "case"}))
            ok(boss.post(f"/v1/models/{name}/predict", json={"rows": [STUDENT | {"case": it} for it in cases]}))
        examples = json_examples(ok(boss.get("/openapi.json")))
        jobs = [training, *(run(boss, path, body) for (_, path), body in examples.items() if starts_job(path, body))]
        # These tell of both sides, and so are hidden too.
        jobs.append(run(boss, "/v1/scorings", {"model": "cards-risk", "dataset": example.DATASET}))
        jobs.append(run(boss, "/v1/drift-checks", {"model": example.MODEL, "dataset": "cards-book"}))
        ids = {dataset["id"], *(it["id"] for job in jobs for it in (job, job["result"]) if "id" in it)}
        routes = guarded_routes(service.store)
        yield SimpleNamespace(service=service, boss=boss, cards=cards, ids=ids, examples=examples, routes=routes)


def json_examples(document):
    """Each operation's example body, those that train first."""
    found = {}
    for path, operations in document["paths"].items():
        for method, operation in operations.items():
            content = operation.get("requestBody", {}).get("content", {}).get("application/json", {})
            if examples := content.get("examples"):
                found[method.upper(), path] = next(iter(examples.values()))["value"]
            else:
                assert "202" not in operation["responses"], f"{path} starts a job, and needs an example that works."
    return found


def starts_job(path, body):
    return "{" not in path and example.DATASET in json.dumps(body)


def address(route, first):
    values = iter([first])
    path = re.sub(r"\{(\w+).*?\}", lambda found: next(values, None) or LATER_PARAMETERS.get(found[1], "1"), route.path)
    return path + QUERIES.get(path.rpartition("/")[2], "")


def secrets_in(bank, response, asked=""):
    secrets = {example.MODEL, CUSTOMER, *bank.ids}
    return {secret for secret in secrets if secret in response.text and secret not in asked}


def test_no_route_or_page_serves_what_is_outside_the_key(bank):
    before = ok(bank.boss.get("/v1/audit", params={"limit": 10_000}))["items"]
    names = [example.MODEL, f"{example.MODEL}@1", example.DATASET, ok(bank.boss.get("/v1/datasets/default"))["id"]]
    for route in bank.routes:
        (method,) = route.methods
        body = bank.examples.get((method, route.path_format))
        if "{" in route.path:
            firsts = names if next(iter(route.param_convertors)) in ("ref", "name") else bank.ids
            paths = [address(route, first) for first in firsts]
        else:
            paths = [route.path] if starts_job(route.path, body) else []
        for path in paths:
            response = bank.cards.request(method, path, json=body)
            # A request with no example may be faulty as well, which is found out first.
            if (status := response.status_code) in (400, 422) and not body:
                status = 403 if method != "GET" or bank.boss.get(path).status_code == status else status
            assert status in (403, 404), (method, path, response.text[:300])
            assert not secrets_in(bank, response, path + json.dumps(body)), (method, path)
    since = ok(bank.boss.get("/v1/audit", params={"limit": 10_000}))["items"][: -len(before)]
    assert {entry["action"] for entry in since} <= {"refused"}


def test_no_list_or_page_mentions_what_is_outside_the_key(bank):
    shown = 0
    for route in (route for route in bank.routes if route.methods == {"GET"}):
        for path in {address(route, first) for first in ("cards-risk", "cards-book")}:
            response = bank.cards.get(path)
            assert not secrets_in(bank, response, path), path
            assert response.status_code < 500, path
            shown += response.is_success
    assert shown > 20
    assert secrets_in(bank, bank.boss.get("/v1/jobs")) >= bank.ids - {ok(bank.boss.get("/v1/datasets/default"))["id"]}
    assert [job["models"] for job in ok(bank.cards.get("/v1/jobs"))["items"]] == [["cards-risk"]]


def test_a_confined_key_does_all_its_own_work(bank):
    for (_, path), body in bank.examples.items():
        if starts_job(path, body):
            text = json.dumps(body).replace(example.MODEL, "cards-risk")
            own = json.loads(text.replace(f'"dataset": "{example.DATASET}"', '"dataset": "cards-book"'))
            job = run(bank.cards, path, own | {"name": "cards-new"} if "name" in own else own)
            if (made := job["result"].get("id")) and "name" not in own:
                assert made in {it["id"] for it in ok(bank.cards.get(path))["items"]}, path
    ok(bank.cards.post("/v1/models/cards-risk/predict", json={"rows": [STUDENT]}))


def test_a_confined_key_makes_nothing_under_another_name(bank):
    exported = bank.cards.get("/v1/models/cards-risk/export").content
    where = [{"column": "balance", "op": ">", "value": 1}]
    for name, (path, sent) in product(
        [example.MODEL, "cards", "xcards-1", "Cards-1"],
        [
            ("/v1/datasets?name=NAME", ROWS),
            ("/v1/model-imports?name=NAME", exported),
            ("/v1/datasets/cards-book/subsets", {"name": "NAME", "where": where}),
            ("/v1/models", example.TRAINING | {"name": "NAME", "dataset": "cards-book"}),
        ],
    ):
        content = sent if isinstance(sent, bytes) else json.dumps(sent).replace("NAME", name)
        assert problem(bank.cards.post(path.replace("NAME", name), content=content), 403)["code"] == "confined"


def test_deleting_by_a_confined_key_sweeps_nothing_of_others(bank):
    ok(bank.cards.post("/v1/datasets?name=c1", content=ROWS), 201)
    ok(bank.cards.delete("/v1/datasets/c1"), 204)
    assert ok(bank.boss.get("/v1/datasets/default/rows"))["items"]


def test_a_model_is_usable_without_its_training_rows(bank):
    run(bank.boss, "/v1/models", example.TRAINING | {"name": "cards-lent"})
    ok(bank.cards.post("/v1/models/cards-lent/versions", json={"threshold": 0.2}), 201)
    for page in ("/models/cards-lent", "/models/cards-lent/report.html"):
        assert bank.cards.get(page).status_code == 200
    plot = "/v1/models/cards-lent/plots/boundary.svg?x=balance&y=income"
    with_rows, without = (http.get(plot).raise_for_status().text for http in (bank.boss, bank.cards))
    assert len(without) < len(with_rows)
    refused = bank.cards.post("/v1/evaluations", json={"model": "cards-lent", "method": {"type": "holdout"}})
    assert problem(refused, 403)["detail"].endswith("and this needs a dataset outside them.")


def test_reads_are_audited(bank):
    reader = holder(bank.service, "reader", role="analyst")
    scoring = run(reader, "/v1/scorings", {"model": example.MODEL, "dataset": example.DATASET})["result"]
    model = f"/v1/models/{example.MODEL}"
    for path in (model, "/v1/datasets/default/rows", f"{model}/log/{CUSTOMER}", f"{model}/export"):
        reader.get(path).raise_for_status()
    reader.get(f"/v1/scorings/{scoring['id']}/rows").raise_for_status()
    reads = [entry for entry in reversed(trail(bank.boss, "read")) if entry["actor"] == "reader"]
    assert [(entry["subject"], entry["details"]["what"]) for entry in reads] == [
        (example.DATASET, "rows"),
        (example.MODEL, "log"),
        (example.MODEL, "export"),
        (example.DATASET, "download"),
        (example.MODEL, "download"),
    ]
    assert {entry["details"]["address"] for entry in reads} == {"127.0.0.1"}
    assert CUSTOMER not in json.dumps(reads)


def test_an_expired_key_and_its_sign_in_are_refused(bank):
    ok(holder(bank.service, "today", "--expires", str(datetime.now(UTC).date())).get("/v1/models"))
    late = holder(bank.service, "late", "--expires", "2020-01-31")
    assert "expired" in problem(late.get("/v1/models"), 401)["detail"]
    assert late.post("/sign-in", data={"key": late.headers["authorization"].split()[1]}).status_code == 401
    soon = holder(bank.service, "soon", "--expires", (datetime.now(UTC) + timedelta(seconds=4)).isoformat())
    assert soon.post("/sign-in", data={"key": soon.headers.pop("authorization").split()[1]}).is_redirect
    eventually(lambda: soon.get("/v1/models").status_code == 401)
    assert re.search(r"late .* expired 2020-01-31 23:59", run_command(bank.service, "keys", "list").stdout)


@pytest.mark.parametrize("flags", [("--only", "a,b"), ("--only", ""), ("--expires", "June")])
def test_a_faulty_limit_makes_no_key(bank, flags):
    done = run_command(bank.service, "keys", "create", "faulty", "--role", "admin", *flags)
    assert (done.returncode > 0, done.stdout) == (True, "")


def test_a_flood_of_refusals_makes_few_entries_and_hides_none_of_a_key(tmp_path):
    with embedded(tmp_path / "store", job_worker=False, trusted_proxies="127.0.0.1") as service:
        boss, app = holder(service, "boss"), holder(service, "app", role="predict")
        for number in range(200):
            problem(service.http.get(f"/v1/models/m{number}", headers={"x-forwarded-for": f"192.0.2.{number}"}), 401)
        problem(app.get("/v1/datasets/book/rows"), 403)
        (entry,) = trail(boss, "refused", subject="book")
        route = "GET /v1/datasets/{ref}/rows"
        assert (entry["actor"], entry["details"]) == ("app", {"address": "127.0.0.1", "route": route, "status": 403})
        service.stop()
        service.start()
        flood = [entry["details"] for entry in trail(boss, "refused") if entry["actor"] == "anonymous"]
        assert len(flood) == MOST_ENTRIES + 1
        assert sum(details.get("count", 1) for details in flood) == 200
        assert flood[-1]["address"] == "192.0.2.0"


def test_with_two_persons_nobody_makes_their_own_version_live(tmp_path):
    with embedded(tmp_path / "store", two_person=True) as service:
        maker, checker = holder(service, "maker"), holder(service, "checker")
        first = upload_and_train(maker, "risk", "book")[1]["result"]
        assert (first["aliases"], first["live_version"]) == ([], None)
        problem(maker.post("/v1/models/risk/predict", json={"rows": [STUDENT]}), 404)
        for page in ("/", "/models/risk@1", "/compare", "/v1/models", "/v1/models/risk/versions", "/models/risk/log"):
            assert checker.get(page).status_code == 200, page
        assert "Promote" in checker.get("/models/risk@1").text
        calibration = {"model": "risk@1", "method": {"type": "base_rate", "rate": 0.1}, "promote": True}
        for method, path, body in [
            ("PUT", "/v1/models/risk/aliases/live", {"json": {"version": 1}}),
            ("POST", "/v1/models", {"json": example.TRAINING | {"name": "risk", "dataset": "book", "promote": True}}),
            ("POST", "/v1/models/risk@1/versions", {"json": {"threshold": 0.2, "promote": True}}),
            ("POST", "/v1/calibrations", {"json": calibration}),
            (
                "POST",
                "/v1/model-imports?name=new&promote=true",
                {"content": maker.get("/v1/models/risk@1/export").content},
            ),
        ]:
            assert problem(maker.request(method, path, **body), 403)["code"] == "second_person_required"
        ok(checker.put("/v1/models/risk/aliases/live", json={"version": 1}))
        ok(maker.post("/v1/models/risk/predict", json={"rows": [STUDENT]}))
