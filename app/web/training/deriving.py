"""The derived columns that are typed on the training form."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from app.schemas.datasets import Dataset
from app.services.access import audit
from app.services.context import Context
from app.services.previews import derived
from app.web.forms import Fields, row_fields, typed_rows
from app.web.training.steps import steps_of
from oddsmith.errors import InvalidError, OddsmithError, quote
from oddsmith.scoring.expressions.syntax import parse
from oddsmith.scoring.recipe import Recipe
from oddsmith.scoring.transforms.settings import Transform
from oddsmith.tabular.profile import Column

ROWS_SHOWN = 5


class Derivation(NamedTuple):
    """One row of the form. It has either a column, or the fault that keeps it from having one."""

    name: str
    expression: str
    column: Column | None = None
    first_values: Sequence[object] = ()
    fault: str | None = None


def position_of(row: str) -> str:
    return f"d{row}"


async def derivations_of(context: Context, dataset: Dataset, fields: Fields) -> dict[str, Derivation]:
    """Work out each row's column, reading the dataset's own as the rest of the form says to."""
    rows: dict[str, Derivation] = {}
    for row, typed in typed_rows(fields, "derive").items():
        name, expression = typed.get("name", ""), typed.get("expression", "")
        fault = None if name and expression else "Give it a name and an expression."
        if name and name in [it.name for it in rows.values()]:
            fault = f"Another derived column is called {quote(name)}."
        rows[row] = Derivation(name, expression, fault=fault)
    derive = {it.name: it.expression for it in rows.values() if not it.fault}
    if not derive:
        return rows
    recipe = _reading(dataset, fields).model_copy(update={"derive": derive})
    audit.note_read(dataset.name, "rows")
    found = await context.helpers.run(derived.preview, context, dataset.id, recipe, ROWS_SHOWN)
    return {row: it if it.fault else _with_result(it, found) for row, it in rows.items()}


def expressions_of(derivations: Mapping[str, Derivation]) -> dict[str, str]:
    return {it.name: it.expression for it in derivations.values() if it.column}


def columns_read(derive: Mapping[str, str]) -> set[str]:
    return {column for name, text in derive.items() for column in parse(name, text).columns}


def require_sound(derivations: Mapping[str, Derivation]) -> None:
    for it in derivations.values():
        if it.fault:
            raise InvalidError(
                "invalid_expression", f"The derived column {quote(it.name or it.expression)}: {it.fault}"
            )


def fields_of(derive: Mapping[str, str]) -> list[tuple[str, str]]:
    return row_fields("derive", [{"name": name, "expression": text} for name, text in derive.items()])


def _reading(dataset: Dataset, fields: Fields) -> Recipe:
    """Make a recipe of what changes how an expression reads a column: its special values, and being categorical."""
    names = {str(position): column.name for position, column in enumerate(dataset.columns)}
    transforms = {}
    for position, name in names.items():
        try:
            if (special := steps_of(fields, position, has_levels=False).get("special")) is not None:
                transforms[name] = Transform(special=special)
        except (OddsmithError, ValueError):
            continue  # Half typed. Training refuses it by name.
    categorical = [names[position] for position in fields.getlist("categorical") if position in names]
    return Recipe.model_construct(target="", categorical=categorical, transforms=transforms)


def _with_result(typed: Derivation, found: derived.DerivedPreview) -> Derivation:
    if error := found.errors.get(typed.name):
        own = [fault.message for fault in error.faults if fault.column == typed.name]
        return typed._replace(fault=own[0] if own else error.detail)
    return typed._replace(column=found.columns[typed.name], first_values=found.first_values[typed.name])
