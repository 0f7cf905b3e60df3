"""Fitted boosted trees, which are scored, explained and written as SQL with no tree library."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Annotated

import numpy as np

from oddsmith.arrays import Floats, Ints
from oddsmith.classifiers.fitted import Fitted, RowScore, Scores, Summary
from oddsmith.classifiers.numerics.arithmetic import BLOCK_CELLS, in_blocks, softmax
from oddsmith.classifiers.numerics.slots import RowLookup, Slots
from oddsmith.classifiers.trees.forest import MAX_TABLE_CELLS, Forest, LeafFinder
from oddsmith.classifiers.trees.shapley import MOST_CELLS_AT_ONCE, MOST_ROWS_AT_ONCE, Explainer
from oddsmith.classifiers.trees.sql import trees_as_sql
from oddsmith.classifiers.whole_features import MAX_LOG_ODDS, two_class_score, two_class_scores
from oddsmith.sql import Query, SqlScore, total


@dataclass(frozen=True, eq=False)
class FittedTrees(Fitted):
    """Each class's log-probability is its intercept plus its trees' leaves, up to a constant.

    With two classes only the positive one has either. `importances` are the features' shares of the splits' gain.
    `held_out_log_loss` is that of the inner folds, where boosting stopped.
    """

    form = "boosted_trees"
    features: Annotated[tuple[Slots, ...], "columns"]
    importances: Annotated[Floats, "columns"]
    intercepts: Annotated[Floats, "classes"]
    positive: int | None
    forest: Forest | None
    rounds: int
    held_out_log_loss: float

    def is_sound(self) -> bool:
        classes, forest = len(self.intercepts), self.forest
        if self.positive not in ((0, 1) if classes == 2 else (None,)) or np.abs(self.intercepts).max() > MAX_LOG_ODDS:
            return False
        if forest is None:
            return True
        sizes, outputs = np.array(self._sizes), range(classes) if self.positive is None else [self.positive]
        if forest.columns.max() >= len(sizes) or sizes.sum() * len(forest.outputs) > MAX_TABLE_CELLS:
            return False
        # The slots that a threshold, and that a pair, may name.
        ordinary = np.array([it.ordinary if it.levels is None else 0 for it in self.features])
        columns, (split, slot) = forest.columns[forest.splits], forest.pairs.T
        return bool(
            np.isin(forest.outputs, outputs).all()
            and ((forest.thresholds >= -1) & (forest.thresholds < ordinary[columns])).all()
            and ((slot >= ordinary[columns[split]]) & (slot < sizes[columns[split]])).all()
        )

    @cached_property
    def _sizes(self) -> list[int]:
        return list(map(len, self.features))

    @cached_property
    def _scorer(self) -> tuple[LeafFinder, Floats, Floats]:
        """With the leaves' values by cell, and which class each tree adds to (trees, J)."""
        assert self.forest is not None
        finder = LeafFinder(self.forest, self._sizes)
        values = np.zeros(finder.size)
        values[finder.cells] = self.forest.values
        return finder, values, np.eye(len(self.intercepts))[self.forest.outputs]

    def _slots(self, x: Floats) -> Ints:
        return np.column_stack(list(map(Slots.find, self.features, x.T)))

    def _logs(self, x: Floats) -> Floats:
        """(n, J)."""
        if self.forest is None:
            return np.tile(self.intercepts, (len(x), 1))
        finder, values, outputs = self._scorer
        sums = in_blocks(lambda slots: values.take(finder.find(slots)) @ outputs, self._slots(x), 2 * len(outputs))
        return sums + self.intercepts

    def score(self, x: Floats) -> Scores:
        if self.positive is None:
            return Scores(softmax(self._logs(x)))
        if len(x) == 1:
            return Scores(
                np.array([two_class_score(self.positive_log_odds_one(x.tolist()[0]), self.positive).probabilities])
            )
        return two_class_scores(self._logs(x)[:, self.positive], self.positive)

    @cached_property
    def _row_slots(self) -> RowLookup[int]:
        return RowLookup(self.features, map(range, self._sizes))

    def positive_log_odds_one(self, row: Sequence[float]) -> float:
        """Look the slots up in plain Python. For hundreds of trees, NumPy finds the leaves sooner."""
        intercept = float(self.intercepts[self.positive or 0])
        if self.forest is None:
            return intercept
        finder, values, _ = self._scorer
        return intercept + float(values.take(finder.find(np.array(list(self._row_slots(row))))).sum())

    def score_one(self, row: Sequence[float]) -> RowScore | None:
        return None if self.positive is None else two_class_score(self.positive_log_odds_one(row), self.positive)

    def log_odds(self, x: Floats) -> Floats:
        return self._logs(x)[:, self.positive or 0] * (1 if self.positive else -1)

    @cached_property
    def _explainer(self) -> Explainer:
        assert self.forest is not None
        return Explainer(self.forest)

    @cached_property
    def _baseline(self) -> float:
        return float(
            self.intercepts[self.positive or 0] + (self.forest.shares @ self.forest.values if self.forest else 0)
        )

    def contributions(self, x: Floats) -> tuple[float, Floats] | None:
        if self.positive is None:
            return None
        if self.forest is None or not len(x):
            return self._baseline, np.zeros(x.shape)
        finder, explain = self._scorer[0], self._explainer
        rows = min(MOST_ROWS_AT_ONCE, 1 + MOST_CELLS_AT_ONCE // (len(self.features) * len(self.forest.outputs)))
        return self._baseline, in_blocks(lambda it: explain(finder.reachable(it)), self._slots(x), BLOCK_CELLS // rows)

    def contributions_one(self, row: Sequence[float]) -> tuple[float, list[float]] | None:
        if self.positive is None or self.forest is None:
            return super().contributions_one(row)
        reachable = self._scorer[0].reachable(np.array([list(self._row_slots(row))]))
        return self._baseline, self._explainer(reachable)[0].tolist()

    def sql(self, columns: Sequence[str], query: Query) -> SqlScore:
        trees = trees_as_sql(self.forest, self.features, columns, query) if self.forest else []
        return SqlScore(
            ("" if self.positive else "-") + total([query.number(self.intercepts[self.positive or 0]), *trees])
        )

    def has_sql(self, columns: int) -> bool:
        return True  # Writing a forest out to see takes tenths of a second.

    @property
    def cost_per_row(self) -> int:
        return 50 * len(self.features) + (len(self.forest.outputs) * (20 + len(self.features)) if self.forest else 0)

    def summary(self, classes: Sequence[str], terms: Sequence[str], units: Floats | None = None) -> Summary:
        return {
            "rounds": self.rounds,
            "trees": len(self.forest.outputs) if self.forest else 0,
            "leaves": len(self.forest.values) if self.forest else 0,
            "held_out_log_loss": self.held_out_log_loss,
            "importances": [
                {"feature": self.features[column].name, "importance": float(self.importances[column])}
                for column in np.argsort(-self.importances, kind="stable")
            ],
        }
