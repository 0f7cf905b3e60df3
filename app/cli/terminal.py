"""Writing results to standard output, and remarks to standard error. Users' text cannot steer the terminal."""

import json
import re
import shutil
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any, TypeVar

import click

Json = dict[str, Any]
Result = TypeVar("Result")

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


def warn(resource: Json) -> None:
    for warning in resource["warnings"]:
        click.secho(f"Warning: {printable(warning['message'])}", fg="yellow", err=True)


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


def table(header: Sequence[str], rows: Iterable[Sequence[object]], *, left: int = 1) -> None:
    """The first `left` columns are text, and the rest are aligned as numbers. No cell is ever cut short."""
    from rich.cells import cell_len

    lines = [[printable(figure(cell)) for cell in row] for row in (header, *rows)]
    widths = [max(map(cell_len, column)) for column in zip(*lines, strict=True)]
    for line in lines:
        gaps = [" " * (width - cell_len(cell)) for cell, width in zip(line, widths, strict=True)]
        cells = [cell + gaps[index] if index < left else gaps[index] + cell for index, cell in enumerate(line)]
        click.echo("  ".join(cells).rstrip())


def save(chunks: Iterable[bytes], destination: Path | None) -> None:
    """To a file, or else to standard output. Neither is touched unless the download arrives whole."""
    from tempfile import TemporaryFile

    with TemporaryFile() as whole:
        whole.writelines(chunks)
        whole.seek(0)
        with click.open_file(destination or "-", "wb") as file:
            if file.isatty():
                file.writelines(f"{printable(line.decode(errors='replace').rstrip())}\n".encode() for line in whole)
            else:
                shutil.copyfileobj(whole, file)
