"""Commands that list, promote and move what a service holds."""

from pathlib import Path
from typing import get_args

import click

from app.cli import options
from app.cli.calling import connect
from app.cli.listing import show_list
from app.cli.parsing import given
from app.cli.reports import models as report
from app.cli.terminal import Json, moment, note, save, say, show, warn
from oddsmith.sql import Dialect
from oddsmith.wire import route


@click.command()
@click.argument("name", required=False)
@options.limit
@options.as_json
def models(name: str | None, limit: int, as_json: bool) -> None:
    """List models, or one model's versions."""

    def row(it: Json) -> list[object]:
        described = [report.reference(it), ", ".join(it["aliases"]), it["classifier"]["type"], it["target"]]
        return [*described, moment(it["created_at"]), it["rows"], it["live_version"]]

    header = ["version" if name else "newest", "aliases", "classifier", "target", "made", "rows", "live version"]
    if as_json:
        path, query = route("models/{}/versions", name) if name else route("models"), {}
    else:
        path, query = route("model-briefs"), {"name": name.partition("@")[0]} if name else {}
    show_list(path, as_json, header, row, left=5, limit=limit, **query)


@click.command()
@options.limit
@options.as_json
def jobs(limit: int, as_json: bool) -> None:
    """List jobs, newest first."""

    def row(job: Json) -> list[object]:
        status = f"{job['stage'] or 'running'}, {job['progress']:.0%}" if job["status"] == "running" else job["status"]
        error = job["error"]["code"] if job["error"] else ""
        return [job["id"], job["kind"], moment(job["created_at"]), status, ", ".join(job["models"]), error]

    show_list(route("jobs"), as_json, ["id", "kind", "asked", "status", "models", "error"], row, left=6, limit=limit)


@click.command()
@options.as_json
def classifiers(as_json: bool) -> None:
    """List the types of classifier and their settings."""

    def row(it: Json) -> list[object]:
        return [it["type"], it["title"], ", ".join(setting["name"] for setting in it["settings"])]

    show_list(route("classifiers"), as_json, ["type", "method", "settings"], row, left=3)


@click.command()
@click.argument("model")
@options.as_json
def summary(model: str, as_json: bool) -> None:
    """Show what a model fitted."""
    with connect() as client:
        show(client.model(model), as_json, report.model)


@click.command()
@click.argument("model")
@click.option("--alias", default="live", show_default=True, help="The alias to move.")
@options.as_json
def promote(model: str, alias: str, as_json: bool) -> None:
    """Make a version live, or roll back to one.

    MODEL is name@3, name@latest or name@alias.
    """
    if "@" not in model:
        raise click.UsageError(f"Say which version, such as {model + '@2'!r} or {model + '@latest'!r}.")
    with connect() as client:
        version = client.promote(model, alias)
    show(version, as_json, lambda it: say(f"{it['name']}@{alias} is now version {it['version']}."))
    warn(version)


@click.command()
@click.argument("model")
@options.output
@click.option("--sql", "dialect", type=click.Choice(get_args(Dialect)), help="Write a SELECT that scores rows.")
@click.option("--table", help="The table that the SELECT reads.  [default: applicants]")
@click.option("--schema", help="The table's schema.")
@click.option("--prefix", help="Goes before the names of the columns that the SELECT adds.")
@click.option("--card", is_flag=True, help="Write a scorecard's bins and points, as CSV.")
def export(model: str, output: Path | None, dialect: str | None, card: bool, **names: str | None) -> None:
    """Save a version as one file, as SQL, or as its card.

    The file is by default NAME-VERSION.oddsmith. SQL and the card go by default to standard output.
    """
    named = given(**names)
    if (dialect and card) or (named and not dialect):
        raise click.UsageError("Give --sql, with --table, --schema and --prefix if need be, or --card, or neither.")
    with connect() as client:
        if dialect:
            save([client.export_sql(model, dialect, **{"table": "applicants"} | named).encode()], output)
            return
        if card:
            save(client.download(route("models/{}/scorecard.csv", model)), output)
            return
        version = client.model(model)
        reference, kind = report.reference(version), version["classifier"]["type"]
        output = output or Path(Path(f"{version['name']}-{version['version']}.oddsmith").name)
        save(client.download(route("models/{}/export", reference)), output)
        note(f"Saved {reference} as {output}.")
        if any(it["type"] == kind and it["carries_training_rows"] for it in client.classifiers()):
            note(f"Every {kind} model holds training rows. Guard the file as you would the data.")


@click.command("import")
@click.argument("file", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option("-n", "--name", required=True, help="The name to add the version under.")
@options.promote
@options.as_json
def import_(file: Path, name: str, promote: bool, as_json: bool) -> None:
    """Add an exported version to this service."""
    with connect() as client:
        version = client.import_model(file, name, promote=promote)
    show(version, as_json, report.standing)
    warn(version)


COMMANDS = [summary, promote, export, import_, models, jobs, classifiers]
