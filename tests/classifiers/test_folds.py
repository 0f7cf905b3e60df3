import numpy as np
import pytest

from oddsmith.classifiers.numerics.folds import assign_folds


def classes(rows):
    return np.random.default_rng(0).choice(3, rows, p=[0.8, 0.15, 0.05])


def test_each_class_is_spread_evenly_and_by_the_seed():
    y = classes(503)
    fold = assign_folds(y, 7, 1)
    for rows in fold, *(fold[y == j] for j in range(3)):
        assert np.ptp(np.bincount(rows, minlength=7)) <= 1
    assert np.array_equal(fold, assign_folds(y, 7, 1))
    assert not np.array_equal(fold, assign_folds(y, 7, 2))


@pytest.mark.parametrize("count", [5, 100, 3000])
def test_groups_stay_whole_and_every_fold_gets_its_share_of_each_class(count):
    y, groups = classes(6000), np.random.default_rng(1).integers(count, size=6000) * 3
    fold = assign_folds(y, 5, 0, groups)
    assert len(set(zip(groups, fold, strict=True))) == len(set(groups))
    for j in range(3):
        assert np.bincount(fold[y == j], minlength=5) / (y == j).sum() == pytest.approx(0.2, abs=0.06)
