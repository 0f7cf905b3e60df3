"""From feature values to a design matrix: each feature's chain of steps, then the products of an expansion."""

from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate, groupby, pairwise

import numpy as np

from oddsmith.arrays import Floats, Ints
from oddsmith.classifiers.base import Classifier
from oddsmith.classifiers.numerics.coded import CodedMatrix, Matrix
from oddsmith.scoring.expressions.program import Program, RowFunction
from oddsmith.scoring.inputs.features import Feature
from oddsmith.scoring.transforms.chain import Chain
from oddsmith.scoring.transforms.steps.dummies import Dummies
from oddsmith.scoring.transforms.steps.number import Number
from oddsmith.scoring.transforms.terms import Factor, Shape, Term, prefers_codes, term_name
from oddsmith.sql import Query

_BLOCK_CELLS = 2**20
_LARGEST_EXPONENT = 100


@dataclass(frozen=True, eq=False)
class Encoder:
    """There is a chain for each feature. `terms` are in order of degree, and include every divisor of each."""

    features: tuple[Feature, ...]
    chains: tuple[Chain, ...]
    terms: tuple[Term, ...]

    @cached_property
    def names(self) -> tuple[str, ...]:
        return tuple(term_name(term, self._column_names) for term in self.terms)

    @cached_property
    def shapes(self) -> list[Shape]:
        pairs = zip(self.chains, self._column_names, strict=True)
        return [Shape(len(names), isinstance(it.basis, Number), isinstance(it.basis, Dummies)) for it, names in pairs]

    @property
    def expands(self) -> bool:
        return len(self.terms[-1]) > 1

    @property
    def rescales(self) -> bool:
        return not all(chain.basis.is_identity for chain in self.chains if isinstance(chain.basis, Number))

    @cached_property
    def block_rows(self) -> int:
        """How many rows to encode at a time, so that temporary arrays stay small."""
        return max(256, _BLOCK_CELLS // max(len(self.terms), self._starts[-1], len(self.features)))

    def encode(self, values: Floats) -> Floats:
        """(n, features) to (n, terms). The result may be `values` itself."""
        if self._is_identity:
            return values
        if len(values) == 1:
            return self._as_terms(np.array(self._columns_of_one(values.tolist()[0]))[:, None])
        if len(values) <= self.block_rows or (self._kept is None and not self._products):
            return self._encode_block(values)
        x = np.empty((len(values), len(self.terms)), order="F")
        for start in range(0, len(values), self.block_rows):
            block = slice(start, start + self.block_rows)
            x[block] = self._encode_block(values[block])
        return x

    def encode_one(self, row: list[float]) -> list[float]:
        """`encode` in plain floats, for an encoder that does not expand."""
        if self._is_identity:
            return row
        columns = self._columns_of_one(row)
        return columns if self._kept is None else [columns[index] for index in self._kept.tolist()]

    def encode_for(self, classifier: Classifier, values: Floats) -> Matrix:
        """In the form that suits the classifier."""
        coded = self._encode_coded(values) if classifier.takes_codes else None
        return self.encode(values) if coded is None else coded

    def sql(self, values: list[str], query: Query, *, bounded: bool) -> list[str]:
        """An expression for each term, from the name of each feature's value.

        If `bounded`, no product of them overflows, on which PostgreSQL would fail the whole statement.
        """
        trained = (abs(end or 0) for feature in self.features for end in (feature.min, feature.max))
        largest = (
            max(10 ** (_LARGEST_EXPONENT // len(self.terms[-1])), *(1e3 * end for end in trained)) if bounded else None
        )
        program, slots = self._steps
        columns = []
        for chain, feature, value, changed in zip(
            self.chains, self.features, values, program.sql(values, slots, query), strict=True
        ):
            if largest and feature.levels is None:
                changed = query.define(feature.name, query.clamp(changed, -largest, largest))
            columns.append(chain.sql(value, changed, query))
        products = [[columns[feature][column] for feature, column in term] for term in self.terms]
        return [factors[0] if len(factors) == 1 else f"({' * '.join(factors)})" for factors in products]

    def units(self) -> Floats | None:
        """The (terms + 1, terms + 1) matrix U with [1, x] = [1, x before standardising] @ U."""
        if not self.rescales:
            return None
        position = {term: index for index, term in enumerate([(), *self.terms])}
        polynomials: dict[Term, dict[Term, float]] = {(): {(): 1.0}}
        units = np.zeros((len(position), len(position)))
        units[0, 0] = 1
        for term in self.terms:
            polynomials[term] = self._multiply(polynomials[term[:-1]], term[-1])
            for own_term, weight in polynomials[term].items():
                units[position[own_term], position[term]] = weight
        return units

    def _multiply(self, polynomial: dict[Term, float], factor: Factor) -> dict[Term, float]:
        """The polynomial times (factor − centre) / scale."""
        basis = self.chains[factor.feature].basis
        number = basis if isinstance(basis, Number) and factor.column == 0 else Number()
        result = {(*term, factor): weight / number.scale for term, weight in polynomial.items()}
        for term, weight in polynomial.items():
            result[term] = result.get(term, 0.0) - weight * number.centre / number.scale
        return result

    def _columns_of_one(self, row: list[float]) -> list[float]:
        changed = self._steps_of_one(row)
        if self._passes_values_on:
            return changed
        columns: list[float] = []
        for chain, before, after in zip(self.chains, row, changed, strict=True):
            columns += chain.of_one(before, after)
        return columns

    def _encode_block(self, values: Floats) -> Floats:
        # Transposed, each column is one contiguous run of memory.
        columns = np.empty((self._starts[-1], len(values)))
        for chain, feature, (start, stop) in zip(self.chains, values.T, pairwise(self._starts), strict=True):
            chain.write(feature, columns[start:stop])
        return self._as_terms(columns)

    def _encode_coded(self, values: Floats) -> CodedMatrix | None:
        """The same matrix with its dummies kept as codes. None unless that pays, and every dummy is 0 or 1."""
        if not self._prefers_codes:
            return None
        none = len(self.terms)
        term_of = np.full(self._starts[-1], none, dtype=np.int32)
        term_of[slice(None) if self._kept is None else self._kept] = range(none)
        coded = sum(shape.are_dummies for shape in self.shapes)
        is_dense = np.repeat([not shape.are_dummies for shape in self.shapes], np.diff(self._starts))
        dense, codes = np.empty((is_dense.sum(), len(values))), np.empty((len(values), coded), dtype=np.int32)
        filled, code_columns = 0, iter(codes.T)
        for chain, feature, (start, stop) in zip(self.chains, values.T, pairwise(self._starts), strict=True):
            if not isinstance(chain.basis, Dummies):
                chain.write(feature, dense[filled : filled + stop - start])
                filled += stop - start
            elif (columns := chain.basis.columns_of(chain.apply(feature))) is not None:
                next(code_columns)[:] = np.append(term_of[start:stop], none)[columns]
            else:
                return None
        is_kept = term_of[is_dense] < none
        dense = dense if is_kept.all() else dense[is_kept]
        return CodedMatrix(dense.T, term_of[is_dense][is_kept].astype(np.int64), codes, none)

    def _as_terms(self, columns: Floats) -> Floats:
        """Every chain's columns (columns, n) to (n, terms)."""
        x = columns if self._kept is None else columns[self._kept]
        if self._products:
            factors, x = x, np.empty((len(self.terms), x.shape[1]))
            x[: len(factors)] = factors
            for place, left, right in self._products:
                np.multiply(x[left], x[right], out=x[place])
        return x.T

    @cached_property
    def _column_names(self) -> list[list[str]]:
        return [chain.names(feature) for chain, feature in zip(self.chains, self.features, strict=True)]

    @cached_property
    def _starts(self) -> list[int]:
        return [0, *accumulate(map(len, self._column_names))]

    @cached_property
    def _kept(self) -> Ints | None:
        """The columns that are terms, or None if all are."""
        kept = [self._starts[term[0].feature] + term[0].column for term in self.terms if len(term) == 1]
        return None if len(kept) == self._starts[-1] else np.array(kept)

    @cached_property
    def _products(self) -> list[tuple[slice, Ints, Ints]]:
        """For each degree above the first: its place among the terms, and the two terms that make each."""
        position = {term: index for index, term in enumerate(self.terms)}
        by_degree = (list(terms) for degree, terms in groupby(self.terms, key=len) if degree > 1)
        return [
            (
                slice(position[terms[0]], position[terms[-1]] + 1),
                np.array([position[term[:-1]] for term in terms]),
                np.array([position[term[-1:]] for term in terms]),
            )
            for terms in by_degree
        ]

    @cached_property
    def _prefers_codes(self) -> bool:
        return not self.expands and prefers_codes(self.shapes)

    @cached_property
    def _is_identity(self) -> bool:
        has_steps = any(chain.steps for chain in self.chains)
        return self._kept is None and not self._products and self._passes_values_on and not has_steps

    @cached_property
    def _passes_values_on(self) -> bool:
        return all(chain.passes_values_on for chain in self.chains)

    @cached_property
    def _steps(self) -> tuple[Program, list[int]]:
        """Every feature's steps as one program, and the slot of each one's result."""
        program = Program(len(self.chains))
        return program, [chain.add_steps(program, index) for index, chain in enumerate(self.chains)]

    @cached_property
    def _steps_of_one(self) -> RowFunction:
        program, slots = self._steps
        return program.for_one_row(slots)
