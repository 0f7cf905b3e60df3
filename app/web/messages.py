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

NAME_RULE = "A name has up to 100 Latin letters, digits, dots, hyphens and underscores, and no spaces."

_CAUSES_IN_DETAIL = 3
_BOUNDS = {"le": "at most", "lt": "below", "ge": "at least", "gt": "above"}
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
        case "float_type" | "float_parsing" | "finite_number":
            return f"{quote(given)} is not a number."
        case "int_type" | "int_parsing" | "int_from_float":
            return f"{quote(given)} is not a whole number."
        case "literal_error" | "enum" | "union_tag_invalid" | "bool_type" | "bool_parsing":
            return "Choose from the list."
        case "string_pattern_mismatch" if complaint["loc"][-1] == "name":
            return NAME_RULE
        case "too_short" | "string_too_short":
            return f"Give at least {context['min_length']:,}."
        case "too_long":
            return f"Give at most {context['max_length']:,}."
        case "string_too_long":
            return f"Keep it to {context['max_length']:,} characters."
        case kind if kind.startswith("date_"):
            return f"{quote(given)} is not a date, such as 2024-01-31."
        case _:
            return f"{quote(given)} cannot be used here."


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
    return settings | choices | labels.CALIBRATIONS | titles | labels.METHODS | labels.FIELDS
