import os

import pytest

from tests.harness import DEFAULT_CSV, serving

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")


@pytest.fixture(scope="session")
def service(tmp_path_factory):
    """A live service without keys, shared by every test. Use fresh names."""
    with serving(tmp_path_factory.mktemp("service") / "store") as running:
        yield running


@pytest.fixture(scope="session")
def default_dataset(service):
    return service.upload(DEFAULT_CSV.read_bytes())


@pytest.fixture(scope="session")
def default_model(service, default_dataset):
    """The name of a logistic model of default on student, balance and income."""
    return service.train(default_dataset)["name"]
