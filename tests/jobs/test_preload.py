"""The fork server takes its modules by name, and passes in silence over one that cannot be imported."""

import sys

import pytest

from app.jobs.children import Child
from app.services import preloads
from tests.embedded import start_fork_server


def is_imported(name):
    return name in sys.modules


@pytest.mark.parametrize("name", [preloads.FOR_JOBS, preloads.FOR_REQUESTS])
def test_a_child_finds_its_modules_imported(name):
    start_fork_server()
    child = Child()
    child.begin(is_imported, name)
    assert child.result()
    child.kill()
