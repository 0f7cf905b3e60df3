import os
import random

import pytest

from app.jobs.children import Child, ChildDiedError
from tests.embedded import start_fork_server


@pytest.fixture
def child():
    start_fork_server()
    child = Child()
    yield child
    child.kill()


class Fatal:
    def __reduce__(self):
        os._exit(1)


def half_an_answer(size):
    return [bytes(size), Fatal()]


def test_messages_of_any_size_arrive_whole_and_in_turn(child):
    for size in (0, 5_000_000, 1, 65_536, 8191):
        body = random.Random(size).randbytes(size)
        child.begin(bytes.swapcase, body)
        assert child.result() == body.swapcase()
        assert not child.has_answered()


@pytest.mark.parametrize("size", [0, 1_000_000])
def test_a_child_that_ends_within_its_answer_has_died(child, size):
    child.begin(half_an_answer, size)
    with pytest.raises(ChildDiedError):
        child.result()


def test_a_child_that_is_killed_within_a_large_answer_has_died(child):
    child.begin(bytes, 20_000_000)
    assert child.has_answered(30)
    child.abandon()
    with pytest.raises(ChildDiedError):
        child.result()
