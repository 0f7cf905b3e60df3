"""Writing results to standard output, and remarks to standard error. Users' text cannot steer the terminal."""

import json
import re
import shutil
from collections.abc import Callable, Iterable, Sequence
from datetime import datetime
from pathlib import Path
from tempfile import TemporaryFile
from typing import Any, TypeVar

import click

Json = dict[str, Any]
Result = TypeVar("Result")

_NEVER_CUT_SHORT = 1_000_000
_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def printable(text: object) -> str:
    return _CONTROL.sub(lambda found: ascii(found[0])[1:-1], str(text))


def show(result: Result, as_json: bool, describe: Callable[[Result], None]) -> None:
    if as_json:
        click.echo(json.dumps(result, indent=2))
    else:
        describe(result)


def say(text: str) -> None:
    click.echo(printable(text))


def heading(text: str) -> None:
    click.secho(f"\n{printable(text)}", bold=True)


def note(text: str) -> None:
    click.echo(printable(text), err=True)


def warn(resource: Json, about: str = "") -> None:
    """Prints each warning once in a command, although a model and its evaluation may both carry it."""
    subject = f" on {about}" if about else ""
    printed = click.get_current_context().meta.setdefault("warnings", set())
    for line in (f"Warning{subject}: {warning['message']}" for warning in resource["warnings"]):
        if line not in printed:
            printed.add(line)
            click.secho(printable(line), fg="yellow", err=True)


def figure(value: object) -> str:
    match value:
        case None:
            return "-"
        case bool():
            return "yes" if value else "no"
        case int():
            return f"{value:,}"
        case float():
            return f"{value:,.1f}" if 1000 <= abs(value) < 1e9 else f"{value:.4g}"
        case dict():
            return ", ".join(f"{name} {figure(part)}" for name, part in value.items())
    return str(value)


def fixed(value: float | None, places: int = 4) -> str | None:
    return None if value is None else f"{value:.{places}f}"


def percent(share: float | None) -> str | None:
    return None if share is None else f"{share:.1%}"


def moment(timestamp: str) -> str:
    return f"{datetime.fromisoformat(timestamp).astimezone():%Y-%m-%d %H:%M}"


def table(header: Sequence[str], rows: Iterable[Sequence[object]], *, left: int = 1) -> None:
    """The first `left` columns and any without a name are text, and the rest are aligned as numbers."""
    from rich.console import Console  # Only now, to keep `--help` quick.
    from rich.table import Table

    grid = Table(box=None, pad_edge=False)
    for index, name in enumerate(header):
        grid.add_column(printable(name), justify="right" if name and index >= left else "left")
    for row in rows:
        grid.add_row(*(printable(figure(cell)) for cell in row))
    console = Console(width=_NEVER_CUT_SHORT, markup=False, emoji=False, highlight=False, color_system=None)
    with console.capture() as drawn:
        console.print(grid)
    click.echo("\n".join(line.rstrip() for line in drawn.get().splitlines()))


def save(chunks: Iterable[bytes], destination: Path | None) -> None:
    """To a file, or else to standard output. Neither is touched unless the download arrives whole."""
    with TemporaryFile() as whole:
        whole.writelines(chunks)
        whole.seek(0)
        with click.open_file(destination or "-", "wb") as file:
            if file.isatty():
                file.writelines(f"{printable(line.decode(errors='replace').rstrip())}\n".encode() for line in whole)
            else:
                shutil.copyfileobj(whole, file)
