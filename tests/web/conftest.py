import pytest

from tests.embedded import embedded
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
