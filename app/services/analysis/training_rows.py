"""The rows that a version was trained on, and whether other rows repeat them. For child processes."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Self

import numpy as np

from app.schemas.datasets import Dataset
from app.schemas.models import ModelVersion
from app.services.context import Context
from app.services.decisions import log
from app.services.registry import datasets
from oddsmith.arrays import Mask
from oddsmith.errors import Notice
from oddsmith.evaluation.held_out import learnt_from
from oddsmith.evaluation.methods import HeldOut
from oddsmith.evaluation.overlap import Overlap, find_overlap, overlap_warning
from oddsmith.scoring.model import Model
from oddsmith.tabular.profile import Profile
from oddsmith.training.cases import Cases
from oddsmith.training.derived import with_derived
from oddsmith.training.preparation import prepare

if TYPE_CHECKING:
    from oddsmith.tabular.table import Table


@dataclass(frozen=True)
class TrainingRows:
    context: Context
    model: Model
    dataset: Dataset
    held_out: HeldOut | None
    log_id_column: str | None = None
    """The column that the model's own log takes its ids from."""

    @classmethod
    def of(cls, context: Context, version: ModelVersion, model: Model) -> Self | None:
        """Returns None for an imported version."""
        if version.dataset is None:
            return None
        dataset = datasets.get(context, version.dataset.id)
        return cls(context, model, dataset, version.held_out, log.get(context, version.reference).id_column)

    def cases(self) -> Cases:
        table = datasets.open_table(self.context, self.dataset.id)
        usable, _ = prepare(table, self.model.recipe, self.context.settings)
        if self.held_out:
            usable = usable.take(learnt_from(self.held_out, usable, with_derived(table, self.model.recipe)))
        return usable.seen_by(self.model)

    def logged_ids(self, id_column: str | None) -> set[str]:
        """Returns the ids that were trained on. A snapshot knows its column of ids; an upload may have `id_column`."""
        name = snapshot_id_column(self.dataset) or id_column
        if name is None or name not in self.dataset.column_names:
            return set()
        table = datasets.open_table(self.context, self.dataset.id, [name])
        return {
            each for each, was_learnt in zip(_ids(table, name), self._was_learnt, strict=True) if each and was_learnt
        }

    def overlap_warnings(self, name: str, dataset: Dataset, table: "Table", judged: Cases) -> list[Notice]:
        """Warns where these cases of the dataset's table repeat training rows, by their log ids or by their values."""
        is_known = self.has_known_id(dataset, lambda _: table)[judged.rows]
        found = None
        if not is_known.all():
            rest = judged.take(np.flatnonzero(~is_known)) if is_known.any() else judged
            found = self.overlap(table, rest)
        overlap = (found or Overlap())._replace(same_ids=int(is_known.sum()))
        return [overlap_warning(overlap, len(judged), name)] if any(overlap) else []

    def overlap(self, table: "Table", judged: Cases) -> Overlap | None:
        """Finds training rows among these cases of another table, by their values."""
        return find_overlap(self.model, judged, table, {it.name: it for it in self.dataset.columns}, self._read)

    def has_known_id(self, other: Profile, read: Callable[[list[str]], "Table"]) -> Mask:
        """Says which rows of another table have a log id that was trained on. `read` gives its columns."""
        names = snapshot_id_column(other), snapshot_id_column(self.dataset), self.log_id_column
        id_column = next((name for name in names if name in other.column_names), None)
        if id_column is None or not (known := self.logged_ids(id_column)):
            return np.zeros(other.rows, dtype=np.bool_)
        return np.array([each in known for each in _ids(read([id_column]), id_column)])

    @cached_property
    def _was_learnt(self) -> Mask:
        return np.bincount(self.cases().rows, minlength=self.dataset.rows) > 0

    def _read(self, names: list[str]) -> "Table":
        table = datasets.open_table(self.context, self.dataset.id, names)
        return table.filter(self._was_learnt) if self.held_out else table


def cases_of(context: Context, version: ModelVersion, model: Model) -> Cases:
    """Returns the training rows of a version that has a dataset."""
    rows = TrainingRows.of(context, version, model)
    assert rows is not None, "an imported version has no training rows"
    return rows.cases()


def snapshot_id_column(dataset: Profile) -> str | None:
    """Finds a snapshot's ids. Only a snapshot, or a subset of one, marks an identifier as no default feature."""
    return next((it.name for it in dataset.columns if it.type == "identifier" and not it.default_feature), None)


def _ids(table: "Table", name: str) -> list[str | None]:
    """Returns the ids as the file spells them, and as the log would: 17.0 is 17."""
    written, point = table.written_labels(name), ".0" if table.columns[name].type == "numeric" else ""
    spellings = [*(level.strip().removesuffix(point) for level in written.levels), None]
    return [spellings[code] for code in written.codes.tolist()]
