from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import expit
from sklearn.metrics import log_loss

from oddsmith.classifiers.additive.additive import Additive
from oddsmith.classifiers.blend import Blend
from oddsmith.classifiers.catalogue import FITTED_FORMS
from oddsmith.classifiers.plain import from_plain, to_plain
from oddsmith.classifiers.trees.boosted_trees import BoostedTrees
from oddsmith.errors import InvalidError
from oddsmith.evaluation.plots.pairs import draw_pairs
from tests.classifiers.designs import LOAN_PREDICTORS, awkward_loans, by_sql, changed, design, loans
from tests.scoring.training import warned


def crossed(rows=4000, seed=0):
    """Loans on which age matters most to renters, and income and months work together."""
    x, _, log_odds = loans(rows, seed)
    log_odds += np.where(x[:, 3] == 1, 1, -0.5) * (x[:, 1] - 48) / 15
    log_odds += np.sign(np.nan_to_num(x[:, 0]) - 22_000) * np.sign(x[:, 2] - 20) * 0.7
    return x, (np.random.default_rng(seed + 100).random(rows) < expit(log_odds)) * 1


@cache
def fitted(positive=1):
    return Additive(pairs=6).fit(design(*crossed(), LOAN_PREDICTORS, positive=positive)).fitted


def test_the_true_pairs_are_found_and_predict_new_rows():
    found = fitted().summary((), ())["pairs"]
    assert {frozenset(it["features"]) for it in found} == {frozenset({"age", "home"}), frozenset({"income", "months"})}
    assert found[0]["importance"] > found[1]["importance"] > 0.2
    (x, y), curves = crossed(seed=1), Additive().fit(design(*crossed(), LOAN_PREDICTORS)).fitted
    assert log_loss(y, fitted().score(x).probabilities) < log_loss(y, curves.score(x).probabilities) - 0.04


@pytest.mark.parametrize("seed", range(3))
def test_no_pair_is_added_where_effects_only_add_up(seed):
    assert Additive(pairs=10).fit(design(*loans(2000, seed)[:2], LOAN_PREDICTORS)).fitted.is_additive


def test_a_pair_is_found_whose_features_tell_nothing_alone():
    random = np.random.default_rng(0)
    x = random.integers(2, size=(2000, 6))
    fit = Additive(pairs=1).fit(design(x, random.random(2000) < np.where(x[:, 2] ^ x[:, 4], 0.7, 0.1)))
    assert not warned(fit)
    assert_allclose(fit.fitted.score(x * 1.0).probabilities[:, 1], np.where(x[:, 2] ^ x[:, 4], 0.7, 0.1), atol=0.08)


@pytest.mark.parametrize("positive", [0, 1])
def test_every_route_to_an_answer_agrees(positive):
    form = fitted(positive)
    sides = zip(form.tables.columns, form.tables.features, strict=True)
    x = awkward_loans([(column, cut) for column, it in sides for cut in it.cuts])
    log_odds, (baseline, parts) = form.log_odds(x), form.contributions(x)
    assert_allclose(by_sql(form, x), log_odds, atol=1e-12)
    assert_array_equal(from_plain(FITTED_FORMS, *to_plain(form), 5, 2).log_odds(x), log_odds)
    assert_allclose([form.score_one(row).probabilities for row in x.tolist()], form.score(x).probabilities, atol=1e-12)
    assert_allclose(baseline + parts.sum(axis=1), log_odds * (1 if positive else -1), atol=1e-12)
    assert_allclose([form.contributions_one(row)[1] for row in x.tolist()], parts, atol=1e-12)
    assert_allclose(form.contributions(crossed()[0])[1].mean(axis=0), 0, atol=1e-4)


def test_a_tables_effect_is_shared_by_shapley_values():
    form, (x, _) = fitted(), crossed()
    row, parts = x[7], np.zeros((1, 5))
    form.tables.add_parts(row[None], parts)

    def mean_effect(known):
        return form.tables.total(np.where(np.arange(5) == known, row, x)).mean()

    others = x.copy()
    others[:, [1, 3]] = row[[1, 3]]
    assert parts[0, 1] - parts[0, 3] == pytest.approx(mean_effect(1) - mean_effect(3))
    assert parts[0, 1] + parts[0, 3] == pytest.approx(form.tables.total(others).mean(), abs=1e-4)


@pytest.mark.parametrize("settings", [Additive(pairs=6), Blend()], ids=["pairs", "blend"])
def test_monotone_holds_whatever_the_other_features_are(settings):
    predictors = changed(changed(LOAN_PREDICTORS, "age", monotone=1), "income", monotone=-1)
    form = settings.fit(design(*crossed(), changed(predictors, "months", monotone=-1))).fitted
    assert not form.is_additive
    for column, values, sign in [(0, np.geomspace(500, 1e6, 80), -1), (1, np.arange(15, 85), 1), (2, range(62), -1)]:
        grid = np.repeat(awkward_loans()[:, None], len(values), axis=1)
        grid[..., column] = values
        assert (sign * np.diff(form.log_odds(grid.reshape(-1, 5)).reshape(grid.shape[:2]))).min() >= -1e-12


def test_repeated_rows_do_not_pass_for_a_pair_when_grouped():
    random = np.random.default_rng(0)
    x, y, groups = random.normal(size=(200, 4)), random.random(200) < 0.5, np.arange(200).repeat(8)
    assert Additive(pairs=6).fit(design(x[groups], y[groups])).fitted.pairs
    assert not Additive(pairs=6).fit(design(x[groups], y[groups], groups=groups)).fitted.pairs


@pytest.mark.parametrize("settings", [Additive(), Additive(pairs=6), BoostedTrees(), Blend()], ids=str)
def test_held_out_log_odds_foretell_the_loss_on_new_rows(settings):
    (x, y), (new_x, new_y) = crossed(), crossed(20_000, seed=1)
    fit = settings.fit(design(x, y, LOAN_PREDICTORS))
    held_out = log_loss(y, expit(fit.held_out))
    assert expit(fit.held_out).mean() == pytest.approx(y.mean(), abs=5e-4)
    assert held_out > log_loss(y, fit.fitted.score(x).probabilities) + 0.004
    assert held_out == pytest.approx(log_loss(new_y, fit.fitted.score(new_x).probabilities), abs=0.025)


def test_a_blend_beats_its_parts_where_curves_and_interactions_both_matter():
    data, (x, y) = design(*crossed(), LOAN_PREDICTORS), crossed(20_000, seed=1)
    blend, *parts = (
        log_loss(y, it().fit(data).fitted.score(x).probabilities) for it in (Blend, Additive, BoostedTrees)
    )
    assert blend < min(parts)


@pytest.mark.parametrize(
    "damage",
    [
        {"members": np.array([[0, 9], [1, 2]])},
        {"ticks": np.zeros(3, dtype=np.int64)},
        {"shares": np.ones(2)},
        {"columns": (0, 1, 2, 5)},
        {"columns": (-1, 1, 2, 3)},
    ],
    ids=str,
)
def test_damaged_tables_are_refused(damage):
    with pytest.raises(InvalidError, match="damaged"):
        from_plain(FITTED_FORMS, *to_plain(replace(fitted(), tables=replace(fitted().tables, **damage))), 5, 2)


def test_heat_maps_name_the_features_and_their_values():
    image = draw_pairs(fitted().pairs, "bad", "loans@1", "svg").decode()
    assert all(f">{text}<" in image for text in ("age", "months", "rent", "code -7", "missing", "Log-odds of bad"))
