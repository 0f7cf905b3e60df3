"""Support vector machines: their settings, and how two-class machines are put together."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import combinations
from typing import Literal, Self

import numpy as np
from pydantic import Field, model_validator

from oddsmith.arrays import Floats, Ints
from oddsmith.classifiers.base import Fit, Guide
from oddsmith.classifiers.design import Design
from oddsmith.classifiers.fitted import Fitted
from oddsmith.classifiers.kernel.kernels import Kernel, KernelClassifier
from oddsmith.classifiers.kernel.machines import Contest, Machine, Trainer
from oddsmith.classifiers.kernel.svm_fitted import FittedOneVersusAll, FittedOneVersusOne, FittedSvm
from oddsmith.classifiers.numerics.arithmetic import slices
from oddsmith.classifiers.parameters import Positive, refuse_unknown_classes
from oddsmith.errors import Notice, quote

MIN_COST, MAX_COST = 1e-12, 1e12


class Svm(KernelClassifier, frozen=True):
    """Minimises Σ hinge + ridge·‖β‖², where ridge = 1 / (2·cost)."""

    guide = Guide(
        title="Support vector machine",
        choose_when="The classes are nearly separable, or, with a radial or polynomial kernel, the boundary curves. "
        "Where classes overlap, a linear SVM is much like ridge logistic, whose probabilities are better. "
        "Set class_weights for a rare class.",
        cost="Quadratic to cubic in rows, and refitted on folds for its probabilities. A prediction visits each "
        "support vector.",
        carries_training_rows=True,
        max_rows=50_000,
    )
    for_more_rows = "kernel_logistic for a curved boundary, or logistic with ridge for a straight one"
    forms = (FittedSvm, FittedOneVersusOne, FittedOneVersusAll)
    type: Literal["svm"] = Field(default="svm", description="Support vector machine.")
    cost: Positive | None = Field(
        default=None, ge=MIN_COST, le=MAX_COST, description="The price of a margin violation. By default, 1."
    )
    ridge: Positive | None = Field(
        default=None, ge=0.5 / MAX_COST, le=0.5 / MIN_COST, description="Another way to give cost: 1 / (2·cost)."
    )
    multiclass: Literal["ovo", "ova"] = Field(
        default="ovo", description="Above two classes: a machine for each pair (ovo), or each against the rest (ova)."
    )
    class_weights: dict[str, Positive] | Literal["balanced"] | None = Field(
        default=None,
        description="Multiplies cost for each class's rows (1 if not named). balanced gives the classes equal totals.",
    )

    @model_validator(mode="after")
    def _one_penalty(self) -> Self:
        if self.cost and self.ridge and not math.isclose(2 * self.cost * self.ridge, 1):
            raise ValueError("cost and ridge are one setting, with ridge = 1 / (2·cost): give only one of them")
        return self

    def check(self, class_counts: Mapping[str, int], columns: int) -> None:
        super().check(class_counts, columns)
        if isinstance(self.class_weights, dict):
            refuse_unknown_classes("class_weights", self.class_weights, class_counts)

    def _fit(self, design: Design) -> Fit:
        cost = self.cost or (0.5 / self.ridge if self.ridge else 1.0)
        kernel, notices = self.kernel_over(design.x)
        machines = Trainer(design, kernel, cost * self._weights(design)[design.y]).train(self._contests(design))
        support = np.unique(np.concatenate([machine.plane.support for machine in machines]))
        support = support[np.argsort(design.y[support], kind="stable")]
        kernel = replace(kernel, vectors=kernel.vectors[support])
        assemble = _single if len(machines) == 1 else _one_versus_all if self.multiclass == "ova" else _one_versus_one
        fitted = assemble(design, kernel, support, machines)
        settings = self.with_kernel_defaults(len(design.terms))
        settings = settings.model_copy(update={"cost": cost, "ridge": self.ridge or 0.5 / cost})
        return Fit(fitted, settings, [*notices, *_notices(design, fitted, machines)])

    def _weights(self, design: Design) -> Floats:
        if self.class_weights == "balanced":
            return len(design.y) / (len(design.classes) * design.counts)
        return np.array([(self.class_weights or {}).get(name, 1.0) for name in design.classes])

    def _contests(self, design: Design) -> list[Contest]:
        y, everyone, classes = design.y, np.arange(len(design.y)), range(len(design.classes))
        if len(classes) == 2:
            return [Contest(everyone, y == 1)]
        if self.multiclass == "ova":
            return [Contest(everyone, y == j) for j in classes]
        return [Contest(everyone, y == i).where((y == i) | (y == j)) for i, j in combinations(classes, 2)]


def _class_counts(design: Design, support: Ints) -> Ints:
    return np.bincount(design.y[support], minlength=len(design.classes))


def _coefficients(design: Design, machine: Machine, support: Ints) -> Floats:
    """A machine's coefficient for each row at `support`: zero for those that only other machines use."""
    by_row = np.zeros(len(design.y))
    by_row[machine.plane.support] = machine.plane.coefficients
    return by_row[support]


def _single(design: Design, kernel: Kernel, support: Ints, machines: Sequence[Machine]) -> Fitted:
    # Always trained toward the second class and then turned, so the choice of positive class changes only signs.
    (machine,), sign = machines, -1 if design.positive == 0 else 1
    return FittedSvm(
        kernel,
        support,
        _class_counts(design, support),
        coefficients=sign * _coefficients(design, machine, support),
        intercept=sign * machine.plane.intercept,
        slope=machine.slope,
        offset=sign * machine.offset,
        positive=int(sign > 0),
    )


def _one_versus_all(design: Design, kernel: Kernel, support: Ints, machines: Sequence[Machine]) -> Fitted:
    coefficients = np.column_stack([_coefficients(design, machine, support) for machine in machines])
    intercepts, slopes, offsets = np.array([(m.plane.intercept, m.slope, m.offset) for m in machines]).T
    return FittedOneVersusAll(
        kernel, support, _class_counts(design, support), coefficients, intercepts, slopes, offsets
    )


def _one_versus_one(design: Design, kernel: Kernel, support: Ints, machines: Sequence[Machine]) -> Fitted:
    classes = len(design.classes)
    alphas = np.zeros((len(support), classes))
    intercepts, slopes, offsets = np.zeros((3, classes, classes))
    for (i, j), machine in zip(combinations(range(classes), 2), machines, strict=True):
        signed = _coefficients(design, machine, support)
        alphas[:, j] += np.maximum(signed, 0)
        alphas[:, i] += np.maximum(-signed, 0)
        intercepts[i, j], slopes[i, j], offsets[i, j] = machine.plane.intercept, machine.slope, machine.offset
    counts = _class_counts(design, support)
    return FittedOneVersusOne(
        kernel, support, counts, alphas, intercepts - intercepts.T, slopes + slopes.T, offsets - offsets.T
    )


def _notices(design: Design, fitted: Fitted, machines: Sequence[Machine]) -> Iterator[Notice]:
    if not all(machine.plane.converged for machine in machines):
        yield Notice(
            code="not_converged",
            message="The solver reached its iteration limit, so the scores are approximate. "
            "Lower cost, or set standardize to true.",
        )
    if not all(machine.held_out for machine in machines):
        yield Notice(
            code="calibration_in_sample",
            message="A class has a single row or group, which cannot be held out, so the probabilities rest partly "
            "on training scores and are too confident. Add rows of that class, or merge it with another.",
        )
    advice = 'Set class_weights (try "balanced") if a class is rare, or try another cost, kernel or features.'
    if (only := _only_label(design, fitted)) is not None:
        yield Notice(code="degenerate_fit", message=f"The SVM calls every training row {quote(only)}. {advice}")
    elif not any(machine.has_signal for machine in machines):
        yield Notice(
            code="degenerate_fit", message=f"The SVM's cross-validated scores do no better than chance. {advice}"
        )


def _only_label(design: Design, fitted: Fitted) -> str | None:
    """The class that every training row is given, if there is just one."""
    labels: set[int] = set()
    for block in slices(len(design.y), 1000):
        _, score, winners = fitted.score(design.x[block])[:3]
        if score is not None:
            winners = ((score > 0) != (design.positive == 0)).astype(np.int64)
        labels.update(np.unique(np.asarray(winners)).tolist())
        if len(labels) > 1:
            return None
    return design.classes[labels.pop()]
