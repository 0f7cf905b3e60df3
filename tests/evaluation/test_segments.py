import numpy as np
import polars as pl
import pytest
from sklearn.metrics import roc_auc_score

from oddsmith.errors import InvalidError
from oddsmith.evaluation.relabelling import relabelled
from tests.evaluation.support import candidate, loans, result_of, simulated, table_of
from tests.scoring.training import warned


def fitted(frame, **fields):
    table = table_of(frame)
    return table, candidate(table, "logistic", features=["x0"], **fields).model


def segments(frame, by, kind="training", **fields):
    found = result_of(*fitted(frame, **fields), kind, by).estimate
    return {segment.value: segment for segment in found.segments}


@pytest.mark.parametrize("weight_column", [None, "weight"])
def test_a_segment_has_the_figures_of_its_own_rows(weight_column):
    frame = loans().with_columns(region=pl.col("region").replace("west", None))
    table, model = fitted(frame, threshold=0.3, weight_column=weight_column)
    p = model.predict(frame.select("x0").to_numpy()).probabilities[:, 1]
    y, w = frame["y"].to_numpy(), frame["weight"].to_numpy() if weight_column else np.ones(len(p))
    found = result_of(table, model, "training", ["region"]).estimate.segments
    assert [segment.value for segment in found] == ["north", "south", "(missing)"]
    for segment in found:
        rows = (frame["region"].fill_null("(missing)") == segment.value).to_numpy()
        means = [np.average(amount[rows], weights=w[rows]) for amount in (y, p, p <= 0.3)]
        assert (segment.rows, segment.positives) == (rows.sum(), y[rows].sum())
        assert [segment.observed, segment.mean_probability, segment.approval_rate] == pytest.approx(means)
        assert segment.metrics.auc == pytest.approx(roc_auc_score(y[rows], p[rows], sample_weight=w[rows]))
        assert segment.impact_ratio == pytest.approx(means[2] / max(each.approval_rate for each in found))


def test_periods_come_oldest_first():
    assert list(segments(loans(), ["opened:quarter"])) == [f"{y}-Q{q}" for y in (2017, 2018) for q in (1, 2, 3, 4)]
    assert list(segments(loans(), ["opened:year", "opened:month", "opened:year"]))[:4] == [
        "2017",
        "2018",
        "2017-01",
        "2017-02",
    ]


def test_dates_written_as_numbers_have_periods_too():
    frame = loans().with_columns(pl.col("opened").dt.strftime("%Y%m").cast(int))
    assert list(segments(frame, ["opened:year"])) == ["2017", "2018"]


def test_numbers_go_by_quintile_unless_they_are_few():
    frame = loans(1000).with_columns(limit=pl.int_range(1000) // 2 * 10_000, debt=pl.col("x1").clip(0.5))
    found = segments(frame, ["limit"])
    assert list(found)[:2] == ["up to 990000", "over 990000, up to 1990000"]
    assert [segment.rows for segment in found.values()] == [200] * 5
    assert next(iter(segments(frame, ["debt"]).values())).rows == (frame["debt"] == 0.5).sum()
    assert list(segments(frame, ["weight"])) == ["1", "3"]


@pytest.mark.parametrize(("kind", "settings"), [("cross_validation", {"repeats": 3}), ("bootstrap", {"samples": 40})])
def test_rows_judged_many_times_count_once(kind, settings):
    once = segments(loans(), ["region"])["north"]
    often = result_of(*fitted(loans()), kind, ["region"], **settings).estimate.segments[0]
    assert (often.rows, often.positives) == (once.rows, once.positives)
    assert np.ptp(often.observed_interval) == pytest.approx(np.ptp(once.observed_interval), rel=0.05)
    assert np.ptp(often.intervals["auc"]) > 0.85 * np.ptp(once.intervals["auc"])


def test_a_small_segment_says_why_a_figure_is_null():
    rank = pl.col("x0").rank("ordinal").over("y")
    is_clear = ((pl.col("y") == 0) & (rank < 9)) | ((pl.col("y") == 1) & (pl.col("x0") > 2))
    branch = pl.when(is_clear).then(pl.lit("clear")).when((pl.col("y") == 0) & (rank == 50)).then(pl.lit("alone"))
    found = segments(loans().with_columns(branch=branch.otherwise(pl.lit("rest"))), ["branch"])
    assert (found["alone"].metrics.auc, "no row judged belongs to '1'" in found["alone"].reason) == (None, True)
    assert found["alone"].observed_interval == pytest.approx((0, 0.7935), abs=1e-4)
    assert (found["clear"].metrics.auc, found["clear"].intervals["auc"]) == (1, None)
    assert ("no interval" in found["clear"].reason, found["rest"].reason) == (True, None)


def test_protected_columns_are_segments_unasked_and_fail_nothing():
    frame = loans().with_columns(postcode=pl.format("p{}", pl.int_range(1200) % 150))
    table, model = fitted(frame, protected=["region", "opened", "postcode"])
    found = result_of(table, model, "holdout", ["region"]).estimate
    assert [(each.column, each.protected) for each in found.segments] == [("region", True)] * 3 + [
        ("opened:year", True)
    ] * 2
    assert "150 different values" in warned(found)["segments_left_out"]
    assert result_of(table_of(frame.select("x0", "y")), model, "test", dataset="later").estimate.segments == []


def test_many_classes():
    frame = simulated(90, classes=3).with_columns(side=pl.col("x1") > 0)
    found = list(segments(frame, ["side"]).values())
    assert [(each.positives, each.approval_rate, each.impact_ratio) for each in found] == [(None, None, None)] * 2
    assert sum(each.rows * each.metrics.error for each in found) / 90 == pytest.approx(
        result_of(*fitted(frame), "training").estimate.metrics.error
    )


@pytest.mark.parametrize(
    ("entry", "cause"),
    [
        ("account", "1,200 different values"),
        ("opened", "'opened:quarter'"),
        ("opened:week", "'opened:quarter'"),
        ("region:year", "categorical, not dates"),
        ("regoin", "Did you mean 'region'"),
        ("born:month", "periods, and the limit for segments is 240"),
    ],
)
def test_what_cannot_be_segmented(entry, cause):
    born = np.datetime64("1950-01-01") + np.arange(1200) * 15
    with pytest.raises(InvalidError, match=cause):
        segments(loans().with_columns(account=pl.format("a{}", pl.int_range(1200)), born=born), [entry])


@pytest.mark.parametrize("weight_column", [None, "weight"])
def test_restating_at_another_threshold_equals_evaluating_at_it(weight_column):
    table, model = fitted(loans(), threshold=1, weight_column=weight_column)
    before, tally, parts = result_of(table, model, "cross_validation", ["region"])
    expected = result_of(table, model.with_threshold(0.2), "cross_validation", ["region"]).estimate
    found = relabelled(before, [tally, *parts], 0.2)
    assert (found.confusion, found.warnings) == (expected.confusion, expected.warnings)
    for ours, theirs in zip([found, *found.segments], [expected, *expected.segments], strict=True):
        assert ours.metrics.model_dump() == pytest.approx(theirs.metrics.model_dump())
        assert ours.intervals["precision"] == pytest.approx(theirs.intervals["precision"])
    assert [each.impact_ratio for each in found.segments] == pytest.approx(
        [each.impact_ratio for each in expected.segments]
    )
