"""Settings as people type them: `.5`, `0,5`, `5%`, or a list parted by spaces."""

import re
from collections.abc import Iterable
from decimal import Decimal

import orjson

from oddsmith.errors import InvalidError, quote

_DECIMAL = re.compile(r"[-+]?([0-9]{1,20}([.,][0-9]{0,20})?|[.,][0-9]{1,20})")
_THOUSANDS = re.compile(r"[-+]?[1-9][0-9]{0,2}(,[0-9]{3})+")
_PAIR_OR_DECIMAL = re.compile(r"[-+]?[1-9][0-9]*,[0-9]+")


def typed_value(text: str) -> object:
    """A number, a list in brackets or any other JSON value; failing those, the text, for the request to refuse."""
    text = text.strip().replace("−", "-")
    if text.startswith("[") and text.endswith("]") and not re.search(r'[\[{"]', text[1:]):
        return typed_list(text[1:-1])
    if _THOUSANDS.fullmatch(text):
        raise InvalidError(
            "ambiguous_number",
            f"The comma in {quote(text)} may mark thousands or decimals. Leave it out, or write a decimal point.",
        )
    digits = text.removesuffix("%").rstrip()
    if _DECIMAL.fullmatch(digits):
        number = Decimal(digits.replace(",", ".")) / (1 if digits == text else 100)
        return int(number) if text.lstrip("-+").isdecimal() else float(number)
    try:
        return orjson.loads(text)
    except orjson.JSONDecodeError:
        return text


def typed_list(text: str) -> list[object]:
    """Values parted by spaces or semicolons, or by commas where those cannot be part of a number."""
    values: list[object] = []
    for word in re.findall(r"[^\s;]+", text.strip("[] ")):
        word = word.removesuffix(",")
        if ";" not in text and _PAIR_OR_DECIMAL.fullmatch(word):
            raise InvalidError(
                "ambiguous_number",
                f"{quote(word)} may be one number or two. Part numbers with spaces, and write decimals with a point.",
            )
        is_one = _DECIMAL.fullmatch(word.removesuffix("%")) or _THOUSANDS.fullmatch(word)
        values += [typed_value(part) for part in ([word] if is_one else word.split(",")) if part]
    return values


def without_percent(text: str) -> str:
    """Refuse a percent sign in a value of a column, where 10% may be held as 10 or as 0.1."""
    if "%" in text:
        raise InvalidError(
            "ambiguous_number", f"Write {quote(text)} as the column's rows show it, with no percent sign."
        )
    return text


def typed_words(text: str) -> list[str]:
    """Read words or codes parted by commas, semicolons or line ends, and numbers parted by spaces too.

    A word in double quotes may hold any of those.
    """
    words: list[str] = []
    for quoted, bare in re.findall(r'\s*"([^"]*)"|((?:[^,;\r\n]|(?<=[0-9]),(?=[0-9]))+)', text.replace("−", "-")):
        if re.search(r"[0-9],[0-9]", bare):
            raise InvalidError(
                "ambiguous_number",
                f"{quote(bare.strip())} may be one value or two. Put a space after the comma if it is two, "
                "and double quotes around it if it is one.",
            )
        are_numbers = all(map(_DECIMAL.fullmatch, bare.split()))
        words += [quoted] if quoted else bare.split() if are_numbers else [bare.strip()]
    return words


def as_typed_words(words: Iterable[str]) -> str:
    return ", ".join(f'"{word}"' if re.search(r"[,;\s]", word) else word for word in words if word)


def as_typed(value: object) -> str:
    """The text that `typed_value` reads as `value`."""
    match value:
        case str():
            return value
        case list() if not any(isinstance(item, dict | list) for item in value):
            return f"[{as_typed_list(value)}]"
        case float() if value.is_integer() and abs(value) < 1e15:
            return str(int(value))
        case _:
            return orjson.dumps(value).decode()


def as_typed_list(values: Iterable[object]) -> str:
    return ", ".join(map(as_typed, values))
