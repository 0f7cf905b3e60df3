"""`oddsmith.Client` as the commands use it: every failure ends the command with a message."""

import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from http import HTTPStatus
from pathlib import Path

import click

import oddsmith
from app.cli.reports import datasets
from app.cli.terminal import Json, note, printable, warn
from oddsmith import OddsmithError, OddsmithWarning

_FAULTS_SHOWN = 10
_INTERRUPTED = 130
_HINTS = {
    "connection_broken": "`oddsmith jobs` shows whether the work went on.",
    "invalid_key": "Check ODDSMITH_API_KEY. `oddsmith keys create` makes a key.",
    "invalid_url": "Check ODDSMITH_URL.",
    "key_required": "This command takes the key from ODDSMITH_API_KEY.",
    "not_oddsmith": "Check ODDSMITH_URL.",
    "unreachable": "Start `oddsmith serve`, or point ODDSMITH_URL at a running service.",
    "would_delete": "On the command line, that is --confirm.",
}
# The service advises routes, where a terminal has commands.
_COMMANDS_BY_ROUTE = {
    "GET /v1/classifiers": "oddsmith classifiers",
    "GET /v1/datasets": "oddsmith datasets",
    "GET /v1/models": "oddsmith models",
    "GET /v1/models/{name}/versions": "oddsmith models NAME",
    "POST /v1/scorings": "oddsmith predict --batch",
    "PUT /v1/models/{name}/log": "oddsmith log start",
}


@contextmanager
def connect() -> Iterator["oddsmith.Client"]:
    try:
        # Each report prints its own warnings, in their place.
        with oddsmith.Client() as client, warnings.catch_warnings(action="ignore", category=OddsmithWarning):
            yield client
    except OddsmithError as error:
        raise click.ClickException("\n".join(map(printable, _explanation(error)))) from None
    except KeyboardInterrupt as interrupt:
        note(" ".join(["Interrupted.", *getattr(interrupt, "__notes__", ())]))
        raise click.exceptions.Exit(_INTERRUPTED) from None
    except UnicodeEncodeError as error:
        raise click.ClickException(
            f"{error.object[error.start : error.end]!a} is not {error.encoding} text. Check the terminal's encoding."
        ) from None
    except BrokenPipeError:
        raise  # Click ends quietly, as `| head` expects.
    except OSError as error:
        raise click.ClickException(str(error)) from None


def dataset_of(client: "oddsmith.Client", data: str, reading: Json) -> Json:
    """The file at this path, once uploaded; or else the dataset with this name or id."""
    if (file := Path(data)).exists() and not file.is_dir():
        dataset = client.upload(file, **reading)
        note(f"Uploaded {dataset['rows']:,} rows as the dataset {dataset['name']}.")
        for line in datasets.reading(dataset):
            note(line)
        warn(dataset)
        return dataset
    if reading:
        raise click.UsageError(f"--read is for a file, and there is no file {data!r}.")
    try:
        return client.dataset(data)
    except OddsmithError as refusal:
        if refusal.status != HTTPStatus.NOT_FOUND or refusal.code == "not_oddsmith":
            raise
        raise click.ClickException(f"There is no file {data!r}, and no dataset of that name.") from None


def _explanation(error: OddsmithError) -> Iterator[str]:
    yield re.sub(r"(GET|POST|PUT) /v1/[\w/{}-]+", _as_command, error.detail)
    if hint := _HINTS.get(error.code):
        yield hint
    faults = [fault for fault in error.errors if "line" in fault]
    if len(faults) > 1:
        for fault in faults[:_FAULTS_SHOWN]:
            place = ", ".join(filter(None, [f"line {fault['line']}", fault.get("column")]))
            yield f"  {place}: {fault['message']}"
    yield from getattr(error, "__notes__", ())


def _as_command(route: re.Match[str]) -> str:
    return f"`{_COMMANDS_BY_ROUTE[route[0]]}`" if route[0] in _COMMANDS_BY_ROUTE else route[0]
