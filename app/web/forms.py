"""Reading what a browser posts."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Annotated, TypeVar

from fastapi import Depends, Request
from pydantic import BaseModel, ValidationError
from starlette.datastructures import ImmutableMultiDict

from app.routers.infrastructure.common import TheCaller
from app.services.access.callers import Caller
from app.web import labels
from app.web.entries import as_typed, typed_value
from oddsmith.errors import InvalidError
from oddsmith.validation import invalid_fields

Shape = TypeVar("Shape", bound=BaseModel)
Item = TypeVar("Item")
Fields = ImmutableMultiDict[str, str]

NO_FIELDS = Fields()
TOKEN = "once"
SIGN_IN_FIELDS = ("key", "next", "resend")
_FIELDS_OF_A_COLUMN = 10
_OTHER_FIELDS = 1000
_COLUMN_NAMES = ("dataset", "group_column")


async def read_fields(request: Request) -> Fields:
    """The text fields that were filled in. They stay in the scope, for a page that refuses them."""
    most = _FIELDS_OF_A_COLUMN * request.scope["context"].settings.max_columns + _OTHER_FIELDS
    form = await request.form(max_files=0, max_fields=most)
    filled = [(name, value) for name, value in form.multi_items() if isinstance(value, str) and value]
    fields = request.scope["fields"] = Fields(filled)
    return fields


TheFields = Annotated[Fields, Depends(read_fields)]


def sent_once(caller: Caller, fields: Fields, *more: str) -> Caller:
    """Each copy of a form has a token, so that sending it twice unchanged, as a double click does, acts once."""
    sent = [field for field in fields.multi_items() if field[0] not in SIGN_IN_FIELDS]
    return replace(caller, idempotency_key=repr([*sent, *more])) if TOKEN in fields else caller


async def _sender(caller: TheCaller, fields: TheFields) -> Caller:
    return sent_once(caller, fields)


TheSender = Annotated[Caller, Depends(_sender)]


def validated(shape: type[Shape], values: Mapping[str, object]) -> Shape:
    """The API's own request. A refusal names the form's labels."""
    try:
        return shape.model_validate(values)
    except ValidationError as error:
        # A value that fits no member of a union draws a complaint from each; the first will do.
        by_label = {labels.of_field(fault["loc"]): fault for fault in reversed(error.errors())}
        raise invalid_fields([fault | {"loc": (label,)} for label, fault in reversed(by_label.items())]) from None


def values_under(fields: Fields, group: str) -> dict[str, object]:
    """The fields named `group.something`. Names of columns stay text even when they spell a number."""
    found = {name.removeprefix(f"{group}."): text for name, text in fields.items() if name.startswith(f"{group}.")}
    return {name: text if name in _COLUMN_NAMES else typed_value(text) for name, text in found.items()}


def fields_under(group: str, values: Mapping[str, object]) -> list[tuple[str, str]]:
    """The reverse of `values_under`."""
    return [(f"{group}.{name}", as_typed(it)) for name, it in values.items() if it is not None and name != "type"]


def chosen_method(fields: Fields) -> dict[str, object]:
    """The choice in the list named `method`, with its own fields."""
    kind = fields.get("method", "")
    return values_under(fields, kind) | {"type": kind}


def picked(choices: Sequence[Item], position: str | None, noun: str) -> Item:
    """Forms give columns, levels and classes by position, since a browser rewrites the line ends in a value."""
    if position is None or not re.fullmatch(r"[0-9]{1,9}", position) or int(position) >= len(choices):
        raise InvalidError("invalid_choice", f"Choose the {noun} from the list.")
    return choices[int(position)]


def as_name(text: str, otherwise: str) -> str:
    """The nearest thing to `text` that can name a dataset or a model."""
    return re.sub(r"[^A-Za-z0-9._]+", "-", text)[:100].strip("-._").lower() or otherwise
