"""The bootstrap's estimates of the error rate (Efron and Tibshirani, 1997)."""

from collections.abc import Sequence
from statistics import fmean

from pydantic import BaseModel, Field

from oddsmith.arrays import Floats

_IN_BAG = 0.632


class BootstrapErrors(BaseModel):
    """Five estimates of the error rate on new rows."""

    apparent: float = Field(description="The error on the training rows. Too low.")
    optimism_corrected: float = Field(
        description="`apparent`, plus the mean of a refit's error on all rows less its error on its own sample."
    )
    out_of_bag: float = Field(description="The error on rows left out of a sample. A little too high.")
    point_632: float = Field(description="0.368 × `apparent` + 0.632 × `out_of_bag`.")
    point_632_plus: float = Field(description="As `point_632`, nearer to `out_of_bag` the more the model overfits.")


def bootstrap_errors(training_table: Floats, out_of_bag: float, optimisms: Sequence[float]) -> BootstrapErrors:
    """`training_table` is the (J, J) confusion table of the model on its own rows, weighted if they are."""
    total = float(training_table.sum())
    apparent = max(total - float(training_table.trace()), 0.0) / total
    point_632 = (1 - _IN_BAG) * apparent + _IN_BAG * out_of_bag
    no_information = 1 - float(training_table.sum(axis=1) @ training_table.sum(axis=0)) / total**2
    excess = max(min(out_of_bag, no_information) - apparent, 0.0)
    overfitting = excess / (no_information - apparent) if excess else 0.0
    pull = (1 - _IN_BAG) * overfitting
    return BootstrapErrors(
        apparent=apparent,
        optimism_corrected=min(max(apparent + fmean(optimisms), 0.0), 1.0),
        out_of_bag=out_of_bag,
        point_632=point_632,
        point_632_plus=point_632 + excess * _IN_BAG * pull / (1 - pull),
    )
