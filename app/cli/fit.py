"""Commands that make model versions."""

from typing import Any

import click

from app.cli import options, parsing
from app.cli.calling import connect, dataset_of
from app.cli.parsing import given
from app.cli.reports import evaluations, models
from app.cli.terminal import Json, say, show, warn
from oddsmith import OddsmithError

_FOLDS = 10
_VALIDATION_ERRORS = ("too_many_folds", "class_too_small", "class_in_one_fold")


@click.command()
@click.argument("data")
@click.option("-t", "--target", required=True, help="The column to predict.")
@click.option("-n", "--name", help="The model's name.  [default: the dataset's]")
@click.option(
    "-f", "--feature", "features", multiple=True, help="A column to predict from; repeatable.  [default: all]"
)
@click.option("-x", "--exclude", multiple=True, help="A column to leave out of the default features; repeatable.")
@click.option("--protected", multiple=True, help="A column to judge by, and never to predict from; repeatable.")
@click.option("--categorical", multiple=True, help="A numeric column to treat as levels; repeatable.")
@click.option("--weight-column", help="A column of sampling weights.")
@click.option("-c", "--classifier", default="logistic", show_default=True, help="`oddsmith classifiers` lists them.")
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
    help="A feature's step: special=-7,-8, clip=0.01,0.99, log, spline=4, cuts=24,36, pool=0.01 or "
    "monotone=increasing; repeatable.",
)
@click.option("--expand", type=int, metavar="DEGREE", help="Add powers and products of the features.")
@click.option(
    "--missing",
    type=click.Choice(["drop", "impute", "indicate", "error"]),
    help="For incomplete rows.  [default: by classifier]",
)
@click.option(
    "--unseen", type=click.Choice(["error", "average"]), help="For a new level when scoring.  [default: by classifier]"
)
@click.option("--standardize/--no-standardize", default=None, help="Scale numeric features.  [default: by classifier]")
@click.option("--positive-class", help="Whose probability is reported.  [default: the last]")
@options.threshold
@options.grades
@click.option("--folds", type=click.IntRange(0), help=f"Of the cross-validation; 0 skips it.  [default: {_FOLDS}]")
@options.date_column
@options.start
@click.option("--seed", type=int, default=0, help="The same seed gives the same numbers.")
@options.promote
@options.reading
@options.as_json
def train(
    data: str,
    name: str | None,
    classifier: str,
    settings: Json,
    tune: Json,
    expand: int | None,
    folds: int | None,
    date_column: str | None,
    start: str | None,
    reading: Json,
    as_json: bool,
    **recipe: Any,
) -> None:
    """Upload a table, fit a model and validate it.

    DATA is a file of any kind that `oddsmith upload` takes, or the name of a dataset.
    """
    validation = _validation(folds, date_column, start, recipe["seed"])
    recipe |= {
        "classifier": {**settings, "type": classifier},
        "tune": tune and {"grid": tune},
        "expand": None if expand is None else {"degree": expand},
    }
    with connect() as client:
        dataset = dataset_of(client, data, reading)
        try:
            version = client.train(name or dataset["name"], dataset, **given(**recipe, validate=validation))
        except OddsmithError as error:
            if validation and error.code in _VALIDATION_ERRORS:
                error.add_note("No version was kept. --folds sets the folds, and --folds 0 trains without validating.")
            raise
        found = client.evaluation(version["evaluation"]) if validation else None
    show({"model": version, "evaluation": found}, as_json, _trained)


def _validation(folds: int | None, date_column: str | None, start: str | None, seed: int) -> Json | None:
    if date_column or start:
        if not (date_column and start) or folds is not None:
            raise click.UsageError("--date-column and --from go together, and take the place of --folds.")
        return {"type": "out_of_time", "date_column": date_column, "from": start}
    if folds == 1:
        raise click.BadParameter("Give 2 or more, or 0 to skip cross-validation.", param_hint="--folds")
    return None if folds == 0 else {"type": "cross_validation", "folds": folds or _FOLDS, "seed": seed}


def _trained(trained: Json) -> None:
    models.model(trained["model"])
    if trained["evaluation"]:
        evaluations.evaluation(trained["evaluation"])
    else:
        evaluations.training(trained["model"])
    say("")
    models.standing(trained["model"])


@click.command()
@click.argument("model")
@options.threshold
@options.grades
@options.promote
@options.as_json
def derive(model: str, promote: bool, as_json: bool, **changes: Any) -> None:
    """Keep another threshold or grades as a new version, with no refit."""
    if not given(**changes):
        raise click.UsageError("Give --threshold, --grades or both.")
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


COMMANDS = [train, derive, calibrate]
