"""The logistic likelihood of a design whose dummies are kept as codes."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations_with_replacement
from typing import Self

import numpy as np

from oddsmith.arrays import Floats, Ints
from oddsmith.classifiers.design import Design
from oddsmith.classifiers.linear.basis import Basis
from oddsmith.classifiers.linear.likelihood import Derivatives, Likelihood
from oddsmith.classifiers.linear.losses import class_terms, two_class_terms
from oddsmith.classifiers.numerics.arithmetic import Scaling, slices
from oddsmith.classifiers.numerics.coded import CodedMatrix

MAX_OFFSET = 1000  # in units of a column's spread; beyond it, products with the raw column lose too many digits
BLOCK_ROWS = 20_000


@dataclass(frozen=True, eq=False, kw_only=True)
class CodedLikelihood(Likelihood):
    """`matrix`, less and over `scaling`, is the basis's columns after the first. `x` is its dense part."""

    matrix: CodedMatrix
    scaling: Scaling

    @classmethod
    def of(cls, design: Design, matrix: CodedMatrix, ridge: float) -> Self:
        own = Basis.of(matrix.dense, ridge)
        basis = Basis(own.scaling.among_dummies(matrix))
        scaling = basis.scaling
        if own.rotation is not None:
            rotation, dense = np.eye(matrix.columns + 1), np.append(0, matrix.dense_columns + 1)
            rotation[np.ix_(dense, dense)] = own.rotation
            basis = Basis(scaling, rotation)
        if own.rotation is not None or (np.abs(scaling.centre) > MAX_OFFSET * scaling.scale).any():
            matrix = replace(matrix, dense=own.columns(matrix.dense)[1:].T)
            scaling = Scaling(np.zeros(matrix.columns), np.ones(matrix.columns))
        classes = len(design.classes)
        return cls(matrix.dense, design.y, classes, basis, ridge, design.weights, matrix=matrix, scaling=scaling)

    @property
    def shape(self) -> tuple[int, int]:
        return self.classes - 1, self.matrix.columns + 1

    def subset(self, rows: Ints, copies: Floats) -> "CodedLikelihood":
        matrix, copies = self.matrix.take(rows), copies * self._copies[rows]
        return replace(self, x=matrix.dense, y=self.y[rows], copies=copies, matrix=matrix)

    @cached_property
    def _copies(self) -> Floats:
        return np.ones(len(self.y)) if self.copies is None else self.copies

    def log_odds(self, coefficients: Floats) -> Floats:
        return np.array([self.matrix.times(on_x[1:]) + on_x[0] for on_x in self.scaling.unscale(coefficients.T).T])

    def sums(self, weights: Floats) -> Floats:
        """`weights` (K, n) times the basis's columns, as (K, q)."""
        totals, sums = weights.sum(axis=1, keepdims=True), np.array(list(map(self.matrix.sums, weights)))
        return np.hstack([totals, (sums - totals * self.scaling.centre) / self.scaling.scale])

    def cross_products(self, weights: Floats) -> Floats:
        """Of the basis's columns (q, q), with these weights (n,)."""
        centre, scale = self.scaling.centre[self.matrix.dense_columns], np.append(1, self.scaling.scale)
        products = np.zeros((len(scale), len(scale)))
        for sign in (1, -1):
            if (part := np.maximum(sign * weights, 0)).any():
                products += sign * self.matrix.cross_products(part, centre)
        products /= np.outer(scale, scale)
        return products

    def _by_pairs(self, weights: Callable[[int, int], Floats]) -> Floats:
        """The (K·q, K·q) matrix whose block for each pair of classes is the cross-products with their weights."""
        classes, width = self.shape
        blocks, whole = slices(classes * width, width), np.empty((classes * width, classes * width))
        for j, k in combinations_with_replacement(range(classes), 2):
            whole[blocks[j], blocks[k]] = whole[blocks[k], blocks[j]] = self.cross_products(weights(j, k))
        return whole

    def _unpenalised(self, coefficients: Floats) -> Derivatives:
        log_odds = self.log_odds(coefficients)
        if self.classes == 2:
            losses, residuals, spread = two_class_terms(log_odds[0], self.y, self.copies)
            return Derivatives(losses.sum(), -self.sums(residuals[None]), self.cross_products(spread * spread))
        loss, residuals, variances, p = class_terms(log_odds, self.y, self._copies)
        if self.matrix_free:
            squares = np.square(self.scaling.of_dense(self.matrix).apply(self.x))
            on_squares = replace(self.matrix, dense=squares)
            hessian = np.concatenate([np.append(row.sum(), on_squares.sums(row)) for row in variances])
        else:
            hessian = self._by_pairs(lambda j, k: variances[j] if j == k else -p[j] * p[k] * self._copies)
        return Derivatives(loss, self.sums(residuals), hessian)

    def score_scatter(self, coefficients: Floats) -> Floats:
        residuals = class_terms(self.log_odds(coefficients), self.y, self._copies).residuals
        return self._by_pairs(lambda j, k: residuals[j] * residuals[k])

    def moves(self, direction: Floats) -> Iterator[tuple[Floats, Floats, slice]]:
        matrix = self.matrix
        used = np.flatnonzero(direction[:, matrix.dense_columns + 1].any(axis=0))
        columns = matrix.dense_columns[used]
        for rows in slices(len(self.y), BLOCK_ROWS):
            z = (matrix.dense[rows][:, used] - self.scaling.centre[columns]) / self.scaling.scale[columns]
            dummies = np.pad(direction[:, 1:], ((0, 0), (0, 1)))[:, matrix.codes[rows].T]
            dense = direction[:, columns + 1]
            moves = direction[:, :1] + dense @ z.T + dummies.sum(axis=1)
            yield moves, np.abs(direction[:, :1]) + np.abs(dense) @ np.abs(z.T) + np.abs(dummies).sum(axis=1), rows
