"""What can be asked of a version, beyond predictions."""

from typing import NamedTuple

from app.services.context import Context
from app.services.registry import exports, loading
from oddsmith.scoring.explain.attribution import is_additive


class Abilities(NamedTuple):
    has_effects: bool = False
    has_sql: bool = False


def abilities_of(context: Context, reference: str) -> Abilities:
    """For child processes: it loads the model, and writes its SQL."""
    model = loading.resolve(context, reference).model
    return Abilities(is_additive(model), exports.has_sql(model))
