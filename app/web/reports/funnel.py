"""How a dataset's columns were narrowed down to a version's features."""

from collections import defaultdict
from typing import NamedTuple

from app.schemas.datasets import Dataset
from app.schemas.models import ModelVersion
from oddsmith.scoring.recipe import Recipe
from oddsmith.training.derived import barred_columns


class Stage(NamedTuple):
    """A total, or with a `sign` the columns that are added to or taken from the total before it."""

    title: str
    names: list[str]
    sign: str = ""


def funnel(model: ModelVersion, recipe: Recipe, dataset: Dataset | None) -> list[Stage]:
    """Starts at the candidates where the dataset is not known."""
    off_the_card = [it["feature"] for it in model.summary.get("left_out", ())]
    used = [name for name in model.features if name not in off_the_card]
    tried = [it.feature for it in model.selection or ()]
    candidates = list(dict.fromkeys([*used, *tried, *off_the_card, *(recipe.features or ())]))
    not_selected = [name for name in candidates if name not in used and name not in off_the_card]
    stages = []
    if dataset:
        derived = [name for name in dict.fromkeys([*model.derived, *candidates]) if name not in dataset.column_names]
        stages += [Stage("Columns in the dataset", dataset.column_names), Stage("Derived from them", derived, "+")]
        others = [name for name in (*dataset.column_names, *derived) if name not in candidates]
        stages += [Stage(why, names, "−") for why, names in _by_reason(others, recipe, dataset).items()]
    stages += [
        Stage("Candidates", candidates),
        Stage("Not selected", not_selected, "−"),
        Stage("Left off the card", off_the_card, "−"),
        Stage("Features", used),
    ]
    return [stage for stage in stages if stage.names or not stage.sign]


def _by_reason(names: list[str], recipe: Recipe, dataset: Dataset) -> dict[str, list[str]]:
    types, barred = {it.name: it.type for it in dataset.columns}, barred_columns(recipe)
    of_outcome = barred_columns(recipe.model_copy(update={"protected": []}))
    found = defaultdict(list)
    for name in names:
        if name in barred:
            why = "The outcome, and what goes with it" if name in of_outcome else "Protected"
        elif name in (recipe.weight_column, recipe.group_column):
            why = "Weights and groups"
        else:
            why = "Identifiers and dates" if types.get(name) in ("identifier", "date") else "Not offered to the model"
        found[why].append(name)
    return found
