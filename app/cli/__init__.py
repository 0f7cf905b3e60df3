"""The `oddsmith` command. Commands import what they need when they run, so that `--help` answers at once."""

import click

from app.cli import analyse, operate, registry

_SECTIONS = {
    "Fit and predict": analyse.COMMANDS,
    "Look up, promote and move": registry.COMMANDS,
    "Run the service": operate.COMMANDS,
}


class _SectionedGroup(click.Group):
    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for title, commands in _SECTIONS.items():
            with formatter.section(title):
                formatter.write_dl([(str(command.name), command.get_short_help_str(120)) for command in commands])


@click.group(
    cls=_SectionedGroup,
    commands=[command for commands in _SECTIONS.values() for command in commands],
    context_settings={"help_option_names": ["-h", "--help"]},
)
@click.version_option(package_name="oddsmith")
def main() -> None:
    """Turn a table of past cases into a validated, explained, served classifier.

    The first two groups of commands call the service at ODDSMITH_URL (by default http://127.0.0.1:8000), with
    the key in ODDSMITH_API_KEY. A MODEL is name (its live version), name@3, name@latest or name@alias.
    """
