import pytest

import oddsmith


@pytest.fixture
def client(service):
    with oddsmith.Client(service.url) as connected:
        yield connected
