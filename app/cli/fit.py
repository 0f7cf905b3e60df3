"""Commands that look for predictors and make model versions."""

from functools import partial
from typing import Any

import click

from app.cli import options, parsing
from app.cli.calling import connect, dataset_of
from app.cli.parsing import given
from app.cli.reports import evaluations, models, screenings
from app.cli.request_flags import RequestCommand
from app.cli.terminal import Json, note, say, show, warn
from oddsmith import OddsmithError

_VALIDATION_ERRORS = ("too_many_folds", "class_too_small", "class_in_one_fold")


@click.command(cls=RequestCommand, request="app.schemas.screenings:ScreeningRequest", composed=("dataset",))
@click.argument("data")
@click.option("--bins", "binned", multiple=True, metavar="COLUMN", help="Show this column's bins too; repeatable.")
@options.reading
@options.as_json
def screen(data: str, binned: tuple[str, ...], reading: Json, as_json: bool, **fields: Any) -> None:
    """Show how much each column tells of the target, strongest first.

    It also flags leaks, identifiers, codes and sensitive columns. DATA is a file, or the name of a dataset.
    """
    with connect() as client:
        found = client.screen(dataset_of(client, data, reading), **given(**fields))
    if absent := set(binned) - {column["name"] for column in found["columns"]}:
        note(f"{min(absent)!r} was not screened, so it has no bins.")
    show(found, as_json, partial(screenings.screening, binned=binned))


@click.command(cls=RequestCommand, request="app.schemas.models:TrainingRequest", composed=("dataset", "validate"))
@click.argument("data")
@click.option("-n", "--name", help="The model's name.  [default: the dataset's]")
@click.option("-c", "--classifier", help="`oddsmith classifiers` lists them. By default one is chosen for you.")
@click.option("--form", help="What may be chosen for you: scorecard, readable or any.")
@click.option(
    "--set",
    "settings",
    multiple=True,
    callback=parsing.settings,
    metavar="NAME=VALUE",
    help="A classifier's setting, such as k=15.",
)
@click.option(
    "--tune",
    multiple=True,
    callback=parsing.grid,
    metavar="NAME=A,B",
    help="Values to choose among, such as k=5,15,45.",
)
@click.option(
    "--transform",
    "transforms",
    multiple=True,
    callback=parsing.transforms,
    metavar="COLUMN:STEP",
    help="A feature's step: special=-7,-8, clip=0.01,0.99, log, spline=4, cuts=24,36, pool=0.01, "
    "groups=own,parents or monotone=increasing; repeatable.",
)
@click.option("--expand", type=int, metavar="DEGREE", help="Add powers and products of the features.")
@click.option("--select", is_flag=True, help="Keep only the features that add most to each other.")
@click.option("--max-features", type=int, help="Select at most this many.")
@click.option("--keep", multiple=True, help="A feature that selection must keep; repeatable.")
@options.grades
@click.option("--folds", type=click.IntRange(0), help="Of the cross-validation; 0 skips it.  [default: 10]")
@click.option("--holdout", type=float, callback=parsing.share, help="Validate on this share of the rows instead.")
@options.date_column
@options.start
@options.promote
@options.reading
@options.as_json
def train(data: str, name: str | None, reading: Json, as_json: bool, **flags: Any) -> None:
    """Upload a table, fit a model and validate it.

    DATA is a file of any kind that `oddsmith upload` takes, or the name of a dataset. Only --target is needed.
    """
    request = _training_request(**flags)
    with connect() as client:
        dataset = dataset_of(client, data, reading)
        try:
            version = client.train(name or dataset["name"], dataset, **request)
        except OddsmithError as error:
            if "validate" in request and error.code in _VALIDATION_ERRORS:
                error.add_note("No version was kept. --folds sets the folds, and --folds 0 trains without validating.")
            raise
        found = client.evaluation(version["evaluation"]) if version["evaluation"] else None
    show({"model": version, "evaluation": found}, as_json, _trained)


def _training_request(
    *,
    classifier: str | None,
    form: str | None,
    settings: Json,
    tune: Json,
    expand: int | None,
    select: bool,
    max_features: int | None,
    keep: tuple[str, ...],
    folds: int | None,
    holdout: float | None,
    date_column: str | None,
    start: str | None,
    **fields: Any,
) -> Json:
    """Composes the fields that take several flags, or a shorter spelling than JSON."""
    if (settings or tune) and not classifier:
        raise click.UsageError("--set and --tune are for the settings of one --classifier. Name it.")
    request = given(
        **fields,
        classifier=(given(type=classifier or (form and "auto"), form=form) | settings) or None,
        tune={"grid": tune} if tune else None,
        expand=given(degree=expand) or None,
        validate=_validation(folds, holdout, date_column, start, fields["seed"]),
    )
    selection = given(max_features=max_features, keep=keep)
    return request | {"select": selection} if select or selection else request


def _validation(
    folds: int | None, holdout: float | None, date_column: str | None, start: str | None, seed: int | None
) -> Json | None:
    if len(given(folds=folds, holdout=holdout, dated=date_column or start)) > 1 or bool(date_column) != bool(start):
        raise click.UsageError("Give one of --folds, --holdout, and --date-column and --from, which go together.")
    if folds == 1:
        raise click.BadParameter("Give 2 or more, or 0 to skip cross-validation.", param_hint="--folds")
    if date_column:
        return {"type": "out_of_time", "date_column": date_column, "from": start}
    if holdout is not None:
        return given(type="holdout", fraction=holdout, seed=seed)
    return None if folds == 0 else given(type="cross_validation", folds=folds, seed=seed)


def _trained(trained: Json) -> None:
    models.model(trained["model"])
    if trained["evaluation"]:
        evaluations.evaluation(trained["evaluation"])
    else:
        evaluations.training(trained["model"])
    say("")
    models.standing(trained["model"])


@click.command(cls=RequestCommand, request="app.schemas.models:ThresholdRequest")
@click.argument("model")
@options.grades
@options.promote
@options.as_json
def derive(model: str, promote: bool, as_json: bool, **changes: Any) -> None:
    """Keep another threshold, grades or policy as a new version, with no refit."""
    if not given(**changes):
        raise click.UsageError("Give what is to change, such as --threshold, --grades or --policy.")
    with connect() as client:
        show(client.derive(model, promote=promote, **given(**changes)), as_json, _adjusted)


@click.command()
@click.argument("model")
@click.argument("data", required=False)
@click.option("--base-rate", type=float, callback=parsing.share, help="The positive share to assume, in place of DATA.")
@click.option(
    "-m",
    "--method",
    type=click.Choice(["intercept", "logistic"]),
    help="Match DATA's positive share, or fit a slope too.  [default: intercept]",
)
@options.promote
@options.reading
@options.as_json
def calibrate(
    model: str,
    data: str | None,
    base_rate: float | None,
    method: str | None,
    promote: bool,
    reading: Json,
    as_json: bool,
) -> None:
    """Move a model's probabilities to a base rate, or to recent outcomes.

    DATA is a file or a dataset with the model's features and target. The result is a new version.
    """
    if (data is None) == (base_rate is None) or (data is None and (method or reading)):
        raise click.UsageError("Give either DATA, with --method and --read if need be, or --base-rate.")
    with connect() as client:
        version = client.model(model)  # A mistyped name should not cost an upload.
        if data is None:
            how: Json = {"type": "base_rate", "rate": base_rate}
        else:
            how = {"type": method or "intercept", "dataset": dataset_of(client, data, reading)}
        show(client.calibrate(version, how, promote=promote), as_json, _adjusted)


def _adjusted(version: Json) -> None:
    models.decisions(version)
    warn(version)
    models.standing(version)


COMMANDS = [screen, train, derive, calibrate]
