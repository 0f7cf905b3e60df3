"""Form controls that follow from the fields of a request, so that a new field appears on its form unasked."""

from collections.abc import Collection, Iterable, Mapping
from typing import Any, NamedTuple

from pydantic import BaseModel

from app.web import labels
from app.web.entries import as_typed, typed_value
from app.web.forms import Fields


class Control(NamedTuple):
    """One box or list. Left blank, it sends nothing, and the request's own default holds."""

    field: str
    name: str
    """In the form: the field, after any prefix."""
    title: str
    hint: str
    default: object
    choices: dict[str, str]
    """Titles by value, if it is a list."""
    is_text: bool


def controls_of(shape: type[BaseModel], prefix: str = "", skip: Collection[str] = ()) -> list[Control]:
    fields = shape.model_json_schema()["properties"].items()
    return [_control(field, prefix, schema) for field, schema in fields if field not in skip]


def values_of(controls: Iterable[Control], fields: Fields) -> dict[str, Any]:
    filled = [(it, fields[it.name]) for it in controls if it.name in fields]
    return {it.field: text.replace("\r\n", "\n") if it.is_text else typed_value(text) for it, text in filled}


def fields_of(controls: Iterable[Control], values: Mapping[str, Any]) -> list[tuple[str, str]]:
    """Fill in the controls whose values are not their defaults."""
    return [(it.name, as_typed(values[it.field])) for it in controls if values.get(it.field) not in (None, it.default)]


def _control(field: str, prefix: str, schema: Mapping[str, Any]) -> Control:
    name = prefix + field
    kinds = [kind for kind in schema.get("anyOf", [schema]) if kind.get("type") != "null"]
    hint = labels.HINTS.get(name) or labels.HINTS.get(field) or schema.get("description", "")
    title = labels.label(field) if prefix else labels.FIELDS.get(field, labels.label(field))
    choices = _choices(field, kinds[0]) if len(kinds) == 1 else {}
    is_text = not choices and all(kind.get("type") == "string" for kind in kinds)
    return Control(field, name, title, hint, schema.get("default"), choices, is_text)


def _choices(field: str, kind: Mapping[str, Any]) -> dict[str, str]:
    values = ["true", "false"] if kind.get("type") == "boolean" else kind.get("enum", [])
    titles = {"true": "Yes", "false": "No"} | labels.CHOICES.get(field, {})
    return {value: titles.get(value, value) for value in values}
