"""Logistic regression: two-class or multinomial, by maximum likelihood or with a ridge penalty."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from oddsmith.arrays import Floats
from oddsmith.classifiers.base import Classifier, Fit, Guide, Refitter
from oddsmith.classifiers.design import Design
from oddsmith.classifiers.fitted import Summary
from oddsmith.classifiers.linear import reweighting
from oddsmith.classifiers.linear.basis import Basis
from oddsmith.classifiers.linear.coded_likelihood import CodedLikelihood
from oddsmith.classifiers.linear.fitted import LinearFitted
from oddsmith.classifiers.linear.likelihood import Likelihood
from oddsmith.classifiers.linear.newton import NOT_CONVERGED, Solution, balance, maximise
from oddsmith.classifiers.linear.separation import separation_notice
from oddsmith.classifiers.numerics.arithmetic import norms, slices
from oddsmith.classifiers.numerics.normals import triangular_root
from oddsmith.classifiers.numerics.reporting import INTERCEPT, finite, own_coefficients
from oddsmith.classifiers.parameters import Number
from oddsmith.errors import InvalidError

Z_95 = 1.959963984540054
MAX_COEFFICIENTS = 2500
PENALISED_NOTE = (
    "A ridge penalty biases the estimates toward zero, so standard errors, p-values, intervals and AIC "
    "would mislead and are not given."
)
WEIGHTED_NOTE = (
    "The rows carry sampling weights, so the standard errors are the sandwich (HC0) ones, and AIC does not apply."
)


@dataclass(frozen=True, eq=False)
class FittedLogistic(LinearFitted):
    """`error_roots[k]` is R, with RRᵀ the covariance of the k-th contrast. A penalised fit has none."""

    form = "logistic"
    upgrades = (lambda record, _arrays: record.update(weighted=False),)
    error_roots: Annotated[Floats, "contrasts columns+1 columns+1"] | None
    deviance: float
    null_deviance: float
    iterations: int
    converged: bool
    weighted: bool

    def is_sound(self) -> bool:
        contrasts = self.coefficients.shape[1] - 1
        return super().is_sound() and (self.error_roots is None or len(self.error_roots) == contrasts)

    @np.errstate(all="ignore")
    def summary(self, classes: Sequence[str], terms: Sequence[str], units: Floats | None = None) -> Summary:
        reported, contrasts = self.contrasts()
        estimates = own_coefficients(contrasts, units).T
        errors = np.full_like(estimates, np.nan)
        if self.error_roots is not None:
            errors = np.array([norms(own_coefficients(self.scaling.unscale(root), units)) for root in self.error_roots])
        note = PENALISED_NOTE if self.error_roots is None else WEIGHTED_NOTE if self.weighted else None
        return {
            "reference_class": classes[self.reference],
            "coefficients": [
                {"class": classes[j], "term": term, **_wald(estimates[k, i], errors[k, i])}
                for k, j in enumerate(reported)
                for i, term in enumerate([INTERCEPT, *terms])
            ],
            "deviance": self.deviance,
            "null_deviance": self.null_deviance,
            "aic": None if note else self.deviance + 2 * estimates.size,
            "iterations": self.iterations,
            "converged": self.converged,
            "note": note,
        }


def _wald(estimate: np.float64, error: np.float64) -> Summary:
    z, interval = estimate / error, estimate + Z_95 * error * np.array([-1, 1])
    return {
        "estimate": finite(estimate),
        "std_error": finite(error),
        "z": finite(z),
        "p_value": finite(math.erfc(abs(z) / math.sqrt(2))),
        "interval": finite(interval) if np.isfinite(error) else None,
        "odds_ratio": finite(np.exp(estimate)),
        "odds_ratio_interval": finite(np.exp(interval)) if np.isfinite(error) else None,
    }


class Logistic(Classifier, frozen=True):
    """Minimises −log-likelihood + ridge·Σβ², with the intercept free. Multinomial above two classes."""

    guide = Guide(
        title="Logistic regression",
        choose_when="Start here, above all when probabilities matter or the model must be explained. Where classes "
        "overlap, it is much like a linear SVM. Add ridge when they nearly separate, or there are many columns.",
        cost="Linear in rows.",
    )
    forms = (FittedLogistic,)
    takes_codes = True
    takes_weights = True
    type: Literal["logistic"] = Field(default="logistic", description="Logistic regression.")
    ridge: Number = Field(
        default=0, ge=0, description="The penalty on squared coefficients. At 0, the fit has standard errors."
    )

    @property
    def standardizes(self) -> bool:
        return self.ridge > 0

    @property
    def drops_redundant(self) -> bool:
        return self.ridge == 0

    def check(self, class_counts: Mapping[str, int], columns: int) -> None:
        super().check(class_counts, columns)
        coefficients = (columns + 1) * (len(class_counts) - 1)
        if self.ridge == 0 and len(class_counts) > 2 and coefficients > MAX_COEFFICIENTS:
            raise InvalidError(
                "too_many_terms",
                f"{len(class_counts)} classes and {columns:,} columns make {coefficients:,} coefficients, and a fit "
                f"with standard errors takes at most {MAX_COEFFICIENTS:,}. Set ridge above 0, or use fewer features.",
            )

    def _likelihood(self, design: Design) -> Likelihood:
        if design.coded is not None:
            return CodedLikelihood.of(design, design.coded, self.ridge)
        basis = Basis.of(design.x, self.ridge)
        return Likelihood(design.x, design.y, len(design.classes), basis, self.ridge, design.weights)

    def _fit(self, design: Design) -> Fit:
        likelihood = self._likelihood(design)
        solution, basis = _solve(design, likelihood), likelihood.basis
        fitted = FittedLogistic(
            scaling=basis.scaling,
            coefficients=class_coefficients(solution, basis),
            positive=design.positive,
            error_roots=_error_roots(solution, likelihood) if self.ridge == 0 else None,
            deviance=max(2 * float(solution.derivatives.loss - likelihood.penalty(solution.coefficients)), 0.0),
            null_deviance=-2 * float(design.class_weights @ np.log(design.class_weights / design.class_weights.sum())),
            iterations=solution.iterations,
            converged=solution.converged,
            weighted=design.weights is not None,
        )
        if solution.separation is not None:
            return Fit(fitted, self, [separation_notice(design, likelihood, solution.separation)])
        return Fit(fitted, self, [] if solution.converged else [NOT_CONVERGED])

    def refitter(self, design: Design) -> Refitter | None:
        """A quick refit for resampling. There is none with a penalty, which depends on each refit's standardising."""
        if (
            self.ridge > 0
            or len(design.classes) > 2
            or (design.coded is None and design.x.size > reweighting.MAX_CELLS)
        ):
            return None
        likelihood = self._likelihood(design)
        if not (full := _solve(design, likelihood)).converged:
            return None
        if isinstance(likelihood, CodedLikelihood):
            return reweighting.CodedReweighting(likelihood, full.coefficients)
        return reweighting.Reweighting(likelihood, full.coefficients)


def _solve(design: Design, likelihood: Likelihood) -> Solution:
    if not isinstance(start := design.start, LinearFitted):
        return maximise(likelihood, design.seed)
    on_x = start.scaling.unscale(start.coefficients[:, :-1] - start.coefficients[:, -1:])
    return maximise(likelihood, design.seed, likelihood.basis.express(on_x).T)


def class_coefficients(solution: Solution, basis: Basis) -> Floats:
    """(p + 1, J), on [1, z]."""
    contrasts = basis.unrotate(solution.coefficients.T)
    return np.column_stack([contrasts, np.zeros(len(contrasts))])


def _error_roots(solution: Solution, likelihood: Likelihood) -> Floats:
    """Roots of the blocks of H⁻¹ or, with weights, of the sandwich H⁻¹·Σ sᵢsᵢᵀ·H⁻¹."""
    balanced, scale = balance(solution.derivatives.hessian)
    try:
        root = np.linalg.inv(np.linalg.cholesky(balanced)).T / scale[:, None]
    except np.linalg.LinAlgError:  # under separation
        values, vectors = np.linalg.eigh(balanced)
        root = vectors / np.sqrt(np.maximum(values, 1e-16)) / scale[:, None]
    if likelihood.copies is not None:
        values, vectors = np.linalg.eigh(root.T @ likelihood.score_scatter(solution.coefficients) @ root)
        root = root @ (vectors * np.sqrt(np.maximum(values, 0)))
    blocks = slices(len(root), solution.coefficients.shape[1])
    roots = [root] if len(blocks) == 1 else [triangular_root(root[block].T).T for block in blocks]
    return np.array(list(map(likelihood.basis.unrotate, roots)))
