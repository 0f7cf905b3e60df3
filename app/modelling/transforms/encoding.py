"""From feature values to a design matrix: imputing, dummies, standardising and expansion."""

from dataclasses import dataclass
from functools import cached_property
from itertools import groupby
from typing import NamedTuple

import numpy as np

from app.arrays import Floats, Ints
from app.modelling.inputs.features import Feature
from app.modelling.transforms.terms import Factor, Term, term_name

_BLOCK_CELLS = 2**20


class _Plan(NamedTuple):
    """An encoder as index arrays. Constants are columns, to broadcast over a (terms, n) matrix."""

    source: Ints | None
    centre: Floats | None
    scale: Floats | None
    dummies: Ints
    levels: Floats
    products: list[tuple[slice, Ints, Ints]]


@dataclass(frozen=True, eq=False)
class Encoder:
    """`fill`, `centre` and `scale` hold one number per feature.

    `terms` are in order of degree, and include every divisor of each.
    """

    features: tuple[Feature, ...]
    terms: tuple[Term, ...]
    centre: Floats
    scale: Floats
    fill: Floats | None

    @cached_property
    def names(self) -> tuple[str, ...]:
        return tuple(term_name(term, self.features) for term in self.terms)

    @property
    def expands(self) -> bool:
        return len(self.terms[-1]) > 1

    @property
    def rescales(self) -> bool:
        return bool(self.centre.any() or (self.scale != 1).any())

    @cached_property
    def block_rows(self) -> int:
        """How many rows to encode at a time, so that temporary arrays stay small."""
        return max(256, _BLOCK_CELLS // max(len(self.terms), len(self.features)))

    def impute(self, values: Floats) -> Floats:
        return values if self.fill is None else np.where(np.isnan(values), self.fill, values)

    def encode(self, values: Floats) -> Floats:
        """(n, features) to (n, terms). The result may be `values` itself."""
        plan = self._plan
        if plan.source is None and self.fill is None:
            return values
        if len(values) <= self.block_rows:
            return self._encode_block(values)
        x = np.empty((len(values), len(self.terms)), order="F")
        for start in range(0, len(values), self.block_rows):
            block = slice(start, start + self.block_rows)
            x[block] = self._encode_block(values[block])
        return x

    def units(self) -> Floats | None:
        """The (terms + 1, terms + 1) matrix U with [1, x] = [1, x in the data's own units] @ U."""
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
        centre, scale = self.centre[factor.feature], self.scale[factor.feature]
        result = {(*term, factor): weight / scale for term, weight in polynomial.items()}
        for term, weight in polynomial.items():
            result[term] = result.get(term, 0.0) - weight * centre / scale
        return result

    def _encode_block(self, values: Floats) -> Floats:
        # Transposed, each term is one contiguous run of memory, however few the terms.
        source, centre, scale, dummies, levels, products = self._plan
        values = self.impute(values)
        if source is None:
            return values
        x: Floats = values.T[source]
        if centre is not None and scale is not None:
            x -= centre
            x /= scale
        if len(dummies):
            x[dummies] = x[dummies] == levels
        if products:
            factors, x = x, np.empty((len(self.terms), len(values)))
            x[: len(factors)] = factors
            for place, left, right in products:
                np.multiply(x[left], x[right], out=x[place])
        return x.T

    @cached_property
    def _plan(self) -> _Plan:
        factors = [term[0] for term in self.terms if len(term) == 1]
        source = np.array([factor.feature for factor in factors])
        dummies = [index for index, factor in enumerate(factors) if factor.level is not None]
        # A two-level feature's code is already its dummy.
        dummies = [index for index in dummies if len(self.features[source[index]].levels or ()) > 2]
        position = {term: index for index, term in enumerate(self.terms)}
        products = []
        for _, group in groupby(self.terms[len(factors) :], key=len):
            terms = list(group)
            place = slice(position[terms[0]], position[terms[-1]] + 1)
            left, right = [position[term[:-1]] for term in terms], [position[term[-1:]] for term in terms]
            products.append((place, np.array(left), np.array(right)))
        rescales = self.rescales
        unchanged = not (rescales or dummies or products) and source.tolist() == list(range(len(self.features)))
        return _Plan(
            source=None if unchanged else source,
            centre=self.centre[source, None] if rescales else None,
            scale=self.scale[source, None] if rescales else None,
            dummies=np.array(dummies, dtype=np.int64),
            levels=np.array([factors[index].level for index in dummies], dtype=np.float64)[:, None],
            products=products,
        )
