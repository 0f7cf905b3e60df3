"""The steps for single features, as the training form's table of them holds them."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from app.web.entries import (
    as_typed,
    as_typed_list,
    as_typed_words,
    typed_list,
    typed_value,
    typed_words,
    without_percent,
)
from app.web.forms import Fields
from oddsmith.scoring.transforms.settings import TRAITS


def steps_of(fields: Fields, position: str, *, has_levels: bool) -> dict[str, Any]:
    fitting = [step for step, traits in TRAITS.items() if traits.for_levels == has_levels]
    return {step: _read(step, text) for step in fitting if (text := fields.get(f"{step}.{position}", "").strip())}


def fields_of(position: str, steps: Mapping[str, Any]) -> Iterator[tuple[str, str]]:
    for step, value in steps.items():
        if value is not None and value is not False:
            yield f"{step}.{position}", _written(step, value)


def _read(step: str, text: str) -> object:
    match TRAITS[step].entry:
        case "numbers":
            return typed_list(text if step == "clip" else without_percent(text))
        case "groups" if not text.startswith("[["):
            return [typed_words(group) for group in re.findall(r'(?:"[^"]*"|[^;])+', text)]
        case _:
            return typed_value(text)


def _written(step: str, value: Any) -> str:
    """Levels with quotes or line ends in them can be written only as JSON."""
    match TRAITS[step].entry:
        case "numbers" if value:
            return as_typed_list(value)
        case "groups" if not any(re.search(r'["\r\n\[−]', level) for group in value for level in group):
            return "; ".join(map(as_typed_words, value))
        case _:
            return as_typed(value)
