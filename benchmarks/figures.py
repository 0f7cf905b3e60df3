"""Taking measurements in turn, and printing them."""

import statistics
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from time import perf_counter

import numpy as np
from numpy.typing import ArrayLike

Measure = Callable[[], float]

HEADER = "| work | Oddsmith | baseline | its figure | ratio | target | met |\n|---|--:|---|--:|--:|--:|---|"


class BenchmarkError(Exception):
    """A measurement that would mean nothing: a request failed, or the two sides disagree."""


@dataclass(frozen=True)
class Figure:
    """The ratio is ours over the baseline's; with `speedup`, which is for times, the baseline's over ours."""

    work: str
    ours: float
    baseline: str
    theirs: float
    unit: str
    at_least: float | None = None
    at_most: float | None = None
    speedup: bool = False

    @property
    def ratio(self) -> float:
        return self.theirs / self.ours if self.speedup else self.ours / self.theirs

    def markdown(self) -> str:
        if self.at_least is not None:
            target, met = f"≥ {self.at_least:g}", "yes" if self.ratio >= self.at_least else "**no**"
        elif self.at_most is not None:
            target, met = f"≤ {self.at_most:g}", "yes" if self.ratio <= self.at_most else "**no**"
        else:
            target = met = ""
        ours, theirs = (f"{_rounded(amount)} {self.unit}" for amount in (self.ours, self.theirs))
        return "| " + " | ".join([self.work, ours, self.baseline, theirs, _rounded(self.ratio), target, met]) + " |"


def interleaved(measures: Mapping[str, Measure], rounds: int) -> dict[str, float]:
    """Each measure's median. They take turns, so that a drift in the machine's speed falls on all alike."""
    taken = [{name: measure() for name, measure in measures.items()} for _ in range(rounds)]
    return {name: statistics.median(figures[name] for figures in taken) for name in measures}


def milliseconds(work: Callable[[], object]) -> Measure:
    def measure() -> float:
        started = perf_counter()
        work()
        return 1000 * (perf_counter() - started)

    return measure


def require_same(what: str, ours: ArrayLike, theirs: ArrayLike, within: float) -> None:
    if np.shape(ours) != np.shape(theirs):
        raise BenchmarkError(f"{what}: shapes {np.shape(ours)} and {np.shape(theirs)} differ.")
    gap = np.abs(np.subtract(ours, theirs)).max()
    if not gap <= within:
        raise BenchmarkError(f"{what}: the answers differ by {gap:.2g}, and {within:g} is allowed.")


def print_table(figures: Iterable[Figure]) -> None:
    print(HEADER, flush=True)
    for figure in figures:
        print(figure.markdown(), flush=True)


def _rounded(amount: float) -> str:
    """Three significant digits, and no exponent."""
    short = float(f"{amount:.3g}")
    return f"{short:,.0f}" if abs(short) >= 100 else f"{short:g}"
