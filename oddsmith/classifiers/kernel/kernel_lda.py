"""Kernel LDA: linear discriminant analysis in a kernel's feature space."""

from collections.abc import Mapping
from contextlib import suppress
from typing import Literal

import numpy as np
from pydantic import Field

from oddsmith.arrays import Floats
from oddsmith.classifiers.base import Fit, Guide
from oddsmith.classifiers.design import Design
from oddsmith.classifiers.generative.discriminant import refuse_single_rows
from oddsmith.classifiers.kernel.kernel_features import COST, MAX_ROWS, FittedKernelModel, feature_space
from oddsmith.classifiers.kernel.kernels import KernelClassifier
from oddsmith.classifiers.numerics.arithmetic import slices
from oddsmith.classifiers.numerics.normals import first_dependent
from oddsmith.classifiers.parameters import BayesClassifier, Positive
from oddsmith.errors import InvalidError


class KernelLda(KernelClassifier, BayesClassifier, frozen=True):
    """LDA in the kernel's feature space, with ridge·I added to the pooled covariance."""

    guide = Guide(
        title="Kernel discriminant analysis",
        choose_when="The boundary curves, the classes are well separated, and you want to set priors. Its "
        "probabilities tend to be overconfident.",
        cost=COST,
        carries_training_rows=True,
        max_rows=MAX_ROWS,
    )
    forms = (FittedKernelModel,)
    type: Literal["kernel_lda"] = Field(default="kernel_lda", description="Kernel discriminant analysis.")
    ridge: Positive = Field(default=0.001, description="Added to the pooled covariance's diagonal: larger is smoother.")

    def check(self, class_counts: Mapping[str, int], columns: int) -> None:
        super().check(class_counts, columns)
        refuse_single_rows(class_counts)

    def _fit(self, design: Design) -> Fit:
        space, priors = feature_space(self, design), self.class_priors(design)
        features, classes = space.features, len(design.classes)
        means = (design.y == np.arange(classes)[:, None]) @ features / design.counts[:, None]
        pooled_covariance = self.ridge * np.eye(features.shape[1])
        for block in slices(len(features), 4096):
            residuals = features[block] - means[design.y[block]]
            pooled_covariance += residuals.T @ residuals / (len(features) - classes)
        self._refuse_if_singular(pooled_covariance)
        centre = priors @ means
        weights = np.linalg.solve(pooled_covariance, (means - centre).T)
        intercepts = np.log(priors) - 0.5 * np.einsum("jr,rj->j", means + centre, weights)
        settings = self.with_kernel_defaults(len(design.terms)).with_priors(design)
        return Fit(space.fitted(np.vstack([intercepts, weights]), design.positive), settings, space.warnings)

    def _refuse_if_singular(self, covariance: Floats) -> None:
        """A ridge that is lost in the rounding leaves a solution of any sign."""
        with suppress(np.linalg.LinAlgError):
            if first_dependent(np.linalg.cholesky(covariance).T.astype(np.float64)) is None:
                return
        raise InvalidError(
            "singular_covariance",
            f"A ridge of {self.ridge:g} is too small beside this kernel's values, so the pooled covariance is "
            "singular. Raise ridge, lower degree, or set standardize to true.",
        )
