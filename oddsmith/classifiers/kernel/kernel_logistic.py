"""Kernel logistic regression: ridge logistic regression in a kernel's feature space."""

from typing import Literal

from pydantic import Field

from oddsmith.classifiers.base import Fit, Guide
from oddsmith.classifiers.design import Design
from oddsmith.classifiers.kernel.kernel_features import COST, MAX_ROWS, FittedKernelModel, feature_space
from oddsmith.classifiers.kernel.kernels import KernelClassifier
from oddsmith.classifiers.linear.basis import Basis
from oddsmith.classifiers.linear.likelihood import Likelihood
from oddsmith.classifiers.linear.logistic import class_coefficients
from oddsmith.classifiers.linear.newton import NOT_CONVERGED, maximise
from oddsmith.classifiers.parameters import Positive


class KernelLogistic(KernelClassifier, frozen=True):
    """f = b + Kα, minimising −log-likelihood + ridge·αᵀKα."""

    guide = Guide(
        title="Kernel logistic regression",
        choose_when="The boundary curves and probabilities matter: they are fitted directly, where an SVM's are "
        "added afterwards.",
        cost=COST,
        carries_training_rows=True,
        max_rows=MAX_ROWS,
    )
    forms = (FittedKernelModel,)
    type: Literal["kernel_logistic"] = Field(default="kernel_logistic", description="Kernel logistic regression.")
    ridge: Positive = Field(default=0.5, description="The penalty on αᵀKα: larger is smoother.")

    def _fit(self, design: Design) -> Fit:
        space = feature_space(self, design)
        basis = Basis.of(space.features, self.ridge)
        solution = maximise(Likelihood(space.features, design.y, len(design.classes), basis, self.ridge), design.seed)
        return Fit(
            space.fitted(basis.scaling.unscale(class_coefficients(solution, basis)), design.positive),
            self.with_kernel_defaults(len(design.terms)),
            space.warnings + ([] if solution.converged else [NOT_CONVERGED]),
        )
