"""A model with trees has effects too: what each feature does to the training rows on average."""

import numpy as np
import pytest
from scipy.special import logit

from oddsmith.scoring.explain.effects import effects
from tests.scoring.training import table, train


@pytest.mark.parametrize(("kind", "positive"), [("blend", "bad"), ("boosted_trees", "good")])
def test_the_mean_effects_of_trees_are_those_on_the_training_rows(kind, positive):
    random = np.random.default_rng(0)
    x, noise, town = random.uniform(-1, 1, 4000), random.normal(size=4000), random.choice(["a", "b"], 4000)
    y = np.where(random.logistic(size=4000) < 2 * x + 1.0 * (town == "b") - 1, positive, "other")
    model, cases, _ = train(table(noise=noise, town=town, x=x, y=y), kind, positive_class=positive)
    of_x, of_town, of_noise = effects(model)
    assert (of_x.feature, of_town.feature) == ("x", "town")
    assert [it.log_odds for it in of_town.categories] == pytest.approx([-0.5, 0.5], abs=0.12)
    assert of_noise.importance < 0.1

    def mean_log_odds(value):
        rows = cases.values.copy()
        rows[:, 2] = value
        return logit(model.predict(rows).probabilities[:, model.positive]).mean()

    expected = [mean_log_odds(value) - mean_log_odds(x) for value in of_x.values[::8]]
    assert of_x.log_odds[::8] == pytest.approx(expected, abs=0.05)
