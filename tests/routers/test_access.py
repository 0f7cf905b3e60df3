import json
import re

import pytest

from app.main import create_app
from app.routers.infrastructure.route import Route
from app.settings import Settings
from tests.embedded import embedded, run_command
from tests.harness import STUDENT, fresh_name, ok, problem, serving

ROLES = ["predict", "analyst", "admin"]
# Whatever is not named here must be closed to `predict`, and to `analyst` too if it deletes.
OPEN = re.compile(r"/health(/live|/ready|/recording)?|/v2/health/.*|/docs.*|/openapi.json|/sign-(in|out)|/static.*")
FOR_PREDICT = re.compile(r"/v2.*|/metrics|/v1/models/\{ref\}/(predict|docs|openapi.json)")
FOR_ADMIN = re.compile(
    r"DELETE .*|POST /(models|datasets)/.*/(promote|delete|log/(settings|stop|erase))|PUT /v1/models/\{name\}/log"
)


@pytest.fixture(scope="module")
def guarded(tmp_path_factory):
    with serving(tmp_path_factory.mktemp("guarded") / "store", example=True) as running:
        running.keys = {
            role: run_command(running, "keys", "create", role, "--role", role).stdout.strip() for role in ROLES
        }
        yield running


def call(service, role, method, path, **arguments):
    key = service.keys.get(role, role)
    return service.http.request(method, path, headers={"authorization": f"Bearer {key}"} if key else {}, **arguments)


def guarded_routes(store):
    """All but the open ones, and those that only send a reloaded form back to its page."""
    routes = create_app(Settings(store=store)).routes
    return [route for route in routes if not OPEN.fullmatch(route.path) and route.name != "_to_its_page"]


def test_every_route_with_every_role(guarded, tmp_path):
    routes = guarded_routes(tmp_path)
    assert len(routes) > 40
    for route in routes:
        assert isinstance(route, Route), route.path
        # A refused form is shown on its own page, so that model must exist.
        is_form = re.fullmatch(r"/models/.*/(promote|log/.*)", route.path)
        path = re.sub(r"\{.*?\}", "default-risk" if is_form else "nothing", route.path)
        for method in route.methods:
            least = "admin" if FOR_ADMIN.fullmatch(f"{method} {route.path}") else "analyst"
            least = "predict" if FOR_PREDICT.fullmatch(route.path) else least
            for stranger in (None, "odd_wrong"):
                response = call(guarded, stranger, method, path)
                assert response.status_code == 401 or "/sign-in" in response.headers.get("location", ""), path
            for role in ROLES:
                refused = call(guarded, role, method, path).status_code in (401, 403)
                assert refused == (ROLES.index(role) < ROLES.index(least)), (role, method, path)


@pytest.mark.parametrize("path", ["/health", "/health/live", "/health/ready", "/docs", "/openapi.json"])
def test_health_and_the_generic_page_stay_open(guarded, path):
    assert guarded.http.get(path).status_code == 200


def test_only_an_admin_moves_live_by_any_route(guarded):
    name = fresh_name()
    training = guarded.training({"id": "default"}, name=name, promote=True)
    first = ok(call(guarded, "analyst", "POST", "/v1/models?wait=120", json=training))["result"]
    assert (first["aliases"], first["created_by"]) == (["live"], "analyst")
    exported = call(guarded, "analyst", "GET", f"/v1/models/{name}/export").content
    ways = [
        ("POST", "/v1/models?wait=120", {"json": training}),
        ("POST", f"/v1/models/{name}/versions", {"json": {"threshold": 0.2, "promote": True}}),
        ("POST", f"/v1/model-imports?name={name}&promote=true", {"content": exported}),
        ("PUT", f"/v1/models/{name}/aliases/live", {"json": {"version": 1}}),
    ]
    for (method, path, body), live in zip(ways, [2, 3, 4, 1], strict=True):
        problem(call(guarded, "analyst", method, path, **body), 403)
        assert call(guarded, "admin", method, path, **body).is_success
        assert ok(call(guarded, "analyst", "GET", f"/v1/models/{name}"))["version"] == live
    ok(call(guarded, "analyst", "PUT", f"/v1/models/{name}/aliases/staging", json={"version": 2}))


def test_the_audit_trail_says_who_did_what(guarded):
    name = fresh_name()
    dataset = ok(call(guarded, "analyst", "POST", f"/v1/datasets?name={name}", content="x,y\n1,a\n2,b\n3,a\n"), 201)
    ok(call(guarded, "analyst", "POST", "/v1/models?wait=120", json=guarded.training(dataset, "y", name=name)))
    for resource in ("models", "datasets"):
        ok(call(guarded, "admin", "DELETE", f"/v1/{resource}/{name}"), 204)
    entries = ok(call(guarded, "admin", "GET", "/v1/audit", params={"subject": name}))["items"]
    assert [(entry["actor"], entry["action"]) for entry in reversed(entries)] == [
        ("analyst", "dataset.uploaded"),
        ("analyst", "model.trained"),
        ("analyst", "model.promoted"),
        ("admin", "model.deleted"),
        ("admin", "dataset.deleted"),
    ]


def test_a_revoked_key_stops_working(guarded):
    key = run_command(guarded, "keys", "create", "loan-app", "--role", "predict").stdout.strip()
    request = ("POST", "/v1/models/default-risk/predict")
    ok(call(guarded, key, *request, json={"rows": [STUDENT]}))
    assert run_command(guarded, "keys", "revoke", "loan-app").returncode == 0
    assert problem(call(guarded, key, *request, json={"rows": [STUDENT]}), 401)["code"] == "invalid_key"
    assert re.search(r"loan-app +predict .* revoked", run_command(guarded, "keys", "list").stdout)


def test_revoking_every_key_does_not_open_the_service(tmp_path):
    with embedded(tmp_path / "store", job_worker=False) as service:
        ok(service.http.get("/v1/models"))
        run_command(service, "keys", "create", "only", "--role", "admin")
        run_command(service, "keys", "revoke", "only")
        assert problem(service.http.get("/v1/models"), 401)["code"] == "key_required"


def test_neither_logs_nor_store_hold_keys_or_values(guarded):
    rows = [STUDENT | {"student": "Confidential"}]
    response = call(guarded, "predict", "POST", "/v1/models/default-risk/predict", json={"rows": rows})
    assert "Confidential" in problem(response)["detail"]
    guarded.http.get("/health")  # The line for the request before is written by now.
    (line,) = [line for line in guarded.log.read_text().splitlines() if f'"{response.headers["x-request-id"]}"' in line]
    assert json.loads(line).items() >= {"status": 422, "caller": "predict"}.items()
    kept = b"".join(path.read_bytes() for path in [guarded.log, *guarded.store.glob("*.db*")])
    assert not [secret for secret in ("Confidential", *guarded.keys.values()) if secret.encode() in kept]


@pytest.mark.parametrize(
    "headers",
    [{"host": "rebound.test"}, {"host": "localhost.test"}, {"origin": "http://other.test"}, {"origin": "null"}],
    ids=str,
)
def test_without_keys_foreign_hosts_and_origins_are_refused(service, headers):
    problem(service.http.get("/v1/models", headers=headers | {"authorization": "Bearer x"}), 403)
    ok(service.http.get("/v1/models", headers={"origin": service.url}))


def test_with_keys_any_host_will_do(guarded):
    headers = {"host": "oddsmith.test", "authorization": f"Bearer {guarded.keys['analyst']}"}
    ok(guarded.http.get("/v1/models", headers=headers))


def test_without_keys_only_loopback_is_served(service):
    # The port is taken, so nothing could listen beyond loopback even if the check were broken.
    refused = service.command("serve", "--host", "0.0.0.0")
    assert refused.returncode == 1
    assert "--allow-unauthenticated" in refused.stderr
