import os
import shutil
from contextlib import ExitStack
from functools import cache

import pytest

from tests.harness import DEFAULT_CSV, serving

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
# Otherwise each of the hundreds of processes that tests start would compile its imports again.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)

MARKS = {
    "backends": "under --cluster, run again with the shared service on PostgreSQL and Redis",
    "cluster": "runs on PostgreSQL or Redis; set automatically",
    "external": "needs another server, browser or program, or kills or starves real processes; in the second tier",
    "sweep": "fuzzes, or repeats a whole workflow for every type or guide; in the second tier",
    "slow": "too slow for every commit; runs only under --slow",
}
# Tests that use these fixtures, or are in these files, are marked external.
EXTERNAL_FIXTURES = {"backends", "browser", "program"}
EXTERNAL_FILES = (
    "faults/test_kills.py",
    "faults/test_log_kills.py",
    "faults/test_overload.py",
    "faults/test_resources.py",
    "faults/test_shutdown.py",
    "jobs/test_memory.py",
    "jobs/test_worker.py",
    "routers/test_connections.py",
    "test_browser*.py",
    "test_firefox.py",
)


def pytest_addoption(parser):
    parser.addoption("--cluster", action="store_true", help="also run the tests of PostgreSQL and Redis")
    parser.addoption("--slow", action="store_true", help="also run the tests that are marked slow")
    parser.addoption("--rounds", type=int, default=4, help="rounds of kill -9 in the fault suite")
    parser.addoption("--fault-seed", type=int, default=0, help="chooses their victims and moments")


def pytest_configure(config):
    for name, meaning in MARKS.items():
        config.addinivalue_line("markers", f"{name}: {meaning}")


def pytest_generate_tests(metafunc):
    """Under --cluster, a test that is marked `backends` or uses `fresh_backend` runs on both kinds of back end."""
    fixtures = metafunc.fixturenames
    cluster = pytest.param(True, id="cluster", marks=pytest.mark.cluster)
    if "on_cluster" not in fixtures or not metafunc.config.getoption("cluster"):
        return
    if "backends" in fixtures:
        metafunc.parametrize("on_cluster", [cluster], indirect=True)
    elif "fresh_backend" in fixtures or metafunc.definition.get_closest_marker("backends"):
        # None is also what other tests have, so they share their fixtures with these.
        metafunc.parametrize("on_cluster", [pytest.param(None, id="sqlite"), cluster], indirect=True)


@pytest.hookimpl(wrapper=True)
def pytest_collection_modifyitems(config, items):
    position = {item: index for index, item in enumerate(items)}
    for item in items:
        if "backends" in item.fixturenames:
            item.add_marker("cluster")
        has_external_parts = EXTERNAL_FIXTURES.intersection(item.fixturenames) or item.get_closest_marker("cluster")
        if has_external_parts or any(map(item.path.match, EXTERNAL_FILES)):
            item.add_marker("external")
        if item.get_closest_marker("slow") and not config.getoption("slow"):
            item.add_marker(pytest.mark.skip(reason="slow: make test-slow"))
    yield
    # File by file, and SQLite first within each, so that a module's fixtures are made once for each back end.
    items.sort(key=lambda item: (item.path, item.get_closest_marker("cluster") is not None, position[item]))


@pytest.fixture(scope="session")
def program():
    """Gives the path of another program. Without it a test is skipped, or in CI fails."""

    def find(name):
        if (path := shutil.which(name) or shutil.which(name, path="/usr/sbin")) is None:
            assert "CI" not in os.environ, f"CI must install {name}"
            pytest.skip(f"no `{name}` on PATH")
        return path

    return find


@pytest.fixture(scope="session")
def backends(request):
    """A test that needs this, `postgresql` or `redis` runs only under --cluster."""
    if not request.config.getoption("cluster"):
        pytest.skip("needs PostgreSQL and Redis: make test-cluster")
    from tests import backends

    return backends


@pytest.fixture(scope="session")
def postgresql(backends):
    with backends.running(backends.PostgreSQL) as server:
        yield server


@pytest.fixture(scope="session")
def redis(backends):
    with backends.running(backends.Redis) as server:
        yield server


@pytest.fixture(scope="session")
def on_cluster(request):
    return getattr(request, "param", None)


@pytest.fixture(scope="session")
def backend_settings(request):
    """Gives the settings of an empty database and queue: none for SQLite, two URLs for a cluster."""
    servers = list(map(request.getfixturevalue, ("postgresql", "redis"))) if request.config.getoption("cluster") else []

    def settings(on_cluster):
        if not on_cluster:
            return {}
        postgresql, redis = servers
        return {"database_url": postgresql.fresh_url(), "queue_url": redis.fresh_url()}

    return settings


@pytest.fixture(scope="session")
def fresh_backend(backend_settings, on_cluster):
    """Gives the settings of an empty database and queue, of the kind that this test runs on."""
    return lambda: backend_settings(on_cluster)


@pytest.fixture(scope="session")
def shared_services(tmp_path_factory, backend_settings):
    """Gives the service on either kind of back end, which starts when it is first asked for."""
    with ExitStack() as stack:

        @cache
        def service(on_cluster):
            store = tmp_path_factory.mktemp("service") / "store"
            if not on_cluster:
                return stack.enter_context(serving(store))
            from tests.embedded import embedded  # Real processes meet a cluster in tests/cluster.

            return stack.enter_context(embedded(store, **backend_settings(on_cluster)))

        yield service


@pytest.fixture(scope="session")
def service(shared_services, on_cluster):
    """A live service without keys, shared by every test. Use fresh names."""
    return shared_services(on_cluster)


@pytest.fixture(scope="session")
def default_dataset(service):
    return service.upload(DEFAULT_CSV.read_bytes())


@pytest.fixture(scope="session")
def default_model(service, default_dataset):
    """The name of a logistic model of default on student, balance and income."""
    return service.train(default_dataset)["name"]


@pytest.fixture
def store(tmp_path, fresh_backend):
    """An empty store, with no service on it."""
    from app.storage.store import Store

    store = Store(tmp_path / "store", fresh_backend().get("database_url"))
    store.prepare()
    yield store
    store.engine.dispose()
