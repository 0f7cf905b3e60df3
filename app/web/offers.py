"""Which datasets a form can use, and why it does not offer the others."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from app.schemas.common import Paging
from app.schemas.datasets import Dataset
from app.services.context import Context
from app.services.registry import datasets


class Offer(NamedTuple):
    needed: Sequence[str]
    usable: list[Dataset]
    lacking: list[tuple[Dataset, list[str]]]
    """Each of the others, newest first, with the columns that it lacks."""


def with_columns(context: Context, needed: Callable[[Sequence[str]], Sequence[str]]) -> Offer:
    """`needed` is given a dataset's columns, since a derived outcome may come as itself or as its sources."""
    stored = datasets.list_datasets(context, Paging()).items
    gaps = [(it, [name for name in needed(it.column_names) if name not in it.column_names]) for it in stored]
    usable = [it for it, absent in gaps if not absent]
    return Offer(needed(()), usable, [(it, absent) for it, absent in gaps if absent])
