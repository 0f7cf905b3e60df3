import builtins
from dataclasses import replace
from itertools import permutations

import lightgbm
import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import expit, softmax

from oddsmith.classifiers.design import Predictor
from oddsmith.classifiers.numerics.folds import inner_splits
from oddsmith.classifiers.numerics.slots import Slots
from oddsmith.classifiers.trees import boosted_trees, shapley
from oddsmith.classifiers.trees.boosted_trees import BoostedTrees
from oddsmith.classifiers.trees.fitted import FittedTrees
from oddsmith.classifiers.trees.forest import LEAF, MAX_DEPTH, Forest
from oddsmith.classifiers.trees.growing import grow
from oddsmith.classifiers.trees.views import prepare
from oddsmith.errors import InvalidError, UnavailableError
from tests.classifiers.designs import LOAN_PREDICTORS, awkward_loans, by_sql, changed, design, loans
from tests.scoring.training import warned

PREDICTORS = (*LOAN_PREDICTORS, Predictor("branch", tuple(map(str, range(70)))))


def with_branches(x):
    return np.column_stack([x, np.arange(len(x)) % 70])


def with_boosters(monkeypatch, settings, data, x):
    """Our fitted form, LightGBM's own reading of the same trees, and the rows as it is shown them."""
    grown = []
    monkeypatch.setattr(boosted_trees, "grow", lambda *arguments: grown.append(grow(*arguments)) or grown[0])
    form = settings.fit(data).fitted
    features, _, views = prepare(data)
    shown = np.column_stack([view.values[features[view.column].find(x[:, view.column])] for view in views])
    return form, [lightgbm.Booster(model_str=model) for model in grown[0].models], shown


@pytest.mark.parametrize(("classes", "leaves"), [(2, 2), (2, 64), (3, 12)])
def test_scores_as_lightgbm_does(monkeypatch, classes, leaves):
    x, y, _ = loans(2000)
    x, new = with_branches(x), with_branches(awkward_loans())
    y = np.where(x[:, 5] % 3 == 0, classes - 1, y)
    settings = BoostedTrees(max_leaves=leaves, max_rounds=15, min_leaf_rows=3)
    form, boosters, shown = with_boosters(monkeypatch, settings, design(x, y, PREDICTORS), new)
    theirs = np.mean([booster.predict(shown, raw_score=True) for booster in boosters], axis=0)
    if classes == 2:
        assert_allclose(form.log_odds(new), theirs + form.intercepts[1], atol=1e-12)
        assert form.intercepts[1] == pytest.approx(np.log(y.mean() / (1 - y.mean())), abs=0.1)
    else:
        assert_allclose(form.score(new).probabilities, softmax(theirs + np.log(np.bincount(y)), axis=1), atol=1e-12)


def expected_output(form, slots, known, node):
    """Of one tree, when only the features `known` are: a split on another is averaged over the training rows."""
    forest = form.forest
    if (column := forest.columns[node]) == LEAF:
        return forest.values[forest.leaves.searchsorted(node)]
    split = forest.splits.searchsorted(node)
    children = forest.left[split] + np.arange(2)
    if column in known:
        left = slots[column] <= forest.thresholds[split] or [split, slots[column]] in forest.pairs.tolist()
        return expected_output(form, slots, known, children[0 if left else 1])
    outputs = [expected_output(form, slots, known, child) for child in children]
    return np.average(outputs, weights=forest.total(forest.shares)[children])


def test_contributions_are_the_shapley_values():
    x, y, _ = loans(800)
    form = BoostedTrees(max_rounds=1, learning_rate=0.5, max_leaves=14).fit(design(x[:, :4], y, PREDICTORS[:4])).fitted
    rows = awkward_loans()[::20, :4]
    for row, found in zip(rows, form.contributions(rows)[1], strict=True):
        slots, expected = [it.find(row[[column]])[0] for column, it in enumerate(form.features)], np.zeros(4)
        worth = {}
        for order in permutations(range(4)):
            for known in (frozenset(order[:size]) for size in range(5)):
                if known not in worth:
                    worth[known] = sum(expected_output(form, slots, known, root) for root in range(5))
            expected[list(order)] += np.diff([worth[frozenset(order[:size])] for size in range(5)]) / 24
        assert_allclose(found, expected, atol=1e-12)


@pytest.mark.parametrize("tabled_ways", [0, 2000, shapley.MOST_TABLED_WAYS])
def test_contributions_do_not_depend_on_the_batch_or_on_what_is_tabled(monkeypatch, tabled_ways):
    monkeypatch.setattr(shapley, "MOST_TABLED_WAYS", tabled_ways)
    x, y, _ = loans(1500)
    form = BoostedTrees(max_rounds=3, min_leaf_rows=3).fit(design(with_branches(x), y, PREDICTORS)).fitted
    baseline, expected = form.contributions(x := with_branches(x))
    assert_allclose(baseline + expected.sum(axis=1), form.log_odds(x), atol=1e-12)
    for rows in (1, shapley.FEW_ROWS, shapley.FEW_ROWS + 1):
        assert_allclose(form.contributions(x[:rows])[1], expected[:rows], atol=1e-12)


def test_finds_an_interaction_and_names_its_features():
    random = np.random.default_rng(0)
    x = random.normal(size=(1500, 4))
    y = random.random(1500) < expit(4 * x[:, 1] * x[:, 3])
    form = BoostedTrees().fit(design(x[:1000], y[:1000])).fitted
    assert ((form.log_odds(x[1000:]) > 0) == y[1000:]).mean() > 0.74
    importances = form.summary((), ())["importances"]
    assert {it["feature"] for it in importances[:2]} == {"x1", "x3"}
    assert sum(it["importance"] for it in importances) == pytest.approx(1)


def test_groups_stay_together_so_that_repeats_do_not_pass_for_signal():
    random = np.random.default_rng(0)
    x, y, groups = random.normal(size=(150, 4)), random.random(150) < 0.5, np.arange(150).repeat(4)
    settings = BoostedTrees(max_rounds=40)
    assert "not_converged" in warned(settings.fit(design(x[groups], y[groups])))
    assert "base_rate_only" in warned(settings.fit(design(x[groups], y[groups], groups=groups)))
    with pytest.raises(InvalidError, match="all rows are in one"):
        settings.fit(design(x, y, groups=np.zeros(150, dtype=int)))


def test_many_rows_hold_out_one_tenth_unless_a_class_is_rare():
    common, rare = (inner_splits(design(np.zeros(60_000), np.arange(60_000) < count)) for count in (6000, 600))
    assert ([len(held) for _, held in common], [len(held) for _, held in rare]) == ([6000], [12_000] * 5)


def test_monotone_needs_a_positive_class():
    with pytest.raises(InvalidError, match="Remove it from 'age'"):
        BoostedTrees().fit(design(loans(90)[0], np.arange(90) % 3, changed(LOAN_PREDICTORS, "age", monotone=1)))


def test_a_machine_without_openmp_is_told_what_to_install(monkeypatch):
    def failing(name, *arguments, real=builtins.__import__):
        if name == "lightgbm":
            raise OSError("libgomp.so.1: cannot open shared object file")
        return real(name, *arguments)

    monkeypatch.setattr(builtins, "__import__", failing)
    with pytest.raises(UnavailableError, match="libgomp1"):
        BoostedTrees().fit(design(*loans(50)[:2], LOAN_PREDICTORS))


def staircase(depth):
    """One tree whose every left child splits again. It answers with the row's slot."""
    forest = Forest(
        outputs=np.array([1]),
        columns=np.array([0, *[0, LEAF] * (depth - 1), LEAF, LEAF]),
        thresholds=np.arange(depth)[::-1],
        also_left=None,
        values=np.array([*range(depth, 1, -1), 0.0, 1.0]),
        shares=np.full(depth + 1, 1 / (depth + 1)),
    )
    return FittedTrees(
        (Slots("x", None, tuple(np.arange(depth) * 1.0), ()),), np.ones(1), np.zeros(2), 1, forest, 1, 0.5
    )


def test_the_deepest_tree_is_scored_and_runs_as_sql():
    form, x = staircase(MAX_DEPTH), np.arange(MAX_DEPTH + 1.0)
    assert form.forest.is_sound()
    assert form.is_sound()
    assert form.log_odds(x[:, None]).tolist() == by_sql(form, x[:, None]).tolist() == x.tolist()
    assert not staircase(MAX_DEPTH + 1).forest.is_sound()


@pytest.mark.parametrize(
    "damage",
    [
        {"columns": [LEAF, 0, 0, LEAF, LEAF]},
        {"columns": [0, 1, LEAF, LEAF, LEAF]},
        {"columns": [0, 0, 0, LEAF, LEAF]},
        {"thresholds": [3, 0]},
        {"also_left": [[2, 3]]},
        {"also_left": [[0, 5]]},
        {"also_left": [[0]]},
        {"outputs": [0]},
        {"shares": [0.5, 0.5, 0.0]},
        {"values": [1e308, 0, 0]},
    ],
    ids=str,
)
def test_arrays_that_are_no_tree_are_unsound(damage):
    form = staircase(2)
    forest = replace(form.forest, **{name: np.array(value) for name, value in damage.items()})
    assert not (forest.is_sound() and replace(form, forest=forest).is_sound())
