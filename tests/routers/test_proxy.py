"""Behind nginx, and called by the pages of other sites."""

import re

import httpx
import pytest
from pydantic import ValidationError

from app.settings import Settings
from tests import proxy
from tests.embedded import embedded
from tests.faults.support import noise_csv
from tests.harness import ok, problem

PARTNER = "https://loans.test"
WAYS = {
    "as in the manual": {},
    "no port": {"$http_host": "$host"},
    "prefix stripped": {"http://oddsmith;": "http://oddsmith/;"},
    "host only forwarded": {"proxy_set_header Host $http_host;": ""},
}


@pytest.fixture(scope="module")
def behind(tmp_path_factory):
    with embedded(tmp_path_factory.mktemp("behind") / "store", cors_origins=PARTNER, **proxy.SETTINGS) as service:
        service.key = service.command("keys", "create", "ada", "--role", "admin").stdout.strip()
        service.bearer = {"authorization": f"Bearer {service.key}"}
        yield service


@pytest.fixture(params=WAYS)
def front(request, behind, tmp_path):
    with proxy.nginx(behind, tmp_path, WAYS[request.param]) as running:
        yield running


@pytest.mark.external
def test_signing_in(behind, front):
    def sign_in(**headers):
        return front.http.post("/sign-in", data={"key": behind.key}, headers=headers)

    assert sign_in(origin="https://other.test").status_code == 403
    assert sign_in(**{"origin": "https://127.0.0.1:1", "sec-fetch-site": "same-site"}).status_code == 403
    response = sign_in(origin=front.origin)
    assert (response.status_code, response.headers["location"]) == (303, "/oddsmith/")
    assert front.http.get("/").status_code == 200
    assert "Secure" in sign_in().headers["set-cookie"]


@pytest.mark.external
def test_locations_lead_back_through_the_proxy(behind, front):
    front.http.headers.update(behind.bearer)
    assert front.http.get("/v1/models/?limit=1", follow_redirects=True).url == f"{front.url}/v1/models?limit=1"
    made = front.http.post("/v1/datasets?name=noise", content=noise_csv(100))
    assert ok(front.http.get(front.origin + made.headers["location"])) == ok(made, 201)


@pytest.mark.external
def test_the_openapi_page_stays_under_the_prefix(front):
    assert ok(front.http.get("/openapi.json"))["servers"] == [{"url": "/oddsmith"}]
    addresses = re.findall(r'(?:src=|href=|"url": )"([^"]+)"', front.http.get("/docs").text)
    assert len(addresses) == 4
    assert all(front.http.head(front.origin + address).is_success for address in addresses)


@pytest.mark.external
def test_the_example_lets_a_large_body_reach_the_service(behind, tmp_path):
    with proxy.nginx(behind, tmp_path) as front:
        response = front.http.post("/v1/models", content=bytes(2**21), headers=behind.bearer)
    assert problem(response, 413)["code"] == "body_too_large"


@pytest.mark.parametrize(("address", "is_believed"), [("127.0.0.1", True), ("127.0.0.2", False)])
def test_only_a_trusted_address_is_believed(behind, address, is_believed):
    with httpx.Client(base_url=behind.url, transport=httpx.HTTPTransport(local_address=address)) as http:
        cookie = http.post("/sign-in", data={"key": behind.key}, headers={"x-forwarded-proto": "https"})
        named = http.get("/health", headers={"x-forwarded-host": "risk.test", "origin": "http://risk.test"})
    assert ("Secure" in cookie.headers["set-cookie"], named.is_success) == (is_believed, is_believed)


def test_a_listed_origin_may_call_with_a_key_but_not_with_a_cookie(behind):
    asking = {"access-control-request-method": "POST", "access-control-request-headers": "authorization"}
    assert behind.http.options("/v1/models", headers=asking | {"origin": PARTNER}).status_code == 200
    assert behind.http.options("/v1/models", headers=asking | {"origin": "https://other.test"}).status_code == 400
    for headers, status in [(behind.bearer, 200), ({}, 401), ({"cookie": "oddsmith_session=x"}, 403)]:
        response = behind.http.get("/v1/models", headers=headers | {"origin": PARTNER})
        assert (response.status_code, response.headers["access-control-allow-origin"]) == (status, PARTNER)
        assert "access-control-allow-credentials" not in response.headers


def test_any_origin_does_not_open_a_service_without_keys(tmp_path):
    with embedded(tmp_path / "store", cors_origins="*", job_worker=False) as service:
        problem(service.http.get("/v1/models", headers={"origin": PARTNER}), 403)


@pytest.mark.parametrize(
    "setting", [{"trusted_proxies": "nginx"}, {"cors_origins": "loans.test"}, {"path_prefix": '/a"b'}], ids=str
)
def test_a_setting_that_could_never_match_is_refused(setting):
    with pytest.raises(ValidationError):
        Settings(**setting)


def test_settings_are_taken_as_people_write_them():
    settings = Settings(path_prefix="oddsmith/", cors_origins="https://Loans.test/, http://localhost:3000")
    assert (settings.path_prefix, settings.cors_origins) == ("/oddsmith", f"{PARTNER},http://localhost:3000")
