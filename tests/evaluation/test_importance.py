import polars as pl
import pytest

from oddsmith.evaluation.importance import by_importance
from tests.evaluation.support import candidate, simulated, table_of


@pytest.mark.parametrize("classifier", ["logistic", "knn"])
def test_the_features_that_carry_the_signal_come_first_whatever_their_units(classifier):
    frame = simulated(400, columns=5, signal=0).with_columns(
        x0=pl.col("x0") * 1000,
        x4=(pl.col("x4") + 2 * pl.col("y")) / 1000,
        x2=pl.col("x2") - pl.col("y"),
        side=pl.col("x1") > 0,
    )
    found = by_importance(candidate(table_of(frame), classifier).model)
    assert (found[:2], len(found)) == (["x4", "x2"], 5)
