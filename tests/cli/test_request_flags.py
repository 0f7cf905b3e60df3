"""Flags that follow from a request's fields."""

import json
from pkgutil import resolve_name
from typing import Literal

import click
import pytest
from click.testing import CliRunner
from pydantic import BaseModel, Field

from app.cli import main
from app.cli.parsing import given
from app.cli.request_flags import RequestCommand
from oddsmith.scoring.recipe import Recipe
from oddsmith.tabular.options import ReadOptions


class Part(BaseModel):
    size: int


class Request(BaseModel):
    word: str
    count: int = 3
    share: float | None = Field(default=None, ge=0, le=1)
    mode: Literal["a", "b"] | None = None
    is_on: bool = True
    names: list[str] = []
    texts: dict[str, str] = {}
    part: Part | None = None


@click.command(cls=RequestCommand, request=f"{__name__}:Request")
def echo(**fields):
    click.echo(json.dumps(given(**fields)))


def sent(*words):
    return json.loads(CliRunner().invoke(echo, words, catch_exceptions=False).stdout)


def test_every_kind_of_field_becomes_a_flag_with_no_default():
    assert sent("--word", "1") == {"word": "1"}
    flags = '--word w --count 0 --share 0 --mode b --no-is-on --names a,b --names c --texts x=y=1 --part {"size":2}'
    assert sent(*flags.split()) == {
        "word": "w",
        "count": 0,
        "share": 0,
        "mode": "b",
        "is_on": False,
        "names": ["a,b", "c"],
        "texts": {"x": "y=1"},
        "part": {"size": 2},
    }


@pytest.mark.parametrize("name", [name for name, it in main.commands.items() if isinstance(it, RequestCommand)])
def test_no_field_is_forgotten_and_no_flag_has_a_default(name):
    command = main.commands[name]
    parameters = command.get_params(click.Context(command))
    spellings = [spelling for parameter in parameters for spelling in parameter.opts]
    assert len(set(spellings)) == len(spellings)
    fields = resolve_name(command.request).model_json_schema()["properties"].keys()
    assert fields - {parameter.name for parameter in parameters} <= {"dataset", "validate"}
    assert name != "train" or Recipe.model_fields.keys() <= fields
    values = command.make_context(name, [], resilient_parsing=True).params
    assert not [field for field, value in values.items() if value]


def test_help_names_every_upload_setting():
    shown = CliRunner().invoke(main, ["upload", "--help"]).stdout
    assert [name for name in ReadOptions.model_fields if name not in shown] == []
