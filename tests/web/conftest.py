import pytest

from tests.harness import serving


@pytest.fixture(scope="session")
def keyed(tmp_path_factory):
    """A service with the example model, and a key named after each role."""
    with serving(tmp_path_factory.mktemp("keyed") / "store", example=True) as running:
        roles = ("predict", "analyst", "admin")
        running.keys = {role: running.command("keys", "create", role, "--role", role).stdout.strip() for role in roles}
        yield running
