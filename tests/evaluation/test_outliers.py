import numpy as np
import polars as pl
import pytest

from oddsmith.metrics.calibration import sigmoid
from oddsmith.metrics.outliers import find_outliers
from tests.evaluation.support import candidate, result_of, table_of, tally_of
from tests.scoring.training import warned


def findings(segment, log_odds, truth, random, keep_good=1):
    """Outcomes are drawn from the `truth`, and one good row in `keep_good` is kept, with that weight."""
    y = (random.random(len(truth)) < sigmoid(truth)) * 1
    kept = (y == 1) | (random.random(len(y)) < 1 / keep_good)
    weights = np.where(y == 1, 1.0, keep_good)

    def tally(rows):
        return tally_of(y[rows], sigmoid(log_odds[rows]), weights=weights[rows] if keep_good > 1 else None)

    (found,) = find_outliers([[tally(kept & (segment == value)) for value in np.unique(segment[kept])]])
    return {position: finding for position, finding in enumerate(found) if finding}


SOUND = {
    "quarters": {"segments": 12},
    "two unequal groups": {"segments": [0.97, 0.03]},
    "many small branches of a rare class": {"segments": 40, "level": -4},
    "fifths of the score": {"segments": "fifths"},
    "a fault that all share": {"segments": "fifths", "shift": 0.7, "slope": 0.6},
    "sampled by outcome": {"segments": 8, "level": -3, "keep_good": 5},
}


def false_alarm_rate(runs, segments, level=-1.5, shift=0, slope=1, keep_good=1, rows=2000):
    random, alarms = np.random.default_rng(0), 0
    for _ in range(runs):
        log_odds = level + random.standard_normal(rows)
        if segments == "fifths":
            segment = log_odds.argsort().argsort() * 5 // rows
        else:
            segment = random.choice(2, rows, p=segments) if isinstance(segments, list) else np.arange(rows) % segments
        alarms += bool(findings(segment, log_odds, shift + slope * log_odds, random, keep_good))
    return alarms / runs


@pytest.mark.parametrize("book", SOUND)
def test_a_sound_model_raises_an_alarm_in_at_most_one_run_of_twenty(book):
    assert false_alarm_rate(100, **SOUND[book]) <= 0.05


@pytest.mark.parametrize(
    ("shares", "shifts", "expected"),
    [
        ([1 / 8] * 8, {2: 0.6}, [2]),
        ([1 / 8] * 8, {2: 1.5, 5: -0.7}, [2, 5]),
        ([0.5, 0.5], {0: 0.6}, [0]),
        ([0.2, 0.8], {1: 0.6}, [1]),
        ([0.9, 0.05, 0.05], {1: 0.9, 2: 0.9}, [1, 2]),
    ],
)
@pytest.mark.parametrize("keep_good", [1, 3])
def test_only_the_segments_at_fault_are_named(shares, shifts, expected, keep_good):
    random = np.random.default_rng(1)
    segment, log_odds = random.choice(len(shares), 12_000, p=shares), random.normal(-1.5, 1, 12_000)
    truth = log_odds + np.array([shifts.get(each, 0) for each in range(len(shares))])[segment]
    assert findings(segment, log_odds, truth, random, keep_good) == dict.fromkeys(expected, "miscalibrated")


@pytest.mark.parametrize("segments", [2, 6])
def test_a_segment_in_which_the_score_says_little_is_weak(segments):
    random = np.random.default_rng(2)
    segment, x = np.arange(9000) % segments, random.standard_normal(9000)
    assert findings(segment, x - 1.5, np.where(segment == 1, 0.2 * x - 1.3, x - 1.5), random) == {1: "weak"}


def test_a_gap_too_small_to_matter_is_no_finding_on_any_number_of_rows():
    random = np.random.default_rng(3)
    segment, log_odds = np.arange(400_000) % 4, random.normal(-1.5, 1, 400_000)
    assert findings(segment, log_odds, log_odds + 0.12 * (segment == 1), random) == {}


def test_a_bad_quarter_is_not_blamed_on_the_whole_model():
    random = np.random.default_rng(4)
    x, day = random.standard_normal(8000).round(3), np.datetime64("2022-01-01") + np.arange(8000) % 730
    shock = 1.2 * (day >= np.datetime64("2023-10-01"))
    table = table_of(pl.DataFrame({"x": x, "opened": day, "y": (random.logistic(size=8000) < x - 1.5 + shock) * 1}))
    model, later = candidate(table, "logistic", features=["x"]).model, {"date_column": "opened", "from": "2023-01-01"}
    said = warned(result_of(table, model, "out_of_time", ["opened:quarter"], **later).estimate)
    assert "'2023-Q4'" in said["segment_differs"]
    assert "The gap lies in opened:quarter '2023-Q4'" in said["miscalibrated"]
    assert "calibrate it" in warned(result_of(table, model, "out_of_time", **later).estimate)["miscalibrated"]
