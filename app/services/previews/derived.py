"""Trying out derived columns on a dataset."""

from typing import NamedTuple

from app.services.context import Context
from app.services.registry import datasets
from oddsmith.errors import InvalidError
from oddsmith.scoring.expressions.tree import inputs_behind
from oddsmith.scoring.recipe import Recipe
from oddsmith.tabular.profile import Column
from oddsmith.training import derived


class DerivedPreview(NamedTuple):
    """Each part is by name. A column has either a profile and first values, or an error."""

    columns: dict[str, Column]
    first_values: dict[str, list[object]]
    errors: dict[str, InvalidError]


def preview(context: Context, dataset_id: str, recipe: Recipe, rows: int) -> DerivedPreview:
    """Work out the recipe's derived columns. A faulty one stops only those that read it."""
    dataset = datasets.get(context, dataset_id)
    errors: dict[str, InvalidError] = {}
    while recipe.derive:
        try:
            derived.check_derived(recipe, dataset.columns)
            names = list(recipe.derive)
            inputs = inputs_behind(names, derived.expressions_of(recipe)) or dataset.column_names[:1]
            table = derived.with_derived(datasets.open_table(context, dataset_id, inputs), recipe)
        except InvalidError as error:
            blamed = [it.column for it in error.faults if it.column in recipe.derive] or recipe.derive
            errors |= {name: error for name in recipe.derive if name in blamed}
            sound = {name: text for name, text in recipe.derive.items() if name not in errors}
            recipe = recipe.model_copy(update={"derive": sound})
        else:
            first = table.cells(names).head(rows).to_dict(as_series=False)
            return DerivedPreview({name: table.columns[name] for name in names}, first, errors)
    return DerivedPreview({}, {}, errors)
