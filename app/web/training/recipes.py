"""The training form as a request, and a recipe as the filled form."""

import json
from collections.abc import Iterator, Mapping
from typing import Any

from app.web import controls
from app.web.entries import as_typed, as_typed_list, typed_list, typed_value
from app.web.forms import Fields, chosen_method, fields_under, validated, values_under
from app.web.grades import grades_as_typed, typed_grades
from app.web.training import methods
from app.web.training.columns import Columns, class_shares
from oddsmith.scoring.recipe import EXPANSION_DEGREE, Recipe
from oddsmith.scoring.transforms.settings import TRAITS

Values = dict[str, Any]
Filled = list[tuple[str, str]]

_USUAL_FOLDS = 10


def request_of(columns: Columns, fields: Fields) -> Values:
    """Read what the form shows for its method, and nothing that it hides."""
    kind = fields.get("classifier", methods.USUAL_METHOD)
    fields = Fields([it for it in fields.multi_items() if _is_shown(it[0], kind)])
    roles = columns.roles(fields)
    ignored = {roles["target"], roles["weight_column"], *roles["protected"]}
    transforms = {
        columns.at[position].name: _steps(columns, fields, position)
        for position in fields.getlist("features")
        if columns.at[position].name not in ignored
    }
    validation = _validation(columns, fields)
    asked = roles | controls.values_of(methods.plain_controls(), fields) | _method(kind, fields, validation)
    asked |= {
        "dataset": columns.dataset.id,
        "transforms": {name: steps for name, steps in transforms.items() if steps},
        "validate": validation,
        "grades": typed_grades(fields.get("grades", "")),
    }
    return {name: value for name, value in asked.items() if value not in (None, [], {})}


def fields_of(columns: Columns, recipe: Values) -> Filled:
    """Fill in the form from a recipe. What its method would do unasked stays blank, so as not to bind another."""
    kind = recipe["classifier"]["type"]
    usual = Recipe.model_validate({"target": recipe["target"], "classifier": {"type": kind}}).model_dump(mode="json")
    tune = dict(recipe.get("tune") or {})
    settings = recipe["classifier"] | {EXPANSION_DEGREE: (recipe.get("expand") or {}).get("degree")}
    settings |= tune.pop("grid", {})
    plain = [
        control._replace(default=usual.get(control.field, control.default)) for control in methods.plain_controls()
    ]
    fields = [("classifier", kind), ("grades", grades_as_typed(recipe.get("grades") or ()))]
    fields += columns.fields_of(recipe) + controls.fields_of(plain, recipe)
    fields += controls.fields_of(methods.settings_of(kind), settings) + fields_under("tune", tune)
    if settings[EXPANSION_DEGREE] is not None:
        fields.append(("degree", as_typed(settings[EXPANSION_DEGREE])))
    for feature, steps in (recipe.get("transforms") or {}).items():
        fields += _step_fields(columns.positions[feature], steps)
    return fields


def validation_fields(method: Mapping[str, Any] | None) -> Filled:
    if method is None:
        return [("method", "none")]
    named = {name: json.dumps(it) for name, it in method.items() if name.endswith("_column") and it is not None}
    return [("method", method["type"]), *fields_under(method["type"], {**method, **named})]


def _is_shown(name: str, kind: str) -> bool:
    return kind not in methods.METHODS or kind in methods.takers(name.partition(".")[0])


def _method(kind: str, fields: Fields, validation: Values) -> Values:
    """Read the classifier and its settings. One that was given a list of values is tuned."""
    settings = controls.values_of(methods.settings_of(kind), fields)
    grid = {name: settings.pop(name) for name, value in list(settings.items()) if isinstance(value, list)}
    for name, values in grid.items():
        for value in values:
            validated(Recipe, {"target": "", "classifier": settings | {"type": kind, name: value}})
    degree = typed_value(fields.get("degree", "null"))
    if isinstance(degree, list):
        for value in degree:
            validated(Recipe, {"target": "", "classifier": {"type": kind}, "expand": {"degree": value}})
        grid[EXPANSION_DEGREE], degree = degree, None
    grouping = {"group_column": validation.get("group_column")}
    return {
        "classifier": settings | {"type": kind},
        "tune": grouping | values_under(fields, "tune") | {"grid": grid} if grid else None,
        "expand": None if degree is None else {"degree": degree},
    }


def _validation(columns: Columns, fields: Fields) -> Values:
    """Read how to validate: unless told otherwise, by as many of the usual folds as the smallest class can fill."""
    method: Values = chosen_method(fields) if fields.get("method") != "none" else {}
    target = columns.at[fields["target"]]
    shares = class_shares(target)
    if method.get("type") != "cross_validation" or method.keys() & {"folds", "fold_column"} or not shares:
        return method
    smallest = round(min(shares.values()) * (columns.dataset.rows - target.missing))
    return method | {"folds": min(smallest, _USUAL_FOLDS)} if smallest > 1 else {}


def _steps(columns: Columns, fields: Fields, position: str) -> Values:
    has_levels = columns.at[position].type == "categorical" or position in fields.getlist("categorical")
    fitting = [step for step, traits in TRAITS.items() if traits.for_levels == has_levels]
    typed = {step: text for step in fitting if (text := fields.get(f"{step}.{position}", "").strip())}
    return {
        step: typed_list(text) if TRAITS[step].entry == "numbers" else typed_value(text) for step, text in typed.items()
    }


def _step_fields(position: str, steps: Mapping[str, Any]) -> Iterator[tuple[str, str]]:
    for step, value in steps.items():
        if value is not None and value is not False:
            is_list = TRAITS[step].entry == "numbers" and value
            yield f"{step}.{position}", as_typed_list(value) if is_list else as_typed(value)
