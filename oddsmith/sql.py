"""Writing a model's arithmetic as SQL that SQLite, PostgreSQL, DuckDB and Spark evaluate alike.

Only numbers and generated names pass through here. Users' text is quoted where the statement is put together.
"""

import re
from collections.abc import Iterable, Sequence
from typing import Literal, NamedTuple

Dialect = Literal["sqlite", "postgresql", "duckdb", "spark"]

_GENERATED_NAME = re.compile(r"\b[a-z_]+_[0-9]+\b")
# SQLite limits an expression's depth to 1,000, and each `+` is a level.
_TERMS_PER_BRACKET = 50
# PostgreSQL raises an error where `exp` would underflow or overflow.
_LARGEST_EXPONENT = 700


class SqlScore(NamedTuple):
    """Expressions for the log-odds of the second class against the first, and for a scorecard's points."""

    log_odds: str
    points: str | None = None


class Query:
    """The named intermediate values of one row, in layers: each value uses only those of earlier layers."""

    def __init__(self, dialect: Dialect) -> None:
        self.dialect = dialect
        self._double = "DOUBLE" if dialect == "spark" else "DOUBLE PRECISION"
        self.layers: list[dict[str, str]] = []
        self.keys: dict[str, str] = {}
        """For each categorical input's name, an expression of its text that is the same for all its spellings."""
        self._layer_of: dict[str, int] = {}
        self._compared: dict[str, str] = {}

    def define(self, hint: str, expression: str) -> str:
        """A name for an expression that is used more than once. `hint` only makes the name readable."""
        if expression in self._layer_of:
            return expression
        stem = re.sub("[^a-z]+", "_", hint.lower()).strip("_")[:30] or "value"
        name = f"{stem}_{len(self._layer_of) + 1}"
        layer = 1 + max((self._layer_of.get(used, -1) for used in names_in(expression)), default=-1)
        if layer == len(self.layers):
            self.layers.append({})
        self.layers[layer][name], self._layer_of[name] = expression, layer
        return name

    def number(self, value: float) -> str:
        """A double that reads back exactly. Without an exponent, DuckDB would take it for a decimal."""
        if value != value:
            return f"CAST(NULL AS {self._double})"
        text = repr(float(value))
        text = text if "e" in text else text.removesuffix(".0") + "e0"
        if self.dialect == "postgresql":
            text += "::float8"
        return f"({text})" if text.startswith("-") else text

    def spelling(self, value: str) -> str:
        """Numbers a categorical input by the first of those asked about so far that has the same text."""
        if value not in self._compared:
            self._compared[value] = self.define("key", self.keys[value])
        same = [(f"{self._compared[value]} = {key}", self.number(j)) for j, key in enumerate(self._compared.values())]
        return case([(f"{value} IS NULL", "NULL"), *same])

    def month(self, days: str) -> str:
        """12 × the year + the month, of a date given in days since 1970."""
        if self.dialect == "sqlite":
            year, month = (f"CAST(strftime('%{part}', {days} * 86400, 'unixepoch') AS REAL)" for part in "Ym")
        else:
            day = f"DATE '1970-01-01' + CAST({days} AS INTEGER)"
            year, month = (f"CAST(extract({part} FROM {day}) AS {self._double})" for part in ("year", "month"))
        return f"12 * {year} + {month}"

    def floor(self, value: str) -> str:
        """Spark's own gives a 64-bit integer, which may overflow."""
        if self.dialect == "spark":
            return case([(f"abs({value}) < 1e16", f"CAST(floor({value}) AS DOUBLE)")], value)
        return f"floor({value})"

    def clamp(self, value: str, low: float, high: float) -> str:
        """NULL stays NULL, which `GREATEST` does not promise."""
        value, floor, ceiling = self.define("value", value), self.number(low), self.number(high)
        return case([(f"{value} < {floor}", floor), (f"{value} > {ceiling}", ceiling)], value)

    def logistic(self, log_odds: str) -> str:
        one = self.number(1)
        bounded = self.clamp(self.define("log_odds", log_odds), -_LARGEST_EXPONENT, _LARGEST_EXPONENT)
        return f"{one} / ({one} + exp(-({bounded})))"

    def linear(self, intercept: float, weights: Iterable[float], columns: Sequence[str]) -> str:
        products = (f"{self.number(weight)} * {column}" for weight, column in zip(weights, columns, strict=True))
        return total([self.number(intercept), *products])


def case(branches: Iterable[tuple[str, str]], otherwise: str = "NULL") -> str:
    """The value of the first (condition, value) whose condition is true."""
    whens = " ".join(f"WHEN {condition} THEN {value}" for condition, value in branches)
    return f"CASE {whens} ELSE {otherwise} END" if whens else otherwise


def total(terms: Sequence[str]) -> str:
    """The bracketed sum of one or more terms, a line each."""
    if len(terms) > _TERMS_PER_BRACKET:
        starts = range(0, len(terms), _TERMS_PER_BRACKET)
        return total([total(terms[start : start + _TERMS_PER_BRACKET]) for start in starts])
    return "(" + "\n  + ".join(terms) + ")"


def names_in(expression: str) -> set[str]:
    """The defined values that it uses, and perhaps some words of quoted text that look like one."""
    return set(_GENERATED_NAME.findall(expression))
