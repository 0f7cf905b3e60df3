"""Parsing an expression's text. Whatever the grammar here does not have is refused."""

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import date
from math import inf, isfinite
from typing import NamedTuple

from oddsmith.errors import quote
from oddsmith.scoring.expressions.tree import Expression, Node, expression_error
from oddsmith.scoring.inputs.features import EPOCH

MOST_CHARACTERS = 2000
MOST_NESTING = 50
# The least and the most operands of each.
FUNCTIONS = {
    **dict.fromkeys(["ABS", "LN", "SQRT", "FLOOR"], (1, 1)),
    **dict.fromkeys(["LEAST", "GREATEST", "COALESCE"], (1, inf)),
    **dict.fromkeys(["DAYS", "MONTHS"], (2, 2)),
}
_KEYWORDS = {"AND", "OR", "NOT", "IN", "BETWEEN", "IS", "NULL", "CASE", "WHEN", "THEN", "ELSE", "END", "SELECT"}
_COMPARISONS = ("=", "<>", "!=", "<", "<=", ">", ">=")
_WORD = r"[^\W\d]\w*(?:\.\w+)*"
_TOKEN = re.compile(
    rf"""(?P<number>(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?)(?![\w.])
    |(?P<word>{_WORD})
    |"(?P<name>(?:[^"]|"")*)"
    |'(?P<text>(?:[^']|'')*)'
    |(?P<symbol><>|!=|<=|>=|-(?!-)|[+*/=<>(),])
    |(?P<other>[\w.]+|--|\S)""",
    re.VERBOSE,
)


def parse(name: str, text: str) -> Expression:
    """Parses the expression of a derived column, a rule or an offer. `name` is for messages."""
    try:
        return Expression(text=text, nodes=_Parser(text).whole())
    except _SyntaxError as error:
        raise expression_error(name, text, str(error)) from None


def column_text(name: str) -> str:
    """Writes a column's name as an expression must."""
    is_plain = re.fullmatch(_WORD, name) and name.upper() not in _KEYWORDS
    return name if is_plain else '"' + name.replace('"', '""') + '"'


def literal_text(text: str) -> str:
    """Writes a level as an expression must."""
    return "'" + text.replace("'", "''") + "'"


class _SyntaxError(Exception): ...


class _Token(NamedTuple):
    kind: str
    text: str


def _tokens(text: str) -> Iterator[_Token]:
    for match in _TOKEN.finditer(text):
        kind = str(match.lastgroup)
        written = match[kind]
        if kind == "word" and written.upper() in _KEYWORDS:
            yield _Token("symbol", written.upper())
        elif kind in ("name", "text"):
            mark = match[0][0]
            yield _Token(kind, written.replace(2 * mark, mark))
        else:
            yield _Token(kind, written)
    yield _Token("end", "")


class _Parser:
    """Recursive descent, with a method for each level of precedence, loosest first."""

    def __init__(self, text: str) -> None:
        if len(text) > MOST_CHARACTERS:
            raise _SyntaxError(f"it has {len(text):,} characters, and the limit is {MOST_CHARACTERS:,}")
        self._ahead = list(_tokens(text))[::-1]
        self._nodes: list[Node] = []
        self._depth = 0

    def whole(self) -> tuple[Node, ...]:
        self._disjunction()
        if self._ahead[-1].kind != "end":
            raise self._unexpected("an operator or the end")
        return tuple(self._nodes)

    def _disjunction(self) -> None:
        if (count := self._series("OR", self._conjunction)) > 1:
            self._add("OR", count)

    def _conjunction(self) -> None:
        if (count := self._series("AND", self._negation)) > 1:
            self._add("AND", count)

    def _negation(self) -> None:
        if not self._take("NOT"):
            return self._comparison()
        with self._nested():
            self._negation()
        return self._add("NOT", 1)

    def _comparison(self) -> None:
        self._sum()
        if operator := self._take(*_COMPARISONS):
            self._sum()
            return self._add("<>" if operator == "!=" else operator, 2)
        if self._take("IS"):
            negated = self._take("NOT")
            self._expect("NULL")
            self._add("IS NULL", 1)
        else:
            negated = self._take("NOT")
            if self._take("IN"):
                self._add("IN", 1 + self._bracketed_list())
            elif self._take("BETWEEN"):
                self._sum()
                self._expect("AND")
                self._sum()
                self._add("BETWEEN", 3)
            elif negated:
                raise self._unexpected("IN or BETWEEN")
        return self._add("NOT", 1) if negated else None

    def _sum(self) -> None:
        self._product()
        while operator := self._take("+", "-"):
            self._product()
            self._add(operator, 2)

    def _product(self) -> None:
        self._signed()
        while operator := self._take("*", "/"):
            self._signed()
            self._add(operator, 2)

    def _signed(self) -> None:
        if not (sign := self._take("+", "-")):
            return self._operand()
        with self._nested():
            self._signed()
        if (last := self._nodes[-1]).kind == "number":
            self._nodes[-1] = Node("number", -float(last.value) if sign == "-" else last.value)
            return None
        self._add("number", float(f"{sign}1"))
        return self._add("*", 2)

    def _operand(self) -> None:
        if self._take("("):
            with self._nested():
                self._disjunction()
            return self._expect(")")
        if self._take("CASE"):
            with self._nested():
                return self._case()
        if self._take("NULL"):
            return self._add("null", "")
        if self._ahead[-1].kind not in ("number", "text", "name", "word"):
            raise self._unexpected("a column or a value")
        kind, text = self._ahead.pop()
        if kind == "number":
            if not isfinite(float(text)):
                raise _SyntaxError(f"{quote(text)} is too large a number")
            return self._add("number", float(text))
        if kind == "word" and self._ahead[-1] == ("symbol", "("):
            return self._call(text)
        if kind == "word" and text.upper() == "DATE" and self._ahead[-1].kind == "text":
            return self._date(self._ahead.pop().text)
        return self._add("text" if kind == "text" else "column", text)

    def _case(self) -> None:
        self._expect("WHEN")
        branches = self._series("WHEN", self._branch)
        if self._take("ELSE"):
            self._disjunction()
        else:
            self._add("null", "")
        self._expect("END")
        self._add("CASE", 2 * branches + 1)

    def _branch(self) -> None:
        self._disjunction()
        self._expect("THEN")
        self._disjunction()

    def _call(self, written: str) -> None:
        if (function := written.upper()) not in FUNCTIONS:
            raise _SyntaxError(f"there is no function {quote(written)}. The functions are {', '.join(FUNCTIONS)}")
        (least, most), count = FUNCTIONS[function], self._bracketed_list()
        if not least <= count <= most:
            raise _SyntaxError(f"{function} takes {'one value' if least == 1 else 'two values'}, not {count}")
        self._add(function, count)

    def _date(self, text: str) -> None:
        try:
            if (day := date.fromisoformat(text)).isoformat() != text:
                raise ValueError
        except ValueError:
            raise _SyntaxError(f"{quote(text)} is not a date. Write one as DATE '2024-01-31'") from None
        self._add("date", float((day - EPOCH).days))

    def _bracketed_list(self) -> int:
        self._expect("(")
        with self._nested():
            count = self._series(",", self._disjunction)
        self._expect(")")
        return count

    def _series(self, separator: str, item: Callable[[], None]) -> int:
        """Parses one or more items, and counts them."""
        item()
        count = 1
        while self._take(separator):
            item()
            count += 1
        return count

    @contextmanager
    def _nested(self) -> Iterator[None]:
        self._depth += 1
        if self._depth > MOST_NESTING:
            raise _SyntaxError(f"it has more than {MOST_NESTING} levels of nesting")
        yield
        self._depth -= 1

    def _add(self, kind: str, value: float | str) -> None:
        self._nodes.append(Node(kind, value))

    def _take(self, *symbols: str) -> str | None:
        kind, text = self._ahead[-1]
        return self._ahead.pop().text if kind == "symbol" and text in symbols else None

    def _expect(self, symbol: str) -> None:
        if not self._take(symbol):
            raise self._unexpected(symbol if symbol.isalpha() else quote(symbol))

    def _unexpected(self, wanted: str) -> _SyntaxError:
        kind, text = self._ahead[-1]
        if kind == "end":
            return _SyntaxError(f"it ends where it needs {wanted}")
        if kind == "other" and text in "'\"":
            return _SyntaxError(f"a quotation mark, {text}, is never closed")
        advice = ". Put a column's name in double quotes unless it is one plain word" * text[:1].isalnum()
        return _SyntaxError(f"it has {quote(text)} where it needs {wanted}{advice}")
