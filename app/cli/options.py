"""Options that several commands share."""

from pathlib import Path

import click

from app.cli import parsing

as_json = click.option("--json", "as_json", is_flag=True, help="Print the service's reply as JSON.")
limit = click.option(
    "--limit", type=click.IntRange(1, 10_000), default=100, show_default=True, help="The most to list."
)
output = click.option("-o", "--output", type=click.Path(dir_okay=False, path_type=Path), help="The file to write.")
promote = click.option("--promote", is_flag=True, help="Make the new version live.")
threshold = click.option(
    "--threshold", type=float, callback=parsing.share, help="Label a row positive above this probability."
)
reading = click.option(
    "--read",
    "reading",
    multiple=True,
    callback=parsing.texts,
    metavar="NAME=VALUE",
    help="Override how the file is read: format, encoding, delimiter, decimal, date_order, two_digit_years, "
    "header_row, sheet, types, missing_values, extra_missing_values or skip_bad_lines; repeatable.",
)
grades = click.option(
    "--grades",
    multiple=True,
    callback=parsing.grades,
    metavar="A=0.02,B=1",
    help="Rating grades, each with its highest probability, rising to 1.",
)
by = click.option(
    "--by",
    multiple=True,
    metavar="COLUMN",
    help="Judge each segment too, such as region or opened:quarter; repeatable.",
)
date_column = click.option("--date-column", help="With --from, validate out of time by this column.")
start = click.option("--from", "start", metavar="DATE", help="Refit on the rows before this date, and judge the rest.")
