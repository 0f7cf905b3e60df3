"""How much less rows tell where they come in groups that fare alike, such as one customer's accounts."""

import math

import numpy as np

from oddsmith.arrays import Floats, Ints
from oddsmith.errors import Notice

_WORTH_A_WARNING = 1.5


def design_effect(amounts: Floats, groups: Ints) -> float:
    """Returns the variance of a sum of centred amounts (n,), over what it would be for independent rows; at least 1."""
    if not amounts.any():
        return 1.0
    by_group = np.bincount(groups, amounts)
    return max(float(by_group @ by_group / (amounts @ amounts)), 1.0)


def dependence_warning(effect: float, rows: int) -> list[Notice]:
    message = (
        f"The rows of a group fare alike, so these {rows:,} tell as much as {rows / effect:,.0f} separate ones would. "
        f"Findings and verdicts allow for that. Each metric's interval should be about {math.sqrt(effect):.1f} times "
        "as wide, and p-values are too small."
    )
    return [Notice(code="rows_not_independent", message=message)] if effect > _WORTH_A_WARNING else []
