"""The rows of a table that meet some conditions, as a table of their own."""

import operator
from collections.abc import Sequence
from contextlib import suppress
from datetime import date
from typing import Any

import numpy as np
from numpy.typing import NDArray

from oddsmith.arrays import Mask
from oddsmith.errors import Fault, InvalidError, Notice, listing, quote
from oddsmith.tabular.conditions import Condition, Scalar
from oddsmith.tabular.inference.summary import SUMMARY_WARNINGS
from oddsmith.tabular.profile import Profile
from oddsmith.tabular.spelling import flag_aliases, level_key, level_number, read_numeral
from oddsmith.tabular.table import Table

_ORDERINGS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}


def subset(table: Table, profile: Profile, where: Sequence[Condition]) -> tuple[Table, Profile]:
    """The subset keeps the table's column types, lines and reading. Its counts and ranges are its own."""
    keep, undecided = np.ones(len(table), bool), np.ones(len(table), bool)
    warnings = []
    for condition in where:
        if condition.column not in table.columns:
            raise _refusal("unknown_column", condition, f"does not exist. The columns are {listing(table.columns, 30)}")
        meets, is_known, notices = _judge(table, condition)
        keep &= meets & is_known
        undecided &= meets | ~is_known
        warnings += notices
        if not keep.any():
            found = f"No row meets {quote(str(condition), 120)}" + (
                " and the conditions before it" if condition is not where[0] else ""
            )
            raise InvalidError(
                "no_rows", " ".join([f"{found}.", *(each.message for each in notices), "Loosen the conditions."])
            )
    if left_out := int((undecided & ~keep).sum()):
        message = (
            f"{left_out} rows were left out only because they have no value to compare. Choose them with `missing`."
        )
        warnings.append(Notice(code="blanks_left_out", message=message))

    chosen = table.filter(keep)
    inherited = [warning for warning in profile.warnings if warning.code not in SUMMARY_WARNINGS]
    return chosen, Profile(
        rows=len(chosen),
        columns=list(chosen.columns.values()),
        reading=profile.reading,
        warnings=[*inherited, *chosen.warnings(), *warnings],
    )


def _judge(table: Table, condition: Condition) -> tuple[Mask, Mask, list[Notice]]:
    """Which rows meet the condition, and which have a value by which to judge."""
    name, kind = condition.column, table.columns[condition.column].type
    if condition.op in ("missing", "present"):
        return table.filled(name) == (condition.op == "present"), np.ones(len(table), bool), []
    if kind == "date":
        dates = table.dates(name)
        wanted = [np.datetime64(_date(condition, value)) for value in condition.values]
        return _compare(dates, condition.op, wanted), ~np.isnat(dates), []
    if kind == "numeric" or condition.op in _ORDERINGS:
        numbers = table.numbers(name)
        if kind != "numeric" and numbers.strays:
            example = quote(next(iter(numbers.strays.values())))
            raise _refusal(
                "wrong_type", condition, f"holds text such as {example}, which has no order. Use =, != or in"
            )
        wanted_numbers = [_number(condition, value) for value in condition.values]
        return _compare(numbers.values, condition.op, wanted_numbers), ~np.isnan(numbers.values), []
    return _judge_levels(table, condition)


def _judge_levels(table: Table, condition: Condition) -> tuple[Mask, Mask, list[Notice]]:
    labels = table.labels(condition.column)
    # Text is matched as spellings are merged, and a number by its value: 7 finds 007.
    keys = [level_key(level) for level in labels.levels]
    aliases = flag_aliases(labels.levels)
    values = [aliases.get(level_key(str(value)), value) for value in condition.values]
    has_numbers = any(type(value) in (int, float) for value in values)
    numbers = [level_number(level) for level in labels.levels] if has_numbers else []
    if has_numbers and all(number is None for number in numbers):
        raise _refusal("wrong_type", condition, f"holds text such as {listing(labels.levels, 5)}, not numbers")
    wanted = {
        value: level_number(str(value)) if type(value) in (int, float) else level_key(str(value)) for value in values
    }
    sought, known = set(wanted.values()) - {None}, {*keys, *numbers} - {None}
    codes = [code for readings in (keys, numbers) for code, reading in enumerate(readings) if reading in sought]
    absent = [value for value, reading in wanted.items() if reading not in known]
    message = f"Column {quote(condition.column)} never holds {listing(absent)}. It holds {listing(labels.levels)}."
    notices = [Notice(code="unknown_level", message=message)] if absent else []
    return _compare(labels.codes, condition.op, codes), labels.codes >= 0, notices


def _compare(values: NDArray[Any], op: str, wanted: Sequence[Any]) -> Mask:
    if op in _ORDERINGS:
        return np.asarray(_ORDERINGS[op](values, wanted[0]))
    return np.isin(values, wanted, invert=op == "!=")


def _date(condition: Condition, value: Scalar) -> date:
    with suppress(ValueError):
        if isinstance(value, str):
            return date.fromisoformat(value.strip())
    raise _refusal("wrong_type", condition, f"holds dates, and {quote(value)} is not one. Write it as 2018-01-31")


def _number(condition: Condition, value: Scalar) -> float:
    numeral = read_numeral(str(value))
    readings = [numeral.with_point, numeral.with_comma] if isinstance(value, str) else [numeral.with_point]
    found = {reading for reading in readings if reading is not None}
    if len(found) != 1 or numeral.is_percent:
        raise _refusal("wrong_type", condition, f"holds numbers, and {quote(value)} is not plainly one. Give a number")
    return found.pop()


def _refusal(code: str, condition: Condition, found: str) -> InvalidError:
    message = f"Column {quote(condition.column)} {found}."
    return InvalidError(code, message, [Fault(column=condition.column, message=message)])
