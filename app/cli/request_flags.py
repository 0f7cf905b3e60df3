"""Commands whose flags follow from a request's fields, so that a new field needs no change to the command line."""

from functools import cached_property
from pkgutil import resolve_name
from typing import Any

import click

from app.cli import parsing
from app.cli.terminal import Json

_SPELLINGS = {"target": ["-t", "--target"], "features": ["-f", "--feature"], "exclude": ["-x", "--exclude"]}
_TYPES = {"string": click.STRING, "integer": click.INT, "number": click.FLOAT}


class RequestCommand(click.Command):
    """Adds a flag for each field of `request` that has no parameter of its name and is not `composed` from others.

    `request` is a pydantic model's import path. It is imported only when this command is used. No flag has a default.
    """

    def __init__(self, *args: Any, request: str, composed: tuple[str, ...] = (), **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.request, self.composed = request, composed

    def get_params(self, ctx: click.Context) -> list[click.Parameter]:
        return [*self._flags, *super().get_params(ctx)]

    @cached_property
    def _flags(self) -> list[click.Option]:
        schema = resolve_name(self.request).model_json_schema()
        declared = {*self.composed, *(parameter.name for parameter in self.params)}
        return [
            _flag(name, _plain(field, schema), required=name in schema.get("required", ()))
            for name, field in schema["properties"].items()
            if name not in declared
        ]


def _plain(field: Json, schema: Json) -> Json:
    """A field's JSON schema, with references followed and null left out."""
    if "$ref" in field:
        field = schema["$defs"][field["$ref"].rpartition("/")[2]] | {**field, "$ref": None}
    choices = [choice for choice in field.get("anyOf", ()) if choice.get("type") != "null"]
    return _plain(choices[0], schema) | field if len(choices) == 1 else field


def _flag(name: str, field: Json, *, required: bool) -> click.Option:
    word, text = name.replace("_", "-"), field.get("description", "")
    spellings = _SPELLINGS.get(name, [f"--{word}"])
    settings: Json
    match field:
        case {"type": "boolean"}:
            spellings, settings = [f"--{word}/--no-{word}"], {"default": None}
        case {"enum": choices}:
            settings = {"type": click.Choice(choices)}
        case {"type": "number", "minimum": 0, "maximum": 1}:
            settings = {"type": float, "callback": parsing.share}
        case {"type": str(kind)} if kind in _TYPES:
            settings = {"type": _TYPES[kind]}
        case {"type": "array", "items": {"type": "string"}}:
            settings, text = {"multiple": True}, f"{text} Repeatable."
        case {"type": "object", "additionalProperties": {"type": "string"}}:
            settings = {"multiple": True, "callback": parsing.named_texts, "metavar": "NAME=TEXT"}
            text += " Repeatable."
        case _:
            settings = {"callback": parsing.document, "metavar": "FILE"}
            text += " A JSON or TOML file, or JSON itself."
    return click.Option([*spellings, name], required=required, help=text, **settings)
