"""Which datasets a form can use, and why it does not offer the others."""

from collections.abc import Sequence
from typing import NamedTuple

from app.schemas.common import Paging
from app.schemas.datasets import Dataset
from app.services.context import Context
from app.services.registry import datasets


class Offer(NamedTuple):
    usable: list[Dataset]
    lacking: list[tuple[Dataset, list[str]]]
    """Each of the others, newest first, with the columns that it lacks."""


def with_columns(context: Context, needed: Sequence[str]) -> Offer:
    stored = datasets.list_datasets(context, Paging()).items
    gaps = [(it, [name for name in needed if name not in it.column_names]) for it in stored]
    return Offer([it for it, absent in gaps if not absent], [(it, absent) for it, absent in gaps if absent])
