import threading

import pytest
from sqlalchemy.exc import OperationalError

from app.services import caches
from app.services.caches import RecentAnswers, SizedCache
from oddsmith.errors import UnauthenticatedError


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


def test_a_change_to_one_model_leaves_the_others_in_memory(clock):
    answers = RecentAnswers()
    for reference in ("risk", "risk@staging", "fraud"):
        answers.refresh(reference, lambda: 1)
    answers.forget("risk")
    assert [answers.get(reference) for reference in ("risk", "risk@staging", "fraud")] == [None, None, 1]


def database_down():
    raise OperationalError("SELECT", None, ConnectionRefusedError())


def test_an_answer_outlasts_the_database_for_a_bounded_time(clock):
    answers = RecentAnswers(outage_seconds=60)
    answers.refresh("key", lambda: "analyst")
    for clock[0] in (1, 30, 59.9):
        assert answers.refresh("key", database_down) == answers.get("key") == "analyst"
    clock[0] = 60
    assert answers.get("key") is None
    for question in ("key", "never asked"):
        with pytest.raises(OperationalError):
            answers.refresh(question, database_down)


def test_a_refused_key_does_not_come_back_in_an_outage():
    def revoked():
        raise UnauthenticatedError("invalid_key", "Revoked.")

    answers = RecentAnswers(outage_seconds=60)
    answers.refresh("key", lambda: "analyst")
    with pytest.raises(UnauthenticatedError):
        answers.refresh("key", revoked)
    with pytest.raises(OperationalError):
        answers.refresh("key", database_down)


def test_a_frozen_database_is_asked_once_and_holds_no_caller():
    thawed, asked = threading.Event(), []
    answers = RecentAnswers(outage_seconds=60)
    answers.refresh("live", lambda: 1)
    assert [answers.refresh("live", lambda: asked.append(1) or thawed.wait(60)) for _ in range(5)] == [1] * 5
    thawed.set()
    assert asked == [1]


def test_a_model_larger_than_the_cache_stays_alone():
    cache = SizedCache(10)
    cache.put("small", 1, 4)
    cache.put("large", 2, 40)
    assert [cache.get("small"), cache.get("large")] == [None, 2]


def test_the_least_recently_used_model_goes_first():
    cache = SizedCache(10)
    cache.put("a", 1, 4)
    cache.put("b", 2, 4)
    cache.get("a")
    cache.put("c", 3, 4)
    assert [cache.get(key) for key in "abc"] == [1, None, 3]
