import os

import pytest

from tests.harness import DEFAULT_CSV, serving

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")


def pytest_addoption(parser):
    parser.addoption("--cluster", action="store_true", help="run the service on PostgreSQL and Redis")
    parser.addoption("--rounds", type=int, default=4, help="rounds of kill -9 in the fault suite")
    parser.addoption("--fault-seed", type=int, default=0, help="chooses their victims and moments")


@pytest.fixture(scope="session")
def backends(request):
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
def fresh_backend(request):
    """Gives the settings of an empty database and queue: none for SQLite, two URLs under --cluster."""
    if not request.config.getoption("cluster"):
        return dict
    postgresql, redis = map(request.getfixturevalue, ("postgresql", "redis"))
    return lambda: {"database_url": postgresql.fresh_url(), "queue_url": redis.fresh_url()}


@pytest.fixture(scope="session")
def service(tmp_path_factory, fresh_backend):
    """A live service without keys, shared by every test. Use fresh names."""
    with serving(tmp_path_factory.mktemp("service") / "store", **fresh_backend()) as running:
        yield running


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
