import pytest

from tests.harness import eventually, ok, problem, serving
from tests.web.support import Page, post, send, visit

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


def test_revoking_a_key_signs_its_browser_out_of_every_process(site):
    key = site.command("keys", "create", "leaver", "--role", "analyst").stdout.strip()
    cookie = {"cookie": sign_in(site, key).headers["set-cookie"].partition(";")[0]}
    with serving(site.store, job_worker=False) as other:

        def statuses():
            return [each.http.get("/", headers=cookie).status_code for each in (site, other)]

        assert statuses() == [200, 200]
        site.command("keys", "revoke", "leaver")
        eventually(lambda: statuses() == [303, 303])


def test_a_key_that_only_predicts_opens_nothing_but_a_models_own_docs(site):
    refused = sign_in(site, "predict")
    assert "cannot use these pages" in Page(refused, 403).text
    assert "set-cookie" not in refused.headers
    docs = "/v1/models/default-risk/docs"
    assert sign_in(site, "predict", next=docs).headers["location"] == docs
    assert site.http.get(docs).is_success
    assert "needs a key with the analyst role" in visit(site, REPORT, 403).text
    assert post(site, REPORT + "/threshold", {"threshold": "0.2"}, 403).tables == {}


def test_a_second_sign_in_ends_the_browsers_first_session(site):
    first = {"cookie": sign_in(site, "admin").headers["set-cookie"].partition(";")[0]}
    sign_in(site, "analyst")
    assert site.http.get("/", headers=first).headers["location"].startswith("/sign-in")


def test_a_form_sent_after_its_session_has_ended_is_held_and_sent_on(site):
    typed = {"target": "0", "features": ["2", "3", "d0"], "classifier": "logistic", "name": "no spaces"}
    page = post(site, "/datasets/default", typed, 401)
    assert "session has ended" in page.text
    page = send(site, page, "sign-in", {"key": "odd_wrong"}, 401)
    fields = page.fields("sign-in") | {"key": site.keys["analyst"]}
    response = site.http.post("/sign-in", data=fields, follow_redirects=True)
    (form,) = (page := Page(response, 422)).forms.keys() - {"sign-out"}
    assert page.fields(form).items() >= typed.items()
    assert site.keys["analyst"] not in response.text


def test_roles_decide_what_is_offered_and_allowed(site):
    sign_in(site, "analyst")
    page = post(site, REPORT + "/threshold", {"threshold": "0.2"})
    promotion = page.url.path + "/promote"
    assert "promote" not in page.forms
    post(site, promotion, status=403)
    sign_in(site, "admin")
    assert "promote" in visit(site, page.url.path).forms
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

    def changes():
        return [it for it in ok(site.http.get("/v1/audit"))["items"] if it["action"] != "refused"]

    before = changes()
    response = site.http.post(path, data={"key": site.keys["analyst"]}, headers=headers)
    assert (response.status_code, response.headers.get("set-cookie")) == (403, None)
    assert changes() == before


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


def test_the_log_is_set_up_and_erased_by_admins_only(site):
    sign_in(site, "analyst")
    assert "settings" not in visit(site, REPORT + "/log").forms
    for action in ("settings", "stop", "erase"):
        assert "admin role" in post(site, f"{REPORT}/log/{action}", {"id_column": "id", "id": "1"}, 403).text


def test_a_link_to_a_models_docs_leads_a_browser_to_sign_in(site):
    docs = "/v1/models/default-risk/docs"
    problem(site.http.get(docs, headers={"accept": "text/html"}), 401)
    page = Page(site.http.get(docs, headers={"upgrade-insecure-requests": "1"}, follow_redirects=True))
    assert page.fields("sign-in")["next"] == docs
