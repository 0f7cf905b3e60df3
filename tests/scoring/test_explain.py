from itertools import permutations

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import logit

from oddsmith.errors import TooLargeError
from oddsmith.limits import Limits
from oddsmith.scoring.explain.attribution import Explanation, attribute, check_row_limit, explain
from oddsmith.scoring.explain.shapley import game
from tests.scoring.training import clouds, coefficients, default, fit, probabilities, table, train


def slow_shapley(model, row, explained):
    """The mean, over every order of the features, of what each adds as it takes the row's value."""
    population, orders = model.population, list(permutations(range(len(row))))
    gains = np.zeros(len(row))
    for order in orders:
        mixed = np.array(population.background)
        for feature in order:
            before = probabilities(model, mixed)[:, explained]
            mixed[:, feature] = row[feature]
            gains[feature] += (probabilities(model, mixed)[:, explained] - before) @ population.background_weights
    return gains / len(orders)


def explanations(model, values):
    return [Explanation.model_validate(each) for each in explain(model, values)]


def test_a_student_with_a_high_balance():
    model, _, predictions = train(default(), target="default")
    (explanation,) = explanations(model, np.array([[1.0, 1500, 40000]]))
    assert (explanation.scale, explanation.reasons) == ("log_odds", ["balance", "income"])
    assert explanation.contributions == pytest.approx({"student": -0.456, "balance": 3.813, "income": 0.02}, abs=5e-4)
    assert explanation.baseline == pytest.approx(logit(predictions.probabilities[:, 1]).mean())


def test_a_features_dummies_are_summed_and_a_dropped_feature_adds_nothing():
    x, y = clouds(120, 1)
    site = np.resize(["east", "north", "west", "west", "east"], 120)
    model = train(table(flat=[3] * 120, site=site, a=x[:, 0], y=y), positive_class="0").model
    (explanation,), b = explanations(model, np.array([[99.0, 1, 2]])), coefficients(model)
    expected = {"flat": 0, "site": 0.8 * b["site[north]"] - 0.4 * b["site[west]"], "a": b["a"] * (2 - x.mean())}
    assert explanation.contributions == pytest.approx(expected)
    assert (explanation.explained_class, "a" in explanation.reasons) == ("0", True)


@pytest.mark.parametrize(
    ("classifier", "classes", "expand"), [("qda", 2, None), ("knn", 3, None), ("logistic", 2, {"degree": 2})]
)
def test_a_curved_model_gets_exact_shapley_values(classifier, classes, expand):
    x, y = clouds(150, 3, classes)
    x[0, 0] = np.nan
    data = table(a=x[:, 0], b=x[:, 1], c=x[:, 2], site=np.resize(["east", "north", "west", "west", "east"], 150), y=y)
    model, cases, predictions = train(data, classifier, expand=expand, missing="impute")
    for row, explanation in enumerate(explanations(model, cases.values[:3])):
        explained = 1 if classes == 2 else predictions.labels[row]
        assert (explanation.scale, explanation.explained_class) == ("probability", str(explained))
        expected = slow_shapley(model, cases.values[row], explained)
        assert_allclose([*explanation.contributions.values()], expected, atol=1e-12)


def test_sampled_orders_are_seeded_and_exact_for_pairwise_effects():
    random = np.random.default_rng(0)
    pairs = random.normal(size=(15, 15))
    coalitions, weights = game(15, 3)
    worth = np.einsum("ci,ij,cj->c", coalitions, pairs, coalitions)
    assert_allclose(worth @ weights, (pairs.sum(axis=0) + pairs.sum(axis=1)) / 2)
    assert_array_equal(game.__wrapped__(15, 3).coalitions, coalitions)
    assert not np.array_equal(game(15, 4).coalitions, coalitions)


def test_with_many_features_contributions_add_up_whatever_rows_come_along():
    x, y = clouds(300, 12)
    model = fit(x, y, "qda")
    _, baselines, contributions = attribute(model, x[:6])
    assert_allclose(baselines + contributions.sum(axis=1), probabilities(model, x[:6])[:, 1])
    assert_allclose(attribute(model, x[5:6]).contributions[0], contributions[5], atol=1e-12)
    for explanation in explanations(model, x[:6]):
        raising = {name: gain for name, gain in explanation.contributions.items() if gain > 0}
        assert explanation.reasons == sorted(raising, key=raising.get, reverse=True)[:4]


def test_the_stored_summary_stands_for_the_training_rows_without_holding_one():
    model, cases, predictions = train(default(), "qda", target="default")
    background = np.array(model.population.background)
    assert not np.isin(background[:, 2], cases.values[:, 2]).any()
    assert_allclose(model.population.background_weights @ background[:, 1:], cases.values[:, 1:].mean(axis=0))
    baseline = explanations(model, cases.values[:1])[0].baseline
    assert baseline == pytest.approx(predictions.probabilities[:, 1].mean(), rel=0.2)


def test_only_shapley_values_are_limited_in_rows():
    limits = Limits(max_explained_rows=10)
    check_row_limit(fit(*clouds()), 11, limits)
    with pytest.raises(TooLargeError, match="limited to 10 rows"):
        check_row_limit(fit(*clouds(), "qda"), 11, limits)
