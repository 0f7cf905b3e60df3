"""Commands that follow a live model: its decision log, late outcomes, and monitoring."""

from typing import Any

import click

from app.cli import options
from app.cli.calling import connect, dataset_of
from app.cli.parsing import given
from app.cli.reports import datasets, monitoring
from app.cli.terminal import Json, say, show

_start = click.option("--from", "start", metavar="DATE", help="The first day or moment of the log to take, in UTC.")
_end = click.option("--to", "end", metavar="DATE", help="The last one to take.")


@click.group()
def log() -> None:
    """Record a model's decisions, look one up, or erase one."""


@log.command("start")
@click.argument("name")
@click.option("--id-column", required=True, help="The column that identifies a case, such as application.")
@click.option("--retention-days", type=float, help="Remove entries that are older than this.  [default: never]")
@click.option(
    "--keep", multiple=True, metavar="COLUMN", help="A further column to record where it is sent; repeatable."
)
@click.option("--confirm", is_flag=True, default=None, help="Accept that this retention removes entries now.")
@options.as_json
def start_log(name: str, as_json: bool, **settings: Any) -> None:
    """From now on, record each row that a version of NAME answers."""
    with connect() as client:
        show(client.start_log(name, **given(**settings)), as_json, monitoring.log)


@log.command("stop")
@click.argument("name")
def stop_log(name: str) -> None:
    """Stop recording, and keep what is recorded."""
    with connect() as client:
        client.stop_log(name)
    say(f"Decisions of {name} are no longer recorded. Those that were are kept.")


@log.command("show")
@click.argument("name")
@click.argument("case_id", metavar="[ID]", required=False)
@options.as_json
def show_log(name: str, case_id: str | None, as_json: bool) -> None:
    """Show the log's settings and size, or what was decided for one ID."""
    with connect() as client:
        if case_id is None:
            show(client.log(name), as_json, monitoring.log)
        else:
            show(client.decisions(name, case_id), as_json, monitoring.decisions)


@log.command()
@click.argument("name")
@click.argument("case_id", metavar="ID")
def erase(name: str, case_id: str) -> None:
    """Remove one ID's decisions and outcome, for good."""
    with connect() as client:
        client.erase(name, case_id)
        say(f"{case_id} is erased from the log of {name}. Backups made earlier still hold it.")
        monitoring.holders(client.holders(name, case_id))


@click.command()
@click.argument("name")
@click.argument("data")
@options.reading
@options.as_json
def outcomes(name: str, data: str, reading: Json, as_json: bool) -> None:
    """Record what came true for logged decisions.

    DATA is a file or a dataset with the log's id column and the model's target.
    """
    with connect() as client:
        if client.log(name)["id_column"] is None:  # Known before the upload, which would otherwise be kept for nothing.
            raise click.ClickException(f"{name} has no decision log to hold outcomes. `oddsmith log start` makes one.")
        show(client.add_outcomes(name, dataset=dataset_of(client, data, reading)), as_json, monitoring.outcomes)


@click.command()
@click.argument("model")
@click.option("-n", "--name", required=True, help="The new dataset's name.")
@_start
@_end
@options.as_json
def snapshot(model: str, name: str, start: str | None, end: str | None, as_json: bool) -> None:
    """Make a dataset of the log, to evaluate, calibrate or train on."""
    with connect() as client:
        show(client.snapshot(model, name, start=start, end=end), as_json, datasets.profile)


@click.command()
@click.argument("model")
@click.argument("data", required=False)
@click.option(
    "--period", type=click.Choice(["day", "week", "month", "quarter", "year"]), default="month", show_default=True
)
@click.option("--date-column", help="DATA's column of dates.")
@_start
@_end
@options.reading
@options.as_json
def monitor(model: str, data: str | None, period: str, reading: Json, as_json: bool, **which: str | None) -> None:
    """Show stability and accuracy by period.

    The rows are those of the decision log, or of DATA: a file or a dataset with dates.
    """
    if (data is None) != (which["date_column"] is None) or (data is None and reading):
        raise click.UsageError("DATA needs --date-column, and --date-column and --read need DATA.")
    with connect() as client:
        client.model(model)  # A mistyped name should not cost an upload.
        dataset = None if data is None else dataset_of(client, data, reading)
        show(client.monitor(model, period, dataset, **which), as_json, monitoring.report)


@click.command()
@click.argument("model")
@click.argument("data")
@options.reading
@options.as_json
def drift(model: str, data: str, reading: Json, as_json: bool) -> None:
    """Show how far a table has moved from a model's training rows."""
    with connect() as client:
        show(client.check_drift(client.model(model), dataset_of(client, data, reading)), as_json, monitoring.drift)


COMMANDS = [log, outcomes, snapshot, monitor, drift]
