"""Whole-number weights must give the figures of repeated rows, and the intervals of Kish's n."""

import numpy as np
import pytest
from scipy.stats import binomtest

from oddsmith.evaluation import curves
from oddsmith.evaluation.intervals import wilson
from oddsmith.evaluation.judgement import assess
from oddsmith.evaluation.thresholds import Goal, choose_threshold
from oddsmith.metrics import tally_file
from oddsmith.metrics.figures import Metrics, measure
from oddsmith.metrics.influence import influence
from oddsmith.metrics.predictions import Predictions
from oddsmith.metrics.tally import Tally
from tests.evaluation.support import tally_of, tied_predictions

ROW_COUNTS = {"count", "interval", "true_positives", "false_negatives", "false_positives", "true_negatives", "weighted"}


def weighted_and_repeated(seed):
    y, p = tied_predictions(seed)
    copies = np.random.default_rng(seed).integers(1, 6, len(y)) * (2 - y)
    return tally_of(y, p, 0.3, copies * 0.37), tally_of(y.repeat(copies), p.repeat(copies), 0.3)


def kish(weights):
    return weights.sum() ** 2 / np.sum(weights**2)


@pytest.mark.parametrize("seed", range(3))
def test_metrics(seed, tmp_path):
    weighted, repeated = weighted_and_repeated(seed)
    assert measure(weighted) == pytest.approx(measure(repeated))
    assert measure(Tally.pool([weighted, weighted], 300)) == pytest.approx(measure(repeated))
    tally_file.save(tmp_path / "tally", [repeated, weighted])
    loaded = tally_file.load(tmp_path / "tally", weighted.classes, segments=1)[1]
    assert measure(loaded.at(0.15)) == pytest.approx(measure(repeated.at(0.15)))


# Bands hold equal numbers of rows, whatever their weights.
@pytest.mark.parametrize("name", [name for name in curves.CurveName if name != "bands"])
@pytest.mark.parametrize("seed", range(2))
def test_curves(name, seed):
    weighted, repeated = (curves.CURVES[name](tally, 1) for tally in weighted_and_repeated(seed))
    for found, expected in zip(weighted, repeated, strict=True):
        assert found.model_dump(exclude=ROW_COUNTS) == pytest.approx(expected.model_dump(exclude=ROW_COUNTS))


@pytest.mark.parametrize(
    "goal",
    [
        Goal(false_negative_cost=7.1, false_positive_cost=2),
        Goal(min_sensitivity=0.8),
        Goal(min_specificity=0.9),
        Goal(approval_rate=0.7),
    ],
)
def test_thresholds(goal):
    figures = {"threshold", "cost_per_row", "approval_rate", "approved_positive_rate"}
    weighted, repeated = (choose_threshold(tally, goal) for tally in weighted_and_repeated(1))
    assert weighted.model_dump(include=figures) == pytest.approx(repeated.model_dump(include=figures))
    assert sum(sum(row.values()) for row in weighted.weighted_confusion.values()) == pytest.approx(300)


def test_intervals_use_the_effective_number_of_rows():
    y, p = tied_predictions(2)
    w = np.random.default_rng(0).lognormal(size=len(y))
    tally = tally_of(y, p, 0.3, w)
    found = assess(tally, [tally], 0.3)
    assert wilson(0.2, 50) == pytest.approx(tuple(binomtest(10, 50).proportion_ci(method="wilson")))
    assert found.effective_rows == pytest.approx(kish(w))
    assert found.intervals["error"] == pytest.approx(wilson(found.metrics.error, kish(w)))
    assert found.intervals["precision"] == pytest.approx(wilson(found.metrics.precision, kish(w[p > 0.3])))

    def variance(values, weights):
        return np.cov(values, aweights=weights) / kish(weights)

    assert np.ptp(found.intervals["brier"]) == pytest.approx(2 * 1.959964 * np.sqrt(variance((y - p) ** 2, w)))
    wins, bad, good = (np.sign(p[y == 1, None] - p[y == 0]) + 1) / 2, w[y == 1], w[y == 0]
    delong = variance(wins @ good / good.sum(), bad) + variance(bad @ wins / bad.sum(), good)
    assert np.ptp(found.intervals["auc"]) == pytest.approx(2 * 1.959964 * np.sqrt(delong))


@pytest.mark.filterwarnings("error")
def test_weights_of_very_different_sizes_give_numbers():
    y, p = tied_predictions(2)
    tally = tally_of(y, p, 0.3, np.where(np.isin(np.arange(len(y)), [y.argmin(), y.argmax()]), 1, 1e-200))
    found = assess(tally, [tally], 0.3)
    assert np.isfinite([*dict(found.metrics).values(), *found.intervals["auc"], *found.intervals["precision"]]).all()


def test_equal_weights_change_nothing():
    y, p = tied_predictions(2)
    plain, weighted = (assess(t, [t], 0.3) for t in (tally_of(y, p), tally_of(y, p, weights=np.full(len(y), 7.0))))
    for name, interval in plain.intervals.items():
        assert weighted.intervals[name] == pytest.approx(interval)


@pytest.mark.parametrize("metric", [name for name in Metrics.model_fields if name != "baseline_error"])
@pytest.mark.parametrize("classes", [2, 3])
def test_a_rows_influence_is_the_metrics_derivative_in_its_weight(metric, classes):
    random = np.random.default_rng(0)
    p = random.dirichlet(np.ones(classes), 20)[random.integers(20, size=40)]
    y, w = np.array([random.choice(classes, p=row) for row in p]), random.uniform(1, 3, 40)
    positive = 0 if classes == 2 else None
    predictions = Predictions.by_threshold(p, positive, 0.5)

    def figure(weights):
        return measure(Tally.of(tuple("abc"[:classes]), positive, y, predictions, weights))[metric]

    slopes = np.array([figure(w + 1e-6 * step) - figure(w) for step in np.eye(40)]) * 1e6
    found = influence(metric, y, predictions, positive, w)
    assert found - np.average(found, weights=w) == pytest.approx(slopes * w.sum(), abs=1e-4)
