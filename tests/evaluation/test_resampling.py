import numpy as np
import polars as pl
import pytest

from oddsmith.errors import InvalidError
from oddsmith.evaluation import refits
from oddsmith.evaluation.bootstrap import bootstrap_errors
from oddsmith.evaluation.estimates import evaluate
from oddsmith.evaluation.methods import CrossValidation, Holdout
from oddsmith.evaluation.splits import split
from oddsmith.limits import Limits
from oddsmith.scoring.calibration import ModelCalibration
from oddsmith.scoring.recipe import Recipe
from tests.evaluation.support import candidate, judge, loans, simulated, table_of, trial
from tests.harness import DEFAULT_CSV
from tests.scoring.training import train

NEAREST = {"type": "knn", "k": 1}


@pytest.fixture(scope="module")
def default():
    return candidate(table_of(pl.read_csv(DEFAULT_CSV)), "logistic", target="default")


def codes(estimate):
    return {warning.code for warning in estimate.warnings}


def test_the_training_rows_of_default(default):
    found = judge(default, "training")
    assert (found.metrics.auc, *found.intervals["auc"]) == pytest.approx((0.94956, 0.9402, 0.9590), abs=5e-5)
    assert found.intervals["error"] == pytest.approx((0.0238, 0.0302), abs=5e-5)
    low = judge(default._replace(model=default.model.with_threshold(0.1)), "training").metrics
    assert (low.error, low.sensitivity, low.specificity) == pytest.approx((0.0645, 0.745, 0.942), abs=5e-4)


def test_resampled_errors_on_default(default):
    assert judge(default, "cross_validation").metrics.error == pytest.approx(0.0268, abs=5e-4)
    errors = judge(default, "bootstrap").bootstrap.model_dump()
    assert errors == pytest.approx(dict.fromkeys(errors, 0.0267), abs=5e-4)


def test_the_seed_alone_decides_the_numbers(default):
    first, again, other = (judge(default, "holdout", seed=seed) for seed in (1, 1, 2))
    assert first == again != other


def test_judging_rows_again_does_not_narrow_the_intervals(default):
    once, often = (judge(default, "cross_validation", repeats=repeats) for repeats in (1, 5))
    assert (often.rows, sum(often.confusion["Yes"].values())) == (10_000, 5 * 333)
    for name in ("auc", "error", "sensitivity", "log_loss"):
        assert np.ptp(often.intervals[name]) == pytest.approx(np.ptp(once.intervals[name]), rel=0.03)
        assert np.ptp(judge(default, "bootstrap", samples=40).intervals[name]) > 0.9 * np.ptp(once.intervals[name])


def test_folds_and_holdouts_are_stratified(default):
    cases = default.cases
    folds = split(CrossValidation(type="cross_validation"), cases, None, Limits())
    held_out = np.array([folds.draw(k).copies == 0 for k in range(10)])
    assert (set(held_out.sum(axis=0)), set(held_out @ cases.y)) == ({1}, {33, 34})
    quarter = split(Holdout(type="holdout"), cases, None, Limits()).draw(0).copies == 0
    assert (quarter.sum(), quarter @ cases.y) == (2500, 83)


@pytest.mark.parametrize(
    ("kind", "classes", "method"),
    [
        ("logistic", 2, {"kind": "bootstrap", "samples": 8}),
        ("logistic", 2, {"kind": "leave_one_out"}),
        *((kind, classes, {"kind": "leave_one_out"}) for kind in ("lda", "qda") for classes in (2, 3)),
    ],
)
def test_shortcuts_equal_the_plain_recipe(monkeypatch, classes, kind, method):
    frame = simulated(90, classes=classes).with_columns(region=pl.Series(["n", "s", "s", "n", "n"] * 18))
    one = candidate(table_of(frame), {"type": kind})
    quick = judge(one, **method)
    monkeypatch.setattr(refits, "may_have_shortcut", lambda _: False)
    plain = judge(one, **method)
    assert quick.confusion == plain.confusion
    assert quick.metrics.model_dump() == pytest.approx(plain.metrics.model_dump(), abs=1e-7)


def test_a_fold_column_gives_what_fitting_on_the_other_folds_does():
    frame = simulated(120).with_columns(part=pl.Series(["a", "b", "c"] * 40), x1=pl.when(pl.col("x0") < 1).then("x1"))
    recipe = {"classifier": {"type": "knn"}, "features": ["x0", "x1"], "missing": "impute"}
    table, errors = table_of(frame), 0
    for part in "abc":
        model, held_out = (
            candidate(table_of(frame.filter(pl.col("part") != part)), **recipe).model,
            frame.filter(part=part),
        )
        errors += np.sum(model.predict(held_out.select("x0", "x1").to_numpy()).labels != held_out["y"].to_numpy())
    assert (
        judge(candidate(table, **recipe), "cross_validation", table, fold_column="part").metrics.error == errors / 120
    )


def test_tuning_on_noise_earns_nothing_out_of_fold():
    tune = {"grid": {"k": [1, 2, 3, 5, 7, 9, 12, 15, 20, 30]}}
    tuned = [candidate(table_of(simulated(80, 4, 0, seed=seed)), {"type": "knn"}, tune=tune) for seed in range(12)]
    honest = np.mean([judge(one, "cross_validation", folds=5).metrics.auc for one in tuned])
    flattered = np.mean([max(point.value for point in one.model.tuning.trials) for one in tuned])
    assert honest == pytest.approx(0.5, abs=0.04)
    assert flattered > honest + 0.04


def test_a_bootstraps_copies_of_a_row_do_not_fool_tuning():
    """Parted, they would make k = 1 look perfect, and its error is half as much again."""
    one = candidate(table_of(simulated(400, signal=1.8)), {"type": "knn"}, tune={"grid": {"k": [1, 35]}})
    folds = judge(one, "cross_validation").metrics.error
    assert judge(one, "bootstrap", samples=20).bootstrap.out_of_bag == pytest.approx(folds, abs=0.025)
    assert judge(candidate(table_of(simulated(400, signal=1.8)), NEAREST), "bootstrap").metrics.error > folds + 0.05


def test_groups_stay_together():
    customers = simulated(100, signal=0).with_columns(customer=pl.format("c{}", pl.int_range(100)))
    table = table_of(pl.concat([customers] * 3))
    one = candidate(table, NEAREST, features=["x0", "x1"])
    assert judge(one, "cross_validation").metrics.error < 0.05
    assert judge(one, "cross_validation", table, group_column="customer").metrics.error > 0.35


def test_a_fold_that_lacks_a_rare_level_is_warned_of():
    one = candidate(table_of(simulated(60).with_columns(region=pl.Series(["north"] * 59 + ["south"]))), {"type": "lda"})
    for method in ("cross_validation", "leave_one_out"):
        found = judge(one, method)
        assert found.rows == 60
        assert any("south" in warning.message and "In 1 of" in warning.message for warning in found.warnings)


def test_more_folds_than_a_class_has_rows_is_refused():
    with pytest.raises(InvalidError, match="has only 8 rows"):
        judge(candidate(table_of(simulated(16)), {"type": "lda"}), "cross_validation")


def test_leave_one_out_warns_that_its_auc_is_too_low():
    noise = candidate(table_of(simulated(100, columns=1, signal=0, seed=3)), {"type": "lda"})
    assert "pooled_auc_biased" in codes(judge(noise, "leave_one_out")) - codes(judge(noise, "cross_validation"))


def test_a_weighted_bootstrap_estimates_the_weighted_error():
    table = table_of(loans(3000))
    one = candidate(table, "logistic", features=["x0"], weight_column="weight")
    errors = judge(one, "bootstrap", samples=20).bootstrap.model_dump()
    own = judge(one, "training")
    assert errors == pytest.approx(dict.fromkeys(errors, own.metrics.error), abs=0.004)
    assert own.metrics.error < (own.confusion["0"]["1"] + own.confusion["1"]["0"]) / 3000 - 0.1


def test_progress_rises_to_one(default):
    shares = []
    evaluate(trial([default], "cross_validation", folds=4), progress=shares.append)
    assert shares == [0.25, 0.5, 0.75, 1]


def test_point_632_plus_sees_through_a_memoriser():
    """Efron and Tibshirani's example: on noise, the nearest neighbour's true error is a half."""
    errors = bootstrap_errors(np.diag([50, 50]), out_of_bag=0.5, optimisms=[0.184])
    assert (errors.point_632, errors.point_632_plus, errors.optimism_corrected) == pytest.approx((0.316, 0.5, 0.184))


def test_a_rare_class_that_is_never_called(default):
    found = judge(default._replace(model=default.model.with_threshold(1)), "training")
    assert (found.metrics.precision, codes(found)) == (None, {"undefined_metric", "rare_class_missed"})
    assert "choose a threshold" in found.warnings[-1].message


def test_svm_refits_label_by_their_own_scores():
    found, tally, _ = evaluate(
        trial([candidate(table_of(simulated(100)), {"type": "svm"})], "cross_validation", folds=4)
    )
    assert found.threshold is None
    assert (found.confusion["1"]["1"], found.confusion["0"]["1"]) == tally.scores.above(0)


@pytest.mark.parametrize("levels", [0, 60], ids=["dense", "coded"])
@pytest.mark.parametrize("positive", ["0", "1"])
@pytest.mark.parametrize("calibrated", [False, True])
def test_a_quick_refit_ranks_the_most_certain_rows_as_the_recipe_does(levels, positive, calibrated):
    far = pl.DataFrame({"x0": [30.0, 35, 40, -30, -35, -40], "y": [1, 1, 1, 0, 0, 0]})
    frame = pl.concat([far, simulated(4000, 1)])
    if levels:
        frame = frame.with_columns(branch=pl.format("b{}", pl.int_range(pl.len()) // 2 % levels))
    model, cases, _ = train(table_of(frame), "logistic", positive_class=positive)
    if calibrated:
        model = model.with_calibration(ModelCalibration(intercept=-1, slope=0.8, method="logistic", rate=0.3))
    copies, held_out = (np.arange(len(cases)) >= len(far)) * 1, np.arange(len(far))
    quick, plain = refits.Refits(model, cases), refits.Refits(model, cases)
    plain.shortcut = None
    assert quick.shortcut(copies * 1.0, held_out) is not None
    expected = plain.predict(0, copies, held_out).log_odds
    assert quick.predict(0, copies, held_out).log_odds == pytest.approx(expected, rel=1e-5)


@pytest.mark.parametrize(
    "choice", [{"select": {}}, {"find_ratios": 1}, {"derive": {"z": "x0 * x1"}}, {"classifier": {"type": "auto"}}]
)
def test_a_recipe_that_may_learn_from_the_rows_shares_no_design(choice):
    plain = {"target": "y", "classifier": {"type": "logistic"}, "threshold": 0.2}
    assert refits.may_have_shortcut(Recipe.model_validate(plain))
    assert not refits.may_have_shortcut(Recipe.model_validate(plain | choice))


def test_selecting_among_noise_earns_nothing_out_of_fold():
    one = candidate(table_of(simulated(200, 80, signal=0, seed=1)), {"type": "logistic"}, select={"keep": ["x0"]})
    assert judge(one, "cross_validation", folds=4).metrics.auc < 0.58


def test_a_warning_is_given_once_however_many_folds_raise_it():
    rare = pl.Series(["south", "east", "west"] + ["north"] * 57)
    found = judge(candidate(table_of(simulated(60).with_columns(region=rare)), {"type": "lda"}), "leave_one_out")
    (said,) = (warning.message for warning in found.warnings if warning.code == "level_absent")
    assert said.startswith("In 3 of 60 refits: ")
    assert sum(level in said for level in ("south", "east", "west")) == 1
