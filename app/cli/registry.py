"""Commands that list, promote and move what a service holds."""

from collections.abc import Callable
from datetime import datetime
from pathlib import Path

import click

from app.cli import options, reports
from app.cli.options import connect, model_path
from app.cli.terminal import Json, note, save, say, show, table


@click.command()
@options.limit
@options.as_json
def datasets(limit: int, as_json: bool) -> None:
    """List uploaded datasets, newest first."""
    header = ["name", "id", "uploaded", "rows", "columns"]
    _list(
        "/v1/datasets",
        limit,
        as_json,
        header,
        lambda it: [it["name"], it["id"], _when(it), it["rows"], len(it["columns"])],
        left=3,
    )


@click.command()
@click.argument("name", required=False)
@options.limit
@options.as_json
def models(name: str | None, limit: int, as_json: bool) -> None:
    """List models, or one model's versions."""

    def row(it: Json) -> list[object]:
        described = [reports.reference(it), ", ".join(it["aliases"]), it["classifier"]["type"], it["target"], _when(it)]
        return [*described, it["rows"], it["live_version"]]

    header = ["version" if name else "newest", "aliases", "classifier", "target", "made", "rows", "live version"]
    _list(f"{model_path(name)}/versions" if name else "/v1/models", limit, as_json, header, row, left=5)


@click.command()
@options.limit
@options.as_json
def jobs(limit: int, as_json: bool) -> None:
    """List jobs, newest first."""

    def row(job: Json) -> list[object]:
        status = f"running, {job['progress']:.0%}" if job["status"] == "running" else job["status"]
        return [job["id"], job["kind"], _when(job), status, job["error"]["code"] if job["error"] else ""]

    _list("/v1/jobs", limit, as_json, ["id", "kind", "asked", "status", "error"], row, left=5)


@click.command()
@options.as_json
def classifiers(as_json: bool) -> None:
    """List the types of classifier and their settings."""

    def row(it: Json) -> list[object]:
        return [it["type"], it["title"], ", ".join(setting["name"] for setting in it["settings"])]

    _list("/v1/classifiers", 100, as_json, ["type", "method", "settings"], row, left=3)


@click.command()
@click.argument("model")
@options.as_json
def summary(model: str, as_json: bool) -> None:
    """Show what a model fitted."""
    with connect() as client:
        show(client.call("GET", model_path(model)), as_json, reports.model)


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
        version = client.call("GET", model_path(model))
        path = f"{model_path(version['name'])}/aliases/{options.segment(alias)}"
        version = client.call("PUT", path, json={"version": version["version"]})
    show(version, as_json, lambda it: say(f"{it['name']}@{alias} is now version {it['version']}."))


@click.command()
@click.argument("model")
@options.output
def export(model: str, output: Path | None) -> None:
    """Save a version as one file, by default NAME-VERSION.oddsmith."""
    with connect() as client:
        version = client.call("GET", model_path(model))
        reference, kind = reports.reference(version), version["classifier"]["type"]
        output = output or Path(Path(f"{version['name']}-{version['version']}.oddsmith").name)
        save(client.download("GET", f"{model_path(reference)}/export"), output)
        note(f"Saved {reference} as {output}.")
        if any(it["type"] == kind and it["carries_training_rows"] for it in client.items("/v1/classifiers", 100)):
            note(f"Every {kind} model holds training rows. Guard the file as you would the data.")


@click.command("import")
@click.argument("file", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option("-n", "--name", required=True, help="The name to add the version under.")
@options.promote
@options.as_json
def import_(file: Path, name: str, promote: bool, as_json: bool) -> None:
    """Add an exported version to this service."""
    with connect() as client:
        version = client.upload("/v1/model-imports", file, {"name": name, "promote": promote})
    show(version, as_json, reports.standing)


COMMANDS = [summary, promote, export, import_, datasets, models, jobs, classifiers]


def _list(
    path: str, limit: int, as_json: bool, header: list[str], row: Callable[[Json], list[object]], *, left: int
) -> None:
    with connect() as client:
        show(client.items(path, limit), as_json, lambda items: table(header, map(row, items), left=left))


def _when(resource: Json) -> str:
    return f"{datetime.fromisoformat(resource['created_at']).astimezone():%Y-%m-%d %H:%M}"
