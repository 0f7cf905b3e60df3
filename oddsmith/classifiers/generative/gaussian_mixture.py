"""Bayes' rule on mixtures of normals, one mixture for each class."""

import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, Literal, NamedTuple

import numpy as np
from pydantic import Field

from oddsmith.arrays import Floats, Ints
from oddsmith.classifiers.base import Fit, Guide
from oddsmith.classifiers.design import Design
from oddsmith.classifiers.fitted import Fitted, Scores, Summary
from oddsmith.classifiers.numerics.arithmetic import Scaling, in_blocks, middle, second_against_first
from oddsmith.classifiers.numerics.normals import Normals, refuse_wide_covariances
from oddsmith.classifiers.numerics.reporting import covariance_table, named, own_points
from oddsmith.classifiers.parameters import BayesClassifier, Count, Positive
from oddsmith.errors import InvalidError, Notice, listing, quote
from oddsmith.parallel import parallel_map

MAX_COMPONENTS = 50
MAX_CHOSEN_COMPONENTS = 9
PATIENCE = 2  # sizes tried past the best BIC so far
MAX_ITERATIONS = 500


@dataclass(frozen=True, eq=False)
class FittedMixture(Fitted):
    """The components come class after class, `sizes` of each; `weights` sum to one within a class."""

    form = "gaussian_mixture"
    normals: Normals
    weights: Annotated[Floats, "normals"]
    sizes: Annotated[Ints, "classes"]
    priors: Annotated[Floats, "classes"]

    def is_sound(self) -> bool:
        positive = min(self.weights.min(), self.sizes.min(), self.priors.min()) > 0
        return bool(positive and sum(self.sizes.tolist()) == len(self.weights))

    @cached_property
    def _starts(self) -> Ints:
        starts: Ints = self.sizes.cumsum() - self.sizes
        return starts

    @cached_property
    def _log_weights(self) -> Floats:
        return (np.log(self.weights) + np.log(self.priors).repeat(self.sizes))[:, None]

    def score(self, x: Floats) -> Scores:
        return Scores(in_blocks(self._probabilities, x, self.normals.means.size))

    def _probabilities(self, x: Floats) -> Floats:
        logs = self.normals.log_densities(x) + self._log_weights
        joint = np.add.reduceat(np.exp(logs - logs.max(axis=0)), self._starts)
        shares: Floats = (joint / joint.sum(axis=0)).T
        return shares

    def log_odds(self, x: Floats) -> Floats:
        return second_against_first(self._logs, x, self.normals.means.size)

    def _logs(self, x: Floats) -> Floats:
        logs: Floats = np.logaddexp.reduceat(self.normals.log_densities(x) + self._log_weights, self._starts).T
        return logs

    @property
    def cost_per_row(self) -> int:
        return self.normals.roots.size + 20 * len(self.weights)

    def summary(self, classes: Sequence[str], terms: Sequence[str], units: Floats | None = None) -> Summary:
        means = own_points(self.normals.encoded_means(), units)
        components = [
            {"weight": float(weight), "mean": named(terms, mean), "covariance": covariance_table(root, units)}
            for weight, mean, root in zip(self.weights, means, self.normals.roots, strict=True)
        ]
        return {
            "terms": list(terms),
            "priors": named(classes, self.priors),
            "components": dict(zip(classes, self.sizes.tolist(), strict=True)),
            "mixtures": {
                name: components[start : start + size]
                for name, start, size in zip(classes, self._starts, self.sizes, strict=True)
            },
        }


class Mixture(NamedTuple):
    weights: Floats
    means: Floats
    roots: Floats
    bic: float
    converged: bool


class GaussianMixture(BayesClassifier, frozen=True):
    """Each class density is a maximum-likelihood mixture of normals with full covariances."""

    guide = Guide(
        title="Gaussian mixture classifier",
        choose_when="A class is made of several clusters, or the boundary curves and there are too many rows for "
        "a kernel method.",
        cost="Linear in rows, for each number of components tried.",
    )
    forms = (FittedMixture,)
    type: Literal["gaussian_mixture"] = Field(default="gaussian_mixture", description="Gaussian mixture classifier.")
    components: Annotated[Count, Field(le=MAX_COMPONENTS)] | None = Field(
        default=None,
        description=f"Normals in each class. By default, chosen for each class by BIC, up to {MAX_CHOSEN_COMPONENTS}.",
    )
    variance_floor: Positive = Field(
        default=0.01, description="Added to every variance, so that no component collapses onto a dummy or one row."
    )

    def check(self, class_counts: Mapping[str, int], columns: int) -> None:
        super().check(class_counts, columns)
        refuse_wide_covariances(len(class_counts) * (self.components or 1), columns)
        name, count = min(class_counts.items(), key=lambda item: item[1])
        if count < (needed := max(2, self.components or 1)):
            raise InvalidError(
                "class_too_small",
                f"The mixture needs {needed} rows in every class, and class {quote(name)} has {count}. "
                f"Use {'kernel_density or lda' if count == 1 else 'fewer components, or kernel_density'}.",
            )

    def _fit(self, design: Design) -> Fit:
        # The floor is on the encoded scale, so rows are centred but not rescaled.
        scaling = Scaling(middle(design.x), np.ones(len(design.terms)))

        def fit_class(j: int) -> Mixture:
            return self._choose(scaling.apply_to_training(design.x[design.y == j]), design.classes[j], design.seed)

        mixtures = list(parallel_map(fit_class, range(len(design.classes))))
        fitted = FittedMixture(
            normals=Normals(scaling, np.vstack([m.means for m in mixtures]), np.vstack([m.roots for m in mixtures])),
            weights=np.concatenate([m.weights for m in mixtures]),
            sizes=np.array([len(m.weights) for m in mixtures]),
            priors=self.class_priors(design),
        )
        notices = []
        if unsettled := [name for name, m in zip(design.classes, mixtures, strict=True) if not m.converged]:
            message = (
                f"The mixture for {listing(unsettled)} had not converged after {MAX_ITERATIONS} iterations. "
                "Use fewer components, or raise variance_floor."
            )
            notices.append(Notice(code="not_converged", message=message))
        return Fit(fitted, self.with_priors(design), notices)

    def _choose(self, x: Floats, name: str, seed: int) -> Mixture:
        best = self._estimate(x, self.components or 1, name, seed)
        if self.components is None:
            for size in range(2, min(MAX_CHOSEN_COMPONENTS, len(x) // (x.shape[1] + 1)) + 1):
                if size > len(best.weights) + PATIENCE:
                    break
                best = min(best, self._estimate(x, size, name, seed), key=lambda mixture: mixture.bic)
        return best

    def _estimate(self, x: Floats, components: int, name: str, seed: int) -> Mixture:
        from sklearn import exceptions, mixture

        warnings.filterwarnings("ignore", category=exceptions.ConvergenceWarning)  # reported as a notice instead
        model = mixture.GaussianMixture(
            components, reg_covar=self.variance_floor, tol=1e-4, max_iter=MAX_ITERATIONS, random_state=seed % 2**32
        )
        try:
            model.fit(x)
        except ValueError as error:
            raise InvalidError(
                "singular_covariance",
                f"A component of class {quote(name)} collapsed. Raise variance_floor, or set standardize to true.",
            ) from error
        roots = np.linalg.cholesky(model.covariances_).transpose(0, 2, 1)
        return Mixture(model.weights_, model.means_, roots, model.bic(x), model.converged_)
