"""The choices of a form that judges models. A column's name goes into it as JSON, which a browser leaves alone."""

import json
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from app.schemas.datasets import Dataset
from app.web.entries import typed_value
from app.web.forms import Fields, chosen_method
from oddsmith.evaluation.segmentation import MOST_LEVELS
from oddsmith.tabular.profile import Column


class Choices(NamedTuple):
    """The dictionaries give each option's title by its value."""

    test_datasets: list[Dataset]
    dates: dict[str, str]
    segments: dict[str, str]
    groups: dict[str, str]
    can_refit: bool


def choices(trained_on: list[Dataset], test_datasets: list[Dataset], targets: Iterable[str] = ()) -> Choices:
    dates = {json.dumps(it.name): it.name for data in trained_on for it in data.columns if it.type == "date"}
    hidden = set(targets)
    columns = [it for data in (*trained_on, *test_datasets) for it in data.columns if it.name not in hidden]
    segments = {json.dumps(entry): title for column in columns for entry, title in _segmentations(column)}
    groups = {json.dumps(it.name): it.name for data in trained_on for it in data.columns if it.name not in hidden}
    return Choices(test_datasets, dates, segments, groups, can_refit=bool(trained_on))


def trial_of(fields: Fields) -> dict[str, object]:
    """The part that an evaluation's request and a comparison's share."""
    return {"method": chosen_method(fields), "by": [typed_value(entry) for entry in fields.getlist("by")]}


def _segmentations(column: Column) -> Iterator[tuple[str, str]]:
    if column.type == "date":
        for period in ("month", "quarter", "year"):
            yield f"{column.name}:{period}", f"{column.name}, by {period}"
    elif column.type == "numeric" or (column.type == "categorical" and (column.distinct or 0) <= MOST_LEVELS):
        yield column.name, column.name
