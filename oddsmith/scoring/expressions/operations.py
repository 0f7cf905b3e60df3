"""Each piece of arithmetic, side by side for arrays, for one row and as SQL. Tests hold the three equal.

Every value is a float: a number, a date in days since 1970, a level's code, or 1 and 0 for true and false. NaN, or
NULL, is a blank. One row has its own functions because plain floats are many times faster than arrays of one.
"""

import math
import operator
import sys
from collections.abc import Callable, Iterable, Mapping, Sequence
from datetime import date
from functools import cache, reduce
from math import inf, nan
from typing import Any, NamedTuple

import numpy as np

from oddsmith.arrays import Floats
from oddsmith.classifiers.design import UNSEEN
from oddsmith.scoring.inputs.features import EPOCH
from oddsmith.scoring.inputs.levels import spelling_code
from oddsmith.sql import Query, case

_EPOCH_ORDINAL = EPOCH.toordinal()
# PostgreSQL fails the whole statement where a product or a quotient leaves the range of a double.
_LARGEST_LOG, _LEAST_LOG = math.log(sys.float_info.max) - 1e-12, -744.0


class Operation(NamedTuple):
    """`sql` takes the query, and then a name or a constant for each operand."""

    on_arrays: Callable[..., Any]
    on_one: Callable[..., float]
    sql: Callable[..., str]


def _finite(values: Floats) -> Floats:
    return np.where(np.isinf(values), nan, values)


def _finite_one(value: float) -> float:
    return value if -inf < value < inf else nan


def _as_flag(condition: str) -> str:
    return f"CAST(({condition}) AS INTEGER)"


def _addition(symbol: str, function: Callable[[Any, Any], Any], cancels: str) -> Operation:
    def sql(query: Query, a: str, b: str) -> str:
        fits = f"sign({a}) {cancels} sign({b}) OR abs({a}) <= {query.number(sys.float_info.max)} - abs({b})"
        return case([(fits, f"{a} {symbol} {b}")])

    return Operation(lambda a, b: _finite(function(a, b)), lambda a, b: _finite_one(function(a, b)), sql)


def _within_range(query: Query, a: str, sign: str, b: str, result: str) -> str:
    size = f"ln(NULLIF(abs({a}), 0)) {sign} ln(NULLIF(abs({b}), 0))"
    return case([(f"{size} > {_LARGEST_LOG}", "NULL"), (f"{size} < {_LEAST_LOG}", query.number(0))], result)


def _comparison(symbol: str, holds: Callable[[Any, Any], Any]) -> Operation:
    return Operation(
        lambda a, b: np.where(np.isnan(a) | np.isnan(b), nan, holds(a, b)),
        lambda a, b: 1.0 if a == a and b == b and holds(a, b) else nan if a != a or b != b else 0.0,
        lambda query, a, b: _as_flag(f"{a} {symbol} {b}"),
    )


def _connective(word: str, decisive: float) -> Operation:
    """One `decisive` operand settles the result. Otherwise a blank one makes it blank."""

    def on_arrays(*flags: Floats) -> Floats:
        is_settled = reduce(np.logical_or, [flag == decisive for flag in flags])
        return np.where(is_settled, decisive, reduce(np.maximum, flags))

    return Operation(
        on_arrays,
        lambda *flags: decisive if decisive in flags else sum(flags) / len(flags),
        lambda query, *flags: _as_flag(f" {word} ".join(f"{flag} = 1" for flag in flags)),
    )


def _extreme(of_arrays: np.ufunc, of_one: Callable[[float, float], float], beats: str) -> Operation:
    """A blank operand makes the result blank, which the databases' own LEAST and GREATEST do not promise."""
    return Operation(
        of_arrays,
        lambda a, b: of_one(a, b) if a == a and b == b else nan,
        lambda query, a, b: case([(f"{a} {beats} {b}", a), (f"{b} {beats}= {a}", b)]),
    )


def _choose(*operands: Floats) -> Floats:
    chosen = operands[-1]
    for index in range(len(operands) - 3, -1, -2):
        chosen = np.where(operands[index] == 1, operands[index + 1], chosen)
    return chosen


def _choose_one(*operands: float) -> float:
    for index in range(0, len(operands) - 1, 2):
        if operands[index] == 1:
            return operands[index + 1]
    return operands[-1]


def _choose_sql(query: Query, *operands: str) -> str:
    return case(
        ((f"{flag} = 1", value) for flag, value in zip(operands[::2], operands[1::2], strict=False)), operands[-1]
    )


def _month(days: Floats) -> Floats:
    months = np.nan_to_num(days).astype(np.int64).astype("datetime64[D]").astype("datetime64[M]").astype(np.int64)
    return np.where(np.isnan(days), nan, months + 12 * 1970 + 1)


def _month_one(days: float) -> float:
    if days != days:
        return nan
    day = date.fromordinal(int(days) + _EPOCH_ORDINAL)
    return 12.0 * day.year + day.month


ARITHMETIC = {
    "+": _addition("+", operator.add, "<>"),
    "-": _addition("-", operator.sub, "="),
    "*": Operation(
        lambda a, b: _finite(a * b),
        lambda a, b: _finite_one(a * b),
        lambda query, a, b: _within_range(query, a, "+", b, f"{a} * {b}"),
    ),
    "/": Operation(
        lambda a, b: _finite(np.divide(a, b)),
        lambda a, b: _finite_one(a / b) if b else nan,
        lambda query, a, b: _within_range(query, a, "-", b, f"{a} / NULLIF({b}, 0)"),
    ),
    "ABS": Operation(np.abs, abs, lambda query, a: f"abs({a})"),
    "LN": Operation(
        lambda a: _finite(np.log(a)),
        lambda a: math.log(a) if a > 0 else nan,
        lambda query, a: case([(f"{a} > 0", f"ln({a})")]),
    ),
    "SQRT": Operation(
        np.sqrt, lambda a: math.sqrt(a) if a >= 0 else nan, lambda query, a: case([(f"{a} >= 0", f"sqrt({a})")])
    ),
    "FLOOR": Operation(np.floor, lambda a: a // 1, lambda query, a: query.floor(a)),
}
EXTREMES = {"LEAST": _extreme(np.minimum, min, "<"), "GREATEST": _extreme(np.maximum, max, ">")}
COMPARISONS = {
    symbol: _comparison(symbol, holds)
    for symbol, holds in [
        ("=", operator.eq),
        ("<", operator.lt),
        ("<=", operator.le),
        (">", operator.gt),
        (">=", operator.ge),
    ]
}
CONNECTIVES = {"AND": _connective("AND", 0.0), "OR": _connective("OR", 1.0)}
NOT = Operation(lambda flag: 1 - flag, lambda flag: 1 - flag, lambda query, flag: f"1 - {flag}")
IS_BLANK = Operation(lambda a: np.isnan(a) * 1.0, lambda a: float(a != a), lambda query, a: _as_flag(f"{a} IS NULL"))
FILL = Operation(
    lambda a, b: np.where(np.isnan(a), b, a), lambda a, b: a if a == a else b, lambda query, a, b: f"COALESCE({a}, {b})"
)
# Its operands are each condition with its value, and then the value where none is true.
CHOOSE = Operation(_choose, _choose_one, _choose_sql)
# Makes `UNSEEN` of a new level's `spelling_code`, as SQL has done in reading it.
LEVEL = Operation(lambda a: np.maximum(a, UNSEEN), lambda a: float(UNSEEN) if a < 0 else a, lambda query, a: a)
# 12 × the year + the month.
MONTH = Operation(_month, _month_one, lambda query, days: query.month(days))
SIGNED_LOG = Operation(
    lambda a: np.copysign(np.log1p(np.abs(a)), a),
    lambda a: math.copysign(math.log1p(abs(a)), a),
    lambda query, a: f"sign({a}) * ln(1 + abs({a}))",
)


def recode(table: Mapping[float, float], otherwise: float | None = None) -> Operation:
    """Replaces the table's keys by their values, and any other value by `otherwise`, if given. A blank stays one."""
    table = dict(sorted(table.items()))
    keys, results = np.array([*table, nan]), np.array([*table.values(), nan])

    def on_arrays(values: Floats) -> Floats:
        places = keys[:-1].searchsorted(values)
        others = values if otherwise is None else np.where(np.isnan(values), nan, otherwise)
        return np.where(keys[places] == values, results[places], others)

    def on_one(value: float) -> float:
        return table.get(value, value if otherwise is None or value != value else otherwise)

    def sql(query: Query, value: str) -> str:
        by_result: dict[str, list[str]] = {}
        for key, result in table.items():
            by_result.setdefault(query.number(result), []).append(query.number(key))
        branches = [(f"{value} IN ({', '.join(keys)})", result) for result, keys in by_result.items()]
        if otherwise is None:
            return case(branches, value)
        return case([*branches, (f"{value} IS NOT NULL", query.number(otherwise))])

    return Operation(on_arrays, on_one, sql)


def spelling(levels: Sequence[str]) -> Operation:
    """Gives for a categorical input a number that another column's equals where both hold the same level."""
    # Every categorical input gets this operation, and few are compared with another.
    table = cache(lambda: recode({float(code): spelling_code(level) for code, level in enumerate(levels)}))
    return Operation(lambda a: table().on_arrays(a), lambda a: table().on_one(a), lambda query, a: query.spelling(a))


def is_among(values: Iterable[float]) -> Operation:
    return recode(dict.fromkeys(values, 1.0), 0.0)
