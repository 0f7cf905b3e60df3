"""What was fitted, whatever the classifier, as tables for the report."""

import math
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any, NamedTuple

from app.schemas.models import ModelVersion

Summary = Mapping[str, Any]
Columns = Mapping[str, Mapping[str, float | None]]

_BY_CLASS = {
    "priors": "Prior",
    "class_rows": "Rows",
    "bandwidths": "Bandwidth",
    "components": "Components",
    "support_vectors": "Support vectors",
}
_TITLES = {"aic": "AIC", "k": "Neighbours", "margin": "Margin, on the encoded scale"}
_SHOWN_ELSEWHERE = ("note", "reference_class", "offset", "factor", "constant_points")
_MOST_CELLS = 5000


class Grid(NamedTuple):
    """Numbers by column, then by row. Every column has the same rows."""

    title: str
    corner: str
    columns: Columns


class Fit(NamedTuple):
    facts: Summary
    coefficients: dict[str, list[Summary]]
    """By class."""
    grids: list[Grid]
    is_abridged: bool


def describe_fit(summary: Summary) -> Fit:
    facts = {
        _TITLES.get(name, name.replace("_", " ").capitalize()): value
        for name, value in summary.items()
        if isinstance(value, str | int | float) and name not in _SHOWN_ELSEWHERE
    }
    rows, grids = list(_coefficients(summary)), [grid for grid in _grids(summary) if grid.columns]
    coefficients: dict[str, list[Summary]] = {}
    for row in rows[:_MOST_CELLS]:
        coefficients.setdefault(row["class"], []).append(row)
    readable = [grid for grid in grids if sum(map(len, grid.columns.values())) <= _MOST_CELLS]
    return Fit(facts, coefficients, readable, len(rows) > _MOST_CELLS or len(readable) < len(grids))


def class_sizes(version: ModelVersion) -> dict[str, int]:
    """In the training rows, which an imported model does not have."""
    return {name: sum(row.values()) for name, row in version.training.confusion.items()} if version.training else {}


def _coefficients(summary: Summary) -> Iterator[Summary]:
    """A logistic regression's own, or those of any other model that is linear in the log-odds."""
    yield from summary.get("coefficients", ())
    for name, estimates in summary.get("log_odds", {}).items():
        for term, estimate in estimates.items():
            yield {"class": name, "term": term, "estimate": estimate, "odds_ratio": _odds_ratio(estimate)}


def _odds_ratio(estimate: float | None) -> float | None:
    with suppress(OverflowError):
        return None if estimate is None else math.exp(estimate)
    return None


def _grids(summary: Summary) -> Iterator[Grid]:
    yield Grid("By class", "Class", {title: summary[name] for name, title in _BY_CLASS.items() if name in summary})
    yield Grid("Class means", "Term", summary.get("means", {}))
    discriminants = {
        f"Direction {number} ({found['proportion_of_trace']:.1%} of the separation)": found["coefficients"]
        for number, found in enumerate(summary.get("discriminants", ()), 1)
    }
    yield Grid("Discriminant directions", "Term", discriminants)
    components = {
        f"{name}, component {number} (weight {component['weight']:.1%})": component["mean"]
        for name, mixture in summary.get("mixtures", {}).items()
        for number, component in enumerate(mixture, 1)
    }
    yield Grid("Component means", "Term", components)
    machines = {f"{it['class']} against {it['against'] or 'the rest'}": it for it in summary.get("machines", ())}
    planes = {name: it["weights"] for name, it in (machines or {"Weight": summary}).items() if "weights" in it}
    yield Grid("Weights of the score", "Term", planes)
