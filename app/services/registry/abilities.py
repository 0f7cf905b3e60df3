"""What can be asked of a version, beyond predictions."""

from collections.abc import Sequence
from typing import NamedTuple

from app.services.context import Context
from app.services.registry import exports, loading
from oddsmith.scoring.explain.effects import has_effects


class Abilities(NamedTuple):
    has_effects: bool = False
    has_sql: bool = False
    numeric_features: Sequence[str] = ()
    """Those that a boundary can be drawn over."""


def abilities_of(context: Context, reference: str) -> Abilities:
    """For child processes: it loads the model, and writes its SQL."""
    model = loading.resolve(context, reference).model
    numeric = [it.name for it in model.features if it.type == "numeric"]
    return Abilities(has_effects(model), exports.has_sql(model), numeric)
