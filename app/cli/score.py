"""The command that scores a file with an exported model, and no service."""

import zlib
from collections import Counter
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryFile
from typing import TYPE_CHECKING, Any, BinaryIO

import click

from app.cli import options
from app.cli.terminal import Json, note, printable, save

if TYPE_CHECKING:
    import polars as pl

    from oddsmith.offline import Scored
    from oddsmith.tabular.options import ReadOptions

_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)
_CHUNK_BYTES = 2**20
_FINDINGS = {
    "faulty": "could not be scored. The `error` column says why.",
    "outside_range": "have a number outside the training range, where the model is extrapolating.",
    "unseen": "have a level that training never had. The `unseen` column says which.",
}


@click.command()
@click.argument("model", metavar="MODEL.oddsmith", type=_FILE)
@click.argument("file", type=_FILE)
@options.output
@options.threshold
@click.option("--keep", multiple=True, help="A column to copy beside the answers; repeatable.")
@click.option("--explain", is_flag=True, help="Add each row's reasons.")
@options.reading
def score(model: Path, file: Path, output: Path | None, reading: Json, **asked: Any) -> None:
    """Score a CSV or Parquet file of any size with an exported model, and no service.

    The answers are CSV, or Parquet if the output's name ends in .parquet. A faulty row is marked in `error`.
    """
    from oddsmith import offline
    from oddsmith.errors import OddsmithError
    from oddsmith.scoring.model_file.manifest import load_plan

    if output and output.exists() and any(map(output.samefile, (model, file))):
        raise click.UsageError("The output would overwrite an input. Give it another name.")
    write = offline.write_parquet if output and output.suffix.lower() == ".parquet" else offline.write_csv
    counts = Counter[str]()
    try:
        blocks = offline.score_file(load_plan(model.read_bytes()), file, _read_options(reading), **asked)
        with _scratch_for(output) as answers:
            write(_with_progress(blocks, counts), answers)
            answers.seek(0)
            save(iter(partial(answers.read, _CHUNK_BYTES), b""), output)
    except BrokenPipeError:
        raise  # Click ends quietly, as `| head` expects.
    except (OddsmithError, OSError, EOFError, zlib.error) as error:
        raise click.ClickException(printable(error)) from None
    note(f"Scored {counts['rows'] - counts['faulty']:,} rows.")
    for key, finding in _FINDINGS.items():
        if counts[key]:
            note(f"Warning: {counts[key]:,} rows {finding}")


def _scratch_for(output: Path | None) -> BinaryIO:
    """Beside the output, so that a folder that is absent or read-only is found before the work."""
    return TemporaryFile(dir=output.parent if output and not output.exists() else None)


def _read_options(reading: Json) -> "ReadOptions":
    from pydantic import ValidationError

    from oddsmith.tabular.options import ReadOptions

    if unused := sorted({"sheet", "types", "skip_bad_lines"} & set(reading)):
        raise click.UsageError(f"--read {unused[0]} is only for an upload.")
    lists = {name: [value] for name, value in reading.items() if name.endswith("_values") and isinstance(value, str)}
    try:
        return ReadOptions.model_validate(reading | lists)
    except ValidationError as error:
        (fault, *_) = error.errors()
        raise click.UsageError(printable(f"--read {fault['loc'][0]}: {fault['msg']}")) from None


def _with_progress(blocks: Iterator["Scored"], counts: Counter[str]) -> Iterator["pl.DataFrame"]:
    from rich.console import Console
    from rich.progress import Progress

    console = Console(stderr=True)
    with Progress(console=console, transient=True, disable=not console.is_terminal) as bar:
        task = bar.add_task("Scoring", total=1)
        for block in blocks:
            counts.update(block.counts)
            bar.update(task, completed=block.share, description=f"Scoring: {counts['rows']:,} rows")
            yield block.frame


COMMANDS = [score]
