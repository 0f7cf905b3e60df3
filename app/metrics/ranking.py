"""How well a probability or a score puts one class above the rest."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from app.arrays import Floats, Ints, Mask


@dataclass(frozen=True)
class Ranking:
    """The values given to the positive rows and to the negative rows, each in rising order.

    Sorting values is several times faster than sorting rows, and every curve and area is a binary search away.
    """

    positives: Floats
    negatives: Floats

    @classmethod
    def of(cls, values: Floats, is_positive: Mask) -> Self:
        return cls(np.sort(values[is_positive]), np.sort(values[~is_positive]))

    @classmethod
    def pool(cls, parts: Sequence[Self]) -> Self:
        positives = np.concatenate([part.positives for part in parts])
        negatives = np.concatenate([part.negatives for part in parts])
        positives.sort()
        negatives.sort()
        return cls(positives, negatives)

    def __len__(self) -> int:
        return len(self.positives) + len(self.negatives)

    @property
    def has_both(self) -> bool:
        return len(self.positives) > 0 and len(self.negatives) > 0

    def values(self) -> Floats:
        """(n,) every row's value, rising."""
        return np.sort(np.concatenate([self.positives, self.negatives]))

    def above(self, thresholds: ArrayLike) -> tuple[Ints, Ints]:
        """The true and the false positives of the rule `value > threshold`, for each threshold."""
        cuts = np.asarray(thresholds, dtype=np.float64)
        return (
            len(self.positives) - self.positives.searchsorted(cuts, "right"),
            len(self.negatives) - self.negatives.searchsorted(cuts, "right"),
        )

    def areas(self) -> tuple[float, float, float]:
        """AUC, the Kolmogorov–Smirnov distance and average precision. All three change only at a positive row."""
        positives, negatives = len(self.positives), len(self.negatives)
        beaten = self.negatives.searchsorted(self.positives, "left")
        beaten_or_tied = self.negatives.searchsorted(self.positives, "right")
        true_positives = positives - self.positives.searchsorted(self.positives, "left")
        false_positives = negatives - beaten
        auc = int(beaten.sum() + beaten_or_tied.sum()) / (2 * positives * negatives)
        ks = (true_positives / positives - false_positives / negatives).max()
        average_precision = (true_positives / (true_positives + false_positives)).sum() / positives
        return auc, float(ks), float(average_precision)

    def placements(self, positives: Floats, negatives: Floats) -> tuple[Floats, Floats]:
        """DeLong's components: the share of the other class that each of these values is rightly ordered against."""
        return _share_below(positives, self.negatives), 1 - _share_below(negatives, self.positives)

    def auc_variance(self) -> float | None:
        """DeLong's, which needs two rows on each side."""
        if min(len(self.positives), len(self.negatives)) < 2:
            return None
        return sum(float(side.var(ddof=1)) / len(side) for side in self.placements(self.positives, self.negatives))


def _share_below(values: Floats, ordered: Floats) -> Floats:
    """Ties count half."""
    return (ordered.searchsorted(values, "left") + ordered.searchsorted(values, "right")) / (2.0 * len(ordered))
