"""Finding, listing and making stored records, among those that the current caller may see."""

import hashlib
import json
import re
from collections.abc import Callable
from typing import Any, TypeVar

from pydantic import BaseModel
from sqlalchemy import ColumnElement, Select, select
from sqlalchemy.orm import InstrumentedAttribute, Session

from app.schemas.common import Page, Paging
from app.services.access import callers
from app.services.access.callers import Caller
from app.services.access.confinement import NAMED_TABLES, visible
from app.storage.tables import ReceiptRow, Record
from oddsmith.errors import InvalidError, NotFoundError, quote
from oddsmith.validation import NAME_PATTERN

Row = TypeVar("Row", bound=Record)
Item = TypeVar("Item")


def is_named(column: InstrumentedAttribute[str], name: str) -> ColumnElement[bool]:
    """`column == name`, for a name or an id from a request. A name outside the caller's confinement is refused.

    Text that cannot be a name or an id, such as a NUL, never reaches the database.
    """
    table = column.parent.mapper.class_
    if column.key == "name" and table in NAMED_TABLES:
        callers.current().require_sight_of(name)
    return (column == (name if re.fullmatch(NAME_PATTERN, name) else "")) & visible(table)


def find_by_id(session: Session, table: type[Row], noun: str, record_id: str, *where: ColumnElement[bool]) -> Row:
    row = session.scalar(select(table).where(is_named(table.id, record_id), *where))
    if row is None:
        raise NotFoundError("not_found", f"There is no {noun} with the id {quote(record_id)}.")
    return row


def page_of(
    session: Session, table: type[Row], paging: Paging, shape: Callable[[Row], Item], *where: ColumnElement[bool]
) -> Page[Item]:
    query: Select[Row] = select(table).where(visible(table), *where)
    query = query.order_by(table.position.desc()).limit(paging.limit + 1)
    if paging.cursor is not None:
        query = query.where(table.position <= paging.cursor)
    rows = session.scalars(query).all()
    following = str(rows[-1].position) if len(rows) > paging.limit else None
    return Page(items=[shape(row) for row in rows[: paging.limit]], next=following)


def slice_of(paging: Paging, total: int) -> tuple[slice, str | None]:
    """For a list in fixed order: the page's positions, and the cursor of the next."""
    start = min(paging.cursor or 0, total)
    stop = min(start + paging.limit, total)
    return slice(start, stop), str(stop) if stop < total else None


def resource_fields(row: Record) -> dict[str, Any]:
    return {"id": row.id, "created_at": row.created_at, "created_by": row.created_by}


def as_fingerprinted(request: BaseModel) -> dict[str, Any]:
    """The fields that identify a request. Only those that were sent count, so a new field changes none."""
    return request.model_dump(mode="json", exclude_unset=True)


def make_once(session: Session, caller: Caller, table: type[Row], request: object, make: Callable[[], Row]) -> Row:
    """Calls `make`, unless the caller's idempotency key has been used: then it gives what was made that time.

    The receipt is committed with the record, so no crash can leave one without the other.
    """
    if row := made_before(session, caller, table, request):
        return row
    row = make()
    if caller.idempotency_key is not None:
        digest, fingerprint = _receipt_for(caller, table, request)
        session.add(ReceiptRow(digest=digest, fingerprint=fingerprint, made_id=row.id))
    return row


def made_before(session: Session, caller: Caller, table: type[Row], request: object) -> Row | None:
    if caller.idempotency_key is None:
        return None
    digest, fingerprint = _receipt_for(caller, table, request)
    receipt = session.get(ReceiptRow, digest)
    if receipt is None:
        return None
    if receipt.fingerprint != fingerprint:
        raise InvalidError(
            "idempotency_key_reused", "This Idempotency-Key was used for a different request. Send a new key."
        )
    if row := session.scalar(select(table).where(is_named(table.id, receipt.made_id))):
        return row
    raise NotFoundError(
        "not_found", "What this Idempotency-Key made has been deleted. Send a new key to make it again."
    )


def _receipt_for(caller: Caller, table: type[Record], request: object) -> tuple[str, str]:
    return _digest([caller.name, caller.idempotency_key]), _digest([table.__tablename__, request])


def _digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()
