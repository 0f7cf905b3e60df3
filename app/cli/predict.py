"""The command that asks a model."""

from pathlib import Path
from typing import Any

import click

from app.cli import options
from app.cli.calling import connect, dataset_of
from app.cli.parsing import given
from app.cli.terminal import Json, save, warn
from oddsmith.wire import route

_DELIMITED = (".csv", ".tsv", ".txt")


@click.command()
@click.argument("model")
@click.argument("data")
@options.output
@options.threshold
@click.option("--keep", multiple=True, help="A column to copy beside the answers; repeatable.")
@click.option("--top", type=int, metavar="N", help="Only the N likeliest positives, in order.")
@click.option("--explain", is_flag=True, default=None, help="Add each row's reasons.")
@click.option("--batch", is_flag=True, help="Score as a job even if nothing above calls for one.")
@options.reading
def predict(
    model: str, data: str, output: Path | None, threshold: float | None, batch: bool, reading: Json, **extras: Any
) -> None:
    """Write a label and probabilities for each row, as CSV.

    DATA is a file, - for CSV on standard input, or the name of a dataset.

    A CSV file is answered in one request, which stores nothing and refuses any faulty row. Other data, and --keep,
    --top and --explain, take a job: it stores the dataset, has no row limit, and marks faulty rows in `error`.
    """
    extras = given(**extras)
    if data == "-" and (batch or extras):
        raise click.UsageError("A job needs a file, not standard input.")
    with connect() as client:
        if batch or extras or not (data == "-" or (data.lower().endswith(_DELIMITED) and Path(data).is_file())):
            client.model(model)  # A mistyped name should not cost an upload.
            request = given(model=model, dataset=dataset_of(client, data, reading)["id"], threshold=threshold, **extras)
            scoring = client.run(route("scorings"), request, "Scoring")
            save(client.download(route("scorings/{}/rows", scoring["id"])), output)
            warn(scoring)
        else:
            with click.open_file(data, "rb") as file:
                rows = file.read()
            query = given(threshold=threshold) | reading
            save([client.exchange(route("models/{}/predict", model), rows, "text/csv", **query)], output)


COMMANDS = [predict]
