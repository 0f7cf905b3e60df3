"""Kernels: their settings, and their values between new rows and stored ones."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from operator import sub
from typing import Annotated, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from oddsmith.arrays import Floats
from oddsmith.classifiers.base import Classifier
from oddsmith.classifiers.fitted import Plain, Summary
from oddsmith.classifiers.numerics.arithmetic import FAR, Scaling, in_blocks, middle, pull_in
from oddsmith.classifiers.numerics.distances import Distances
from oddsmith.classifiers.parameters import Count, Positive
from oddsmith.errors import InvalidError, Notice
from oddsmith.sql import Query, SqlScore

KernelName = Literal["linear", "polynomial", "radial"]

DEFAULT_DEGREE = 3
MAX_DEGREE = 20
MAX_VALUE = 1e30  # libsvm keeps kernel values in single precision
MAX_PRECISE_VALUE = 1e10


@dataclass(frozen=True, eq=False)
class Kernel(Plain):
    """A kernel, and the rows `vectors` that it compares new rows with.

    Rows are measured from `centre`. That changes no linear or radial fit, since the intercept is free, and keeps
    a large offset out of the rounding. For the polynomial kernel it is zero.
    """

    name: KernelName
    gamma: float | None
    degree: int | None
    centre: Annotated[Floats, "columns"]
    vectors: Annotated[Floats, "vectors columns"]

    def is_sound(self) -> bool:
        if self.name == "radial":
            return self.gamma is not None and self.gamma > 0
        return self.name == "linear" or (self.degree is not None and 1 <= self.degree <= MAX_DEGREE)

    @cached_property
    def _distances(self) -> Distances:
        return Distances(self.vectors, self.gamma or 1)

    @cached_property
    def _reach(self) -> float:
        """How far out a row may lie before the kernel overflows."""
        if self.name != "polynomial":
            return FAR
        return float(1e200 ** (1 / (self.degree or 1)) / max(1, np.abs(self.vectors).sum(axis=1).max()))

    def _centred(self, x: Floats) -> Floats:
        with np.errstate(over="ignore"):
            return pull_in(x - self.centre, self._reach)

    def values(self, x: Floats) -> Floats:
        """K(row, vector), as (n, vectors). Callers pass a block of rows."""
        return self._values(self._centred(x))

    def gram(self) -> Floats:
        return self._values(self.vectors)

    def _values(self, centred: Floats) -> Floats:
        if self.name == "radial":
            exponents = self._distances.exponents(centred)
            return np.exp(exponents, out=exponents)
        products = centred @ self.vectors.T
        if self.name == "linear":
            return products
        products += 1
        powers = products.copy()
        for _ in range(1, self.degree or 1):  # many times quicker than pow
            powers *= products
        return powers

    def combine(self, x: Floats, coefficients: Floats) -> Floats:
        """K(x, vectors) @ coefficients, in blocks."""
        if self.name == "linear":
            weights = self.vectors.T @ coefficients
            return in_blocks(lambda rows: self._centred(rows) @ weights, x, x.shape[1])
        if self.name == "radial" and len(x) == 1:
            exponents = self._distances.exponents_of_one(list(map(sub, x.tolist()[0], self.centre.tolist())))
            if exponents is not None:
                return np.exp(exponents, out=exponents)[None] @ coefficients
        return in_blocks(lambda rows: self.values(rows) @ coefficients, x, len(self.vectors))

    def linear_form(self, coefficients: Floats, intercept: float) -> Floats:
        """For the linear kernel, intercept + K(x, vectors) @ coefficients as (p + 1,) coefficients on [1, x]."""
        weights = self.vectors.T @ coefficients
        return np.concatenate([[intercept - self.centre @ weights], weights])

    def sql(self, coefficients: Floats, intercept: float, columns: Sequence[str], query: Query) -> SqlScore | None:
        """intercept + K(x, vectors) @ coefficients. Only the linear kernel has SQL: the others need every vector."""
        if self.name != "linear":
            return None
        centred = Scaling(self.centre, np.ones_like(self.centre)).centred_sql(columns, query)
        return SqlScore(query.linear(intercept, self.vectors.T @ coefficients, centred))

    @property
    def cost_per_row(self) -> int:
        return len(self.centre) if self.name == "linear" else self.vectors.size + 20 * len(self.vectors)

    def summary(self) -> Summary:
        return {"kernel": self.name, "gamma": self.gamma, "degree": self.degree}


class KernelClassifier(Classifier, frozen=True):
    kernel: KernelName = Field(
        default="radial",
        description="linear: ⟨x, x′⟩. polynomial: (1 + ⟨x, x′⟩)^degree. radial: exp(−gamma·‖x − x′‖²).",
    )
    gamma: Positive | None = Field(
        default=None, description="For the radial kernel: larger is more local. By default, 1 / columns."
    )
    degree: Annotated[Count, Field(le=MAX_DEGREE)] | None = Field(
        default=None, description=f"For the polynomial kernel. By default, {DEFAULT_DEGREE}."
    )

    @model_validator(mode="after")
    def _settings_suit_the_kernel(self) -> Self:
        for setting, kernel in (("gamma", "radial"), ("degree", "polynomial")):
            if getattr(self, setting) is not None and self.kernel != kernel:
                raise ValueError(f"{setting} is a setting of the {kernel} kernel, and the kernel is {self.kernel}")
        return self

    def with_kernel_defaults(self, columns: int) -> Self:
        gamma = self.gamma or 1 / columns if self.kernel == "radial" else None
        degree = self.degree or DEFAULT_DEGREE if self.kernel == "polynomial" else None
        return self.model_copy(update={"gamma": gamma, "degree": degree})

    def kernel_over(self, x: Floats) -> tuple[Kernel, list[Notice]]:
        """The kernel with every row of x as a vector, and a warning if its values are too large to be precise."""
        settings = self.with_kernel_defaults(x.shape[1])
        centre = np.zeros(x.shape[1]) if self.kernel == "polynomial" else middle(x)
        kernel = Kernel(self.kernel, settings.gamma, settings.degree, centre, x - centre)
        square = np.einsum("np,np->n", kernel.vectors, kernel.vectors).max()
        largest = (settings.gamma or 1) * square if settings.degree is None else (1 + square) ** settings.degree
        advice = "Set standardize to true, remove extreme values, or lower degree or gamma."
        if not largest < (FAR if self.kernel == "radial" else MAX_VALUE):
            raise InvalidError("numerical_overflow", f"The {self.kernel} kernel overflows on these rows. {advice}")
        if self.kernel != "polynomial" or largest < MAX_PRECISE_VALUE:
            return kernel, []
        message = f"The polynomial kernel reaches {largest:.0e} on these rows, so rounding may drown its lower powers."
        return kernel, [Notice(code="kernel_scale", message=f"{message} {advice}")]
