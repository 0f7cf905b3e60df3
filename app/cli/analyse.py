"""Commands that fit models, judge them and ask them."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from app.cli import options, reports
from app.cli.options import connect, given, model_path
from app.cli.terminal import Json, note, save, say, show, warn

if TYPE_CHECKING:
    from app.cli.client import Client

_SETTINGS_BY_METHOD = {
    "cross_validation": {"folds", "repeats", "group_column", "fold_column", "seed"},
    "holdout": {"fraction", "seed"},
    "leave_one_out": set(),
    "bootstrap": {"samples", "seed"},
    "training": set(),
}
_DELIMITED = (".csv", ".tsv", ".txt")


@click.command()
@click.argument("data")
@click.option("-t", "--target", required=True, help="The column to predict.")
@click.option("-n", "--name", help="The model's name.  [default: the dataset's]")
@click.option(
    "-f", "--feature", "features", multiple=True, help="A column to predict from; repeatable.  [default: all]"
)
@click.option("--categorical", multiple=True, help="A numeric column to treat as levels; repeatable.")
@click.option("-c", "--classifier", default="logistic", show_default=True, help="`oddsmith classifiers` lists them.")
@click.option(
    "--set",
    "settings",
    multiple=True,
    callback=options.settings,
    metavar="NAME=VALUE",
    help="A classifier's setting, such as k=15.",
)
@click.option(
    "--tune",
    multiple=True,
    callback=options.grid,
    metavar="NAME=A,B",
    help="Values to choose among, such as k=5,15,45.",
)
@click.option("--expand", type=int, metavar="DEGREE", help="Add powers and products of the features.")
@click.option("--missing", type=click.Choice(["drop", "impute", "error"]), help="For incomplete rows.  [default: drop]")
@click.option("--standardize/--no-standardize", default=None, help="Scale numeric features.  [default: by classifier]")
@click.option("--positive-class", help="Whose probability is reported.  [default: the last]")
@options.threshold
@click.option(
    "--folds", type=click.IntRange(0), default=10, show_default=True, help="Of the cross-validation; 0 skips it."
)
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
    folds: int,
    reading: Json,
    as_json: bool,
    **recipe: Any,
) -> None:
    """Upload a table, fit a model and cross-validate it.

    DATA is a file (CSV, TSV, xlsx, Parquet or JSON), or the name of a dataset.
    """
    if folds == 1:
        raise click.BadParameter("Give 2 or more, or 0 to skip cross-validation.", param_hint="--folds")
    recipe |= {"classifier": {**settings, "type": classifier}, "tune": tune and {"grid": tune}}
    with connect() as client:
        dataset = client.dataset(data, reading)
        request = given(**recipe, expand=None if expand is None else {"degree": expand})
        version = client.run(
            "Training", "/v1/models", request | {"name": name or dataset["name"], "dataset": dataset["id"]}
        )
        found, reference = None, reports.reference(version)
        if not as_json:
            reports.model(version)
        try:
            if folds:
                method = {"type": "cross_validation", "folds": folds, "seed": recipe["seed"]}
                found = client.run("Cross-validating", "/v1/evaluations", {"model": reference, "method": method})
        except (click.ClickException, click.exceptions.Exit):
            note(f"{reference} was trained and is kept, but it was not cross-validated.")
            raise
    show({"model": version, "evaluation": found}, as_json, _judgement)


def _judgement(trained: Json) -> None:
    if trained["evaluation"]:
        reports.evaluation(trained["evaluation"])
    else:
        reports.training(trained["model"])
    say("")
    reports.standing(trained["model"])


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
    with connect() as client:
        if data == "-" and (batch or extras):
            raise click.UsageError("A job needs a file, not standard input.")
        if batch or extras or not (data == "-" or (data.lower().endswith(_DELIMITED) and Path(data).is_file())):
            client.call("GET", model_path(model))  # A mistyped name should not cost an upload.
            request = given(model=model, dataset=client.dataset(data, reading)["id"], threshold=threshold, **extras)
            scoring = client.run("Scoring", "/v1/scorings", request)
            save(client.download("GET", f"/v1/scorings/{scoring['id']}/rows"), output)
            warn(scoring)
        else:
            with click.open_file(data, "rb") as file:
                asked = {"content": file.read(), "params": given(threshold=threshold) | reading}
            path = f"{model_path(model)}/predict"
            save(client.download("POST", path, headers={"Content-Type": "text/csv"}, **asked), output)


def _method_options(command: Callable[..., None]) -> Callable[..., None]:
    for option in (
        options.as_json,
        options.reading,
        click.option("--seed", type=int, help="The same seed draws the same rows."),
        click.option("--samples", type=int, help="Of a bootstrap.  [default: 100]"),
        click.option("--fraction", type=float, callback=options.share, help="Of a holdout.  [default: 0.25]"),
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


def _method(client: "Client", method: str | None, test: str | None, reading: Json, **settings: Any) -> Json:
    settings = given(**settings)
    if test is not None:
        if method or settings:
            raise click.UsageError("--test takes the place of --method and its settings.")
        return {"type": "test", "dataset": client.dataset(test, reading)["id"]}
    method = method or "cross_validation"
    if stray := given(**settings, read=reading).keys() - _SETTINGS_BY_METHOD[method]:
        raise click.UsageError(f"--{min(stray).replace('_', '-')} does not apply to --method {method}.")
    return {"type": method, **settings}


@click.command()
@click.argument("model")
@options.threshold
@_method_options
def evaluate(model: str, threshold: float | None, as_json: bool, **flags: Any) -> None:
    """Estimate how well a model does on rows it has not seen."""
    with connect() as client:
        request = given(model=model, threshold=threshold, method=_method(client, **flags))
        show(client.run("Evaluating", "/v1/evaluations", request), as_json, reports.evaluation)


@click.command()
@click.argument("models", nargs=-1, required=True)
@click.option("--metric", help="What to rank by.  [default: auc; above two classes, error]")
@_method_options
def compare(models: tuple[str, ...], metric: str | None, as_json: bool, **flags: Any) -> None:
    """Rank models on the same rows and folds."""
    if len(models) < 2:
        raise click.UsageError("Name two models or more, such as risk@1 risk@2.")
    with connect() as client:
        request = given(models=models, metric=metric, method=_method(client, **flags))
        show(client.run("Comparing", "/v1/comparisons", request), as_json, reports.comparison)


COMMANDS = [train, evaluate, compare, predict]
