from typing import get_args

import numpy as np
import polars as pl
import pytest

from oddsmith.evaluation.comparison import RankingMetric, compare
from oddsmith.evaluation.preparation import on_common_rows
from oddsmith.metrics.figures import measure
from oddsmith.metrics.tally import Tally
from tests.evaluation.support import candidate, judge, loans, simulated, study, table_of, trial

LDA = {"type": "lda"}


@pytest.fixture(scope="module")
def table():
    return table_of(simulated(200, columns=3))


def standings(candidates, kind, metric="auc"):
    return [
        (position, standing)
        for position, standing, _ in compare(trial(candidates, kind), "abc"[: len(candidates)], metric)
    ]


@pytest.mark.parametrize("kind", ["cross_validation", "bootstrap", "holdout"])
def test_a_real_gap_is_told_from_noise(table, kind):
    candidates = [candidate(table, LDA, features=names) for names in (["x1"], ["x0"], ["x0", "x2"])]
    (_, best), (_, second), (last, worst) = standings(candidates, kind)
    assert (best.beyond_noise, second.beyond_noise, last, worst.beyond_noise) == (None, False, 0, True)
    assert worst.metrics == judge(candidates[0], kind).metrics


def test_the_paired_interval_is_delongs(table):
    candidates = [candidate(table, LDA, features=names) for names in (["x0"], ["x1"])]
    y, wins = candidates[0].cases.y, []
    for model, cases in candidates:
        p = model.predict(cases.values).probabilities[:, 1]
        wins.append((p[y == 1, None] > p[y == 0]) * 1.0)
    gap = wins[1] - wins[0]
    reach = 1.959964 * np.sqrt((gap.mean(0).var(ddof=1) + gap.mean(1).var(ddof=1)) / 100)
    interval = standings(candidates, "training")[1][1].auc_difference.interval
    assert interval == pytest.approx((gap.mean() - reach, gap.mean() + reach))


def test_the_verdict_is_about_the_metric_ranked_by(table):
    """Other priors leave the order of the rows as it is, and spoil the probabilities."""
    candidates = [candidate(table, LDA | more) for more in ({}, {"priors": {"0": 0.95, "1": 0.05}})]
    worse = standings(candidates, "training", "brier")[1][1]
    y = candidates[0].cases.y
    good, bad = ((model.predict(cases.values).probabilities[:, 1] - y) ** 2 for model, cases in candidates)
    gap, reach = np.mean(bad - good), 1.959964 * np.std(bad - good, ddof=1) / np.sqrt(len(y))
    assert (worse.difference.metric, worse.beyond_noise, worse.auc_difference.estimate) == ("brier", True, 0)
    assert worse.difference.interval == pytest.approx((gap - reach, gap + reach))
    assert worse.verdict.startswith("Its Brier score is")


@pytest.mark.parametrize("metric", get_args(RankingMetric))
def test_each_paired_interval_is_as_wide_as_resampling_the_rows_shows(metric):
    data = table_of(simulated(600, columns=3))
    candidates = [candidate(data, LDA, features=[name]) for name in ("x0", "x1")]
    y, random = candidates[0].cases.y, np.random.default_rng(0)
    answers = [model.predict(cases.values) for model, cases in candidates]
    gaps = [
        np.subtract(*(measure(Tally.of(("0", "1"), 1, y[rows], own.take(rows)))[metric] for own in answers))
        for rows in random.integers(600, size=(150, 600))
    ]
    width = np.ptp(standings(candidates, "training", metric)[1][1].difference.interval)
    assert width == pytest.approx(2 * 1.96 * np.std(gaps), rel=0.25)


def test_a_model_whose_metric_is_undefined_comes_last(table):
    candidates = [candidate(table, LDA, threshold=threshold) for threshold in (1, 0.5)]
    position, last = standings(candidates, "training", "precision")[1]
    assert (position, last.difference, last.verdict) == (0, None, "Its precision is undefined on these rows.")


def test_all_models_are_judged_by_the_same_weights():
    data = table_of(loans())
    models = [candidate(data, "logistic", features=["x0"], **more).model for more in ({}, {"weight_column": "weight"})]
    found = study(data, models, "cross_validation", by=["region"])
    (first, best, _), (_, worse, _) = compare(found.resampler, "ab", "log_loss", segmentations=found.segmentations)
    assert (first, worse.beyond_noise, [notice.code for notice in found.warnings]) == (1, True, ["weights_differ"])
    assert best.calibration.observed == worse.calibration.observed < 0.2
    assert [segment.value for segment in worse.segments] == ["north", "south", "west"]


def test_the_choice_of_positive_class_changes_no_auc(table):
    candidates = [candidate(table, {"type": "svm"}, positive_class=name) for name in "01"]
    assert standings(candidates, "cross_validation")[1][1].auc_difference.estimate == pytest.approx(0, abs=1e-12)


def test_models_meet_only_the_rows_that_all_can_use():
    table = table_of(simulated(100).with_columns(x1=pl.when(pl.int_range(100) >= 10).then("x1")))
    candidates, (warning,) = on_common_rows(
        [candidate(table, LDA, features=[name], missing="drop") for name in ("x0", "x1")]
    )
    assert [cases.rows.tolist() for _, cases in candidates] == [list(range(10, 100))] * 2
    assert warning.message.startswith("10 rows")
