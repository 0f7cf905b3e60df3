"""Linear discriminant analysis: normal classes with one covariance."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from oddsmith.arrays import Floats
from oddsmith.classifiers.base import Fit, Guide
from oddsmith.classifiers.design import Design
from oddsmith.classifiers.fitted import Summary
from oddsmith.classifiers.generative.discriminant import MIN_REMAINDER, Discriminant, class_moments
from oddsmith.classifiers.linear.fitted import LinearFitted
from oddsmith.classifiers.numerics.arithmetic import block_rows, slices, softmax
from oddsmith.classifiers.numerics.normals import first_dependent
from oddsmith.classifiers.numerics.reporting import INTERCEPT, covariance_table, named, own_coefficients, own_points
from oddsmith.errors import InvalidError, quote


@dataclass(frozen=True, eq=False)
class FittedLda(LinearFitted):
    """`means` and `root`, that of the pooled covariance, are of scaled rows."""

    form = "lda"
    priors: Annotated[Floats, "classes"]
    means: Annotated[Floats, "classes columns"]
    root: Annotated[Floats, "columns columns"]
    directions: Annotated[Floats, "columns directions"]
    proportions: Annotated[Floats, "directions"]

    def summary(self, classes: Sequence[str], terms: Sequence[str], units: Floats | None = None) -> Summary:
        scale = self.scaling.scale
        means = own_points(self.means * scale + self.scaling.centre, units)
        reported, contrasts = self.contrasts()
        directions = self.scaling.unscale(np.vstack([np.zeros_like(self.proportions), self.directions]))
        return {
            "terms": list(terms),
            "priors": named(classes, self.priors),
            "means": {name: named(terms, mean) for name, mean in zip(classes, means, strict=True)},
            "covariance": covariance_table(self.root * scale, units),
            "discriminants": [
                {"coefficients": named(terms, direction[1:]), "proportion_of_trace": float(proportion)}
                for direction, proportion in zip(own_coefficients(directions, units).T, self.proportions, strict=True)
            ],
            "reference_class": classes[self.reference],
            "log_odds": {
                classes[j]: named([INTERCEPT, *terms], contrast)
                for j, contrast in zip(reported, own_coefficients(contrasts, units).T, strict=True)
            },
        }


class Lda(Discriminant, frozen=True):
    """Normal classes with one covariance, pooled over n − J."""

    guide = Guide(
        title="Linear discriminant analysis",
        choose_when="The classes are well separated, where logistic regression is unstable, or there are few rows "
        "and the features are roughly normal. Add shrinkage when there are about as many columns as rows, or more.",
        cost="Linear in rows.",
    )
    forms = (FittedLda,)
    needs_spread_in_each_class = True
    takes_codes = True
    type: Literal["lda"] = Field(default="lda", description="Linear discriminant analysis.")

    def check(self, class_counts: Mapping[str, int], columns: int) -> None:
        super().check(class_counts, columns)
        rows, classes = sum(class_counts.values()), len(class_counts)
        if self.shrinkage == 0 and columns > rows - classes:
            raise InvalidError(
                "too_few_rows",
                f"{rows:,} rows in {classes} classes give lda the covariance of at most {rows - classes:,} columns, "
                "and there are more. Set shrinkage above 0 (try 0.1), or use fewer features.",
            )

    def _fit(self, design: Design) -> Fit:
        return Fit(self._estimate(design), self.with_priors(design), [])

    def _estimate(self, design: Design) -> FittedLda:
        moments, priors = class_moments(design, pooled=True), self.class_priors(design)
        root = self._covariance_root(moments.scatters[0], len(design.y) - len(design.classes), moments)
        if (column := first_dependent(root)) is not None:
            raise InvalidError(
                "singular_covariance",
                f"Within the classes, {quote(design.terms[column])} is a combination of the columns before it, so the "
                "pooled covariance is singular. Raise shrinkage (try 0.1), or leave that column out.",
            )
        whitener = np.linalg.inv(root)
        centre = priors @ moments.means
        white_means = (moments.means - centre) @ whitener
        weights = whitener @ white_means.T
        intercepts = np.log(priors) - 0.5 * np.square(white_means).sum(axis=1) - centre @ weights

        # Fisher's directions: the principal axes of the class means, once the covariance is the identity.
        _, spreads, axes = np.linalg.svd(np.sqrt(priors)[:, None] * white_means, full_matrices=False)
        axes, between = axes[: len(priors) - 1], np.square(spreads[: len(priors) - 1])
        axes *= np.where(axes @ white_means[-1] < 0, -1, 1)[:, None]
        return FittedLda(
            scaling=moments.scaling,
            coefficients=np.vstack([intercepts, weights]),
            positive=design.positive,
            priors=priors,
            means=moments.means,
            root=root,
            directions=whitener @ axes.T,
            proportions=between / (between.sum() or 1),
        )

    def leave_one_out(self, design: Design) -> Floats | None:
        """Removing a row takes a rank-one term from the scatter, so Sherman–Morrison gives the new distances."""
        if self.shrinkage > 0 or design.counts.min() < 2:
            return None
        fitted = self._estimate(design)
        freedom = len(design.y) - len(design.classes)
        whitener = np.linalg.inv(fitted.root) / np.sqrt(freedom)
        means = fitted.means @ whitener
        distances = np.empty((len(means), len(design.y)))
        for j, count in enumerate(design.counts):
            members, gaps, inflation = np.flatnonzero(design.y == j), means[j] - means, count / (count - 1)
            for block in slices(len(members), block_rows(sum(means.shape))):
                rows = members[block]
                residuals = (fitted.scaling.apply(design.matrix[rows]) - fitted.means[j]) @ whitener
                leverage = np.einsum("np,np->n", residuals, residuals)
                remainder = 1 - inflation * leverage
                if remainder.min() < MIN_REMAINDER:
                    return None
                along = gaps @ residuals.T
                squares = leverage + 2 * along + np.square(gaps).sum(axis=1)[:, None]
                squares += inflation * np.square(leverage + along) / remainder
                squares[j] *= inflation**2  # the row's own class mean moves away from it
                distances[:, rows] = squares
        return softmax((self._log_priors_without_each_row(design) - 0.5 * (freedom - 1) * distances).T)
