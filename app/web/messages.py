"""The service's messages in the voice of a page, which names controls by their labels and counts from 1."""

import re
from collections.abc import Callable, Mapping
from functools import cache
from typing import Any

from markupsafe import Markup, escape
from pydantic import ValidationError

from app.web import labels
from app.web.entries import as_typed
from oddsmith.errors import Fault, InvalidError, OddsmithError, quote
from oddsmith.validation import NAME_PATTERN

NAME_RULE = "A name has up to 100 Latin letters, digits, dots, hyphens and underscores, and no spaces."

_CAUSES_IN_DETAIL = 3
_BOUNDS = {"le": "at most", "lt": "below", "ge": "at least", "gt": "above"}
# By a pattern for the start of pydantic's type of complaint.
_COMPLAINTS = {
    "float_|finite_": "{given} is not a number.",
    "int_": "{given} is not a whole number.",
    "date_": "{given} is not a date, such as 2024-01-31.",
    "literal_|enum|union_tag_|bool_": "Choose from the list.",
    "string_pattern_": "{given} has a character that is not allowed here, such as a semicolon.",
    "string_too_long": "Keep it to {max_length:,} characters.",
    "too_short": "Give at least {min_length:,}.",
    "too_long": "Give at most {max_length:,}.",
}
_OTHER_COMPLAINT = "{given} cannot be used here."
# A file with no lines has its rows counted from 0. A sheet's are counted from 1.
_ROW_FROM_ZERO = re.compile(r"(?:(?<=^Row )|(?<= in row ))[0-9]{1,12}\b(?! of sheet)")
# Advice whose grammar, or whose very sense, would not survive a swap of each term for its label.
_PHRASES = {
    r" `errors` lists [^.]*\.": "",
    r"add it to `exclude`": "untick it under `features`",
    r"with `missing`\.": "with the test “is missing”.",
    r"out of `keep`": "out of the other columns to keep",
    r"named in `keep`": "ticked under `select.keep`",
    r"`(\w+)`(?= column\b)": r"'\1'",
    r"`(\w+)`(?= (its|a|such|dataset|model|kernel)\b)": r"\1",
    r"give (?=`types=)": "upload it again with ",
    r"`types=([^`]*):(\w+)`": r"'\1' as `\2` under `types`",
    r"\bGive (?=`\w+=)": "Upload it with ",
    r"\bgive (?=`\w+=)": "upload it with ",
    r"\bgive (?:the )?(?=`(?!spline|pool))": "set ",
}
_ADJECTIVES = {"monotone": "given a direction", "protected": "protected", "special": "special", "live": "live"}


def refusal_of(error: ValidationError) -> InvalidError:
    """Restate pydantic's complaints about a form, one for each control."""
    # A value that fits no member of a union draws a complaint from each; the first will do.
    first: dict[str, Mapping[str, Any]] = {}
    for complaint in error.errors():
        first.setdefault(labels.of_field(complaint["loc"]), complaint)
    faults = [Fault(column=label or None, message=_in_words(complaint)) for label, complaint in first.items()]
    return InvalidError("invalid_request", _summary(faults), faults)


def at_controls(error: OddsmithError, label_of: Callable[[Fault], str | None]) -> OddsmithError:
    """Restate an error about a request's rows and columns as one about the controls that they were typed in."""
    if not error.faults:
        return error
    faults = [Fault(column=label_of(fault), message=fault.message) for fault in error.faults]
    return InvalidError("invalid_request", _summary(faults), faults)


def prose(message: str) -> Markup:
    """Write a message as HTML, in which what is in backticks becomes its label, or else is set as code."""

    def in_words(found: re.Match[str]) -> str:
        verb, term = found[1] or "", Markup(found[2]).unescape()
        if verb and term in _ADJECTIVES:
            return verb + _ADJECTIVES[term]
        name, *values = re.split(r": |=", term, maxsplit=1)
        if name not in _terms():
            return f"{verb}<code>{found[2]}</code>"
        titles = (_terms().get(it, it) for it in (name, *(it.strip('"') for it in values)))
        return verb + " set to ".join(f"“{escape(title)}”" for title in titles)

    for pattern, words in _PHRASES.items():
        message = re.sub(pattern, words, message)
    message = _ROW_FROM_ZERO.sub(lambda found: str(int(found[0]) + 1), message)
    return Markup(re.sub(r"(\b(?:is|are|be|as) )?`([^`]+)`", in_words, str(escape(message))))


def _summary(faults: list[Fault]) -> str:
    return " ".join(f"{it.column}: {it.message}" if it.column else it.message for it in faults[:_CAUSES_IN_DETAIL])


def _in_words(complaint: Mapping[str, Any]) -> str:
    given, context = complaint["input"], complaint.get("ctx", {})
    match complaint["type"]:
        case "value_error":
            return str(context["error"]).rstrip(".") + "."
        case _ if complaint["type"] == "missing" or given in ("", None):
            return "Fill this in."
        case "less_than" | "less_than_equal" | "greater_than" | "greater_than_equal":
            return _out_of_range(given, *next(iter(context.items())))
        case "string_pattern_mismatch" if context["pattern"] == NAME_PATTERN:
            return NAME_RULE
        case kind:
            words = next((words for kinds, words in _COMPLAINTS.items() if re.match(kinds, kind)), _OTHER_COMPLAINT)
            return words.format(given=quote(given), **context)


def _out_of_range(given: float, side: str, bound: float) -> str:
    if side in ("le", "lt") and 0 < bound <= 1 and 1 < given <= 100 * bound:
        return f"This is a share, so write {as_typed(given)}% or {given / 100:g}."
    return f"It must be {_BOUNDS[side]} {as_typed(bound)}."


@cache
def _terms() -> dict[str, str]:
    classifiers = labels.classifiers().values()
    settings = {setting.name: labels.label(setting.name) for info in classifiers for setting in info.settings}
    choices = {value: title for titles in labels.CHOICES.values() for value, title in titles.items()}
    titles = {info.type: info.title for info in classifiers}
    return settings | choices | labels.COLUMN_TYPES | labels.CALIBRATIONS | titles | labels.METHODS | labels.FIELDS
