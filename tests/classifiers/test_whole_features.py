"""What holds for every type that takes features whole."""

import json
import pickle
import subprocess
import sys
from functools import cache

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import expit
from sklearn.metrics import roc_auc_score

from oddsmith.classifiers.catalogue import CLASSIFIERS, FITTED_FORMS
from oddsmith.classifiers.design import UNSEEN, Predictor
from oddsmith.classifiers.numerics.slots import RowLookup, Slots
from oddsmith.classifiers.plain import from_plain, to_plain
from tests.classifiers.designs import LOAN_PREDICTORS, awkward_loans, by_sql, changed, design, loans
from tests.scoring.training import warned

KINDS = {kind().type: kind() for kind in CLASSIFIERS if kind.takes_features and kind.forms}
every_kind = pytest.mark.parametrize("kind", KINDS)


@cache
def fitted(kind):
    return KINDS[kind].fit(design(*loans()[:2], LOAN_PREDICTORS)).fitted


def on_every_cut(form):
    if form.form == "blend":
        return on_every_cut(form.additive) + on_every_cut(form.trees)
    parts = getattr(form, "curves", None) or getattr(form, "characteristics", None) or form.features
    slots = [getattr(part, "slots", part) for part in parts]
    return [(column, value) for column, it in enumerate(slots) for cut in it.cuts for value in (cut, cut + 1e-9)]


def along(form, column, values):
    rows = np.tile([20_000.0, 40, 20, 0, 0], (len(values), 1))
    rows[:, column] = values
    return form.log_odds(rows)


def reloaded(form, columns):
    document, arrays = to_plain(form)
    return from_plain(FITTED_FORMS, json.loads(json.dumps(document, allow_nan=False)), arrays, columns, 2)


@every_kind
class TestOnLoans:
    def test_ranks_new_rows_nearly_as_well_as_the_truth(self, kind):
        x, y, truth = loans(20_000, seed=1)
        assert roc_auc_score(y, fitted(kind).log_odds(x)) > roc_auc_score(y, truth) - 0.025

    def test_blanks_and_each_special_code_have_their_own_effect(self, kind):
        safe, risky, lowest = along(fitted(kind), 2, [-7, -8, 0])
        assert risky - safe > 1 < lowest - safe
        assert np.diff(along(fitted(kind), 0, [22_000, np.nan])) > 0.4 < np.diff(along(fitted(kind), 3, [0, np.nan]))

    def test_a_new_level_is_average_and_so_is_one_without_rows(self, kind):
        own, rent, boat, new = (
            fitted(kind).log_odds(np.where(np.arange(5) == 3, level, loans(200)[0])).mean()
            for level in (0, 1, 4, UNSEEN)
        )
        assert own < boat == new < rent

    def test_is_flat_beyond_the_data(self, kind):
        assert np.ptp(along(fitted(kind), 1, [80, 1e3, 1e308])) == np.ptp(along(fitted(kind), 1, [17, -1e308])) == 0

    def test_every_route_to_an_answer_agrees(self, kind):
        form = fitted(kind)
        x = awkward_loans(on_every_cut(form))
        log_odds = form.log_odds(x)
        assert_allclose(form.score(x).probabilities[:, 1], expit(log_odds), atol=1e-14)
        assert_allclose([form.score(row[None]).probabilities[0, 1] for row in x], expit(log_odds), atol=1e-14)
        assert_allclose(by_sql(form, x), log_odds, atol=1e-12)
        assert_array_equal(reloaded(form, 5).log_odds(x), log_odds)
        baseline, parts = form.contributions(x[:200])
        assert_allclose(baseline + parts.sum(axis=1), log_odds[:200], atol=1e-12)

    def test_one_row_in_plain_floats_is_answered_as_among_many(self, kind):
        x = awkward_loans(on_every_cut(fitted(kind)))[:400]
        scores = fitted(kind).score(x)
        baseline, parts = fitted(kind).contributions(x)
        fitted(kind).score_one(x[0].tolist())
        form = pickle.loads(pickle.dumps(fitted(kind)))
        alone = [form.score_one(row) for row in x.tolist()]
        assert_allclose([it.probabilities for it in alone], scores.probabilities, atol=1e-14)
        assert [it.points for it in alone] == ([None] * len(x) if scores.points is None else scores.points.tolist())
        baselines, rows = zip(*map(form.contributions_one, x.tolist()), strict=True)
        assert set(baselines) == {baseline}
        assert_allclose(rows, parts, atol=1e-12)

    def test_the_baseline_is_the_training_mean(self, kind):
        x = loans()[0]
        assert fitted(kind).contributions(x[:1])[0] == pytest.approx(fitted(kind).log_odds(x).mean())

    @pytest.mark.parametrize("positive", [0, 1])
    @pytest.mark.parametrize("cuts", [None, (25.0, 40.0, 55.0, 70.0)])
    def test_monotone_holds_against_the_data_but_not_for_codes(self, kind, positive, cuts):
        predictors = changed(
            changed(LOAN_PREDICTORS, "age", monotone=1, cuts=cuts), "months", monotone=1 - 2 * positive
        )
        form = KINDS[kind].fit(design(*loans(1500)[:2], predictors, positive=positive)).fitted
        rises = np.diff(along(form, 1, np.arange(10, 90, 0.5))) * (1 if positive else -1)
        assert rises.min() >= -1e-12
        assert rises.max() > 0
        assert np.diff(along(form, 2, np.arange(70))).max() <= 1e-12
        assert np.diff(along(form, 2, [-7, 0])) > 1

    def test_cuts_make_bins_that_are_closed_on_the_right(self, kind):
        form = KINDS[kind].fit(design(*loans(1500)[:2], changed(LOAN_PREDICTORS, "age", cuts=(25.0, 70.0)))).fitted
        young, last_young, first, last, old = along(form, 1, [18, 25, 25.001, 70, 70.001])
        assert young == last_young > first == last < old

    def test_weights_undo_a_sample_that_is_rich_in_one_class(self, kind):
        x, y, _ = loans(6000)
        kept = (y == 1) | (np.arange(len(y)) % 5 == 0)
        weights = np.where(y[kept], 1, 5.0)
        form = KINDS[kind].fit(design(x[kept], y[kept], LOAN_PREDICTORS, weights=weights / weights.mean())).fitted
        assert form.score(loans(6000, seed=1)[0]).probabilities[:, 1].mean() == pytest.approx(y.mean(), abs=0.025)
        assert form.contributions(x[:1])[0] == pytest.approx(np.average(form.log_odds(x[kept]), weights=weights))


@every_kind
@pytest.mark.parametrize("columns", ["noise", "constant", "blank", "special"])
def test_with_nothing_to_learn_the_model_is_the_base_rate_and_says_so(kind, columns):
    random = np.random.default_rng(0)
    x = {"noise": random.random((600, 8)), "constant": 3, "blank": np.nan, "special": -7}[columns] * np.ones((600, 8))
    y = random.permutation(600) < 150
    fit = KINDS[kind].fit(design(x, y, [Predictor(f"x{index}", special=(-7.0,)) for index in range(8)]))
    assert "base_rate_only" in warned(fit)
    assert_allclose(reloaded(fit.fitted, 8).score(x).probabilities[:, 1], 0.25, atol=0.004)
    assert_allclose(fit.fitted.score(x[:1]).probabilities[:, 1], 0.25, atol=0.004)
    assert_allclose(by_sql(fit.fitted, x), fit.fitted.log_odds(x))
    assert not fit.fitted.contributions(x)[1].any()


@every_kind
@pytest.mark.parametrize("rare", ["blank", "code", "level"])
@pytest.mark.parametrize(("rows", "least", "most"), [(1, 0.02, 0.11), (2, 0.02, 0.13), (25, 0.4, 1)])
def test_a_few_bad_rows_leave_their_value_near_the_average_unless_they_are_decisive(kind, rare, rows, least, most):
    random = np.random.default_rng(0)
    x = np.column_stack([random.normal(size=2000), random.integers(3, size=2000)])
    y = random.random(2000) < expit(x[:, 0] + 0.7 * x[:, 1] - 4)
    column, value = {"blank": (0, np.nan), "code": (0, -7), "level": (1, 3)}[rare]
    x[:rows, column], y[:rows] = value, True
    form = KINDS[kind].fit(design(x, y, [Predictor("x", special=(-7.0,)), Predictor("home", tuple("abcd"))])).fitted
    x[:, column] = value
    assert least < form.score(x).probabilities[:, 1].mean() < most


@every_kind
@pytest.mark.parametrize(("predictor", "rare"), [(Predictor("x", tuple("abc")), 2), (Predictor("x"), np.nan)])
def test_a_rare_value_is_average_even_where_no_common_one_is(kind, predictor, rare):
    random = np.random.default_rng(0)
    x = random.integers(2, size=2000) * 1.0
    y = random.random(2000) < np.where(x, 0.4, 0.02)
    x[0], y[0] = rare, True
    form = reloaded(KINDS[kind].fit(design(x, y, [predictor])).fitted, 1)
    assert 0.07 < form.score(x[:1, None]).probabilities[0, 1] < 0.3


@every_kind
def test_a_feature_that_gives_the_class_away_is_fitted_with_finite_odds(kind):
    x = np.arange(200.0)
    log_odds = KINDS[kind].fit(design(x, x >= 150)).fitted.log_odds(x[:, None])
    assert ((log_odds > 0) == (x >= 150)).mean() > 0.98
    assert np.abs(log_odds).max() < 200


@every_kind
@pytest.mark.parametrize("seed", range(12))
def test_small_and_awkward_tables_give_a_model_that_reloads(kind, seed):
    random = np.random.default_rng(seed)
    rows = [2, 3, 7, 25, 60, 120][seed % 6]
    y = random.permutation(np.arange(rows) < max(1, rows * random.choice([0.02, 0.5])))
    signal = y + random.normal(scale=0.5, size=rows)
    columns = [
        np.where(random.random(rows) < 0.8, 0, signal),
        signal.round() * 10.0 ** random.choice([-200, 200]),
        np.where(y, np.nan, signal),
        np.where(random.random(rows) < 0.5, -7, signal),
        signal,
        random.integers(3, size=rows),
        np.full(rows, np.nan),
    ]
    predictors = [
        *(Predictor("ties"), Predictor("extreme", monotone=1), Predictor("telling"), Predictor("coded", None, (-7.0,))),
        Predictor("cut", None, (), (-50.0, 0.5, 50.0), monotone=-1),
        *(Predictor("level", tuple("abcd")), Predictor("empty", ("a",))),
    ]
    weights = random.lognormal(size=rows)
    data = design(np.column_stack(columns), y, predictors, weights=weights / weights.mean() if seed > 5 else None)
    form = KINDS[kind].fit(data).fitted
    json.dumps(form.summary(data.classes, data.terms), allow_nan=False)
    assert_allclose(by_sql(reloaded(form, 7), data.x), form.log_odds(data.x), atol=1e-9)


def test_slots_of_one_value_and_of_many_agree():
    number, level = Slots("x", None, (0.0, 2.5), (-7.0, 2.5)), Slots("x", ("a", "b"), (), ())
    for slots, values, expected in [
        (number, [-1, 0, 1, 3, -7, 2.5, np.nan], [0, 0, 1, 2, 3, 4, 5]),
        (level, [0, 1, np.nan, UNSEEN], [0, 1, 2, 3]),
    ]:
        one = RowLookup([slots], [range(len(slots))])
        assert slots.find(np.array(values)).tolist() == [next(one([value])) for value in values] == expected


def test_the_catalogue_imports_no_fitting_library():
    program = "import sys, oddsmith.classifiers.plain; print({'lightgbm', 'scipy', 'sklearn'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", program], text=True).strip() == "set()"
