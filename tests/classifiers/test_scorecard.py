from itertools import combinations, pairwise

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import expit, xlogy
from sklearn.linear_model import LogisticRegression

from oddsmith.classifiers.catalogue import FITTED_FORMS
from oddsmith.classifiers.design import Predictor
from oddsmith.classifiers.plain import from_plain, to_plain
from oddsmith.classifiers.scorecard.merging import BIN_COST, TURN_COST, best_runs
from oddsmith.classifiers.scorecard.scorecard import Scorecard
from tests.classifiers.designs import HOMES, LOAN_PREDICTORS, awkward_loans, changed, design, loans
from tests.scoring.training import warned


def card(fit):
    return {it["feature"]: it for it in fit.fitted.summary((), ())["characteristics"]}


def inside(printed, bins, column):
    """The rows that a reader of the card would put in one of a feature's bins."""
    if printed.get("missing"):
        return np.isnan(column)
    if "special" in printed:
        return column == printed["special"]
    if "levels" in printed:
        return np.isin(column, [HOMES.index(level) for level in printed["levels"]])
    if printed.get("unseen"):
        return ~np.any([inside(other, bins, column) for other in bins[:-1]], axis=0)
    lower, upper = (
        printed[side] if printed[side] is not None else end for side, end in (("lower", -np.inf), ("upper", np.inf))
    )
    return (column > lower) & (column <= upper) & ~np.isin(column, [it["special"] for it in bins if "special" in it])


def read_off(fit, x, figure):
    """(n, features on the card)."""
    found, names = [], [it.name for it in LOAN_PREDICTORS]
    for name, it in card(fit).items():
        members = np.array([inside(printed, it["bins"], x[:, names.index(name)]) for printed in it["bins"]])
        assert (members.sum(axis=0) == 1).all()
        found.append([printed[figure] for printed in it["bins"]] @ members)
    return np.transpose(found)


@pytest.mark.parametrize("weighted", [False, True])
def test_the_card_follows_its_formulas(weighted):
    x, y, _ = loans()
    weights = np.resize([0.2, 0.8, 2], len(y)) if weighted else np.ones(len(y))
    settings = Scorecard(ridge=0, base_points=500, base_odds=20, points_to_double=40)
    fit = settings.fit(design(x, y, LOAN_PREDICTORS, weights=weights if weighted else None))
    glm = LogisticRegression(C=np.inf, solver="newton-cholesky", tol=1e-12)
    glm.fit(read_off(fit, x, "weight_of_evidence"), y, weights)
    factor, features = 40 / np.log(2), len(card(fit))
    offset = 500 - factor * np.log(20)
    for (name, it), slope in zip(card(fit).items(), glm.coef_[0], strict=True):
        column, information = x[:, [it.name for it in LOAN_PREDICTORS].index(name)], 0
        for printed in it["bins"]:
            rows = inside(printed, it["bins"], column)
            g, b = (np.average(rows[y == j], weights=weights[y == j]) for j in (0, 1))
            woe = np.log(g / b) if rows.any() else 0
            information += (g - b) * woe
            assert (printed["rows"], printed["positives"]) == (rows.sum(), y[rows].sum())
            assert printed["weight_of_evidence"] == pytest.approx(woe)
            assert printed["points"] == round(
                -(slope * woe + glm.intercept_[0] / features) * factor + offset / features
            )
        assert (it["information_value"], it["coefficient"]) == pytest.approx((information, slope))

    new = awkward_loans()
    new = new[~np.isnan(new[:, [1, 2, 4]]).any(axis=1)]  # the recipe fills a blank where training had none
    scores = fit.fitted.score(new)
    assert_array_equal(scores.points, read_off(fit, new, "points").sum(axis=1))
    assert_array_equal(scores.points, [fit.fitted.score(row[None]).points[0] for row in new])
    assert_allclose(scores.probabilities[:, 1], 1 / (1 + np.exp((scores.points - offset) / factor)))


def test_bins_are_few_large_round_and_turn_only_with_the_data():
    found = card(Scorecard(max_bins=5, min_bin_share=0.1).fit(design(*loans()[:2], LOAN_PREDICTORS)))
    for name, turns in [("income", 0), ("age", 1), ("months", 0)]:
        bins = [it for it in found[name]["bins"] if "upper" in it]
        assert 2 < len(bins) <= 5
        assert min(it["rows"] for it in bins) >= 300
        assert np.count_nonzero(np.diff(np.sign(np.diff([it["positive_rate"] for it in bins])))) == turns
        assert all(it["upper"] == float(f"{it['upper']:.3g}") for it in bins[:-1])
    assert [it["label"] for it in found["months"]["bins"][-3:]] == ["special -7", "special -8", "special -9"]
    assert [it["label"] for it in found["home"]["bins"][-2:]] == ["missing", "anything else"]


@pytest.mark.parametrize("seed", range(15))
def test_merging_finds_the_best_of_all_allowed_bins(seed):
    random, direction = np.random.default_rng(seed), seed % 3 - 1
    totals = random.integers(0, 60, (9, 2)).astype(float)

    def worth(starts):
        bins = np.add.reduceat(totals, starts)
        sizes = bins.sum(axis=1)
        steps = np.sign(np.diff(bins[:, 1] / np.maximum(sizes, 1)))
        turns = sum(one != other for one, other in pairwise(steps))
        if sizes.min() < 50 or 0 in steps or turns > 1 or (direction and -direction in steps):
            return -np.inf
        return 2 * xlogy(bins, bins / sizes[:, None]).sum() - BIN_COST * len(bins) - TURN_COST * turns

    best = max(worth([0, *cuts]) for count in range(4) for cuts in combinations(range(1, 9), count))
    assert worth(best_runs(totals, 4, 50, direction)) == pytest.approx(best)


def test_a_bin_with_one_class_gains_a_row_of_the_rarer_and_the_other_in_proportion():
    y = np.concatenate([np.zeros(30), np.arange(90) < 20])
    fit = Scorecard().fit(design(np.arange(120) >= 30, y, [Predictor("x", cuts=(0.5,))]))
    assert card(fit)["x"]["bins"][0]["weight_of_evidence"] == pytest.approx(np.log((30 + 5) / 100 / (1 / 20)))


def test_a_heavy_tie_is_a_bin_of_its_own():
    random = np.random.default_rng(0)
    x = np.where(random.random(2000) < 0.85, 0, random.lognormal(5, 1, 2000))
    bins = card(Scorecard().fit(design(x, random.random(2000) < np.where(x > 0, 0.5, 0.1))))["x0"]["bins"]
    assert (bins[0]["label"], bins[0]["rows"]) == ("up to 0", (x == 0).sum())


def test_features_that_are_left_out_are_named_with_the_reason():
    random = np.random.default_rng(0)
    cause = random.normal(size=4000)
    follower = cause + random.normal(scale=0.7, size=4000)  # rises with risk alone, and lowers it beside its cause
    y = random.random(4000) < expit(1.5 * cause - 0.6 * follower - 1)
    fit = Scorecard(ridge=0).fit(design(np.column_stack([cause, follower, cause, np.ones(4000)]), y))
    reasons = {it["feature"]: it["reason"] for it in fit.fitted.summary((), ())["left_out"]}
    assert reasons == {"x1": "wrong_sign", "x2": "redundant", "x3": "no_information"}
    assert all(f"'{name}'" in warned(fit)["feature_dropped"] for name in reasons)
    assert card(fit)["x0"]["coefficient"] == pytest.approx(-1)


def test_a_narrowed_card_scores_and_reads_as_it_did():
    x, y, _ = loans()
    x[:, 0] = 1
    form = Scorecard().fit(design(x, y, LOAN_PREDICTORS)).fitted
    kept = form.used_columns()
    narrow = from_plain(FITTED_FORMS, *to_plain(form.narrowed(kept)), len(kept), 2)
    assert kept[0] == 1
    assert_array_equal(narrow.score(x[:, kept]).points, form.score(x).points)
    assert narrow.summary((), ()) == form.summary((), ())
    assert narrow.used_columns() is None


def test_a_feature_that_gives_the_class_away_is_separation():
    x, y, _ = loans()
    x[:, 4] = y
    assert "separation" in warned(Scorecard(ridge=0).fit(design(x, y, LOAN_PREDICTORS)))


@pytest.mark.parametrize("levels", [None, ("no", "yes")])
def test_a_small_bin_stands_only_if_it_is_decisive_and_no_share_is_given(levels):
    random = np.random.default_rng(0)
    flag, chance = np.arange(2400) < 48, random.random(2400)
    decisive, mild = (design(flag, chance < np.where(flag, rate, 0.1), [Predictor("x", levels)]) for rate in (0.9, 0.2))
    assert [it["rows"] for it in card(Scorecard().fit(decisive))["x"]["bins"][:2]] == [2352, 48]
    assert not card(Scorecard().fit(mild))
    assert not card(Scorecard(min_bin_share=0.05).fit(decisive))


def test_a_mostly_blank_number_is_still_binned():
    random = np.random.default_rng(0)
    x = np.where(random.random(6000) < 0.09, random.integers(100, size=6000), np.nan)
    form = Scorecard().fit(design(x, random.random(6000) < np.select([x < 50, x >= 50], [0.5, 0.03], 0.1))).fitted
    assert_allclose(form.score(np.array([[10], [90], [np.nan]])).probabilities[:, 1], [0.5, 0.03, 0.1], atol=0.08)


def test_a_bin_of_few_rows_is_topped_up_to_thirty_with_average_ones():
    y = np.concatenate([np.arange(6) < 3, np.arange(994) < 97])
    fit = Scorecard().fit(design(np.arange(1000) >= 6, y, [Predictor("x", cuts=(0.5,))]))
    assert card(fit)["x"]["bins"][0]["weight_of_evidence"] == pytest.approx(np.log((3 + 21.6) / 900 / (5.4 / 100)))


def test_given_groups_of_levels_are_the_bins_and_other_levels_share_one():
    predictors = changed(LOAN_PREDICTORS, "home", groups=(("rent", "own"), ("boat",), ("other",)))
    bins = card(Scorecard().fit(design(*loans()[:2], predictors)))["home"]["bins"]
    assert [it["label"] for it in bins] == ["own, rent", "other", "parents", "missing", "anything else"]


def test_given_bins_that_go_against_monotone_are_kept_and_share_points():
    fit = Scorecard().fit(design(*loans()[:2], changed(LOAN_PREDICTORS, "age", cuts=(25.0, 45.0, 65.0), monotone=1)))
    points = [it["points"] for it in card(fit)["age"]["bins"]]
    assert points[0] == points[1] == points[2] > points[3]
    assert "'age'" in warned(fit)["bins_pooled"]


def test_a_card_with_no_feature_has_one_row():
    summary = Scorecard().fit(design(np.ones(100), np.arange(100) < 20)).fitted.summary((), ())
    assert summary["characteristics"] == []
    assert summary["constant_points"] == round(600 + 20 * np.log2(4 / 50))
