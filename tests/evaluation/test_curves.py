from itertools import pairwise

import numpy as np
import pytest
from sklearn import metrics

from oddsmith.errors import InvalidError
from oddsmith.evaluation import curves
from oddsmith.evaluation.thresholds import Goal, choose_threshold
from tests.evaluation.support import tally_of, tied_predictions

seeds = pytest.mark.parametrize("seed", range(6))


def every_table(y, p):
    """False negatives and false positives at each threshold that could matter."""
    return [(np.sum((p <= cut) & (y == 1)), np.sum((p > cut) & (y == 0))) for cut in np.append(p, [0, 1])]


@seeds
def test_roc_has_scikit_learns_points_and_each_threshold_gives_its_point(seed):
    y, p = tied_predictions(seed)
    points = curves.roc(tally_of(y, p), 1)
    expected = np.column_stack(metrics.roc_curve(y, p, drop_intermediate=False)[:2])
    assert np.array([(each.false_positive_rate, each.true_positive_rate) for each in points]) == pytest.approx(expected)
    for point in (each for each in points if each.threshold is not None):
        assert np.mean(p[y == 1] > point.threshold) == pytest.approx(point.true_positive_rate)


def test_a_long_curve_is_thinned_and_keeps_its_area():
    random = np.random.default_rng(0)
    p = random.random(50_000)
    y = (random.random(len(p)) < p**4).astype(np.int64)
    points = curves.roc(tally_of(y, p), 1)
    area = metrics.auc([each.false_positive_rate for each in points], [each.true_positive_rate for each in points])
    assert len(points) <= curves.MOST_POINTS
    assert area == pytest.approx(metrics.roc_auc_score(y, p), abs=1e-4)


@seeds
def test_precision_recall_has_scikit_learns_points(seed):
    y, p = tied_predictions(seed)
    precision, recall, _ = metrics.precision_recall_curve(y, p)
    found = [(point.recall, point.precision) for point in curves.precision_recall(tally_of(y, p), 1)]
    assert np.array(found) == pytest.approx(np.column_stack([recall, precision])[-2::-1])


def test_lift_is_the_rate_among_the_likeliest_over_the_base_rate():
    random = np.random.default_rng(0)
    p = random.random(1000)
    y = (random.random(1000) < p).astype(np.int64)
    decile, top = curves.lift(tally_of(y, p), 1)[9], y[np.argsort(-p)[:100]]
    assert (decile.share, decile.gain, decile.lift) == pytest.approx((0.1, top.sum() / y.sum(), top.mean() / y.mean()))


@seeds
def test_calibration_bins_hold_every_row_once(seed):
    y, p = tied_predictions(seed)
    bins = np.array([(b.count, b.observed_rate, b.mean_probability) for b in curves.calibration(tally_of(y, p), 1)])
    assert (bins[:, 0].sum(), *(bins[:, 0] @ bins[:, 1:])) == pytest.approx((len(y), y.sum(), p.sum()))


@seeds
def test_rates_by_threshold(seed):
    y, p = tied_predictions(seed)
    for point in curves.by_threshold(tally_of(y, p), 1):
        called = p > point.threshold
        assert (point.error, point.sensitivity) == pytest.approx((np.mean(called != y), called[y == 1].mean()))


@seeds
def test_no_threshold_is_cheaper_than_the_one_chosen(seed):
    y, p = tied_predictions(seed)
    choice = choose_threshold(tally_of(y, p), Goal(false_negative_cost=7, false_positive_cost=2))
    assert choice.cost == min(7 * missed + 2 * alarms for missed, alarms in every_table(y, p))
    assert choice.confusion == tally_of(y, p, choice.threshold).confusion()


@seeds
def test_a_required_rate_is_reached_at_the_least_price(seed):
    y, p = tied_predictions(seed)
    tables, tally = every_table(y, p), tally_of(y, p)
    sensitive = choose_threshold(tally, Goal(min_sensitivity=0.8)).confusion
    assert sensitive["No"]["Yes"] == min(alarms for missed, alarms in tables if 1 - missed / y.sum() >= 0.8)
    specific = choose_threshold(tally, Goal(min_specificity=0.9)).confusion
    assert specific["Yes"]["No"] == min(missed for missed, alarms in tables if 1 - alarms / (y == 0).sum() >= 0.9)


@seeds
@pytest.mark.parametrize("rate", [0.001, 0.3, 0.7, 1])
def test_an_approval_rate_is_reached_with_the_fewest_rows(seed, rate):
    y, p = tied_predictions(seed)
    choice = choose_threshold(tally_of(y, p), Goal(approval_rate=rate))
    last = min(cut for cut in p if np.mean(p <= cut) >= rate)
    assert choice.threshold == pytest.approx((last + p[p > last].min(initial=1)) / 2)
    assert (choice.approval_rate, choice.approved_positive_rate) == pytest.approx(
        (np.mean(p <= last), y[p <= last].mean())
    )


def test_the_approval_curve_ends_at_the_base_rate():
    y, p = tied_predictions(2)
    points = curves.approval(tally_of(y, p), 1)
    for point in points:
        approved = p <= point.threshold
        assert (point.approval_rate, point.approved_positive_rate) == pytest.approx(
            (approved.mean(), y[approved].mean())
        )
    assert (points[-1].approval_rate, len(points) > 100) == (1, True)


def test_a_sensitivity_that_no_threshold_reaches_is_refused():
    with pytest.raises(InvalidError, match="1 of the 2 positives"):
        choose_threshold(tally_of(np.array([0, 1, 1]), np.array([0, 0, 0.6])), Goal(min_sensitivity=0.9))


@pytest.mark.parametrize("seed", range(3))
def test_bands_hold_every_row_once_and_part_no_tie(seed):
    y, probability = tied_predictions(seed)
    bands = curves.bands(tally_of(y, probability), 1)
    assert (sum(band.rows for band in bands), bands[-1].gain) == (len(y), 1)
    assert all(riskier.min_probability > safer.max_probability for riskier, safer in pairwise(bands))
    for band in bands:
        rows = (probability >= band.min_probability) & (probability <= band.max_probability)
        assert (band.rows, band.positives) == (rows.sum(), y[rows].sum())
        assert band.mean_probability == pytest.approx(probability[rows].mean())


def test_bands_are_equal_where_nothing_ties():
    probability = np.random.default_rng(0).random(300)
    assert [band.rows for band in curves.bands(tally_of((probability > 0.7) * 1, probability), 1)] == [30] * 10
