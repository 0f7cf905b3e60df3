"""Commands that run on the service's own machine, against its store."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING

import click

from app import heap
from app.cli import parsing
from app.cli.terminal import note

if TYPE_CHECKING:
    from app.cli.on_store import Operator
    from app.settings import Settings

_FOLDER = click.Path(file_okay=False, path_type=Path)
_store_option = click.option("--store", type=_FOLDER, help="The store folder.  [default: models_store]")


@click.command()
@click.option("--host", help="The address to listen on.  [default: 127.0.0.1]")
@click.option("--port", type=int, help="The port to listen on.  [default: 8000]")
@_store_option
@click.option("--workers", type=int, help="API processes.  [default: 1]")
@click.option("--example", is_flag=True, default=None, help="Load the Default data and train default-risk, if absent.")
@click.option("--job-worker/--no-job-worker", default=None, help="Run a job worker too.  [default: yes]")
@click.option("--allow-unauthenticated", is_flag=True, default=None, help="Serve beyond loopback without API keys.")
def serve(**flags: object) -> None:
    """Start the API and a job worker.

    Every setting is also an ODDSMITH_* variable.
    """
    with _configured(**flags) as settings:
        with heap.permanent():
            from app.serve import serve

        serve(settings)


@click.command()
@_store_option
def worker(store: Path | None) -> None:
    """Start one more job worker."""
    with _configured(store=store) as settings:
        with heap.permanent():
            from app.serve import work

        work(settings)


@click.group()
def keys() -> None:
    """Create, list and revoke API keys."""


@keys.command("create")
@click.argument("name")
@click.option("--role", type=click.Choice(["predict", "analyst", "admin"]), required=True, help="What it may do.")
@click.option(
    "--only",
    multiple=True,
    metavar="PATTERN",
    help="Confine it to models and datasets with such names, as in 'cards-*'; repeatable.",
)
@click.option("--expires", callback=parsing.deadline, metavar="DATE", help="Its last day, or an ISO moment, in UTC.")
@click.option("--if-first", is_flag=True, help="Do nothing if any key has been made before.")
@_store_option
def create_key(
    name: str, role: str, only: tuple[str, ...], expires: datetime | None, if_first: bool, store: Path | None
) -> None:
    """Print a new key, which is shown only this once. From then on, every caller needs a key."""
    with _operator(store) as operator:
        if not (if_first and operator.has_made_keys()):
            click.echo(operator.create_key(name, role, only, expires))
    if expires and expires < datetime.now(UTC):
        note("That date has passed, so this key will be refused.")


@keys.command("list")
@_store_option
def list_keys(store: Path | None) -> None:
    """List keys' names, roles and limits."""
    with _operator(store) as operator:
        for line in operator.describe_keys():
            click.echo(line)


@keys.command("revoke")
@click.argument("name")
@_store_option
def revoke_key(name: str, store: Path | None) -> None:
    """Revoke a key, and the browser sign-ins made with it."""
    with _operator(store) as operator:
        operator.revoke_key(name)


@click.command()
@click.argument("destination", type=_FOLDER)
@_store_option
def backup(destination: Path, store: Path | None) -> None:
    """Copy a store, even a live one, to a new folder that `serve --store` can open."""
    with _operator(store) as operator:
        operator.back_up(destination)
    click.echo(f"Backed up to {destination}")


@click.command()
@click.argument("source", type=_FOLDER)
@_store_option
def restore(source: Path, store: Path | None) -> None:
    """Copy a backup into an empty store, on SQLite or PostgreSQL."""
    with _operator(store) as operator:
        operator.restore(source)
    click.echo(f"Restored to {operator.settings.store}")


@click.command()
@click.option("--force", is_flag=True, help="Even if another program, such as a pooler, is connected to the database.")
@_store_option
def migrate(force: bool, store: Path | None) -> None:
    """Bring an older release's store to this one's format, for good.

    Make a backup and stop the older release first. `serve` and `worker` migrate too; no other command does.
    """
    with _operator(store) as operator:
        click.echo(operator.migrate(force=force))


COMMANDS = [serve, worker, keys, backup, restore, migrate]


@contextmanager
def _configured(**flags: object) -> Iterator["Settings"]:
    """Flags go into the environment, where every process that is started from here finds them."""
    from pydantic import ValidationError

    from app.logs import configure_logs
    from app.settings import ENVIRONMENT_PREFIX, Settings

    os.environ |= {ENVIRONMENT_PREFIX + name.upper(): str(value) for name, value in flags.items() if value is not None}
    # Before NumPy loads. Work is spread over the cores by the service itself, and BLAS's threads would fight it.
    for variable in ("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS", "MKL_NUM_THREADS"):
        os.environ.setdefault(variable, "1")
    try:
        settings = Settings()
    except ValidationError as error:
        causes = (f"{ENVIRONMENT_PREFIX}{str(fault['loc'][0]).upper()}: {fault['msg']}." for fault in error.errors())
        raise click.ClickException(" ".join(causes)) from None
    configure_logs(settings.log_level)
    try:
        yield settings
    except OSError as error:
        raise click.ClickException(str(error)) from None
    except Exception as error:
        from app.storage.failures import explain_failure

        # The operator may see the database driver's own words, which a caller may not.
        cause = f" ({str(error.orig).splitlines()[0]})" if hasattr(error, "orig") else ""
        raise click.ClickException(explain_failure(error).detail + cause) from None


@contextmanager
def _operator(store: Path | None) -> Iterator["Operator"]:
    with _configured(store=store) as settings:
        from app.cli.on_store import Operator

        yield Operator(settings)
