"""What a training would do, before it is asked for."""

from app.services.context import Context
from app.services.registry import datasets
from oddsmith.training.incomplete import DropCost, cost_of_dropping


def drop_cost(context: Context, dataset_id: str, target: str, features: list[str]) -> DropCost:
    """For child processes."""
    return cost_of_dropping(datasets.open_table(context, dataset_id, [target, *features]), target, features)
