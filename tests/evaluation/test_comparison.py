import numpy as np
import polars as pl
import pytest

from app.evaluation.comparison import compare, on_common_rows
from tests.evaluation.support import entrant, judge, simulated, table_of, trial

LDA = {"type": "lda"}


@pytest.fixture(scope="module")
def table():
    return table_of(simulated(200, columns=3))


def standings(entrants, kind, metric="auc"):
    return [
        (position, standing) for position, standing, _ in compare(trial(entrants, kind), "abc"[: len(entrants)], metric)
    ]


@pytest.mark.parametrize("kind", ["cross_validation", "bootstrap", "holdout"])
def test_a_real_gap_is_told_from_noise(table, kind):
    entrants = [entrant(table, LDA, features=names) for names in (["x1"], ["x0"], ["x0", "x2"])]
    (_, best), (_, second), (last, worst) = standings(entrants, kind)
    assert (best.beyond_noise, second.beyond_noise, last, worst.beyond_noise) == (None, False, 0, True)
    assert worst.metrics == judge(entrants[0], kind).metrics


def test_the_paired_interval_is_delongs(table):
    entrants = [entrant(table, LDA, features=names) for names in (["x0"], ["x1"])]
    y, wins = entrants[0].cases.y, []
    for model, cases in entrants:
        p = model.predict(cases.values).probabilities[:, 1]
        wins.append((p[y == 1, None] > p[y == 0]) * 1.0)
    gap = wins[1] - wins[0]
    reach = 1.959964 * np.sqrt((gap.mean(0).var(ddof=1) + gap.mean(1).var(ddof=1)) / 100)
    interval = standings(entrants, "training")[1][1].auc_difference.interval
    assert interval == pytest.approx((gap.mean() - reach, gap.mean() + reach))


def test_the_choice_of_positive_class_changes_no_auc(table):
    entrants = [entrant(table, {"type": "svm"}, positive_class=name) for name in "01"]
    assert standings(entrants, "cross_validation")[1][1].auc_difference.estimate == pytest.approx(0, abs=1e-12)


def test_models_meet_only_the_rows_that_all_can_use():
    table = table_of(simulated(100).with_columns(x1=pl.when(pl.int_range(100) >= 10).then("x1")))
    entrants, (warning,) = on_common_rows([entrant(table, LDA, features=[name]) for name in ("x0", "x1")])
    assert [cases.rows.tolist() for _, cases in entrants] == [list(range(10, 100))] * 2
    assert warning.message.startswith("10 rows")
