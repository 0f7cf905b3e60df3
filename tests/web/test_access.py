import pytest

from tests.harness import eventually, ok, problem
from tests.web.support import Page, post, visit

REPORT = "/models/default-risk"


@pytest.fixture
def site(keyed):
    keyed.http.cookies.clear()
    return keyed


def sign_in(site, key, **fields):
    return site.http.post("/sign-in", data={"key": site.keys.get(key, key), **fields})


def test_a_stranger_signs_in_and_arrives_where_they_were_going(site):
    (destination,) = visit(site, REPORT + "@1", x=1, y=0).values("input", "value")
    assert "unknown or revoked" in Page(sign_in(site, "odd_wrong"), 401).text
    response = sign_in(site, "analyst", next=destination)
    assert response.headers["location"] == REPORT + "@1?x=1&y=0"
    assert {"httponly", "samesite=lax"} <= set(response.headers["set-cookie"].lower().split("; "))
    assert site.keys["analyst"] not in response.headers["set-cookie"]
    assert "analyst · analyst" in visit(site, destination).text


@pytest.mark.parametrize("destination", ["//other.test", "/\\other.test", "http://other.test", "/\t/other.test"])
def test_signing_in_never_leads_to_another_site(site, destination):
    assert sign_in(site, "analyst", next=destination).headers["location"] == "/"


def test_behind_https_the_cookie_is_secure(site):
    headers = {"host": "oddsmith.test", "origin": "https://oddsmith.test"}
    response = site.http.post("/sign-in", data={"key": site.keys["analyst"]}, headers=headers)
    assert "Secure" in response.headers["set-cookie"].split("; ")


def test_a_copy_of_the_cookie_is_useless_after_signing_out(site):
    copy = {"cookie": sign_in(site, "analyst").headers["set-cookie"].partition(";")[0]}
    post(site, "/sign-out")
    assert site.http.get("/", headers=copy).headers["location"].startswith("/sign-in")


def test_revoking_a_key_signs_its_browser_out(site):
    sign_in(site, site.command("keys", "create", "leaver", "--role", "analyst").stdout.strip())
    assert visit(site, "/").url.path == "/"
    site.command("keys", "revoke", "leaver")
    eventually(lambda: visit(site, "/").url.path == "/sign-in")


def test_roles_decide_what_is_offered_and_allowed(site):
    sign_in(site, "predict")
    assert "needs a key with the analyst role" in visit(site, REPORT, 403).text
    sign_in(site, "analyst")
    page = post(site, REPORT + "/threshold", {"threshold": "0.2"})
    promotion = page.url.path + "/promote"
    assert promotion not in page.values("form", "action")
    post(site, promotion, status=403)
    sign_in(site, "admin")
    assert promotion in visit(site, page.url.path).values("form", "action")
    assert post(site, promotion).tables["Events"][1][:2] == ["Version 2 became live, in place of version 1", "admin"]


@pytest.mark.parametrize(
    "headers",
    [
        {"origin": "http://other.test"},
        {"origin": "null"},
        {"origin": "http://other.test", "authorization": "Basic YTpi"},
        {"sec-fetch-site": "cross-site"},
        {"sec-fetch-site": "same-site"},
    ],
    ids=str,
)
@pytest.mark.parametrize("path", ["/upload/example", "/sign-in", "/sign-out"])
def test_posts_from_other_sites_do_nothing(site, headers, path):
    sign_in(site, "admin")
    before = ok(site.http.get("/v1/audit"))
    response = site.http.post(path, data={"key": site.keys["analyst"]}, headers=headers)
    assert (response.status_code, response.headers.get("set-cookie")) == (403, None)
    assert ok(site.http.get("/v1/audit")) == before


@pytest.mark.parametrize("path", ["/", "/sign-in", REPORT, "/models/nothing", "/nothing"])
def test_pages_allow_no_inline_or_foreign_code_and_no_framing(site, path):
    sign_in(site, "analyst")
    policy = site.http.get(path, headers={"accept": "text/html"}).headers["content-security-policy"]
    assert {"default-src 'none'", "script-src 'self'", "frame-ancestors 'none'"} <= set(policy.split("; "))
    assert "unsafe" not in policy


def test_only_a_browser_outside_the_api_gets_a_page_for_a_wrong_address(site):
    assert "no page at this address" in Page(site.http.get("/nothing", headers={"accept": "text/html"}), 404).text
    problem(site.http.get("/nothing"), 404)
    problem(site.http.get("/v1/nothing", headers={"accept": "text/html"}), 404)


def test_pages_stay_out_of_the_openapi_document(site):
    paths = ok(site.http.get("/openapi.json"))["paths"]
    assert {path.split("/")[1] for path in paths} <= {"v1", "v2", "health", "metrics"}
