"""From an SVM's scores to probabilities: Platt's sigmoid, and coupling the answers of pairwise machines."""

import numpy as np

from oddsmith.arrays import Floats, Mask
from oddsmith.classifiers.linear.basis import Basis
from oddsmith.classifiers.linear.likelihood import Likelihood
from oddsmith.classifiers.linear.newton import newton
from oddsmith.classifiers.numerics.arithmetic import Scaling

MIN_SLOPE = 1e-3
MIN_PAIR_PROBABILITY = 1e-7


def fit_sigmoid(scores: Floats, is_positive: Mask) -> tuple[float, float]:
    """The slope, always above zero, and offset of the positive class's log-odds in the score.

    Platt's softened targets keep the slope finite when the scores separate the classes.
    """
    rows, positives = len(scores), int(is_positive.sum())
    targets = np.where(is_positive, (positives + 1) / (positives + 2), 1 / (rows - positives + 2))
    base_rate, mean, spread = np.log(targets.sum() / (rows - targets.sum())), scores.mean(), scores.std()
    if spread > 1e-9:
        # A soft target is the row counted in both classes, with shares for its copies.
        basis = Basis(Scaling(np.array([mean]), np.array([spread])))
        x, y = np.tile(scores, 2)[:, None], np.repeat([0, 1], rows)
        likelihood = Likelihood(x, y, 2, basis, copies=np.concatenate([targets, 1 - targets]))
        offset, slope = basis.scaling.unscale(newton(likelihood, np.array([[base_rate, 0]])).coefficients.T)[:, 0]
        if slope * max(1, spread) > MIN_SLOPE:
            return float(slope), float(offset)
    slope = MIN_SLOPE / max(1, spread)
    return float(slope), float(base_rate - slope * mean)


def carries_signal(scores: Floats, is_positive: Mask) -> bool:
    """Whether held-out scores rank the classes better than chance, by the Mann–Whitney test.

    A few rows can never reach significance, so a high AUC also counts.
    """
    positives, negatives = scores[is_positive], np.sort(scores[~is_positive])
    pairs = len(positives) * len(negatives)
    auc = (negatives.searchsorted(positives, "left") + negatives.searchsorted(positives, "right")).sum() / (2 * pairs)
    return bool(auc > min(0.8, 0.5 + 2.5 * np.sqrt((len(scores) + 1) / (12 * pairs))))


def couple(pairwise: Floats) -> Floats:
    """Class probabilities (n, J) from pairwise[:, i, j] = P(i | i or j).

    The second method of Wu, Lin and Weng, as in libsvm: minimise Σ (r_ji·p_i − r_ij·p_j)² with Σp = 1.
    """
    rows, classes, _ = pairwise.shape
    r = np.clip(pairwise, MIN_PAIR_PROBABILITY, 1 - MIN_PAIR_PROBABILITY) * (1 - np.eye(classes))
    quadratic = np.square(r).sum(axis=1)[:, None] * np.eye(classes) - r * r.transpose(0, 2, 1)
    # Adding 11ᵀ changes nothing where Σp = 1, and makes the form invertible.
    p = np.maximum(np.linalg.solve(quadratic + 1, np.ones((rows, classes, 1)))[:, :, 0], 0)
    probabilities: Floats = p / p.sum(axis=1, keepdims=True)
    return probabilities
