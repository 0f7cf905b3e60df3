"""Commands that judge models."""

from collections.abc import Callable
from typing import Any

import click

import oddsmith
from app.cli import options, parsing
from app.cli.calling import connect, dataset_of
from app.cli.parsing import given
from app.cli.reports import evaluations, models, replays
from app.cli.request_flags import RequestCommand
from app.cli.terminal import Json, note, say, show

_SETTINGS_BY_METHOD = {
    "cross_validation": {"folds", "repeats", "group_column", "fold_column", "seed"},
    "holdout": {"fraction", "seed"},
    "out_of_time": {"date_column", "from"},
    "leave_one_out": set(),
    "bootstrap": {"samples", "seed"},
    "training": set(),
}


def _method_options(command: Callable[..., None]) -> Callable[..., None]:
    for option in (
        options.as_json,
        options.reading,
        options.by,
        options.start,
        options.date_column,
        click.option("--seed", type=int, help="The same seed draws the same rows."),
        click.option("--samples", type=int, help="Of a bootstrap.  [default: 100]"),
        click.option("--fraction", type=float, callback=parsing.share, help="Of a holdout.  [default: 0.25]"),
        click.option("--fold-column", help="A column whose values are the folds."),
        click.option("--group-column", help="Rows that share a value of this column stay in one fold."),
        click.option("--repeats", type=int, help="Of a cross-validation.  [default: 1]"),
        click.option("--folds", type=int, help="Of a cross-validation.  [default: 10]"),
        click.option("--test", metavar="DATA", help="Judge this file or dataset, in place of resampling."),
        click.option(
            "-m", "--method", type=click.Choice(list(_SETTINGS_BY_METHOD)), help="[default: cross_validation]"
        ),
    ):
        command = option(command)
    return command


def _method(
    client: "oddsmith.Client", method: str | None, test: str | None, reading: Json, start: str | None, **settings: Any
) -> Json:
    settings = given(**settings, **{"from": start})
    if test is not None:
        if method or settings:
            raise click.UsageError("--test takes the place of --method and its settings.")
        return {"type": "test", "dataset": dataset_of(client, test, reading)}
    dating = _SETTINGS_BY_METHOD["out_of_time"]
    method = method or ("out_of_time" if dating & settings.keys() else "cross_validation")
    if stray := given(**settings, read=reading or None).keys() - _SETTINGS_BY_METHOD[method]:
        raise click.UsageError(f"--{min(stray).replace('_', '-')} does not apply to --method {method}.")
    if method == "out_of_time" and dating - settings.keys():
        raise click.UsageError("Out of time needs both --date-column and --from.")
    return {"type": method, **settings}


@click.command()
@click.argument("model")
@options.threshold
@_method_options
def evaluate(model: str, threshold: float | None, by: tuple[str, ...], as_json: bool, **flags: Any) -> None:
    """Estimate how well a model does on rows it has not seen."""
    with connect() as client:
        found = client.evaluate(model, _method(client, **flags), **given(threshold=threshold, by=by))
    show(found, as_json, evaluations.evaluation)


@click.command()
@click.argument("models", nargs=-1, required=True)
@click.option("--metric", help="What to rank by.  [default: auc; above two classes, error]")
@_method_options
def compare(models: tuple[str, ...], metric: str | None, by: tuple[str, ...], as_json: bool, **flags: Any) -> None:
    """Rank models on the same rows and folds."""
    if len(models) < 2:
        raise click.UsageError("Name two models or more, such as risk@1 risk@2.")
    with connect() as client:
        found = client.compare(models, _method(client, **flags), **given(metric=metric, by=by))
    show(found, as_json, evaluations.comparison)


@click.command()
@click.argument("model")
@click.option("--approval-rate", type=float, callback=parsing.share, help="Approve this share of the rows.")
@click.option("--min-sensitivity", type=float, callback=parsing.share, help="Find at least this share of positives.")
@click.option("--min-specificity", type=float, callback=parsing.share, help="Clear at least this share of negatives.")
@click.option("--false-negative-cost", type=float, help="The cost of missing a positive.")
@click.option("--false-positive-cost", type=float, help="The cost of a false alarm.")
@click.option("--evaluation", "evaluation_id", metavar="ID", help="Whose predictions to use.  [default: the newest]")
@options.as_json
def threshold(model: str, evaluation_id: str | None, as_json: bool, **goal: float | None) -> None:
    """Find the threshold for an approval rate, two costs or a required rate."""
    if not given(**goal):
        raise click.UsageError("Give --approval-rate, --min-sensitivity, --min-specificity, or both costs.")
    with connect() as client:
        version = models.reference(client.model(model))
        stored = [it for it in client.evaluations(version) if evaluation_id in (None, it["id"])]
        if not stored:
            which = f"no evaluation {evaluation_id!r}" if evaluation_id else "no evaluation yet"
            raise click.ClickException(f"{version} has {which}. `oddsmith evaluate {version}` makes one.")
        note(f"From the evaluation {stored[0]['id']}: {evaluations.method(stored[0])}.")
        choice = client.threshold(stored[0], **given(**goal))
    show(choice, as_json, evaluations.choice)
    if not as_json:
        say("")
        say(f"To keep it: oddsmith derive {version} --threshold {choice['threshold']!r}")


@click.command(cls=RequestCommand, request="app.schemas.replays:ReplayRequest", composed=("dataset",))
@click.argument("model")
@click.argument("data", required=False)
@click.option("--against", metavar="MODEL", help="The version to hold it against.  [default: its name's live one]")
@options.reading
@options.as_json
def replay(model: str, data: str | None, against: str | None, reading: Json, as_json: bool, **fields: Any) -> None:
    """Decide past applications by two versions, and show who is swapped.

    The rows are those of the decision log, or of DATA: a file or a dataset.
    """
    if reading and data is None:
        raise click.UsageError("--read needs DATA.")
    with connect() as client:
        version = client.model(model)  # A mistyped name should not cost an upload.
        incumbent = client.model(against or version["name"])
        dataset = None if data is None else dataset_of(client, data, reading)
        show(client.replay(version, incumbent, dataset, **given(**fields)), as_json, replays.replay)


COMMANDS = [evaluate, compare, threshold, replay]
