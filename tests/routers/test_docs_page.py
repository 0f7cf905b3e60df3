"""The OpenAPI page, in a browser."""

import pytest
from playwright.sync_api import expect

from tests.browsers import chromium
from tests.embedded import embedded
from tests.harness import ok

PATIENCE_MS = 60_000


@pytest.fixture
def prefixed(tmp_path):
    with embedded(tmp_path / "store", example=True, path_prefix="/oddsmith") as service:
        yield service


@pytest.fixture
def page():
    with chromium() as browser:
        page = browser.new_page()
        page.set_default_timeout(PATIENCE_MS)
        yield page


def try_out(page, operation_id):
    operation = page.locator(f".opblock[id$='-{operation_id}']")
    operation.locator(".opblock-summary-control").click()
    operation.get_by_role("button", name="Try it out").click()
    return operation


@pytest.mark.external
def test_trying_things_out_while_signed_in(prefixed, page):
    key = prefixed.command("keys", "create", "ada", "--role", "analyst").stdout.strip()
    page.goto(f"{prefixed.url}/oddsmith/docs")
    authorize = page.get_by_role("button", name="Authorize", exact=True)
    authorize.wait_for()
    page.request.post(f"{prefixed.url}/oddsmith/sign-in", form={"key": key})
    page.reload()

    training = try_out(page, "train_model")
    expect(page.get_by_text("You are signed in as ada (analyst)")).to_be_visible()
    expect(authorize).to_be_hidden()
    with page.expect_response("**/oddsmith/v1/models?wait=60") as reply:
        training.get_by_role("button", name="Execute").click()
    assert reply.value.json()["status"] == "succeeded"

    plot = try_out(page, "plot_boundary")
    plot.locator("tr[data-param-name=extension] select").select_option("svg")
    plot.get_by_role("button", name="Execute").click()
    assert plot.get_by_alt_text("The plot").evaluate("image => image.decode().then(() => image.naturalWidth)") > 100


def test_nothing_is_filled_in_to_be_deleted(service):
    deletions = [it["delete"] for it in ok(service.http.get("/openapi.json"))["paths"].values() if "delete" in it]
    assert len(deletions) > 5
    assert "example" not in str([operation["parameters"] for operation in deletions])
