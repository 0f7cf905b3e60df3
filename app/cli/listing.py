"""Printing the first page of a collection."""

from collections.abc import Callable
from typing import Any

from app.cli.calling import connect
from app.cli.terminal import Json, note, show, table


def show_list(
    path: str, as_json: bool, header: list[str], row: Callable[[Json], list[object]], *, left: int, **query: Any
) -> None:
    with connect() as client:
        page = client.request("GET", path, **query)
    if page["next"]:
        note(f"Only the newest {len(page['items']):,} are shown. --limit shows more.")
    show(page["items"], as_json, lambda items: table(header, map(row, items), left=left))
