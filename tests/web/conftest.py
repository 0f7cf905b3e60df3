import re

import pytest

from tests.browsers import chromium
from tests.embedded import embedded
from tests.web.browsing import PATIENCE_MS
from tests.web.support import loans


@pytest.fixture(scope="session")
def keyed(tmp_path_factory):
    """A service with the example model, and a key named after each role."""
    with embedded(tmp_path_factory.mktemp("keyed") / "store", example=True) as running:
        roles = ("predict", "analyst", "admin")
        running.keys = {role: running.command("keys", "create", role, "--role", role).stdout.strip() for role in roles}
        yield running


@pytest.fixture(scope="session")
def book(service):
    return service.upload(loans())


@pytest.fixture(scope="module")
def browser():
    with chromium() as launched:
        yield launched


@pytest.fixture
def open_page(browser):
    """Any error in a script, failed load or breach of the security policy fails the test. A refusal does not."""
    contexts, errors = [], []

    def opened(url, **options):
        contexts.append(browser.new_context(**options))
        page = contexts[-1].new_page()
        page.set_default_timeout(PATIENCE_MS)
        page.on("pageerror", errors.append)
        page.on("console", lambda message: message.type == "error" and errors.append(message.text))
        page.goto(url)
        return page

    yield opened
    for context in contexts:
        context.close()
    assert [error for error in errors if not re.search("status of (401|409|422)", str(error))] == []
