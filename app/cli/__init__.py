"""The `oddsmith` command. Commands import what they need when they run, so that `--help` answers at once."""

import click

from app.cli import operate


@click.group(commands=[*operate.COMMANDS], context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="oddsmith")
def main() -> None:
    """Turn a table of past cases into a validated, explained, served classifier."""
