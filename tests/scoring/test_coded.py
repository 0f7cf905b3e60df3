"""Keeping levels as codes, and taking shortcuts past blanks, change no answer."""

from functools import cache

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from oddsmith.classifiers.design import UNSEEN
from oddsmith.classifiers.numerics.coded import CodedMatrix
from oddsmith.evaluation.refits import Refits
from oddsmith.scoring.transforms import terms
from oddsmith.training import fitting
from tests.scoring.training import clouds, coefficients, table, train, warned


@cache
def many_levels():
    x, y = clouds(1500, 2, gap=0.7)
    random = np.random.default_rng(0)
    town = random.integers(0, 20, 1500)
    columns = {
        "a": np.where(random.random(1500) < 0.1, np.nan, x[:, 0]),
        "town": [None if code == 19 else f"T{code}" for code in town],
        "b": x[:, 1],
        "twice_b": 2 * x[:, 1],
        "region": [f"R{code // 5}" for code in town],
        "job": [f"J{code}" for code in random.integers(0, 12, 1500)],
    }
    return table(**columns, y=y)


@pytest.mark.parametrize("classifier", ["logistic", "lda", {"type": "logistic", "ridge": 2}], ids=str)
def test_codes_give_the_fit_that_dummies_give(classifier, monkeypatch):
    fields = {"missing": "indicate", "unseen": "average", "transforms": {"job": {"pool": 0.08}}}
    model, cases, predictions = train(many_levels(), classifier, **fields)
    x = model.encoder.encode_for(model.classifier, cases.values)
    assert isinstance(x, CodedMatrix)
    assert_array_equal(x.to_dense(), model.encoder.encode(cases.values))
    new = cases.values[:3].copy()
    new[1, 1] = UNSEEN
    with_new_level = model.predict(new).probabilities

    monkeypatch.setattr(terms, "_FEW_DUMMIES", 10**6)
    plain, _, expected = train(many_levels(), classifier, **fields)
    assert isinstance(plain.encoder.encode_for(plain.classifier, cases.values), np.ndarray)
    assert (model.encoder.names, warned(model)) == (plain.encoder.names, warned(plain))
    assert_allclose(predictions.probabilities, expected.probabilities, atol=1e-9)
    assert_allclose(with_new_level, plain.predict(new).probabilities, atol=1e-9)
    assert_allclose(model.population.term_means, plain.population.term_means, atol=1e-12)
    if classifier == "logistic":
        assert coefficients(model, "std_error") == pytest.approx(coefficients(plain, "std_error"), rel=1e-5)


@pytest.mark.parametrize(("missing", "is_quick"), [("indicate", True), ("impute", False)])
def test_a_refit_with_blanks_is_the_recipes_own(missing, is_quick):
    model, cases, _ = train(many_levels(), missing=missing)
    refits, learnt = Refits(model, cases), cases.values[:, 2] > -0.5
    assert (refits.shortcut is not None and refits.shortcut(learnt * 1.0, slice(None)) is not None) == is_quick
    expected = fitting.fit(model.recipe, cases.take(np.flatnonzero(learnt))).predict(cases.values)
    assert_allclose(refits.predict(0, learnt.astype(int), slice(None)).probabilities, expected.probabilities, atol=1e-7)
