"""What the client commands share."""

import json
from collections.abc import Sequence
from contextlib import AbstractContextManager
from pathlib import Path
from typing import TYPE_CHECKING, Any
from urllib.parse import quote

import click

from app.cli.terminal import Json

if TYPE_CHECKING:
    from app.cli.client import Client


def connect() -> AbstractContextManager["Client"]:
    """httpx and rich are loaded only now, to keep `--help` quick."""
    from app.cli import client

    return client.connect()


def segment(text: str) -> str:
    """A user's text as one step of a URL's path."""
    return quote(text, safe="@").replace(".", "%2E")


def model_path(reference: str) -> str:
    return f"/v1/models/{segment(reference)}"


def given(**fields: Any) -> Json:
    """The flags that were set, so that the service's own defaults apply to the rest."""
    return {name: value for name, value in fields.items() if value not in (None, (), {})}


def texts(_context: click.Context, _option: click.Parameter, pairs: Sequence[str]) -> dict[str, list[str]]:
    """Each name's values, from a repeatable NAME=VALUE option."""
    found: dict[str, list[str]] = {}
    for pair in pairs:
        name, equals, value = pair.partition("=")
        if not (name and equals):
            raise click.BadParameter(f"{pair!r} is not NAME=VALUE.")
        found.setdefault(name, []).append(value)
    return found


def settings(context: click.Context, option: click.Parameter, pairs: Sequence[str]) -> Json:
    return {name: _typed(values[-1]) for name, values in texts(context, option, pairs).items()}


def grid(context: click.Context, option: click.Parameter, pairs: Sequence[str]) -> Json:
    listed = {name: ",".join(values) for name, values in texts(context, option, pairs).items()}
    return {name: [_typed(value) for value in values.split(",")] for name, values in listed.items()}


def _typed(text: str) -> Any:
    """A number, JSON, or else the text itself."""
    for read in (json.loads, float):
        try:
            value = read(text)
            json.dumps(value, allow_nan=False)
        except ValueError:
            continue
        return value
    return text


def share(_context: click.Context, _option: click.Parameter, value: float | None) -> float | None:
    if value is not None and not 0 <= value <= 1:  # Unlike `click.FloatRange`, this refuses NaN.
        raise click.BadParameter(f"{value} is not from 0 to 1.")
    return value


as_json = click.option("--json", "as_json", is_flag=True, help="Print the service's reply as JSON.")
limit = click.option(
    "--limit", type=click.IntRange(1, 10_000), default=100, show_default=True, help="The most to list."
)
output = click.option("-o", "--output", type=click.Path(dir_okay=False, path_type=Path), help="The file to write.")
promote = click.option("--promote", is_flag=True, help="Make the new version live.")
threshold = click.option("--threshold", type=float, callback=share, help="Label a row positive above this probability.")
reading = click.option(
    "--read",
    "reading",
    multiple=True,
    callback=texts,
    metavar="NAME=VALUE",
    help="Override how the file is read: delimiter, decimal, encoding, header_row, sheet, types or missing_values.",
)
