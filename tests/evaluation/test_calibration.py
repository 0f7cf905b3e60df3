import numpy as np
import pytest
from scipy.special import expit, logit

from oddsmith.evaluation.calibration import check_calibration
from oddsmith.evaluation.grades import backtest
from oddsmith.metrics.tally import Tally
from oddsmith.scoring.grades import Grade
from tests.evaluation.support import tally_of

GRADES = [Grade(name=name, max_probability=most) for name, most in (("A", 0.001), ("B", 0.01), ("C", 1))]


def outcomes(rows, shift=0.0, slope=1.0, centre=-2.0, seed=0):
    """Probabilities whose true log-odds are `shift` higher, and `slope` times as spread out."""
    random = np.random.default_rng(seed)
    spread = random.standard_normal(rows)
    return (random.random(rows) < expit(centre + shift + slope * spread)) * 1, expit(centre + spread)


def warning(y, p, weights=None):
    return " ".join(notice.message for notice in check_calibration(tally_of(y, p, weights=weights))[1])


def test_spiegelhalters_statistic():
    y, p = outcomes(500, shift=0.3)
    w = np.random.default_rng(1).uniform(1, 9, 500)
    terms = (y - p) * (1 - 2 * p)
    found, weighted = (check_calibration(tally_of(y, p, weights=weights))[0] for weights in (None, w))
    assert (found.observed, found.expected) == pytest.approx((y.mean(), p.mean()))
    assert found.z == pytest.approx(terms.sum() / np.sqrt(np.sum((1 - 2 * p) ** 2 * p * (1 - p))))
    assert (weighted.z, weighted.observed) == pytest.approx((w @ terms / np.linalg.norm(w * terms), w @ y / w.sum()))
    residuals = w * (y - expit(weighted.intercept + weighted.slope * logit(p)))
    assert (residuals.sum(), residuals @ logit(p)) == pytest.approx((0, 0), abs=1e-6)


def test_judging_rows_again_is_no_more_evidence():
    once = tally_of(*outcomes(500, shift=0.3))
    often = Tally.pool([once] * 5, 500)
    assert check_calibration(often)[0].model_dump() == pytest.approx(check_calibration(once)[0].model_dump())
    assert backtest(often, GRADES)[2].jeffreys_p == pytest.approx(backtest(once, GRADES)[2].jeffreys_p)


def test_sound_probabilities_seldom_draw_a_warning():
    alarms = [warning(*outcomes(400, seed=seed)) for seed in range(200)]
    assert sum(map(bool, alarms)) <= 6


def test_nor_do_they_on_a_weighted_sample():
    y, p = outcomes(20_000, centre=-3)
    kept = (y == 1) | (np.arange(len(y)) % 10 == 0)
    assert ("too low" in warning(y[kept], p[kept]), warning(y[kept], p[kept], 10.0 - 9 * y[kept])) == (True, "")


def test_a_gap_must_be_large_enough_to_matter():
    y, p = outcomes(300_000, shift=0.05)
    assert (check_calibration(tally_of(y, p))[0].p_value < 1e-4, warning(y, p)) == (True, "")


def test_overprediction_around_a_half_is_found_though_z_is_blind_to_it():
    y, p = outcomes(3000, shift=-0.3, centre=0)
    assert (check_calibration(tally_of(y, p))[0].p_value > 0.05, "too high" in warning(y, p)) == (True, True)


@pytest.mark.parametrize(("slope", "fault"), [(0.5, "too extreme"), (2, "too close together")])
def test_a_wrong_slope_is_found(slope, fault):
    assert fault in warning(*outcomes(3000, slope=slope, centre=0))


def test_figures_that_do_not_exist_are_null():
    halves = check_calibration(tally_of(np.array([0, 1, 1]), np.full(3, 0.5)))[0]
    assert (halves.slope, halves.z, halves.p_value) == (None, None, None)
    certain = check_calibration(tally_of(np.array([0, 0, 0]), np.array([0.0, 0, 1])))[0]
    assert (certain.intercept, certain.p_value) == (None, 0)


def test_grade_tests():
    y, p = (np.arange(1000) < 15) * 1, np.full(1000, 0.01)
    empty, full, _ = backtest(tally_of(y, p), GRADES)
    assert (full.rows, full.positives, full.binomial_p, full.jeffreys_p) == pytest.approx(
        (1000, 15, 0.0824123195, 0.0632284289)
    )
    assert (empty.rows, empty.binomial_p, empty.reason) == (0, None, "No row has this grade.")
    assert backtest(tally_of(y * 0, p), GRADES)[1].binomial_p == 1
    weighted = backtest(tally_of(y, p, weights=2.0 - y), GRADES)[1]
    assert (weighted.jeffreys_p, weighted.observed, "weights" in weighted.reason) == (
        None,
        pytest.approx(15 / 1985),
        True,
    )
