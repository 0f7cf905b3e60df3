"""Rows with blanks: which are kept, and what dropping the others does to the sample."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from oddsmith.arrays import Floats, Ints, Mask
from oddsmith.errors import MAX_FAULTS, InvalidError, Notice, quote
from oddsmith.scoring.inputs.features import Feature
from oddsmith.scoring.inputs.rows import cell_fault
from oddsmith.scoring.recipe import Recipe
from oddsmith.tabular.values import Labels

if TYPE_CHECKING:
    from oddsmith.tabular.table import Table

_FEWEST_TO_LEARN_FROM = 10
_TOLERATED = 0.1
_COLUMNS_BLAMED = 5


class DropCost(NamedTuple):
    """What dropping incomplete rows does to the `rows` that have a target. `blanks` is by column, most first."""

    rows: int
    kept: int
    shares_before: dict[str, float]
    shares_after: dict[str, float]
    blanks: dict[str, int]

    @classmethod
    def of(cls, target: Labels, is_blank: Mask, names: Sequence[str]) -> "DropCost":
        """`is_blank` is (n, features)."""
        labelled = target.codes >= 0
        before, after = (
            np.bincount(target.codes[rows], minlength=len(target.levels))
            for rows in (labelled, labelled & ~is_blank.any(axis=1))
        )
        shares = (dict(zip(target.levels, (it / max(it.sum(), 1)).tolist(), strict=True)) for it in (before, after))
        blanks = sorted(_blanks_by_column(is_blank, labelled, names).items(), key=lambda item: -item[1])
        return cls(int(before.sum()), int(after.sum()), next(shares), next(shares), dict(blanks))

    @property
    def is_selective(self) -> bool:
        """Whether over a tenth of the rows go, or a class's share moves by over a tenth of itself."""
        moved = (
            abs(self.shares_after[name] - share) > _TOLERATED * share for name, share in self.shares_before.items()
        )
        return self.rows - self.kept > _TOLERATED * self.rows or any(moved)


def cost_of_dropping(table: "Table", target: str, features: Sequence[str]) -> DropCost:
    is_blank = np.zeros((len(table), len(features)), dtype=bool)
    for column, name in zip(is_blank.T, features, strict=True):
        if table.columns[name].missing:
            column[:] = ~table.filled(name)
    return DropCost.of(table.labels(target), is_blank, features)


def treatment_of_blanks(recipe: Recipe, feature: Feature, values: Floats, y: Ints) -> str:
    """Settles `auto` for one feature's values (n,): blanks have an effect only if there are enough to learn it from."""
    if recipe.missing != "auto":
        return recipe.missing
    if not feature.accepts_missing:
        return "error"
    return "indicate" if _are_enough(np.isnan(values), y) else "impute"


def _are_enough(is_blank: Mask, y: Ints) -> bool:
    return bool(is_blank.sum() >= _FEWEST_TO_LEARN_FROM) and len(np.unique(y[is_blank])) == np.count_nonzero(
        np.bincount(y)
    )


def usable_rows(
    table: "Table",
    recipe: Recipe,
    names: Sequence[str],
    values: Floats,
    target: Labels,
    required: Sequence[bool] | None = None,
) -> tuple[Ints, list[Notice]]:
    """Gives the rows that have a target and that `missing` keeps. A fitted model says which features are `required`."""
    is_blank, unlabelled = np.isnan(values), target.codes < 0
    blanks, warnings = _blanks_by_column(is_blank, ~unlabelled, names), []
    if blanks and recipe.missing == "error":
        cells = np.argwhere(is_blank & ~unlabelled[:, None])[:MAX_FAULTS].tolist()
        raise InvalidError(
            "missing_values",
            f"Values are missing: {_by_column(blanks)}. Fill them in, "
            "or set `missing` to `indicate`, `impute` or `drop`.",
            [cell_fault(row, table.lines, names[index], "The value is missing.") for row, index in cells],
        )
    filled = {}
    for name, column, is_required in zip(names, is_blank.T, required or [not recipe.imputes] * len(names), strict=True):
        if name in blanks and not is_required:
            y = target.codes[~unlabelled].astype(np.int64)
            if recipe.missing == "impute" or (recipe.missing == "auto" and not _are_enough(column[~unlabelled], y)):
                filled[name] = blanks[name]
            del blanks[name]
            column[:] = False
    if filled and (recipe.missing == "impute" or required is None):
        message = f"Missing values were filled with the training median or commonest level: {_by_column(filled)}."
        warnings.append(Notice(code="values_imputed", message=message))
    drops = bool(blanks)
    dropped = unlabelled | is_blank.any(axis=1) if drops else unlabelled
    causes = ({recipe.target: int(unlabelled.sum())} if unlabelled.any() else {}) | (blanks if drops else {})
    advice = " Set `missing` to `indicate` or `impute` when training to keep the rows that have a target." * drops
    if dropped.all():
        raise InvalidError("no_complete_rows", f"No row is complete. Missing values: {_by_column(causes)}.{advice}")
    if causes:
        message = f"{dropped.sum():,} of {len(table):,} rows were dropped for missing values: {_by_column(causes)}."
        warnings.append(Notice(code="rows_dropped", message=message + advice))
    if drops and (cost := DropCost.of(target, is_blank, names)).is_selective:
        warnings.append(_selective_drop(cost))
    return np.flatnonzero(~dropped), warnings


def _selective_drop(cost: DropCost) -> Notice:
    moves = ", ".join(
        f"{quote(name)} from {share:.1%} to {cost.shares_after[name]:.1%}" for name, share in cost.shares_before.items()
    )
    blamed = dict(list(cost.blanks.items())[:_COLUMNS_BLAMED])
    return Notice(
        code="selective_drop",
        message=f"Dropping incomplete rows kept {cost.kept:,} of {cost.rows:,}, which may not stand for the rest. "
        f"It moved the share of {moves}. The most blanks are {_by_column(blamed)}. Train with `missing` set to "
        "`indicate` to keep every row, and to learn what a blank means.",
    )


def _blanks_by_column(is_blank: Mask, rows: Mask, names: Sequence[str]) -> dict[str, int]:
    counts = (int(np.count_nonzero(column & rows)) for column in is_blank.T)
    return {name: count for name, count in zip(names, counts, strict=True) if count}


def _by_column(counts: Mapping[str, int]) -> str:
    return ", ".join(f"{count:,} in {quote(name)}" for name, count in counts.items())
