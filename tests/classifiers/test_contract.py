"""What holds for every type in the catalogue, with its defaults and with the settings that change its path."""

import json
from functools import cache

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from pydantic import ValidationError
from scipy.special import expit, logit

from oddsmith.classifiers.catalogue import CLASSIFIERS, FITTED_FORMS, describe
from oddsmith.classifiers.plain import from_plain, to_plain
from oddsmith.classifiers.summary_tables import facts, tables
from oddsmith.errors import InvalidError
from oddsmith.scoring.explain.attribution import attribute, scale_of
from oddsmith.scoring.model_file import archive
from tests.classifiers.designs import by_sql
from tests.scoring.training import clouds, fit, recipe, table, train

VARIANTS = {info.type: {"type": info.type} for info in describe() if info.type != "auto"} | {
    "ridge": {"type": "logistic", "ridge": 2},
    "shrunk-lda": {"type": "lda", "shrinkage": 0.3},
    "shrunk-qda": {"type": "qda", "shrinkage": 0.3},
    "linear-svm": {"type": "svm", "kernel": "linear"},
    "polynomial-svm-ova": {"type": "svm", "kernel": "polynomial", "degree": 2, "multiclass": "ova"},
    "linear-kernel-logistic": {"type": "kernel_logistic", "kernel": "linear"},
    "polynomial-kernel-lda": {"type": "kernel_lda", "kernel": "polynomial", "degree": 2},
}
every_variant = pytest.mark.parametrize("variant", VARIANTS)
TWO_CLASSES_ONLY = ("additive", "scorecard", "blend")
WHOLE_FEATURES = (*TWO_CLASSES_ONLY, "boosted_trees")
CASES = [(name, classes) for name in VARIANTS for classes in (2, 4) if classes == 2 or name not in TWO_CLASSES_ONLY]
# Every other variant must have SQL.
WITHOUT_SQL = {
    *("kernel_density", "gaussian_mixture", "knn"),
    *("svm", "polynomial-svm-ova", "kernel_logistic", "kernel_lda", "polynomial-kernel-lda"),
}


@cache
def fitted(variant, classes):
    return fit(*clouds(200, 4, classes, gap=2.5), VARIANTS[variant])


def fresh(classes):
    return clouds(200, 4, classes, seed=1, gap=2.5)


def own(model, x):
    """The columns that the model uses, as a card leaves some out."""
    return x[:, [int(name[1:]) for name in model.feature_names]]


def probabilities(model, x):
    return model.predict(own(model, x)).probabilities


def assert_same_answers(one, other, tolerance=1e-6):
    """Trees, and an SVM's sigmoid, depend on how the rows fall into inner folds, so less of them is compared."""
    x = fresh(len(one.classes))[0]
    first, second = one.predict(own(one, x)), other.predict(own(other, x))
    if one.classifier.type in ("boosted_trees", "blend"):
        assert (first.labels == second.labels).mean() > 0.9
        return
    assert_array_equal(first.labels, second.labels)
    if one.classifier.type != "svm":
        assert_allclose(first.probabilities, second.probabilities, atol=tolerance)
    elif first.scores is not None:
        assert_allclose(first.scores, second.scores, atol=5e-3)


@pytest.mark.parametrize(("variant", "classes"), CASES)
class TestEveryType:
    def test_learns_and_gives_probabilities(self, variant, classes):
        model, (x, y) = fitted(variant, classes), fresh(classes)
        labels, shares, _ = model.predict(own(model, x))[:3]
        assert (labels == y).mean() > 0.72
        assert shares.shape == (len(x), classes)
        assert shares.min() >= 0
        assert_allclose(shares.sum(axis=1), 1)

    def test_reloaded_answers_identically(self, variant, classes):
        model, x = fitted(variant, classes), fresh(classes)[0]
        reloaded = archive.load(archive.dump(model))
        for before, after in zip(model.predict(own(model, x)), reloaded.predict(own(model, x)), strict=True):
            assert_array_equal(before, after)
        assert json.dumps(reloaded.summary(), allow_nan=False) == json.dumps(model.summary())

    def test_its_summary_reads_as_tables(self, variant, classes):
        summary = fitted(variant, classes).summary()
        assert tables(summary) or facts(summary)
        for it in tables(summary):
            assert {len(row) for row in it.rows} == {len(it.columns)}
            for column, cells in zip(it.columns, zip(*it.rows, strict=True), strict=True):
                assert column.kind == "text" or all(isinstance(cell, int | float | None) for cell in cells)

    def test_a_row_is_answered_alike_alone_and_among_many(self, variant, classes):
        model, x = fitted(variant, classes), fresh(classes)[0][:10]
        alone = np.vstack([probabilities(model, row[None]) for row in x])
        assert_allclose(probabilities(model, np.tile(x, (1000, 1)))[-10:], alone, atol=1e-9)
        assert probabilities(model, x[:0]).shape == (0, classes)

    @pytest.mark.parametrize("size", [1e3, 1e30, 1e200, 1e308])
    def test_far_outliers_get_probabilities_and_disturb_no_other_row(self, variant, classes, size):
        model, near = fitted(variant, classes), fresh(classes)[0][:3]
        far = size * np.array([[1, 0, 0, 0], [-1, 1, -1, 1], [-1, -1, -1, -1]])
        shares = probabilities(model, np.vstack([far, near]))
        assert shares.min() >= 0
        assert_allclose(shares.sum(axis=1), 1)
        assert_allclose(shares[3:], probabilities(model, near), atol=1e-9)
        assert_allclose(np.vstack([probabilities(model, row[None]) for row in far]).sum(axis=1), 1)

    def test_row_order_does_not_matter(self, variant, classes):
        x, y = clouds(200, 4, classes, gap=2.5)
        turned = fit(x[::-1], y[::-1], VARIANTS[variant])
        assert_same_answers(fitted(variant, classes), turned)

    def test_units_and_offsets_do_not_matter(self, variant, classes):
        (x, y), new = clouds(200, 4, classes, gap=2.5), fresh(classes)[0]
        units, offsets = np.array([1e-12, 1e9, 1, 1]), np.array([0, 0, 1e7, 0])
        shares = probabilities(fit(x * units + offsets, y, VARIANTS[variant]), new * units + offsets)
        tolerance = 5e-3 if "svm" in variant else 1e-6
        assert_allclose(shares, probabilities(fitted(variant, classes), new), atol=tolerance)

    def test_one_seed_gives_one_file(self, variant, classes):
        x, y = clouds(60, 2, classes)
        assert len({archive.dump(fit(x, y, VARIANTS[variant], seed=7)) for _ in range(2)}) == 1

    def test_contributions_add_up_to_the_output(self, variant, classes):
        model, x = fitted(variant, classes), fresh(classes)[0][:5]
        explained, baselines, contributions = attribute(model, own(model, x))
        output = probabilities(model, x)[np.arange(5), explained]
        expected = logit(output) if scale_of(model) == "log_odds" else output
        assert_allclose(baselines + contributions.sum(axis=1), expected, atol=1e-7)


@every_variant
def test_the_positive_class_changes_only_what_is_reported(variant):
    x = fresh(2)[0]
    turned = fit(*clouds(200, 4, gap=2.5), VARIANTS[variant], positive_class="0")
    usual, other = (model.predict(own(model, x)) for model in (fitted(variant, 2), turned))
    assert_allclose(other.probabilities, usual.probabilities, atol=0.02 if variant == "scorecard" else 1e-12)
    assert variant == "scorecard" or (other.labels == usual.labels).all()  # its points are rounded
    assert_array_equal(other.labels == 0, other.probabilities[:, 0] > turned.threshold)
    if usual.scores is not None:
        assert_allclose(other.scores, -usual.scores)


@pytest.mark.parametrize("variant", [name for name, classes in CASES if classes == 4])
def test_the_names_of_classes_do_not_matter(variant):
    (x, y), new = clouds(200, 4, 4, gap=2.5), fresh(4)[0]
    usual, renamed = fitted(variant, 4).predict(new), fit(x, 3 - y, VARIANTS[variant]).predict(new)
    if "svm" in variant:  # tied votes go to the first class
        assert (usual.labels == 3 - renamed.labels).mean() > 0.97
    elif variant == "boosted_trees":  # its random draws follow the classes' order
        assert (usual.labels == 3 - renamed.labels).mean() > 0.9
    else:
        assert_allclose(renamed.probabilities[:, ::-1], usual.probabilities, atol=1e-6)


@every_variant
def test_takes_levels_gaps_and_products_together(variant):
    x, y = clouds(240, 2, gap=3)
    x[::17, 0] = np.nan
    data = table(a=x[:, 0], b=x[:, 1], site=np.resize(["north", "south", "west"], 240), y=y)
    products = {} if variant in WHOLE_FEATURES else {"expand": {"degree": 2}}
    _, cases, predictions = train(data, VARIANTS[variant], missing="impute", **products)
    assert len(cases) == 240
    assert (predictions.labels == y).mean() > 0.85


@every_variant
def test_log_odds_match_the_probabilities_and_stay_finite(variant):
    form, x = fitted(variant, 2).fitted, fresh(2)[0]
    assert_allclose(
        expit(form.log_odds(x)), form.score(x).probabilities[:, 1], atol=2e-6 if variant == "knn" else 1e-12
    )
    assert np.isfinite(form.log_odds(1e6 * x)).all()


@pytest.mark.parametrize("variant", ["logistic", "lda", "qda", "kernel_density", "gaussian_mixture", "linear-svm"])
def test_log_odds_keep_the_order_of_rows_that_are_certain(variant):
    form, far = fitted(variant, 2).fitted, np.outer([100, 200, 300], [-1.0, 1, 0, 0])
    assert (form.score(far).probabilities[:, 1] == 1).all()
    assert (np.diff(form.log_odds(far)) > 0).all()


@every_variant
@pytest.mark.parametrize("positive", ["0", "1"])
def test_sql_gives_the_log_odds_or_is_refused(variant, positive):
    form, x = fit(*clouds(80, 4, gap=2.5), VARIANTS[variant], positive_class=positive).fitted, 2 * fresh(2)[0]
    found = by_sql(form, x)
    assert (found is None) == (variant in WITHOUT_SQL)
    if found is not None:
        assert_allclose(found, form.log_odds(x), atol=1e-10)


@pytest.mark.parametrize("kind", TWO_CLASSES_ONLY)
def test_a_type_for_two_classes_refuses_more_with_an_alternative(kind):
    with pytest.raises(InvalidError, match=f"{kind} takes two classes.*boosted_trees"):
        fit(*clouds(60, 2, 3), kind)


def test_an_older_form_is_upgraded_and_a_later_one_refused():
    form = fitted("logistic", 2).fitted
    document, arrays = to_plain(form)
    first = {"form": "logistic", "fitted": {k: v for k, v in document["fitted"].items() if k != "weighted"}}
    assert to_plain(from_plain(FITTED_FORMS, first, arrays, 4, 2))[0] == document
    with pytest.raises(InvalidError, match="version 3 of its form"):
        from_plain(FITTED_FORMS, document | {"version": 3}, arrays, 4, 2)


def test_the_battery_reaches_every_stored_form():
    assert {type(fitted(variant, classes).fitted) for variant, classes in CASES} == {*FITTED_FORMS.values()}


@pytest.mark.parametrize("info", describe(), ids=lambda info: info.type)
def test_the_catalogue_gives_defaults_that_are_accepted_and_typos_are_not(info):
    defaults = {setting.name: setting.default for setting in info.settings}
    assert recipe({"type": info.type, **defaults}) == recipe(info.type)
    assert info.standardizes == (info.type not in ("auto", "logistic", "lda", "qda", *WHOLE_FEATURES))
    with pytest.raises(ValidationError, match="rigde"):
        recipe({"type": info.type, "rigde": 1})


@pytest.mark.parametrize("kind", [kind for kind in CLASSIFIERS if kind.guide.max_rows])
def test_too_many_rows_are_refused_with_the_limit_and_an_alternative(kind):
    most = kind.guide.max_rows
    kind().check({"a": most - 10, "b": 10}, 10)
    with pytest.raises(InvalidError, match=f"at most {most:,} rows.* or use .*logistic"):
        kind().check({"a": most, "b": 10}, 10)
