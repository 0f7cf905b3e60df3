import numpy as np
import pytest

from oddsmith.training.leaks import find_leaks, leak_warnings
from tests.building.tables import cases_of, draw


def leaking(cases):
    return [leak.feature for leak in find_leaks(cases)]


@pytest.mark.parametrize("rows", [600, 40_000])
def test_each_kind_of_leak_is_named_and_a_strong_feature_is_not(rows):
    random = np.random.default_rng(0)
    score = random.normal(size=rows)
    bad = draw(random, -3 + 2.5 * score)
    shown = bad & (random.random(rows) < 0.7)
    cases = cases_of(
        bad,
        score=score,
        recoveries=shown * random.integers(1, 900, rows),
        middle=np.where(shown, 0.5, random.integers(0, 2, rows)),
        last_payment=np.where(shown, np.nan, random.random(rows)),
        status=np.where(shown, random.choice(["sold", "court"], rows), random.choice(["a", "b", "c"], rows)),
        later_score=random.normal(size=rows) - 3.5 * bad,
        branch=random.integers(0, rows // 2, rows).astype(str),
        rare_flag=bad & (random.random(rows) < 0.2),
    )
    assert leaking(cases) == ["recoveries", "middle", "last_payment", "status", "later_score"]
    (warning,) = leak_warnings(cases)
    assert warning.code == "possible_leak"
    assert "'last_payment' (its blanks hold" in warning.message


def test_a_sample_of_the_good_rows_is_judged_as_the_book_that_it_stands_for():
    random = np.random.default_rng(1)
    score = random.normal(size=20_000)
    bad = draw(random, -5 + 2.5 * score)
    kept = bad | (np.arange(len(bad)) % 15 == 0)
    assert leaking(cases_of(bad[kept], score=score[kept])) == ["score"]
    assert leaking(cases_of(bad[kept], np.where(bad[kept], 1.0, 15), score=score[kept])) == []


@pytest.mark.parametrize(("rows", "positives"), [(12, 6), (40, 20), (200, 2)])
def test_noise_in_a_small_table_is_no_leak(rows, positives):
    noise = np.random.default_rng(2).random((300, rows))
    assert leaking(cases_of(np.arange(rows) < positives, **{f"x{j}": x for j, x in enumerate(noise)})) == []
