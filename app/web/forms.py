"""Reading what a browser posts."""

import re
from collections.abc import Mapping, Sequence
from typing import Annotated, TypeVar

import orjson
from fastapi import Depends, Request
from pydantic import BaseModel, ValidationError
from starlette.datastructures import ImmutableMultiDict

from app.errors import InvalidError
from app.schemas.problems import invalid_fields

Shape = TypeVar("Shape", bound=BaseModel)
Item = TypeVar("Item")
Fields = ImmutableMultiDict[str, str]

NO_FIELDS = Fields()
_OTHER_FIELDS = 1000


async def read_fields(request: Request) -> Fields:
    """The text fields that were filled in. A form can have three for each column of a dataset."""
    most = 3 * request.scope["context"].settings.max_columns + _OTHER_FIELDS
    form = await request.form(max_files=0, max_fields=most)
    return Fields([(name, value) for name, value in form.multi_items() if isinstance(value, str) and value])


TheFields = Annotated[Fields, Depends(read_fields)]


def validated(shape: type[Shape], values: Mapping[str, object]) -> Shape:
    """The API's own request, refused in the API's own words."""
    try:
        return shape.model_validate(values)
    except ValidationError as error:
        raise invalid_fields(error.errors()) from None


def typed_value(text: str) -> object:
    """What was typed, as a number, a map or any other JSON value if it is one."""
    try:
        return orjson.loads(text)
    except orjson.JSONDecodeError:
        return text.strip()


def values_under(fields: Fields, group: str) -> dict[str, object]:
    """The fields named `group.something`."""
    prefix = f"{group}."
    return {name.removeprefix(prefix): typed_value(text) for name, text in fields.items() if name.startswith(prefix)}


def picked(choices: Sequence[Item], position: str | None, noun: str) -> Item:
    """Forms give columns, levels and classes by position, since a browser rewrites the line ends in a value."""
    if position is None or not re.fullmatch(r"[0-9]{1,9}", position) or int(position) >= len(choices):
        raise InvalidError("invalid_choice", f"Choose the {noun} from the list.")
    return choices[int(position)]


def as_name(text: str, otherwise: str) -> str:
    """The nearest thing to `text` that can name a dataset or a model."""
    return re.sub(r"[^A-Za-z0-9._]+", "-", text)[:100].strip("-._").lower() or otherwise


def chosen_method(fields: Fields) -> dict[str, object]:
    """The way of judging that the `method_fields` macro asked for."""
    kind = fields.get("method", "")
    # Names stay text even when they spell a number.
    names = {name: fields[key] for name in ("dataset", "group_column") if (key := f"{kind}.{name}") in fields}
    return values_under(fields, kind) | names | {"type": kind}
