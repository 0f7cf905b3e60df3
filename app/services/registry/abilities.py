"""What can be asked of a version, beyond predictions."""

from typing import NamedTuple

from app.services.context import Context
from app.services.registry import exports, loading
from oddsmith.scoring.explain.effects import has_effects


class Abilities(NamedTuple):
    has_effects: bool = False
    has_sql: bool = False


def abilities_of(context: Context, reference: str) -> Abilities:
    """For child processes: it loads the model, and writes its SQL."""
    model = loading.resolve(context, reference).model
    return Abilities(has_effects(model), exports.has_sql(model))
