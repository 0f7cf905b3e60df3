import pytest

from app.services import caches
from app.services.caches import RecentAnswers, SizedCache


@pytest.fixture
def clock(monkeypatch):
    now = [0.0]
    monkeypatch.setattr(caches, "monotonic", lambda: now[0])
    return now


def test_one_caller_renews_an_answer_while_the_rest_use_it(clock):
    answers = RecentAnswers()
    answers.refresh("live", lambda: 1)
    assert [answers.get("live") for _ in range(3)] == [1, 1, 1]
    clock[0] = 0.45
    assert [answers.get("live") for _ in range(3)] == [None, 1, 1]


@pytest.mark.parametrize("asked_early", [True, False])
def test_an_answer_that_is_not_renewed_ends_at_half_a_second(clock, asked_early):
    answers = RecentAnswers()
    answers.refresh("key", lambda: "analyst")
    if asked_early:
        clock[0] = 0.45
        answers.get("key")
    clock[0] = 0.5
    assert [answers.get("key") for _ in range(3)] == [None] * 3


def test_an_answer_overtaken_by_a_change_is_not_kept():
    answers = RecentAnswers()
    assert answers.refresh("live", lambda: answers.forget() or 1) == 1
    assert answers.get("live") is None


def test_the_least_recently_used_model_goes_first():
    cache = SizedCache(10)
    cache.put("a", 1, 4)
    cache.put("b", 2, 4)
    cache.get("a")
    cache.put("c", 3, 4)
    assert [cache.get(key) for key in "abc"] == [1, None, 3]
