import numpy as np
import pytest
from scipy.special import expit
from sklearn import metrics

from oddsmith.metrics import tally_file
from oddsmith.metrics.figures import measure
from oddsmith.metrics.predictions import Predictions
from oddsmith.metrics.tally import Tally
from tests.evaluation.support import tally_of, tied_predictions


@pytest.mark.parametrize("seed", range(6))
def test_two_classes_agree_with_scikit_learn(seed):
    y, p = tied_predictions(seed)
    called = p > 0.3
    false_rate, true_rate, _ = metrics.roc_curve(y, p)
    assert measure(tally_of(y, p, 0.3)) == pytest.approx(
        {
            "error": np.mean(called != y),
            "accuracy": metrics.accuracy_score(y, called),
            "balanced_accuracy": metrics.balanced_accuracy_score(y, called),
            "baseline_error": min(y.mean(), 1 - y.mean()),
            "sensitivity": metrics.recall_score(y, called),
            "specificity": metrics.recall_score(y, called, pos_label=0),
            "precision": metrics.precision_score(y, called),
            "f1": metrics.f1_score(y, called),
            "auc": metrics.roc_auc_score(y, p),
            "gini": 2 * metrics.roc_auc_score(y, p) - 1,
            "ks": (true_rate - false_rate).max(),
            "average_precision": metrics.average_precision_score(y, p),
            "brier": metrics.brier_score_loss(y, p),
            "log_loss": -np.log(np.clip(np.where(y, p, 1 - p), 1e-15, 1)).mean(),
        }
    )


def test_many_classes_are_macro_averaged():
    random = np.random.default_rng(0)
    p = random.dirichlet([1, 2, 3], 400)
    y = np.array([random.choice(3, p=row) for row in p])
    found, called = measure(Tally.of(("a", "b", "c"), None, y, Predictions.by_threshold(p, None, None))), p.argmax(1)
    expected = {
        "sensitivity": metrics.recall_score(y, called, average="macro"),
        "precision": metrics.precision_score(y, called, average="macro"),
        "f1": metrics.f1_score(y, called, average="macro"),
        "auc": metrics.roc_auc_score(y, p, multi_class="ovr"),
        "brier": metrics.brier_score_loss(y, p),
        "log_loss": metrics.log_loss(y, p),
    }
    assert {name: found[name] for name in expected} == pytest.approx(expected)


def test_delong_variance_is_that_of_the_pairwise_definition():
    y, p = tied_predictions(0)
    wins = (np.sign(p[y == 1, None] - p[y == 0]) + 1) / 2
    expected = wins.mean(1).var(ddof=1) / wins.shape[0] + wins.mean(0).var(ddof=1) / wins.shape[1]
    assert tally_of(y, p).ranking(1).auc_variance() == pytest.approx(expected)


def test_a_saved_tally_can_be_relabelled(tmp_path):
    y, p = tied_predictions(1)
    tally_file.save(tmp_path / "tally", [tally_of(y, p)])
    assert measure(tally_file.load(tmp_path / "tally", ["No", "Yes"])[0].at(0.2)) == measure(tally_of(y, p, 0.2))


def test_a_tally_file_without_weights_or_segments_loads(tmp_path):
    """As the first format of the store wrote it."""
    arrays = {"1.positives": [0.4, 0.9], "1.negatives": [0.1, 0.2, 0.6], "counts": [[2, 1], [1, 1]], "rows": 5}
    np.savez(tmp_path / "tally.npz", **arrays)
    (tally,) = tally_file.load(tmp_path / "tally.npz", ["No", "Yes"])
    assert measure(tally) == measure(tally_of(np.array([1, 1, 0, 0, 0]), np.array([0.4, 0.9, 0.1, 0.2, 0.6])))


@pytest.mark.parametrize("positive", [0, 1])
def test_probabilities_that_round_to_0_or_1_keep_their_order(positive):
    random = np.random.default_rng(0)
    y = random.integers(2, size=600)
    log_odds = random.standard_normal(600) + y + np.repeat([-900, 0, 50], 200)
    p = expit(log_odds)
    predictions = Predictions.by_threshold(np.column_stack([1 - p, p]), positive, 0.5)._replace(log_odds=log_odds)
    parts = [Tally.of(("a", "b"), positive, y[rows], predictions.take(rows)) for rows in np.split(np.arange(600), 3)]
    assert measure(Tally.pool(parts, 600))["auc"] == pytest.approx(metrics.roc_auc_score(y, log_odds))
