"""Noticing that outcomes are known only for the applicants whom a model let through."""

from collections.abc import Iterable

from oddsmith.arrays import Mask
from oddsmith.errors import Notice

APPROVED_ONLY = "approved_only"
_CHANCE = 0.001
# Against the other side's share, so that a young book, with few outcomes on either side, draws no warning.
_NEARLY_NONE = 0.2


def approved_only(declined: Mask, has_outcome: Mask) -> list[Notice]:
    """Warns where nearly all who were declined lack an outcome, and the rest do not.

    The mirror image counts too: a model whose positive class is the good one lets through those that it labels so.
    """
    from scipy.special import bdtr

    for side, words in ((declined, "declined or labelled positive"), (~declined, "not labelled positive")):
        rows, known = int(side.sum()), int(has_outcome[side].sum())
        other_rows, other_known = len(side) - rows, int(has_outcome.sum()) - known
        is_scarce = known * other_rows < _NEARLY_NONE * other_known * rows
        if is_scarce and bdtr(known, known + other_known, rows / len(side)) < _CHANCE:
            message = (
                f"In the log that these rows come from, outcomes are known for {known:,} of the {rows:,} who were "
                f"{words}, against {other_known / other_rows:.0%} of the rest. So the rows say nothing of the "
                "applicants who were turned away: a model that learns from them has not seen the worst, and one that "
                "chose them looks weaker on them than it is. Judge by a replay, and on rows that have outcomes "
                "whatever was decided."
            )
            return [Notice(code=APPROVED_ONLY, message=message)]
    return []


def inherited(warnings: Iterable[Notice]) -> list[Notice]:
    """Picks the warnings of a dataset that hold for whatever is trained or judged on it."""
    return [warning for warning in warnings if warning.code == APPROVED_ONLY]
