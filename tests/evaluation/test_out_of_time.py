from datetime import date

import polars as pl
import pytest

from oddsmith.errors import InvalidError
from oddsmith.evaluation.estimates import evaluate
from tests.evaluation.support import candidate, loans, result_of, study, table_of
from tests.scoring.training import warned

FROM_2018 = {"kind": "out_of_time", "date_column": "opened", "from": "2018-01-01"}
IS_LATER = pl.col("opened") >= date(2018, 1, 1)


@pytest.mark.parametrize(
    "recipe",
    [
        {"classifier": "logistic"},
        {"classifier": "logistic", "weight_column": "weight", "transforms": {"x0": {"spline": 3}}},
        {"classifier": "knn"},
    ],
)
def test_it_is_training_on_the_past_and_testing_on_the_rest(recipe):
    frame, recipe = loans(), recipe | {"features": ["x0", "x1", "region"]}
    table, past, rest = map(table_of, (frame, frame.filter(~IS_LATER), frame.filter(IS_LATER)))
    found = result_of(table, candidate(table, **recipe).model, **FROM_2018).estimate
    expected = result_of(rest, candidate(past, **recipe).model, "test", dataset="rest").estimate
    assert (found.rows, found.refits, found.confusion) == (len(rest), 1, expected.confusion)
    assert found.metrics.model_dump() == pytest.approx(expected.metrics.model_dump(), abs=1e-7)


def test_every_row_is_accounted_for():
    position = pl.int_range(1200)
    frame = loans().with_columns(
        y=pl.when(position >= 5).then("y"),
        x0=pl.when(position >= 12).then("x0"),
        opened=pl.when(position >= 30).then("opened"),
    )
    table = table_of(frame)
    found = study(table, [candidate(table, "logistic", features=["x0"], missing="drop").model], **FROM_2018)
    estimate = evaluate(found.resampler).estimate
    usage, later = found.usage(estimate.rows), len(frame.filter(IS_LATER))
    assert (usage.total, usage.judged, usage.learnt_only) == (1200, later, 1170 - later)
    assert {each.reason: each.rows for each in usage.left_out} == {"no outcome": 5, "a missing value": 7, "no date": 18}
    assert warned(estimate)["rows_dropped"].startswith("18 rows have no date")


def test_a_level_that_only_later_rows_have_is_warned_of():
    table = table_of(
        loans().with_columns(region=pl.when(IS_LATER & (pl.col("x1") > 1)).then(pl.lit("z")).otherwise("region"))
    )
    found = result_of(table, candidate(table, "logistic", features=["x0", "region"]).model, **FROM_2018).estimate
    assert any("z" in message and "region" in message for message in warned(found).values())


@pytest.mark.parametrize(
    ("first_day", "cause"),
    [("2017-01-01", "no rows before 2017-01-01"), ("2019-01-01", "no rows from 2019-01-01"), ("2017-06-01", "'1'")],
)
def test_a_date_that_leaves_one_side_empty_is_refused(first_day, cause):
    table = table_of(loans().filter(IS_LATER | (pl.col("y") == 0)))
    with pytest.raises(InvalidError, match=cause):
        study(table, [candidate(table, "logistic", features=["x0"]).model], **FROM_2018 | {"from": first_day})
