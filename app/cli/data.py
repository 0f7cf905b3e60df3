"""Commands that make and show datasets."""

from pathlib import Path

import click

from app.cli import options, parsing
from app.cli.calling import connect, dataset_of
from app.cli.listing import show_list
from app.cli.reports.datasets import profile
from app.cli.terminal import Json, moment, show
from oddsmith.wire import route


@click.command()
@click.argument("file", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option("-n", "--name", help="The dataset's name.  [default: the file's]")
@options.reading
@options.as_json
def upload(file: Path, name: str | None, reading: Json, as_json: bool) -> None:
    """Store a table, and show how it was read.

    FILE is CSV or other delimited text, a spreadsheet, Parquet, JSON, ARFF, or a SAS, Stata or SPSS file. It
    may be in gzip or zip.
    """
    with connect() as client:
        show(client.upload(file, **{"name": name} | reading), as_json, profile)


@click.command()
@click.argument("data")
@click.option("-n", "--name", required=True, help="The new dataset's name.")
@click.option(
    "-w",
    "--where",
    multiple=True,
    required=True,
    metavar="CONDITION",
    help="Such as 'opened >= 2018-01-01', 'region in north,south' or 'income present'; repeatable.",
)
@options.reading
@options.as_json
def subset(data: str, name: str, where: tuple[str, ...], reading: Json, as_json: bool) -> None:
    """Keep the rows that meet every condition, as a new dataset."""
    with connect() as client:
        parent = dataset_of(client, data, reading)
        conditions = [parsing.condition(text, parent["columns"]) for text in where]
        show(client.subset(parent, name, conditions), as_json, profile)


@click.command()
@click.argument("name", required=False)
@options.limit
@options.as_json
def datasets(name: str | None, limit: int, as_json: bool) -> None:
    """List datasets, newest first, or show one."""

    def row(it: Json) -> list[object]:
        return [it["name"], it["id"], moment(it["created_at"]), it["rows"], len(it["columns"])]

    if name is None:
        show_list(route("datasets"), as_json, ["name", "id", "uploaded", "rows", "columns"], row, left=3, limit=limit)
    else:
        with connect() as client:
            show(client.dataset(name), as_json, profile)


COMMANDS = [upload, subset, datasets]
