"""Quadratic discriminant analysis: normal classes, each with its own covariance."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from oddsmith.arrays import Floats
from oddsmith.classifiers.base import Fit, Guide
from oddsmith.classifiers.design import Design
from oddsmith.classifiers.fitted import Fitted, Scores, Summary
from oddsmith.classifiers.generative.discriminant import MIN_REMAINDER, Discriminant, class_moments
from oddsmith.classifiers.numerics.arithmetic import in_blocks, second_against_first, softmax
from oddsmith.classifiers.numerics.normals import Normals, first_dependent, refuse_wide_covariances
from oddsmith.classifiers.numerics.reporting import covariance_table, named, own_points
from oddsmith.errors import InvalidError, quote
from oddsmith.sql import Query, SqlScore


@dataclass(frozen=True, eq=False)
class FittedQda(Fitted):
    form = "qda"
    normals: Normals
    priors: Annotated[Floats, "classes"]

    def is_sound(self) -> bool:
        return len(self.normals.means) == len(self.priors) and bool((self.priors > 0).all())

    def score(self, x: Floats) -> Scores:
        return Scores(in_blocks(self._probabilities, x, self.normals.means.size))

    def _probabilities(self, x: Floats) -> Floats:
        return softmax(self._logs(x))

    def _logs(self, x: Floats) -> Floats:
        logs: Floats = self.normals.log_densities(x).T + np.log(self.priors)
        return logs

    def log_odds(self, x: Floats) -> Floats:
        return second_against_first(self._logs, x, self.normals.means.size)

    def sql(self, columns: Sequence[str], query: Query) -> SqlScore:
        densities = self.normals.log_densities_sql(columns, query)
        return SqlScore(query.linear(np.log(self.priors[1] / self.priors[0]), [-1, 1], densities))

    @property
    def cost_per_row(self) -> int:
        return self.normals.roots.size

    def summary(self, classes: Sequence[str], terms: Sequence[str], units: Floats | None = None) -> Summary:
        means = own_points(self.normals.encoded_means(), units)
        roots = self.normals.roots * self.normals.scaling.scale
        return {
            "terms": list(terms),
            "priors": named(classes, self.priors),
            "means": {name: named(terms, mean) for name, mean in zip(classes, means, strict=True)},
            "covariances": {name: covariance_table(root, units) for name, root in zip(classes, roots, strict=True)},
        }


class Qda(Discriminant, frozen=True):
    """Normal classes, each with its own covariance, over nⱼ − 1."""

    guide = Guide(
        title="Quadratic discriminant analysis",
        choose_when="The classes differ in spread or correlation, so the boundary curves gently, and each has many "
        "more rows than there are columns. Add shrinkage for a small class.",
        cost="Linear in rows.",
    )
    forms = (FittedQda,)
    needs_spread_in_each_class = True
    type: Literal["qda"] = Field(default="qda", description="Quadratic discriminant analysis.")

    def check(self, class_counts: Mapping[str, int], columns: int) -> None:
        super().check(class_counts, columns)
        refuse_wide_covariances(len(class_counts), columns)
        name, count = min(class_counts.items(), key=lambda item: item[1])
        if count == 1 and self.shrinkage < 1:
            raise InvalidError(
                "class_too_small",
                f"Class {quote(name)} has one row, which gives qda no covariance. Set shrinkage to 1, or use lda.",
            )
        if count <= columns and self.shrinkage == 0:
            raise InvalidError(
                "class_too_small",
                f"Class {quote(name)} has {count:,} rows, and qda needs more rows in every class than there are "
                "columns. Set shrinkage above 0 (try 0.1), or use lda or fewer features.",
            )

    def _fit(self, design: Design) -> Fit:
        return Fit(self._estimate(design), self.with_priors(design), [])

    def _estimate(self, design: Design) -> FittedQda:
        moments, roots = class_moments(design, pooled=False), []
        for name, count, scatter in zip(design.classes, design.counts, moments.scatters, strict=True):
            roots.append(self._covariance_root(scatter, max(count - 1, 1), moments))
            if (column := first_dependent(roots[-1])) is not None:
                fault = "a combination of the columns before it" if scatter[:, column].any() else "constant"
                raise InvalidError(
                    "singular_covariance",
                    f"Within class {quote(name)}, {quote(design.terms[column])} is {fault}, so that class's covariance "
                    "is singular. Raise shrinkage (try 0.1), leave that column out, or use lda.",
                )
        normals = Normals(moments.scaling, moments.means, np.array(roots))
        return FittedQda(normals, self.class_priors(design))

    def leave_one_out(self, design: Design) -> Floats | None:
        """Removing a row changes only its own class's density, by a rank-one term in the scatter."""
        rows, columns = design.x.shape
        if self.shrinkage > 0 or design.counts.min() < columns + 2:
            return None
        normals, own, count = self._estimate(design).normals, (design.y, np.arange(rows)), design.counts[design.y]
        distances = in_blocks(lambda x: normals.squared_distances(x).T, design.x, normals.means.size).T
        inflation = count / (count - 1)
        leverage = distances[own] / (count - 1)
        remainder = 1 - inflation * leverage
        if remainder.min() < MIN_REMAINDER:
            return None
        distances[own] = (count - 2) * inflation**2 * leverage / remainder
        distances[own] += np.log(remainder) + columns * np.log((count - 1) / (count - 2))
        log_densities = -0.5 * distances - normals.half_log_determinants[:, None]
        return softmax((log_densities + self._log_priors_without_each_row(design)).T)
