"""A parsed expression, as a model stores it."""

from collections.abc import Iterable, Mapping
from graphlib import CycleError, TopologicalSorter
from typing import NamedTuple

from pydantic import BaseModel

from oddsmith.errors import Fault, InvalidError, quote

_CHARACTERS_SHOWN = 300


class Node(NamedTuple):
    """A `column`, `number`, `text`, `date` or `null` with its value, or an operator with its number of operands."""

    kind: str
    value: float | str


class Expression(BaseModel, frozen=True, extra="forbid", allow_inf_nan=False):
    """The text that was written, and its tree in postfix order: each node follows its operands."""

    text: str
    nodes: tuple[Node, ...]
    special: tuple[float, ...] = ()
    """The special values that were given or found for the column that it makes."""

    @property
    def columns(self) -> list[str]:
        """The columns that it names."""
        return list(dict.fromkeys(str(node.value) for node in self.nodes if node.kind == "column"))


def expression_error(name: str, text: str, cause: str) -> InvalidError:
    """Quotes the expression of a derived column, a rule or an offer, and says what is wrong with it."""
    shown = text if len(text) <= _CHARACTERS_SHOWN else text[:_CHARACTERS_SHOWN] + "…"
    return InvalidError(
        "invalid_expression", f"In {quote(name)}, `{shown}`: {cause}.", [Fault(column=name, message=f"{cause}.")]
    )


def columns_behind(names: Iterable[str], derived: Mapping[str, Expression]) -> list[str]:
    """Lists these columns and all that they are derived from, however indirectly."""
    found = list(dict.fromkeys(names))
    seen = set(found)
    for name in found:
        if name in derived:
            found += (new := [column for column in derived[name].columns if column not in seen])
            seen.update(new)
    return found


def inputs_behind(names: Iterable[str], derived: Mapping[str, Expression]) -> list[str]:
    """Lists the columns that must be sent for these to be known."""
    return [name for name in columns_behind(names, derived) if name not in derived]


def in_working_order(names: Iterable[str], derived: Mapping[str, Expression]) -> list[str]:
    """Lists the derived columns behind these, each after those that it reads."""
    reads = {name: derived[name].columns for name in columns_behind(names, derived) if name in derived}
    try:
        return [name for name in TopologicalSorter(reads).static_order() if name in derived]
    except CycleError as error:
        circle = error.args[1][::-1]
        cause = f"derived columns go in a circle ({' reads '.join(map(quote, circle))})"
        raise expression_error(circle[0], derived[circle[0]].text, cause) from None
