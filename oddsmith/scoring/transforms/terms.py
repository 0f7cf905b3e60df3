"""The columns of a design matrix: the features' own columns, and their products."""

from collections.abc import Sequence
from itertools import groupby, pairwise
from typing import NamedTuple

from oddsmith.errors import InvalidError

_FEW_DUMMIES = 16


class Shape(NamedTuple):
    """How many columns a feature has, and whether the first is a plain number, the only kind that has powers."""

    columns: int
    has_powers: bool
    are_dummies: bool = False


class Factor(NamedTuple):
    """One of a feature's columns."""

    feature: int
    column: int = 0


Term = tuple[Factor, ...]
"""A product of factors, in ascending order."""


def prefers_codes(shapes: Sequence[Shape]) -> bool:
    """Whether there are so many dummies that it pays never to build them."""
    dummies = sum(shape.columns for shape in shapes if shape.are_dummies)
    return dummies > max(_FEW_DUMMIES, sum(shape.columns for shape in shapes) - dummies)


def expand(shapes: Sequence[Shape], degree: int) -> list[Term]:
    """Every product up to `degree`, lowest degree first. Two columns of one feature are never multiplied."""
    factors = _factors(shapes)
    terms: list[Term] = []
    newest: list[tuple[Term, int]] = [((), 0)]
    for _ in range(degree):
        newest = [
            ((*term, factor), position)
            for term, start in newest
            for position, factor in enumerate(factors[start:], start)
            if not term
            or factor.feature != term[-1].feature
            or (shapes[factor.feature].has_powers and not factor.column)
        ]
        terms += [term for term, _ in newest]
    return terms


def count_terms(shapes: Sequence[Shape], degree: int) -> int:
    """The length of `expand`'s result, without building it."""
    by_degree = [1] + [0] * degree
    for columns, has_powers, _ in shapes:
        for size in range(degree, 0, -1):
            by_degree[size] += columns * by_degree[size - 1] + has_powers * sum(by_degree[: size - 1])
    return sum(by_degree) - 1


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


def are_well_formed(terms: Sequence[Term], shapes: Sequence[Shape]) -> bool:
    """Whether these could have come from `expand`, less some redundant terms and all their multiples."""
    factors = set(_factors(shapes))
    if not all(term and factors.issuperset(term) for term in terms):
        return False
    present = set(terms)
    return (
        all((len(first), first) < (len(second), second) for first, second in pairwise(terms))
        and all(list(term) == sorted(term) for term in terms)
        and all(present.issuperset(divisors(term)) for term in terms)
    )


def term_name(term: Term, column_names: Sequence[Sequence[str]]) -> str:
    """Such as `balance`, `student[Yes]`, `balance^2` or `balance:income`."""
    powers = ((column_names[feature][column], len(list(copies))) for (feature, column), copies in groupby(term))
    return ":".join(name if power == 1 else f"{name}^{power}" for name, power in powers)


def _factors(shapes: Sequence[Shape]) -> list[Factor]:
    return [Factor(feature, column) for feature, shape in enumerate(shapes) for column in range(shape.columns)]
