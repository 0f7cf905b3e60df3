"""Health, metrics, logs, retries and contention, on a service with two API processes."""

import json
from concurrent.futures import ThreadPoolExecutor

import pytest
from prometheus_client.parser import text_string_to_metric_families

from tests.embedded import run_command
from tests.faults import support
from tests.faults.support import ended, events, listed
from tests.harness import DEFAULT_CSV, STUDENT, eventually, fresh_name, ok, problem, serving

PREDICT = "/v1/models/{ref}/predict"


@pytest.fixture(scope="module")
def service(tmp_path_factory, fresh_backend):
    store = tmp_path_factory.mktemp("operations") / "store"
    with serving(store, workers=2, short_job_seconds=0, log_level="debug", **fresh_backend()) as service:
        roles = ("analyst", "admin")
        service.keys = {
            role: run_command(service, "keys", "create", role, "--role", role).stdout.strip() for role in roles
        }
        # A new connection for each request, so that they spread over the processes.
        service.http.headers.update(as_role(service, "admin") | {"connection": "close"})
        yield service


@pytest.fixture(scope="module")
def dataset(service):
    return service.upload(DEFAULT_CSV.read_bytes())


def as_role(service, role):
    return {"authorization": f"Bearer {service.keys[role]}"}


def metric(service, name, **labels):
    families = text_string_to_metric_families(service.http.get("/metrics").raise_for_status().text)
    samples = [sample for family in families for sample in family.samples if sample.name == f"oddsmith_{name}"]
    return sum(sample.value for sample in samples if sample.labels.items() >= labels.items())


def logged(service, request_id):
    return [line for line in events(service.log, "request") if line["request_id"] == request_id]


def test_readiness_needs_the_store_and_liveness_does_not(service):
    marker = service.store / "store-id"
    hidden = marker.rename(service.store / "hidden")
    try:
        assert problem(service.http.get("/health/ready"), 503)["code"] == "store_unavailable"
        ok(service.http.get("/health/live"))
    finally:
        hidden.rename(marker)
    ok(service.http.get("/health/ready"))


def test_metrics_are_summed_over_the_processes(service, dataset):
    name = service.train(dataset)["name"]
    before = metric(service, "request_seconds_count", route=PREDICT)
    answered_before = metric(service, "requests_total", route=PREDICT, status="200")

    def both_have_answered():
        for _ in range(10):
            ok(service.http.post(f"/v1/models/{name}/predict", json={"rows": [STUDENT] * 3}, headers=tagged))
        sent.append(10)
        return len({line["pid"] for line in logged(service, name)}) == 2

    tagged, sent = {"x-request-id": name}, []
    eventually(both_have_answered)
    eventually(lambda: len(logged(service, name)) == sum(sent))  # A request is counted before it is logged.
    for _ in range(4):
        assert metric(service, "predictions_total", model=name, version="1") == 3 * sum(sent)
        assert metric(service, "requests_total", route=PREDICT, status="200") == answered_before + sum(sent)
        assert metric(service, "request_seconds_count", route=PREDICT) == before + sum(sent)


def test_metrics_follow_the_jobs(service):
    noise = service.upload(support.noise_csv(3000))
    jobs = [support.submit(service, support.endless_training(service, noise)) for _ in range(3)]
    try:
        eventually(lambda: metric(service, "jobs_running") == 2)
        assert metric(service, "queue_depth") == 1
    finally:
        for job in sorted(jobs, key=lambda job: support.look_at(service, job)["status"]):  # The queued one first.
            support.cancel(service, job)
    assert (metric(service, "jobs_running"), metric(service, "queue_depth")) == (0, 0)
    cancelled = {"kind": "training", "status": "cancelled"}
    assert metric(service, "job_seconds_count", **cancelled) == 2
    assert metric(service, "job_seconds_bucket", le="3600", **cancelled) == 2
    assert metric(service, "job_seconds_sum", **cancelled) > 0


@pytest.mark.parametrize(("sent", "is_kept"), [("loan-42", True), ('"quoted" text', False), ("x" * 101, False)])
def test_a_request_id_ties_a_reply_to_its_log_line(service, sent, is_kept):
    request_id = service.http.get("/v1/jobs/none", headers={"x-request-id": sent}).headers["x-request-id"]
    assert (request_id == sent) == is_kept
    (line,) = eventually(lambda: logged(service, request_id))
    assert line.items() >= {"method": "GET", "route": "/v1/jobs/{id}", "status": 404, "caller": "admin"}.items()


def test_logs_and_metrics_hold_no_values_and_no_keys(service):
    secret, number, key = "Confidential", "7654321.125", service.keys["admin"]
    rows = "".join(f"{'ab'[row % 2]},{secret}{row % 3},{number if row == 0 else row}\n" for row in range(60))
    dataset = service.upload("y,level,amount\n" + rows)
    name = service.train(dataset, "y")["name"]
    service.predict(name, [{"level": f"{secret}0", "amount": number}], explain=True)
    service.http.get(f"/v1/datasets/{dataset['id']}/rows").raise_for_status()
    predict, csv = f"/v1/models/{name}/predict", {"content-type": "text/csv"}
    refusals = [
        service.ask(name, [{"level": secret, "amount": secret}]),
        service.http.post(predict, content=f'{{"rows": [{secret}'),
        service.http.post(predict, content=f"level,amount\n{secret},{number}\n", headers=csv),
        service.send(f"amount\n{secret}\n", types=f"{secret}:numeric"),
        service.http.get(f"/{secret}/{key}", params={"amount": number}),
        service.http.request(secret.upper(), "/health"),
        service.http.get("/v1/models", headers={"authorization": f"Bearer {key}x", "x-request-id": name}),
    ]
    assert [response.status_code for response in refusals] == [422, 400, 422, 422, 404, 400, 401]
    eventually(lambda: logged(service, name))
    said = service.log.read_text() + service.http.get("/metrics").text + service.http.get("/v1/audit").text
    assert [text for text in (secret, number, key) if text.lower() in said.lower()] == []
    _greeting, *lines = sorted(service.log.read_text().splitlines())
    assert all(json.loads(line).keys() >= {"event", "level", "timestamp", "pid"} for line in lines)


def test_an_unplanned_failure_shows_its_place_in_the_log_and_nothing_to_the_caller(service):
    scratch = service.store / "scratch"
    hidden = scratch.rename(service.store / "hidden")
    try:
        response = service.send("x\n1\n")
    finally:
        hidden.rename(scratch)
    assert problem(response, 500)["code"] == "internal_error"
    assert "scratch" not in response.text
    (line,) = [
        line for line in events(service.log, "failure") if line["request_id"] == response.headers["x-request-id"]
    ]
    assert line["exception"] == "FileNotFoundError"
    assert any("scratch.py" in place for place in line["stack"])


def test_32_trainings_at_once_give_32_versions(service, dataset):
    name = fresh_name()
    with ThreadPoolExecutor(32) as pool:
        jobs = list(pool.map(lambda _: support.submit(service, service.training(dataset, name=name)), range(32)))
    assert sorted(ended(service, job)["result"]["version"] for job in jobs) == list(range(1, 33))
    assert [version["aliases"] for version in listed(service, f"/v1/models/{name}/versions")] == [[]] * 31 + [["live"]]


def test_simultaneous_repeats_under_one_idempotency_key_make_one_thing(service, dataset):
    def repeat(path, **request):
        headers = {"idempotency-key": fresh_name()}
        with ThreadPoolExecutor(4) as pool:
            replies = list(pool.map(lambda _: service.http.post(path, headers=headers, **request), range(4)))
        assert all(reply.is_success and reply.json() == replies[0].json() for reply in replies)

    name = fresh_name()
    repeat(f"/v1/datasets?name={name}", content="x\n1\n2\n")
    repeat("/v1/models?wait=120", json=service.training(dataset, name=name))
    repeat("/v1/evaluations?wait=120", json={"model": name, "method": {"type": "training"}})
    repeat(f"/v1/models/{name}/versions", json={"threshold": 0.2})
    repeat(f"/v1/model-imports?name={name}", content=service.http.get(f"/v1/models/{name}/export").content)
    assert [each["name"] for each in listed(service, "/v1/datasets")].count(name) == 1
    assert len(listed(service, f"/v1/models/{name}/versions")) == 3


def test_a_retry_is_answered_although_the_request_would_now_be_refused(service, dataset):
    first_version = service.training(dataset, promote=True)
    headers = as_role(service, "analyst") | {"idempotency-key": fresh_name()}
    first, second = (ok(service.http.post("/v1/models?wait=120", json=first_version, headers=headers)) for _ in "12")
    assert first == second
    problem(service.http.post("/v1/models", json=first_version, headers=as_role(service, "analyst")), 403)


def test_an_idempotency_key_belongs_to_one_caller_and_one_request(service):
    key = fresh_name()

    def send(role, content):
        headers = as_role(service, role) | {"idempotency-key": key}
        return service.http.post("/v1/datasets", params={"name": key}, content=content, headers=headers)

    made = ok(send("admin", "x\n1\n2\n"), 201)
    assert problem(send("admin", "x\n1\n3\n"))["code"] == "idempotency_key_reused"
    assert ok(send("analyst", "x\n1\n2\n"), 201)["id"] != made["id"]
    ok(service.http.delete(f"/v1/datasets/{made['id']}"), 204)
    assert "has been deleted" in problem(send("admin", "x\n1\n2\n"), 404)["detail"]
