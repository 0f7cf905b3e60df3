"""What an expression gives, and the faults of its types in users' words."""

from collections.abc import Collection, Sequence
from difflib import get_close_matches
from typing import Literal, NamedTuple

from oddsmith.errors import listing, quote
from oddsmith.scoring.inputs.levels import TRUTH_LEVELS

Type = Literal["numeric", "categorical", "date", "condition", "null"]

_IN_WORDS: dict[Type, str] = {
    "numeric": "a number",
    "categorical": "text",
    "date": "a date",
    "condition": "a condition",
}
ANY_TYPE = tuple(_IN_WORDS)


class Value(NamedTuple):
    """What an expression gives. `quantity` is the slot of the same value with special values made blank."""

    type: Type
    slot: int
    quantity: int
    levels: tuple[str, ...] = ()
    origins: frozenset[str] = frozenset()
    """The inputs whose levels it passes on."""
    name: str | None = None
    spelling: int | None = None
    """The slot by which text from an input is compared with another's, even where its level is new."""


class MistypedError(Exception):
    """Its text is the cause, which the compiler puts after the expression that it quotes."""


def levels_of(value: Value) -> tuple[str, ...]:
    """A condition used as a column has the levels false and true."""
    return TRUTH_LEVELS if value.type == "condition" else value.levels


def plain(kind: Type, slot: int) -> Value:
    return Value(kind, slot, slot)


def as_text(value: Value) -> Value:
    return value._replace(type="categorical", levels=TRUTH_LEVELS) if value.type == "condition" else value


def checked(value: Value, title: str, allowed: Collection[Type]) -> Value:
    if value.type == "null" or value.type in allowed:
        return value
    wanted = " or ".join(_IN_WORDS[kind] for kind in allowed)
    advice = ". Use DAYS or MONTHS for the time between dates" * (value.type == "date")
    if title == "it":
        raise MistypedError(f"it must give {wanted}, and gives {_IN_WORDS[value.type]}")
    raise MistypedError(f"{title} needs {wanted}, but gets {_described(value)}{advice}{_retyping(value)}")


def ordered_type(title: str, values: Sequence[Value]) -> Type:
    typed = [value for value in values if value.type != "null"]
    if odd := next((value for value in typed if value.type != typed[0].type), None):
        raise mismatch(title, typed[0], odd)
    return checked(typed[0], title, ["numeric", "date"]).type if typed else "null"


def mismatch(title: str, first: Value, second: Value) -> MistypedError:
    advice = ". Write a date as DATE '2024-01-31'" * ("date" in (first.type, second.type))
    return MistypedError(
        f"{title} cannot mix {_described(first)} with {_described(second)}{advice}{_retyping(first, second)}"
    )


def _retyping(*values: Value) -> str:
    """Gives the way out where a column is text only for being empty, or for looking like an identifier."""
    name = next((it.name for it in values if it.name in it.origins and not it.levels), None)
    return f". If {quote(name)} holds numbers or dates, upload it with `types={name}:numeric` or `:date`" * bool(name)


def _described(value: Value) -> str:
    return _IN_WORDS[value.type] + (f" ({quote(value.name)})" if value.name else "")


def no_such_column(name: str, known: Sequence[str]) -> str:
    by_case = {column.casefold(): column for column in known}
    if close := get_close_matches(name[:200].casefold(), by_case, n=1):
        return f"there is no column {quote(name)}. The nearest is {quote(by_case[close[0]])}"
    return (
        f"there is no column {quote(name)}. Text goes in single quotes. The columns are {listing(by_case.values(), 30)}"
    )
