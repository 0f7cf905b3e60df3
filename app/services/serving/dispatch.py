"""Where rows are answered: little work on the spot, the rest in a child process, so that nobody waits on it."""

from collections.abc import Callable
from typing import TypeVar

import anyio

from app.jobs.memory import growth_limited_to
from app.services.context import Context
from app.services.registry import loading
from app.services.registry.served import ServedModel, VersionSource
from oddsmith.errors import TooLargeError, UnavailableError
from oddsmith.limits import MIB, Limits
from oddsmith.parallel import cores
from oddsmith.scoring.explain.attribution import cost_of_explaining
from oddsmith.scoring.model import Model

Result = TypeVar("Result")

# Each is a few milliseconds of the event loop's time.
QUICK_BYTES = 256 * 1024
_QUICK_MULTIPLY_ADDS = 3_000_000


async def served_model(context: Context, reference: str) -> ServedModel:
    version_id = context.version_ids.get(reference)
    if version_id and (served := context.models.get(version_id)):
        return served
    return await anyio.to_thread.run_sync(loading.resolve, context, reference)


def is_quick(model: Model, rows: int, *, explains: bool = False) -> bool:
    if explains or (model.decider and model.decider.gives_score_reasons):
        return rows * cost_of_explaining(model) <= _QUICK_MULTIPLY_ADDS
    return rows * model.cost_per_row <= _QUICK_MULTIPLY_ADDS


async def in_child(
    context: Context, served: ServedModel, function: Callable[..., Result], *args: object, size: int = 0
) -> Result:
    """`function(served, limits, *args)`, in a process that holds its own copy of the model. `size` is the bytes of
    the request's body, which decides whom it may wait for and how much memory it may take."""
    allowance = _memory_allowance(context.settings, size)
    try:
        return await context.scorers.for_size(size).run(_with_model, context, served.source, allowance, function, args)
    except UnavailableError as error:
        if error.code != "out_of_memory":
            raise
        raise TooLargeError(
            "unpacks_too_large",
            f"Unpacked and scored, these rows need more than the {allowance // MIB:,} MiB of memory that such a "
            "request may take. Send fewer rows, or only the model's columns.",
        ) from None


def _memory_allowance(limits: Limits, size: int) -> int:
    """Room for a small body to unpack to the largest allowed, for JSON's many objects, and for each core's threads."""
    return max(8 * limits.max_prediction_bytes, 512 * MIB) + 24 * size + 64 * MIB * cores()


def _with_model(
    context: Context, source: VersionSource, allowance: int, function: Callable[..., Result], args: tuple[object, ...]
) -> Result:
    served = loading.load_from(context, source)
    with growth_limited_to(allowance):
        return function(served, context.settings, *args)
