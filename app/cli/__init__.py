"""The `oddsmith` command. Heavy libraries load when a command runs, so that `--help` answers at once."""

import click

from app.cli import data, fit, judge, operate, predict, registry, score, watch

_SECTIONS = {
    "Bring data": data.COMMANDS,
    "Fit, judge and predict": [*fit.COMMANDS, *judge.COMMANDS, *predict.COMMANDS],
    "Look up, promote and move": registry.COMMANDS,
    "Follow a live model": watch.COMMANDS,
    "Work with no service": score.COMMANDS,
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

    All but the last two groups of commands call the service at ODDSMITH_URL (by default http://127.0.0.1:8000), with
    the key in ODDSMITH_API_KEY. A MODEL is name (its live version), name@3, name@latest or name@alias.
    """
