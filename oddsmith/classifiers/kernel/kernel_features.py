"""Explicit coordinates in a kernel's feature space, where kernel logistic regression and kernel LDA are linear."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Annotated, NamedTuple

import numpy as np

from oddsmith.arrays import Floats, Ints
from oddsmith.classifiers.design import Design
from oddsmith.classifiers.fitted import Fitted, Scores, Summary
from oddsmith.classifiers.kernel.kernels import Kernel, KernelClassifier
from oddsmith.classifiers.numerics.arithmetic import block_rows, slices, softmax
from oddsmith.classifiers.numerics.reporting import INTERCEPT, named, own_coefficients
from oddsmith.errors import Notice
from oddsmith.parallel import parallel_map
from oddsmith.sql import Query, SqlScore

MAX_ROWS = 200_000
MAX_EXACT_ROWS = 2000
MAX_LANDMARKS = 1000
MAX_FEATURE_CELLS = 50_000_000
RANK_TOLERANCE = 1e-14
COST = (
    f"Cubic in rows up to {MAX_EXACT_ROWS:,}, where it is exact; above that, linear, on up to {MAX_LANDMARKS:,} "
    "Nyström landmarks. Costlier to fit than an SVM on small data."
)


@dataclass(frozen=True, eq=False)
class FittedKernelModel(Fitted):
    """log P(class j) = intercepts[j] + K(x, vectors) @ alphas[:, j], up to a constant."""

    form = "kernel_model"
    kernel: Kernel
    alphas: Annotated[Floats, "vectors classes"]
    intercepts: Annotated[Floats, "classes"]
    positive: int | None
    approximate: bool

    def is_sound(self) -> bool:
        return self.positive in ((0, 1) if len(self.intercepts) == 2 else (None,))

    def score(self, x: Floats) -> Scores:
        return Scores(softmax(self.kernel.combine(x, self.alphas) + self.intercepts))

    def log_odds(self, x: Floats) -> Floats:
        logs = self.kernel.combine(x, self.alphas) + self.intercepts
        return logs[:, 1] - logs[:, 0]

    def sql(self, columns: Sequence[str], query: Query) -> SqlScore | None:
        alphas, intercept = self.alphas[:, 1] - self.alphas[:, 0], self.intercepts[1] - self.intercepts[0]
        return self.kernel.sql(alphas, intercept, columns, query)

    @property
    def cost_per_row(self) -> int:
        return self.kernel.cost_per_row + self.alphas.size

    def log_odds_weights(self) -> tuple[float, Floats] | None:
        if self.positive is None or self.kernel.name != "linear":
            return None
        contrast = np.array([-1.0, 1.0] if self.positive else [1.0, -1.0])
        form = self.kernel.linear_form(self.alphas @ contrast, float(self.intercepts @ contrast))
        return float(form[0]), form[1:]

    def summary(self, classes: Sequence[str], terms: Sequence[str], units: Floats | None = None) -> Summary:
        summary = self.kernel.summary() | {
            "approximation": "nystrom" if self.approximate else None,
            "landmarks": len(self.alphas) if self.approximate else None,
        }
        if self.positive is not None and (linear := self.log_odds_weights()):
            weights = own_coefficients(np.append(*linear), units)
            summary["log_odds"] = {classes[self.positive]: named([INTERCEPT, *terms], weights)}
        return summary


class FeatureSpace(NamedTuple):
    """`features` (n, r) = K(x, vectors) @ `projection`. Their inner products are the kernel's values."""

    kernel: Kernel
    projection: Floats
    features: Floats
    approximate: bool
    warnings: list[Notice]

    def fitted(self, coefficients: Floats, positive: int | None) -> FittedKernelModel:
        """From coefficients (r + 1, J) on [1, features]."""
        alphas = self.projection @ coefficients[1:]
        return FittedKernelModel(self.kernel, alphas, coefficients[0], positive, self.approximate)


def feature_space(settings: KernelClassifier, design: Design) -> FeatureSpace:
    kernel, notices = settings.kernel_over(design.x)
    rows, columns = design.x.shape
    if kernel.name == "linear":  # the columns are the features, so this is exact on any number of rows
        return FeatureSpace(replace(kernel, vectors=np.eye(columns)), np.eye(columns), kernel.vectors, False, notices)
    if approximate := rows > MAX_EXACT_ROWS:
        landmarks = _landmarks(design, min(MAX_LANDMARKS, MAX_FEATURE_CELLS // rows))
        kernel = replace(kernel, vectors=kernel.vectors[landmarks])
        message = (
            f"With more than {MAX_EXACT_ROWS:,} rows, the kernel is approximated on {len(landmarks):,} Nyström "
            f"landmarks, drawn by the seed. All {rows:,} rows are still fitted."
        )
        notices.append(Notice(code="nystrom_approximation", message=message))
    values, axes = np.linalg.eigh(kernel.gram())
    kept = values > RANK_TOLERANCE * values[-1]
    projection = axes[:, kept] / np.sqrt(values[kept])
    features = np.empty((rows, projection.shape[1]))

    def project(block: slice) -> None:
        features[block] = kernel.values(design.x[block]) @ projection

    list(parallel_map(project, slices(rows, 8 * block_rows(len(projection)))))
    return FeatureSpace(kernel, projection, features, approximate, notices)


def _landmarks(design: Design, count: int) -> Ints:
    """Random rows, about half drawn evenly from the classes, so that a rare class's region is covered too."""
    chances = 0.5 / len(design.y) + 0.5 / (len(design.classes) * design.counts[design.y])
    return np.sort(np.random.default_rng(design.seed).choice(len(design.y), count, replace=False, p=chances))
