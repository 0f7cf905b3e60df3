"""Preparing an evaluation: which rows every model can use, which are left out, and how they are segmented."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import reduce
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from pydantic import BaseModel, Field

from oddsmith.errors import InvalidError, Notice, quote
from oddsmith.evaluation.checks import check_pooling
from oddsmith.evaluation.held_out import learnt_from
from oddsmith.evaluation.methods import AnyMethod, HeldOut, OnDataset, OnTraining, OutOfTime, Resampling
from oddsmith.evaluation.resampling import Candidate, Resampler
from oddsmith.evaluation.segmentation import (
    Segmentation,
    parse_segment_spec,
    protected_specs,
    read_labels,
    segment,
    unsegmented_warning,
)
from oddsmith.limits import Limits
from oddsmith.scoring.model import Model
from oddsmith.training.derived import with_derived
from oddsmith.training.preparation import cases_to_judge, prepare

if TYPE_CHECKING:
    from oddsmith.tabular.table import Table


class LeftOut(BaseModel):
    rows: int = Field(description="How many rows.")
    reason: str = Field(description="Why they were neither judged nor learnt from.", examples=["no outcome"])


class RowUsage(BaseModel):
    """What became of the dataset's rows. `judged`, `learnt_only` and `left_out` add up to `total`."""

    total: int = Field(description="The dataset's rows.")
    judged: int = Field(description="Those that the figures are about.")
    learnt_only: int = Field(description="Those that refits learnt from, and that were never judged.")
    left_out: list[LeftOut] = Field(description="The rest, by reason.")


class Setup(NamedTuple):
    resampler: Resampler
    segmentations: list[Segmentation]
    warnings: list[Notice]
    total: int
    left_out: list[LeftOut]

    def usage(self, judged: int) -> RowUsage:
        learnt_only = self.total - judged - sum(each.rows for each in self.left_out)
        return RowUsage(total=self.total, judged=judged, learnt_only=learnt_only, left_out=self.left_out)


def set_up(
    table: "Table",
    models: Sequence[Model],
    method: AnyMethod,
    by: Sequence[str],
    limits: Limits,
    held_out: Sequence[HeldOut | None] = (None,),
) -> Setup:
    """Prepares to judge the models on the method's test dataset or, if it has none, on their training dataset.

    `held_out` says, for each model, how rows of its training dataset were kept from it.
    """
    as_stored = table
    for model in models:
        named = [*by, *(entry.rpartition(":")[0] for entry in by), getattr(method, "column", None)]
        table = with_derived(table, model.recipe, [model.recipe.target, *model.recipe.protected, *named])
    protected = [name for model in models for name in model.recipe.protected if name in table.columns]
    asked = [parse_segment_spec(entry, table.columns) for entry in by]
    unasked, unsegmented = protected_specs(table, protected, asked)
    with ThreadPoolExecutor(1) as aside:  # The columns are read on another core, while this one makes the cases.
        labels = {each: aside.submit(read_labels, each, table) for each in dict.fromkeys(asked + unasked)}
        candidates, warnings = _candidates(as_stored, models, method, limits)
        withheld = 0
        if isinstance(method, OnTraining) and any(held_out):
            withheld = len(candidates[0].cases)
            candidates = [
                Candidate(model, own.take(learnt_from(kept, own, table)) if kept else own)
                for (model, own), kept in zip(candidates, held_out, strict=True)
            ]
            withheld -= len(candidates[0].cases)
        if len(candidates) > 1:
            candidates, notices = on_common_rows(candidates)
            warnings += notices
        # A holdout is drawn from the rows at hand, so it is a model's own only if no other model has narrowed them.
        is_own_split = all(kept == method for kept in held_out) and (
            isinstance(method, OutOfTime) or len(candidates) == 1
        )
        resampler = Resampler(candidates, method, limits, table, refit=not is_own_split)
    usable, judged, segmentations = candidates[0].cases, resampler.rows_to_judge(), []
    for spec, read in labels.items():
        try:
            segmentations.append(
                segment(spec, read.result(), table, usable, judged, protected=spec.column in protected)
            )
        except InvalidError as error:
            if spec in asked:
                raise
            unsegmented.append(unsegmented_warning(spec.column, error))
    if isinstance(method, Resampling):
        check_pooling(method, usable.class_counts(), len(segmentations))

    no_outcome = min(table.columns[models[0].recipe.target].missing, len(table) - len(usable))
    reasons = {
        "no outcome": no_outcome,
        "a missing value": len(table) - len(usable) - no_outcome - withheld,
        "held out of training": withheld,
        "no date": resampler.unused,
    }
    left_out = [LeftOut(rows=count, reason=reason) for reason, count in reasons.items() if count]
    return Setup(resampler, segmentations, list(dict.fromkeys(warnings + unsegmented)), len(table), left_out)


def on_common_rows(candidates: Sequence[Candidate]) -> tuple[list[Candidate], list[Notice]]:
    """Cuts the candidates down to the rows that every one of them can use."""
    rows = [own.rows for _, own in candidates]
    common = reduce(np.intersect1d, rows)
    if not len(common):
        raise InvalidError(
            "no_common_rows",
            "No row is complete for every model. Compare models with fewer incomplete features, or have them `impute`.",
        )
    warnings = []
    if lost := len(reduce(np.union1d, rows)) - len(common):
        message = f"{lost:,} rows that only some of the models can use were left out, so that all face the same rows."
        warnings.append(Notice(code="rows_dropped", message=message))
    first = candidates[0].model
    if any(model.positive != first.positive for model, _ in candidates):
        message = f"The models differ in their positive class. All are judged on {quote(first.positive_class)}."
        warnings.append(Notice(code="positive_class_differs", message=message))
    weight_columns = [None if own.weights is None else model.recipe.weight_column for model, own in candidates]
    if len(set(weight_columns)) > 1:
        used = next(name for name in weight_columns if name is not None)
        message = (
            f"The models differ in their weights. Each is fitted with its own, and all are judged by {quote(used)}."
        )
        warnings.append(Notice(code="weights_differ", message=message))
    return [Candidate(model, own.take(own.rows.searchsorted(common))) for model, own in candidates], warnings


def _candidates(
    table: "Table", models: Sequence[Model], method: AnyMethod, limits: Limits
) -> tuple[list[Candidate], list[Notice]]:
    candidates, warnings = [], []
    for model in models:
        if isinstance(method, OnDataset):
            rows, notices = cases_to_judge(table, model)
        else:
            rows, notices = prepare(table, model.recipe, limits)
            notices = [notice for notice in notices if notice.code == "rows_dropped"]
        candidates.append(Candidate(model, rows))
        warnings += notices
    return candidates, warnings
