"""How figures and times are written on a page."""

from collections.abc import Callable, Collection
from datetime import datetime
from typing import Any

from app.web.labels import label
from app.web.messages import prose

UNDEFINED = "–"
_SMALLEST_P_VALUE = 0.0001


def number(value: float | None, digits: int = 4) -> str:
    """At least `digits` significant digits; whole digits are never rounded away."""
    if value is None:
        return UNDEFINED
    is_long = 10 ** (digits - 1) <= abs(value) < 1e12
    return _with_minus(f"{value:,.0f}" if is_long else f"{value:,.{digits}g}")


def fixed(value: float | None, places: int = 3) -> str:
    return UNDEFINED if value is None else _with_minus(f"{value:z,.{places}f}")


def percent(value: float | None, places: int = 1) -> str:
    """Only a certainty is written as 0% or 100%."""
    if value is None:
        return UNDEFINED
    step = 10 ** -(places + 2)
    if 0 < value < step:
        return f"< {step:.{places}%}"
    return f"> {1 - step:.{places}%}" if 1 - step < value < 1 else f"{value:.{places}%}"


def signed(value: float, places: int = 3) -> str:
    return _with_minus(f"{value:+z,.{places}f}")


def ratio(value: float | None) -> str:
    """An odds ratio. Per dollar it can be 1.000003, where what matters is the distance from 1."""
    if value is None or not 0 < abs(value - 1) < 0.1:
        return number(value)
    _, _, exponent = f"{value - 1:e}".partition("e")
    return f"{value:.{min(2 - int(exponent), 15)}f}"


def p_value(value: float | None) -> str:
    return f"< {_SMALLEST_P_VALUE}" if value is not None and value < _SMALLEST_P_VALUE else fixed(value, 4)


def plain(value: object) -> str:
    """Any JSON value, such as a setting."""
    match value:
        case None:
            return UNDEFINED
        case bool():
            return "yes" if value else "no"
        case int() | float():
            return number(value, 6)
        case dict():
            return ", ".join(f"{key}: {plain(item)}" for key, item in value.items())
        case list() | tuple():
            return ", ".join(map(plain, value))
        case _:
            return str(value)


def cell(value: object, digits: int = 6) -> str:
    """A cell of a table, ungrouped since it may be a year or a code."""
    if isinstance(value, float):
        return _with_minus(f"{value:.0f}" if 10 ** (digits - 1) <= abs(value) < 1e15 else f"{value:.{digits}g}")
    return UNDEFINED if value is None else str(value)


def rounded(value: float) -> str:
    """A number to start a box with: four digits, or every whole one, and nothing that could not be typed."""
    return f"{value:.0f}" if 1000 <= abs(value) < 1e15 else f"{value:.4g}"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def some(names: Collection[str], most: int = 8) -> str:
    """The first few of a list."""
    return ", ".join(list(names)[:most]) + (f" and {len(names) - most:,} more" if len(names) > most else "")


def moment(at: datetime) -> str:
    return f"{at.day} {at:%b %Y, %H:%M} UTC"


def duration(seconds: float) -> str:
    """As a clock shows it."""
    minutes, seconds = divmod(int(seconds), 60)
    return f"{minutes}:{seconds:02}"


def sentence(text: str) -> str:
    return text[:1].upper() + text[1:]


def _with_minus(text: str) -> str:
    return text.replace("-", "−")


_FORMATS: list[Callable[..., Any]] = [
    number, fixed, signed, percent, ratio, p_value, plain, cell, rounded,
    counted, some, moment, duration, label, sentence, prose,
]  # fmt: skip
FILTERS = {function.__name__: function for function in _FORMATS}
