"""What every way of asking for predictions shares: its reply, and the entries to log before that is sent."""

from collections.abc import Mapping
from typing import NamedTuple

from app.services.access import callers
from app.services.context import Context
from app.services.decisions.recorder import Entries


class Reply(NamedTuple):
    """`decided` counts a policy's decisions by kind. Binary tensors follow `json_length`."""

    content: bytes
    rows: int
    entries: Entries | None = None
    decided: Mapping[str, int] | None = None
    json_length: int | None = None


async def recorded(context: Context, reply: Reply) -> Reply:
    """Gives the reply once its entries, if it has any, are in the log. No caller may have it sooner."""
    if reply.entries:
        await context.recorder.record(reply.entries, callers.current().name)
    return reply
