"""The columns of a design matrix: numbers, dummies, and their products."""

from collections.abc import Sequence
from itertools import groupby, pairwise
from math import comb
from typing import NamedTuple

from app.errors import InvalidError
from app.modelling.inputs.features import Feature


class Factor(NamedTuple):
    """A numeric feature, or the dummy for one level of a categorical one."""

    feature: int
    level: int | None = None


Term = tuple[Factor, ...]
"""A product of factors, in ascending order."""


def factors_of(features: Sequence[Feature]) -> list[Factor]:
    return [
        Factor(index, level)
        for index, feature in enumerate(features)
        for level in ([None] if feature.levels is None else range(1, len(feature.levels)))
    ]


def expand(factors: Sequence[Factor], degree: int) -> list[Term]:
    """Every product up to `degree`, lowest degree first. Two dummies of one feature make nothing new."""
    terms: list[Term] = []
    newest: list[tuple[Term, int]] = [((), 0)]
    for _ in range(degree):
        newest = [
            ((*term, factor), position)
            for term, start in newest
            for position, factor in enumerate(factors[start:], start)
            if not term or factor.level is None or factor.feature != term[-1].feature
        ]
        terms += [term for term, _ in newest]
    return terms


def count_terms(numeric: int, dummies: Sequence[int], degree: int) -> int:
    """The length of `expand`'s result, without building it. `dummies` holds each categorical feature's count."""
    of_dummies = [1] + [0] * degree
    for count in dummies:
        for size in range(degree, 0, -1):
            of_dummies[size] += count * of_dummies[size - 1]
    return sum(ways * comb(numeric + degree - size, numeric) for size, ways in enumerate(of_dummies)) - 1


def check_term_count(count: int, degree: int, limit: int) -> None:
    if count <= limit:
        return
    if degree == 1:
        raise InvalidError(
            "too_many_terms",
            f"These features make {count:,} columns once levels become dummies; the limit is {limit:,}. "
            "Name fewer `features`, or merge rare levels.",
        )
    raise InvalidError(
        "expansion_too_large",
        f"Expanding to degree {degree} makes {count:,} columns; the limit is {limit:,}. Lower the degree, or get "
        "the same curves without building the columns from a `polynomial` kernel "
        "(`svm`, `kernel_logistic` or `kernel_lda`).",
    )


def divisors(term: Term) -> list[Term]:
    """The terms of one degree less that divide this one."""
    return [term[:position] + term[position + 1 :] for position in range(len(term))] if len(term) > 1 else []


def are_well_formed(terms: Sequence[Term], features: Sequence[Feature]) -> bool:
    """Whether these could have come from `expand`, less some redundant terms and all their multiples."""
    rank = {factor: index for index, factor in enumerate(factors_of(features))}
    if not all(term and all(factor in rank for factor in term) for term in terms):
        return False
    keys, present = [(len(term), [rank[factor] for factor in term]) for term in terms], set(terms)
    return (
        all(first < second for first, second in pairwise(keys))
        and all(ranks == sorted(ranks) for _, ranks in keys)
        and all(present.issuperset(divisors(term)) for term in terms)
    )


def term_name(term: Term, features: Sequence[Feature]) -> str:
    """Such as `balance`, `student[Yes]`, `balance^2` or `balance:income`."""
    parts = []
    for factor, copies in groupby(term):
        feature, power = features[factor.feature], len(list(copies))
        name = f"{feature.name}[{feature.levels[factor.level or 0]}]" if feature.levels else feature.name
        parts.append(name if power == 1 else f"{name}^{power}")
    return ":".join(parts)
