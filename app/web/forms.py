"""Reading what a browser posts."""

import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Annotated, TypeVar

from fastapi import Depends, Request
from pydantic import BaseModel, ValidationError
from starlette.datastructures import ImmutableMultiDict

from app.routers.infrastructure.common import TheCaller
from app.services.access.callers import Caller
from app.web.entries import as_typed, typed_value
from app.web.messages import refusal_of
from oddsmith.errors import InvalidError

Shape = TypeVar("Shape", bound=BaseModel)
Item = TypeVar("Item")
Fields = ImmutableMultiDict[str, str]

NO_FIELDS = Fields()
TOKEN = "once"
SIGN_IN_FIELDS = ("key", "next", "resend")
_FIELDS_OF_A_COLUMN = 10
_OTHER_FIELDS = 1000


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
    """Make the API's own request. A refusal names the form's labels."""
    try:
        return shape.model_validate(values)
    except ValidationError as error:
        raise refusal_of(error) from None


def values_under(fields: Fields, group: str) -> dict[str, object]:
    """Read the fields named `group.something`. A dataset's id stays text even if it spells a number."""
    found = {name.removeprefix(f"{group}."): text for name, text in fields.items() if name.startswith(f"{group}.")}
    return {name: text if name == "dataset" else typed_value(text) for name, text in found.items()}


def fields_under(group: str, values: Mapping[str, object]) -> list[tuple[str, str]]:
    """Fill in the fields that `values_under` reads."""
    return [(f"{group}.{name}", as_typed(it)) for name, it in values.items() if it is not None and name != "type"]


def typed_rows(fields: Fields, group: str) -> dict[str, dict[str, str]]:
    """Read the fields named `group.row.part`, by row and then by part. Rows are numbered, perhaps with gaps."""
    rows: dict[str, dict[str, str]] = {}
    for name, text in fields.items():
        if (found := re.fullmatch(rf"{group}\.([0-9]{{1,4}})\.(\w+)", name)) and text.strip():
            rows.setdefault(found[1], {})[found[2]] = text.strip().replace("\r\n", "\n")
    return rows


def row_fields(group: str, rows: Iterable[Mapping[str, str]]) -> list[tuple[str, str]]:
    """Fill in the fields that `typed_rows` reads."""
    return [(f"{group}.{row}.{part}", text) for row, parts in enumerate(rows) for part, text in parts.items()]


def with_spare(rows: Collection[str]) -> list[str]:
    """List the rows' numbers, and one more for an empty row to type in."""
    return [*rows, str(max(map(int, rows), default=-1) + 1)]


def chosen_method(fields: Fields) -> dict[str, object]:
    """The choice in the list named `method`, with its own fields."""
    kind = fields.get("method", "")
    return values_under(fields, kind) | {"type": kind}


def picked(choices: Sequence[Item], position: str | None, noun: str) -> Item:
    """Forms give columns, levels and classes by position, since a browser rewrites the line ends in a value."""
    if position is None or not re.fullmatch(r"[0-9]{1,9}", position) or int(position) >= len(choices):
        raise InvalidError("invalid_choice", f"Choose the {noun} from the list.")
    return choices[int(position)]
