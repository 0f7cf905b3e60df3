"""Finding features that give the outcome away alone, as one that was recorded after the outcome does."""

import math
from typing import NamedTuple, Self

import numpy as np

from oddsmith.arrays import Floats, Ints, Mask
from oddsmith.errors import Notice, quote
from oddsmith.scoring.inputs.features import Feature
from oddsmith.training.cases import Cases

FEW_LEVELS = 5
FALSE_ALARMS = 0.01  # the chance that any of a table's features is named, if all are noise
SURE_PURITY = 0.75  # which a range's purity must exceed by two standard errors
SAMPLE_ROWS = 5000  # of each class, for a first look at a large table
_LEAKS_SHOWN = 20


class Leak(NamedTuple):
    """A feature, and a clause that says how it gives the outcome away."""

    feature: str
    reason: str


class _Limits(NamedTuple):
    """The least AUC of a leak; or the least share of the rarer class in a range, and of the range in that class."""

    auc: float
    coverage: float
    purity: float


LEAK = _Limits(auc=0.98, coverage=0.5, purity=0.9)
SUSPECT = _Limits(auc=0.96, coverage=0.45, purity=0.6)  # wide enough that a sample misses no leak


class _Outcomes(NamedTuple):
    """Whether each row (n,) is of the rarer class, which is `name`, and the rows' weights."""

    name: str
    is_rare: Mask
    weights: Floats

    def take(self, rows: Ints | slice) -> Self:
        return self._replace(is_rare=self.is_rare[rows], weights=self.weights[rows])

    def totals(self, index: Ints, size: int) -> Floats:
        """Returns (size, 3): for each index, the weight of the commoner class and of the rarer, and the rows."""
        by_class = np.bincount(2 * index + self.is_rare, self.weights, 2 * size).reshape(size, 2)
        return np.column_stack([by_class, np.bincount(index, minlength=size)])


def leak_warnings(cases: Cases) -> list[Notice]:
    if not (leaks := find_leaks(cases)):
        return []
    named = "; ".join(f"{quote(leak.feature)} ({leak.reason})" for leak in leaks[:_LEAKS_SHOWN])
    more = f"; and {len(leaks) - _LEAKS_SHOWN:,} more" if len(leaks) > _LEAKS_SHOWN else ""
    message = (
        f"A feature that gives the outcome away alone was probably recorded after it: {named}{more}. Unless it is "
        "known when the decision is made, add it to `exclude`: the model will do far worse on new rows than it seems."
    )
    return [Notice(code="possible_leak", message=message)]


def find_leaks(cases: Cases) -> list[Leak]:
    """Returns the features that give a two-class outcome away, in their order. Shares and AUCs are weighted."""
    weights = np.ones(len(cases)) if cases.weights is None else cases.weights
    by_class = np.bincount(cases.y, weights, 2)
    if len(cases.classes) != 2 or not by_class.all():
        return []
    rarer = int(by_class.argmin())
    outcomes = _Outcomes(cases.classes[rarer], cases.y == rarer, weights)
    columns = list(zip(cases.features, cases.values.T, strict=True))
    surprise = math.log(max(len(columns), 1) / FALSE_ALARMS)
    if len(cases) > 4 * SAMPLE_ROWS:
        rows, sampled = _sample(outcomes)
        columns = [(it, column) for it, column in columns if _reason(it, column[rows], sampled, SUSPECT, None)]
    reasons = ((it.name, _reason(it, column, outcomes, LEAK, surprise)) for it, column in columns)
    return [Leak(name, reason) for name, reason in reasons if reason]


def _sample(outcomes: _Outcomes) -> tuple[Ints, _Outcomes]:
    """Draws rows of each class, weighted up to stand for it."""
    random = np.random.default_rng(0)
    classes = [np.flatnonzero(outcomes.is_rare == is_rare) for is_rare in (False, True)]
    drawn = [random.choice(rows, min(len(rows), SAMPLE_ROWS), replace=False) for rows in classes]
    stands_for = np.array([len(every) / len(some) for every, some in zip(classes, drawn, strict=True)])
    rows = np.sort(np.concatenate(drawn))
    sampled = outcomes.take(rows)
    return rows, sampled._replace(weights=sampled.weights * stands_for[sampled.is_rare * 1])


def _reason(
    feature: Feature, column: Floats, outcomes: _Outcomes, limits: _Limits, surprise: float | None
) -> str | None:
    """Says how a column leaks, if it does. `surprise` is −ln of the p-value to reach, or None for no such test."""
    distinct, index = np.unique(column, return_inverse=True)  # Blanks come last, as one value.
    totals = outcomes.totals(index, len(distinct))
    overall = totals.sum(axis=0)
    if feature.levels is None:
        ordinary = len(distinct) - int(np.isnan(distinct[-1]))
        parts = [_purest_range(totals[:ordinary], overall, limits), np.arange(ordinary, len(distinct))]
        auc = max(abs(_auc(np.roll(totals, shift, axis=0)) - 0.5) for shift in {0, len(distinct) - ordinary}) + 0.5
    else:
        parts = [_purest_levels(totals, overall, limits)]
        auc = _auc_of_levels(index, len(distinct), outcomes)

    for part in parts:
        common, rare, rows = totals[part].sum(axis=0)
        if rare < limits.coverage * overall[1] or (purity := rare / (common + rare)) < limits.purity:
            continue
        base_rate = overall[1] / overall[:2].sum()
        if surprise is None or _is_surely_pure(purity, rows, base_rate, surprise + math.log(len(distinct))):
            return (
                f"its {_describe(feature, distinct[part])} hold {rare / overall[1]:.0%} of the class "
                f"{quote(outcomes.name)}, and are {purity:.0%} that class"
            )
    rare_rows = int(outcomes.is_rare.sum())
    variance = (len(column) + 1) / (12 * rare_rows * (len(column) - rare_rows))  # of an AUC of noise
    if auc >= limits.auc and (auc - 0.5) ** 2 / (2 * variance) > (surprise or 0):
        return f"its AUC alone is {auc:.3f}"
    return None


def _purest_range(totals: Floats, overall: Floats, limits: _Limits) -> Ints:
    """Returns the run of values that most exceeds the purity, among those that hold enough of the rarer class."""
    common, rare = np.vstack([np.zeros(2), totals[:, :2].cumsum(axis=0)]).T
    surplus = rare - limits.purity * (rare + common)
    latest_start = np.searchsorted(rare, rare - limits.coverage * overall[1], side="right") - 1
    gains = np.where(latest_start >= 0, surplus - np.minimum.accumulate(surplus)[latest_start], -np.inf)
    end = int(gains.argmax())
    return np.arange(surplus[: latest_start[end] + 1].argmin() if end else 0, end)


def _purest_levels(totals: Floats, overall: Floats, limits: _Limits) -> Ints:
    surplus = totals[:, 1] - limits.purity * totals[:, :2].sum(axis=1)
    best = np.argsort(-surplus, kind="stable")[:FEW_LEVELS]
    needed = np.searchsorted(totals[best, 1].cumsum(), limits.coverage * overall[1]) + 1
    return best[: max(needed, (surplus[best] > 0).sum())]


def _is_surely_pure(purity: float, rows: float, base_rate: float, surprise: float) -> bool:
    """Tests a range against noise, by Chernoff's bound, and against a feature that is merely strong."""
    shares = ((purity, base_rate), (1 - purity, 1 - base_rate))
    divergence = sum(share * math.log(share / usual) for share, usual in shares if share > 0)
    return rows * divergence > surprise and purity - SURE_PURITY > 2 * math.sqrt(SURE_PURITY * (1 - SURE_PURITY) / rows)


def _auc(totals: Floats) -> float:
    """Returns the AUC of values in rising order of risk."""
    common, rare = totals[:, 0], totals[:, 1]
    pairs = common.sum() * rare.sum()
    return float(rare @ (common.cumsum() - common / 2) / pairs) if pairs else 0.5


def _auc_of_levels(index: Ints, size: int, outcomes: _Outcomes) -> float:
    """Orders the levels on each half of the rows and judges them on the other, as small levels fit any outcome."""
    by_class = np.argsort(outcomes.is_rare, kind="stable")
    halves = [outcomes.take(rows).totals(index[rows], size) for rows in (by_class[::2], by_class[1::2])]
    aucs = []
    for learnt, judged in (halves, halves[::-1]):
        weight = learnt[:, :2].sum(axis=1)
        rates = np.divide(learnt[:, 1], weight, out=np.full(size, learnt[:, 1].sum() / weight.sum()), where=weight > 0)
        rank = np.unique(rates, return_inverse=True)[1]
        aucs.append(_auc(np.column_stack([np.bincount(rank, figure) for figure in judged.T])))
    return sum(aucs) / 2


def _describe(feature: Feature, values: Floats) -> str:
    if np.isnan(values).all():
        return "blanks"
    if feature.levels is not None:
        names = ["blank" if math.isnan(code) else quote(feature.levels[int(code)]) for code in values.tolist()]
        return f"rows with {' or '.join(names)}"
    return f"values of {values[0]:.6g}" if len(values) == 1 else f"values from {values[0]:.6g} to {values[-1]:.6g}"
