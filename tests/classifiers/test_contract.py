"""What holds for every type in the catalogue, with its defaults and with the settings that change its path."""

import json
from functools import cache

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from pydantic import ValidationError
from scipy.special import logit

from app.classifiers.catalogue import CLASSIFIERS, FITTED_FORMS, describe
from app.errors import InvalidError
from app.modelling.explain.attribution import attribute, scale_of
from app.modelling.persistence import archive
from tests.modelling.training import clouds, fit, probabilities, recipe, table, train

VARIANTS = {info.type: {"type": info.type} for info in describe()} | {
    "ridge": {"type": "logistic", "ridge": 2},
    "shrunk-lda": {"type": "lda", "shrinkage": 0.3},
    "shrunk-qda": {"type": "qda", "shrinkage": 0.3},
    "linear-svm": {"type": "svm", "kernel": "linear"},
    "polynomial-svm-ova": {"type": "svm", "kernel": "polynomial", "degree": 2, "multiclass": "ova"},
    "linear-kernel-logistic": {"type": "kernel_logistic", "kernel": "linear"},
    "polynomial-kernel-lda": {"type": "kernel_lda", "kernel": "polynomial", "degree": 2},
}
every_variant = pytest.mark.parametrize("variant", VARIANTS)
two_and_many = pytest.mark.parametrize("classes", [2, 4])


@cache
def fitted(variant, classes):
    return fit(*clouds(200, 4, classes, gap=2.5), VARIANTS[variant])


def fresh(classes):
    return clouds(200, 4, classes, seed=1, gap=2.5)


def assert_same_answers(one, other, tolerance=1e-6):
    """An SVM's sigmoid depends on how its rows fall into folds, so only its scores and labels are compared."""
    x = fresh(len(one.classes))[0]
    first, second = one.predict(x), other.predict(x)
    assert_array_equal(first.labels, second.labels)
    if one.classifier.type != "svm":
        assert_allclose(first.probabilities, second.probabilities, atol=tolerance)
    elif first.scores is not None:
        assert_allclose(first.scores, second.scores, atol=5e-3)


@every_variant
@two_and_many
class TestEveryType:
    def test_learns_and_gives_probabilities(self, variant, classes):
        x, y = fresh(classes)
        labels, shares, _ = fitted(variant, classes).predict(x)
        assert (labels == y).mean() > 0.72
        assert shares.shape == (len(x), classes)
        assert shares.min() >= 0
        assert_allclose(shares.sum(axis=1), 1)

    def test_reloaded_answers_identically(self, variant, classes):
        model, x = fitted(variant, classes), fresh(classes)[0]
        reloaded = archive.load(archive.dump(model))
        for before, after in zip(model.predict(x), reloaded.predict(x), strict=True):
            assert_array_equal(before, after)
        assert json.dumps(reloaded.summary(), allow_nan=False) == json.dumps(model.summary())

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
        assert_same_answers(fitted(variant, classes), fit(x[::-1], y[::-1], VARIANTS[variant]))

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
        explained, baselines, contributions = attribute(model, x)
        output = probabilities(model, x)[np.arange(5), explained]
        expected = logit(output) if scale_of(model) == "log_odds" else output
        assert_allclose(baselines + contributions.sum(axis=1), expected, atol=1e-7)


@every_variant
def test_the_positive_class_changes_only_what_is_reported(variant):
    x = fresh(2)[0]
    turned = fit(*clouds(200, 4, gap=2.5), VARIANTS[variant], positive_class="0")
    usual, other = fitted(variant, 2).predict(x), turned.predict(x)
    assert_allclose(other.probabilities, usual.probabilities, atol=1e-12)
    assert_array_equal(other.labels, usual.labels)
    assert_array_equal(other.labels == 0, other.probabilities[:, 0] > turned.threshold)
    if usual.scores is not None:
        assert_allclose(other.scores, -usual.scores)


@every_variant
def test_the_names_of_classes_do_not_matter(variant):
    (x, y), new = clouds(200, 4, 4, gap=2.5), fresh(4)[0]
    usual, renamed = fitted(variant, 4).predict(new), fit(x, 3 - y, VARIANTS[variant]).predict(new)
    if "svm" in variant:  # tied votes go to the first class
        assert (usual.labels == 3 - renamed.labels).mean() > 0.97
    else:
        assert_allclose(renamed.probabilities[:, ::-1], usual.probabilities, atol=1e-6)


@every_variant
def test_takes_levels_gaps_and_products_together(variant):
    x, y = clouds(240, 2, gap=3)
    x[::17, 0] = np.nan
    data = table(a=x[:, 0], b=x[:, 1], site=np.resize(["north", "south", "west"], 240), y=y)
    _, cases, predictions = train(data, VARIANTS[variant], missing="impute", expand={"degree": 2})
    assert len(cases) == 240
    assert (predictions.labels == y).mean() > 0.85


def test_the_battery_reaches_every_stored_form():
    assert {type(fitted(variant, classes).fitted) for variant in VARIANTS for classes in (2, 4)} == {
        *FITTED_FORMS.values()
    }


@pytest.mark.parametrize("info", describe(), ids=lambda info: info.type)
def test_the_catalogue_gives_defaults_that_are_accepted_and_typos_are_not(info):
    defaults = {setting.name: setting.default for setting in info.settings}
    assert recipe({"type": info.type, **defaults}) == recipe(info.type)
    assert info.standardizes == (info.type not in ("logistic", "lda", "qda"))
    with pytest.raises(ValidationError, match="rigde"):
        recipe({"type": info.type, "rigde": 1})


@pytest.mark.parametrize("kind", [kind for kind in CLASSIFIERS if kind.guide.max_rows])
def test_too_many_rows_are_refused_with_the_limit_and_an_alternative(kind):
    most = kind.guide.max_rows
    kind().check({"a": most - 10, "b": 10}, 10)
    with pytest.raises(InvalidError, match=f"at most {most:,} rows.* or use .*logistic"):
        kind().check({"a": most, "b": 10}, 10)
