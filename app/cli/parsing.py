"""Turning flags' text into the fields of a request."""

import json
import re
import tomllib
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, date, datetime, time
from pathlib import Path
from typing import Any

import click

from app.cli.terminal import Json

_TRANSFORM = re.compile(r"(?s)(.+):([a-z_]+)(?:=(.*))?")
_COMPARISON = re.compile(r"(?s)\s*(<=|>=|!=|==?|<|>)\s*(.+)|\s+(in)\s+(.+)|\s+(missing|present)\s*")


def given(**fields: Any) -> Json:
    """The flags that were set, so that the service's own defaults apply to the rest."""
    return {name: value for name, value in fields.items() if value not in (None, ())}


def texts(_context: click.Context, _option: click.Parameter, pairs: Sequence[str]) -> dict[str, list[str]]:
    """Each name's values, from a repeatable NAME=VALUE option."""
    found: dict[str, list[str]] = {}
    for pair in pairs:
        name, equals, value = pair.partition("=")
        if not (name and equals):
            raise click.BadParameter(f"{pair!r} is not NAME=VALUE.")
        found.setdefault(name, []).append(value)
    return found


def named_texts(context: click.Context, option: click.Parameter, pairs: Sequence[str]) -> Json | None:
    """From `burden = 12 * instalment / income`."""
    found = {name.strip(): values[0].strip() for name, values in texts(context, option, pairs).items()}
    if len(found) < len(pairs):
        raise click.BadParameter("A name is given twice.")
    return found or None


def document(_context: click.Context, _option: click.Parameter, source: str | None) -> Any:
    """From JSON itself, or from the path of a JSON or TOML file."""
    if source is None:
        return None
    try:
        if source.lstrip().startswith(("{", "[")):
            return json.loads(source)
        content = Path(source).read_bytes()
        return tomllib.loads(content.decode("utf-8-sig")) if source.lower().endswith(".toml") else json.loads(content)
    except (OSError, ValueError, RecursionError) as error:
        raise click.BadParameter(f"It cannot be read: {error}.") from None


def settings(context: click.Context, option: click.Parameter, pairs: Sequence[str]) -> Json:
    return {name: _typed(values[-1]) for name, values in texts(context, option, pairs).items()}


def grid(context: click.Context, option: click.Parameter, pairs: Sequence[str]) -> Json:
    return {name: _typed_list(",".join(values)) for name, values in texts(context, option, pairs).items()}


def grades(context: click.Context, option: click.Parameter, lists: Sequence[str]) -> list[Json] | None:
    """From `A=0.02,B=0.1,C=1`."""
    pairs = [texts(context, option, [pair.strip()]) for listed in lists for pair in listed.split(",")]
    return [{"name": name, "max_probability": _typed(most)} for pair in pairs for name, (most,) in pair.items()] or None


def transforms(_context: click.Context, _option: click.Parameter, steps: Sequence[str]) -> Json | None:
    """From `income:log`, `age:cuts=25,40` and `home:groups=own,parents`, which adds one group."""
    found: dict[str, Json] = {}
    for text in steps:
        from oddsmith.scoring.transforms.settings import TRAITS  # Only now, to keep `--help` quick.

        parts = _TRANSFORM.fullmatch(text)
        if not parts or parts[2] not in TRAITS or (parts[3] is None and TRAITS[parts[2]].entry != "flag"):
            raise click.BadParameter(f"{text!r} is not COLUMN:STEP=VALUE. The steps are {', '.join(TRAITS)}.")
        column, step, value = parts.groups("true")
        of_column = found.setdefault(column, {})
        match TRAITS[step].entry:
            case "numbers":
                of_column.setdefault(step, []).extend(_typed_list(value) if value else [])
            case "groups":
                of_column.setdefault(step, []).append([level.strip() for level in value.split(",")])
            case _:
                of_column[step] = _typed(value)
    return found or None


def condition(text: str, columns: Sequence[Json]) -> Json:
    """From `age >= 21`, `region in north,south` or `income missing`. Knowing the columns, a name may hold anything."""
    for column in sorted(columns, key=lambda column: -len(column["name"])):
        if text.startswith(column["name"]) and (parts := _COMPARISON.fullmatch(text, len(column["name"]))):
            op, *values = filter(None, parts.groups())
            found: Json = {"column": column["name"], "op": op.replace("==", "=")}
            for value in values:
                found["value"] = [it.strip() for it in value.split(",")] if op == "in" else value.strip()
            return found
    raise click.BadParameter(
        f"{text!r} is not a column followed by = != < <= > >= and a value, by `in A,B`, or by `missing` or `present`. "
        f"The columns are {', '.join(repr(column['name']) for column in columns[:30])}.",
        param_hint="--where",
    )


def share(_context: click.Context, _option: click.Parameter, value: float | None) -> float | None:
    if value is not None and not 0 <= value <= 1:  # Unlike `click.FloatRange`, this refuses NaN.
        raise click.BadParameter(f"{value} is not from 0 to 1.")
    return value


def deadline(_context: click.Context, _option: click.Parameter, text: str | None) -> datetime | None:
    """From a moment, or from a day, which counts whole."""
    if text is None:
        return None
    with suppress(ValueError):
        return datetime.combine(date.fromisoformat(text), time.max, UTC)
    try:
        moment = datetime.fromisoformat(text)
    except ValueError:
        raise click.BadParameter(f"{text!r} is not like 2027-06-30 or 2027-06-30T18:00.") from None
    return moment if moment.tzinfo else moment.replace(tzinfo=UTC)


def _typed_list(text: str) -> list[Any]:
    return [_typed(value) for value in text.split(",")]


def _typed(text: str) -> Any:
    """A number, JSON, or else the text itself."""
    for read in (json.loads, float):
        try:
            value = read(text)
            json.dumps(value, allow_nan=False)
        except ValueError:
            continue
        return value
    return text
