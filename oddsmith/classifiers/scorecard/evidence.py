"""Weights of evidence, and the logistic regression on them that decides which features stay on the card."""

from typing import NamedTuple

import numpy as np

from oddsmith.arrays import Floats
from oddsmith.classifiers.design import Design, Predictor
from oddsmith.classifiers.linear.basis import Basis
from oddsmith.classifiers.linear.likelihood import Likelihood
from oddsmith.classifiers.linear.logistic import class_coefficients
from oddsmith.classifiers.linear.newton import NOT_CONVERGED, balance, maximise
from oddsmith.classifiers.linear.separation import separation_notice
from oddsmith.classifiers.numerics.arithmetic import Scaling
from oddsmith.classifiers.numerics.normals import first_dependent, mean_and_scatter, triangular_root
from oddsmith.classifiers.scorecard.binning import Binning
from oddsmith.classifiers.scorecard.card import Reason
from oddsmith.errors import Notice


class Evidence(NamedTuple):
    """`weights` (bins,) are ln(g / b). `pooled` says that some bins share one, to keep a required direction."""

    weights: Floats
    information_value: float
    pooled: bool = False


def evidence_of(predictor: Predictor, binning: Binning) -> Evidence:
    """Weigh a feature's bins as a card does."""
    if predictor.monotone:
        return weigh_in_order(binning.totals, binning.credibility, binning.slots.ordinary, predictor.monotone)
    return weigh(binning.totals, binning.credibility)


def weigh(totals: Floats, credibility: Floats | float = 1) -> Evidence:
    """Weigh bins from their weight of negatives and positives (bins, 2)."""
    shares = _shares(totals, credibility)
    weights = np.log(shares[:, 0] / shares[:, 1])
    return Evidence(weights, float((shares[:, 0] - shares[:, 1]) @ weights))


def weigh_in_order(totals: Floats, credibility: Floats, ordinary: int, direction: int) -> Evidence:
    """The same, but neighbours among the first `ordinary` bins are pooled while their rates go against `direction`."""
    shares = _shares(totals, credibility)
    shares[:ordinary] *= np.where(totals[:ordinary].any(axis=1, keepdims=True), 1, 1e-9)  # an empty bin has no say
    pools: list[tuple[Floats, int]] = []
    for index, pooled in enumerate(shares):
        size = 1
        while len(pools) > 0 and index < ordinary and direction * np.linalg.det([pools[-1][0], pooled]) < 0:
            earlier, more = pools.pop()
            pooled, size = pooled + earlier, size + more
        pools.append((pooled, size))
    weights = np.repeat([np.log(g / b) for (g, b), _ in pools], [size for _, size in pools])
    return Evidence(weights, float((shares[:, 0] - shares[:, 1]) @ weights), len(pools) < len(shares))


def _shares(totals: Floats, credibility: Floats | float) -> Floats:
    """Of each class. Bins gain average rows: enough to be credible, and one of the rarer class if they lack a class."""
    overall = totals.sum(axis=0)
    topped_up = totals.sum(axis=1) / overall.sum() * (1 / np.maximum(credibility, 1e-9) - 1)
    shares: Floats = totals / overall + np.maximum(topped_up, (totals == 0).any(axis=1) / overall.min())[:, None]
    return shares


class Regression(NamedTuple):
    """The logistic regression on weights of evidence. `coefficients` and `left_out` are by column."""

    intercept: float
    coefficients: dict[int, float]
    left_out: dict[int, Reason]
    warnings: list[Notice]


def regress(design: Design, ridge: float) -> Regression:
    """Class 1 on columns of weights of evidence, less those whose coefficient is not negative."""
    left_out: dict[int, Reason] = dict.fromkeys([] if ridge else _redundant(design.x), "redundant")
    while kept := [column for column in range(len(design.terms)) if column not in left_out]:
        x = design.x[:, kept] if left_out else design.x
        # Weights of evidence are all of one scale, about zero.
        basis = Basis(Scaling(np.zeros(len(kept)), np.ones(len(kept))))
        likelihood = Likelihood(x, design.y, 2, basis, ridge, design.weights)
        solution = maximise(likelihood, design.seed)
        estimates = -class_coefficients(solution, basis)[:, 0]
        if wrong := _wrong_signs(estimates, solution.derivatives.hessian):
            left_out |= dict.fromkeys((kept[index] for index in wrong), "wrong_sign")
            continue
        warnings = [] if solution.converged else [NOT_CONVERGED]
        if solution.separation is not None:
            fitted_on = Design(x, design.y, design.classes, tuple(design.terms[column] for column in kept))
            warnings = [separation_notice(fitted_on, likelihood, solution.separation)]
        return Regression(float(estimates[0]), dict(zip(kept, estimates[1:].tolist(), strict=True)), left_out, warnings)
    return Regression(float(np.log(design.class_weights[1] / design.class_weights[0])), {}, left_out, [])


def _redundant(x: Floats) -> list[int]:
    """The columns that are combinations of earlier ones."""
    columns, redundant = list(range(x.shape[1])), []
    if columns:
        root = mean_and_scatter(x, np.arange(len(x)), Scaling.of(x))[1]
        while columns and (dependent := first_dependent(triangular_root(root[:, columns]))) is not None:
            redundant.append(columns.pop(dependent))
    return redundant


def _wrong_signs(estimates: Floats, hessian: Floats) -> list[int]:
    """The columns to remove, the most surely positive first, as the likelihood's quadratic approximation has it.

    Removing one moves the others, which can mend their signs. `estimates` (p + 1,) starts with the intercept.
    """
    balanced, scale = balance(hessian)
    covariance, estimates = np.linalg.inv(balanced), estimates * scale
    remaining, wrong = list(range(1, len(estimates))), []
    while positive := [index for index in remaining if estimates[index] >= 0]:
        worst = max(positive, key=lambda index: estimates[index] ** 2 / covariance[index, index])
        pull = covariance[worst] / covariance[worst, worst]
        estimates, covariance = estimates - estimates[worst] * pull, covariance - np.outer(covariance[worst], pull)
        remaining.remove(worst)
        wrong.append(worst - 1)
    return wrong
