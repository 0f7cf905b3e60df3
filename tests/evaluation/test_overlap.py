import numpy as np
import polars as pl
import pytest

from oddsmith.evaluation.overlap import Overlap, find_overlap
from oddsmith.training.preparation import cases_to_judge
from tests.evaluation.support import candidate, loans, table_of
from tests.scoring.training import read

FLAGS = ["a", "b", "c"]


def overlap(training, test, features):
    trained_on, tested_on = table_of(training), table_of(test)
    model = candidate(trained_on, "lda", features=features).model
    return find_overlap(model, cases_to_judge(tested_on, model)[0], tested_on, trained_on.columns, lambda _: trained_on)


def answers(rows, seed, values=2):
    """Three related questions with few answers each."""
    random = np.random.default_rng(seed)
    mood = random.standard_normal(rows)
    cells = [
        np.clip((mood + random.standard_normal(rows)) * values / 6 + values / 2, 0, values - 1).astype(int)
        for _ in FLAGS
    ]
    return pl.DataFrame(dict(zip(FLAGS, cells, strict=True)) | {"y": (mood + random.standard_normal(rows) > 1) * 1})


def disguised(frame):
    return frame.sample(fraction=1, shuffle=True, seed=0).select(reversed(frame.columns)).with_row_index("id")


@pytest.mark.parametrize("copies", [2, 400])
def test_copies_are_counted_in_a_reordered_file(copies):
    test = pl.concat([loans(seed=1), loans().head(copies)]).with_columns(pl.col("region").str.to_uppercase(), weight=1)
    assert overlap(loans(), disguised(test), ["x0", "x1", "region"]) == Overlap(copies)
    assert overlap(loans(), disguised(loans(seed=1)), ["x0", "x1", "region"]) is None


def test_copies_are_found_whatever_the_unicode_form_of_another_column():
    training = answers(1200, 0).with_columns(x0=loans()["x0"], city=pl.lit("Z\u00fcrich"))
    test = training.head(100).with_columns(pl.col("city").str.normalize("NFD"))
    assert overlap(training, test, FLAGS) == Overlap(100)


@pytest.mark.parametrize(("rows", "values"), [(40, 2), (2000, 2), (2000, 8), (2000, 30), (300, 200)])
def test_chance_repeats_are_not_copies(rows, values):
    for seed in range(0, 6, 2):
        training, test = (answers(rows, seed + more, values).with_row_index("id") for more in (0, 1))
        assert overlap(training, test, FLAGS) is None


def test_copies_stand_out_from_chance_repeats():
    found = overlap(answers(2000, 0, 30), pl.concat([answers(1400, 1, 30), answers(2000, 0, 30).head(600)]), FLAGS)
    assert 400 < found.repeats - found.by_chance < 700


def test_other_columns_tell_copies_where_the_features_cannot():
    training, fresh = (answers(1200, seed).with_columns(loans(seed=seed)["x0", "x1"]) for seed in (0, 1))
    assert overlap(training, fresh, FLAGS) is None
    assert overlap(training, disguised(pl.concat([fresh, training.head(100)])), FLAGS) == Overlap(100)


def test_the_training_rows_themselves_are_known_however_plain():
    assert overlap(answers(500, 0), disguised(answers(500, 0)), FLAGS) == Overlap(500)


def test_copies_are_read_as_the_model_reads_them():
    frame = loans().with_columns(x1=pl.when(pl.col("x1") > 0).then("x1").otherwise(-999))
    training = read(frame.write_csv(), missing_values=["-999"])
    test = read(frame.head(200).write_csv(separator=";", decimal_comma=True))
    model = candidate(training, "lda", features=["x0", "x1", "region"], missing="impute").model
    assert find_overlap(model, cases_to_judge(test, model)[0], test, training.columns, lambda _: training) == Overlap(
        200
    )
