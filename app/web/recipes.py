"""The training form as a request, and a recipe as the filled form."""

import json
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from oddsmith.scoring.recipe import EXPANSION_DEGREE
from oddsmith.scoring.transforms.settings import TRAITS

from app.schemas.datasets import Dataset
from app.web.entries import as_typed, as_typed_list, typed_list, typed_value
from app.web.forms import Fields, as_name, chosen_method, fields_under, picked, values_under
from oddsmith.errors import InvalidError, quote
from oddsmith.tabular.profile import Column

Values = dict[str, Any]

_USUAL_FOLDS = 10
_TICKED = ("features", "categorical", "protected")
_TYPED = ("missing", "unseen", "threshold", "standardize", "seed")


def class_shares(column: Column) -> dict[str, float]:
    """Of a column with levels, or with two numbers."""
    if column.levels:
        return {level: rows / sum(column.levels.values()) for level, rows in column.levels.items()}
    low, mean, high = (value or 0.0 for value in (column.min, column.mean, column.max))
    upper = (mean - low) / (high - low)
    return {as_typed(low): 1 - upper, as_typed(high): upper}


def chosen_columns(dataset: Dataset, fields: Fields) -> Values:
    """What each column is for. The target, the weights and protected columns are no features, ticked or not."""
    target = picked(dataset.columns, fields.get("target"), "column to predict").name
    weight = fields.get("weight_column") and picked(dataset.columns, fields["weight_column"], "weights").name

    def ticked(field: str, *others: object) -> list[str]:
        names = [picked(dataset.columns, position, "feature").name for position in fields.getlist(field)]
        return [name for name in names if name not in (target, *others)]

    protected = ticked("protected")
    features = ticked("features", weight, *protected)
    if not features:
        raise InvalidError("no_features", "Tick at least one column to predict from, other than the target.")
    categorical = [name for name in ticked("categorical") if name in features]
    return {
        "target": target,
        "features": features,
        "categorical": categorical,
        "protected": protected,
        "weight_column": weight,
    }


def request_of(dataset: Dataset, fields: Fields) -> Values:
    """A setting that was given a list of values is tuned."""
    columns, kind = chosen_columns(dataset, fields), fields.get("classifier", "")
    settings = values_under(fields, kind)
    if "degree" in fields:
        settings[EXPANSION_DEGREE] = typed_value(fields["degree"])
    grid = {name: settings.pop(name) for name, value in list(settings.items()) if isinstance(value, list)}
    degree = settings.pop(EXPANSION_DEGREE, None)
    transforms = {
        column.name: _steps(fields, position)
        for position, column in enumerate(dataset.columns)
        if column.name in columns["features"]
    }
    validation = _validation(dataset, fields)
    grouping = {"group_column": validation.get("group_column")}
    asked = columns | {name: typed_value(fields[name]) for name in _TYPED if name in fields}
    asked |= {
        "name": fields.get("name", as_name(f"{dataset.name}-{kind}", "model")),
        "dataset": dataset.id,
        "positive_class": _positive_class(dataset, fields),
        "classifier": settings | {"type": kind},
        "tune": grouping | values_under(fields, "tune") | {"grid": grid} if grid else None,
        "expand": None if degree is None else {"degree": degree},
        "transforms": {name: steps for name, steps in transforms.items() if steps},
        "validate": validation,
        "grades": typed_grades(fields.get("grades", "")),
    }
    return {name: value for name, value in asked.items() if value not in (None, [], {})}


def fields_of(dataset: Dataset, name: str, recipe: Mapping[str, Any]) -> list[tuple[str, str]]:
    """The reverse of `request_of`, for a recipe as JSON whose features are listed."""
    positions = {column.name: str(position) for position, column in enumerate(dataset.columns)}
    kind, target = recipe["classifier"]["type"], positions[recipe["target"]]
    tune = dict(recipe.get("tune") or {})
    settings = recipe["classifier"] | {EXPANSION_DEGREE: (recipe.get("expand") or {}).get("degree")}
    settings |= tune.pop("grid", {})
    degree = settings.pop(EXPANSION_DEGREE)
    fields = [("name", name), ("target", target), ("classifier", kind)]
    fields += fields_under(kind, settings) + fields_under("tune", tune)
    fields += [(field, positions[it]) for field in _TICKED for it in recipe.get(field) or () if it in positions]
    fields += [(field, as_typed(recipe[field])) for field in _TYPED if recipe.get(field) is not None]
    for feature, steps in (recipe.get("transforms") or {}).items():
        fields += _step_fields(positions[feature], steps)
    if degree is not None:
        fields.append(("degree", as_typed(degree)))
    if recipe.get("weight_column") is not None:
        fields.append(("weight_column", positions[recipe["weight_column"]]))
    if (column := dataset.columns[int(target)]).distinct == 2:
        classes = list(class_shares(column))
        fields.append((f"positive.{target}", "0" if recipe.get("positive_class") == classes[0] else "1"))
    return [*fields, ("grades", grades_as_typed(recipe.get("grades") or ()))]


def validation_fields(method: Mapping[str, Any] | None) -> list[tuple[str, str]]:
    if method is None:
        return [("method", "none")]
    named = {"date_column": json.dumps(method["date_column"])} if "date_column" in method else {}
    return [("method", method["type"]), *fields_under(method["type"], {**method, **named})]


def typed_grades(text: str) -> list[Values]:
    """One to a line: the name, then the highest probability that it takes."""
    grades = []
    for line in filter(str.strip, text.splitlines()):
        name, _, highest = " ".join(line.split()).replace(" %", "%").rpartition(" ")
        if not name:
            raise InvalidError(
                "invalid_grades", f"Grades: {quote(line)} needs a name and its highest probability, as in A 2%."
            )
        grades.append({"name": name.rstrip(":"), "max_probability": typed_value(highest)})
    return grades


def grades_as_typed(grades: Sequence[Mapping[str, Any]]) -> str:
    return "\n".join(f"{grade['name']} {as_typed(grade['max_probability'])}" for grade in grades)


def _positive_class(dataset: Dataset, fields: Fields) -> str | None:
    column, position = dataset.columns[int(fields["target"])], fields.get(f"positive.{fields['target']}")
    return picked(list(class_shares(column)), position, "positive class") if position and column.distinct == 2 else None


def _validation(dataset: Dataset, fields: Fields) -> Values:
    """Unless told otherwise, as many of the usual folds as the smallest class can fill."""
    method: Values = chosen_method(fields) if fields.get("method") != "none" else {}
    target = dataset.columns[int(fields["target"])]
    if method.get("type") != "cross_validation" or "folds" in method or not (target.levels or target.distinct == 2):
        return method
    smallest = round(min(class_shares(target).values()) * (dataset.rows - target.missing))
    return method | {"folds": min(smallest, _USUAL_FOLDS)} if smallest > 1 else {}


def _steps(fields: Fields, position: int) -> Values:
    typed = {step: text for step in TRAITS if (text := fields.get(f"{step}.{position}", "").strip())}
    return {
        step: typed_list(text) if TRAITS[step].entry == "numbers" else typed_value(text) for step, text in typed.items()
    }


def _step_fields(position: str, steps: Mapping[str, Any]) -> Iterator[tuple[str, str]]:
    for step, value in steps.items():
        if value:
            yield f"{step}.{position}", as_typed_list(value) if TRAITS[step].entry == "numbers" else as_typed(value)
