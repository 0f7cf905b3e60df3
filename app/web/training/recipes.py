"""The training form as a request, and a request as the filled form."""

import json
from collections.abc import Mapping
from typing import Any

from app.web import controls
from app.web.entries import as_typed, typed_value
from app.web.forms import Fields, chosen_method, fields_under, validated, values_under
from app.web.grades import grades_as_typed, typed_grades
from app.web.training import deriving, methods, steps
from app.web.training.columns import Columns, class_shares
from oddsmith.scoring.recipe import EXPANSION_DEGREE, Recipe

Values = dict[str, Any]
Filled = list[tuple[str, str]]

_USUAL_FOLDS = 10


def as_shown(fields: Fields) -> Fields:
    """Leave out what the form hides, because its method does not take it."""
    kind = fields.get("classifier", methods.USUAL_METHOD)
    if kind not in methods.METHODS:
        return fields
    return Fields([it for it in fields.multi_items() if kind in methods.takers(it[0].partition(".")[0])])


def request_of(columns: Columns, fields: Fields) -> Values:
    deriving.require_sound(columns.derivations)
    fields = as_shown(fields)
    asked, features = columns.roles(fields), columns.features(fields)
    validation = _validation(columns, fields)
    asked |= controls.values_of(methods.plain_controls(), fields) | _method(fields, validation)
    asked |= {name: typed_value(fields.get(name, "")) for name in methods.CARRIED if name in fields.getlist("carry")}
    asked |= {
        "dataset": columns.dataset.id,
        "derive": deriving.expressions_of(columns.derivations),
        "transforms": _transforms(columns, fields, features),
        "refit": validation.pop("refit", None),
        "validate": validation,
        "grades": typed_grades(fields.get("grades", "")),
    }
    selection = values_under(fields, "select")
    if keep := [name for name in columns.names(fields.getlist("keep")) if name in features]:
        selection["keep"] = keep
    asked = {name: value for name, value in asked.items() if value not in (None, [], {})}
    return asked | ({"select": selection} if selection or "select" in fields else {})


def fields_of(columns: Columns, asked: Values) -> Filled:
    """Fill in the form from a request. What its method would do unasked stays blank, so as not to bind another."""
    kind = asked["classifier"]["type"]
    usual = Recipe.model_validate({"target": asked["target"], "classifier": {"type": kind}}).model_dump(mode="json")
    plain = [it._replace(default=usual.get(it.field, it.default)) for it in methods.plain_controls()]
    fields = [("name", asked["name"]), ("grades", grades_as_typed(asked["grades"] or ()))]
    fields += deriving.fields_of(asked["derive"]) + columns.fields_of(asked) + controls.fields_of(plain, asked)
    fields += _method_fields(asked) + _validation_fields(asked["validate"], refit=asked["refit"])
    for name in filter(asked.get, methods.CARRIED):
        fields += [("carry", name), (name, as_typed(asked[name]))]
    for feature, its_steps in asked["transforms"].items():
        fields += [it for position in columns.positions([feature]) for it in steps.fields_of(position, its_steps)]
    if (selection := asked["select"]) is not None:
        fields += [("select", "true"), *fields_under("select", selection | {"keep": None})]
        fields += [("keep", position) for position in columns.positions(selection["keep"])]
    return fields


def _transforms(columns: Columns, fields: Fields, features: list[str]) -> Values:
    """Read each feature's steps. A column that is only read by an expression may still have special values."""
    found, read = {}, columns.read_by_expressions(fields)
    for position, column in columns.at.items():
        has_levels = column.type == "categorical" or position in fields.getlist("categorical")
        if column.name in features:
            found[column.name] = steps.steps_of(fields, position, has_levels=has_levels)
        elif column.name in read:
            typed = steps.steps_of(fields, position, has_levels=has_levels)
            found[column.name] = {step: value for step, value in typed.items() if step == "special"}
    return {name: its_steps for name, its_steps in found.items() if its_steps}


def _method(fields: Fields, validation: Values) -> Values:
    """Read the classifier and its settings. One that was given a list of values is tuned."""
    kind = fields.get("classifier", methods.USUAL_METHOD)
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


def _method_fields(asked: Values) -> Filled:
    kind, tune = asked["classifier"]["type"], dict(asked["tune"] or {})
    settings = asked["classifier"] | {EXPANSION_DEGREE: (asked["expand"] or {}).get("degree")} | tune.pop("grid", {})
    fields = [("classifier", kind), *controls.fields_of(methods.settings_of(kind), settings)]
    degree = settings[EXPANSION_DEGREE]
    return fields + fields_under("tune", _names_quoted(tune)) + ([("degree", as_typed(degree))] if degree else [])


def _validation(columns: Columns, fields: Fields) -> Values:
    """Read how to validate: unless told otherwise, by as many of the usual folds as the smallest class can fill."""
    method: Values = chosen_method(fields) if fields.get("method") != "none" else {}
    target = columns.at[fields["target"]]
    shares = class_shares(target)
    if method.get("type") != "cross_validation" or method.keys() & {"folds", "fold_column"} or not shares:
        return method
    smallest = round(min(shares.values()) * (columns.dataset.rows - target.missing))
    return method | {"folds": min(smallest, _USUAL_FOLDS)} if smallest > 1 else {}


def _validation_fields(method: Values | None, *, refit: bool) -> Filled:
    if method is None:
        return [("method", "none")]
    values = _names_quoted(method) | ({"refit": refit} if method["type"] in methods.MAY_SKIP_REFIT else {})
    return [("method", method["type"]), *fields_under(method["type"], values)]


def _names_quoted(values: Mapping[str, Any]) -> Values:
    """A column's name goes into a form as JSON, so that it stays text even if it spells a number."""
    return {name: json.dumps(it) if it and name.endswith("_column") else it for name, it in values.items()}
