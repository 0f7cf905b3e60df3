"""Timed fits of InterpretML, optbinning, CatBoost, LightGBM and scikit-learn's histogram boosting."""

import warnings
from functools import cache
from typing import Any

import lightgbm
import numpy as np
import pandas as pd
from catboost import CatBoostClassifier
from interpret.glassbox import ExplainableBoostingClassifier
from optbinning import BinningProcess
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.pipeline import make_pipeline

from benchmarks.peers.timing import Prepared, answer_calls


@cache
def table(path: str) -> tuple[pd.DataFrame, pd.Series]:
    frame = pd.read_csv(path)
    y = frame.pop("default") == "Yes"
    return frame.astype(dict.fromkeys(frame.select_dtypes(exclude="number"), "category")), y


def fit(library: str, training: str, test: str) -> Prepared:
    """On default settings. The answer is the AUC on the test rows."""
    (x, y), (new_x, new_y) = table(training), table(test)
    levels = list(x.select_dtypes("category"))
    if library == "optbinning":
        x, new_x = (frame.astype(dict.fromkeys(levels, object)) for frame in (x, new_x))
    model = {
        "EBM without pairs": ExplainableBoostingClassifier(interactions=0),
        "EBM with pairs": ExplainableBoostingClassifier(),
        "CatBoost": CatBoostClassifier(cat_features=levels, verbose=False, allow_writing_files=False),
        "optbinning": make_pipeline(BinningProcess(list(x), categorical_variables=levels), LogisticRegression()),
        "LightGBM": lightgbm.LGBMClassifier(verbose=-1),
        "histogram boosting": HistGradientBoostingClassifier(random_state=0),
    }[library]
    return lambda: model.fit(x, y), lambda fitted: roc_auc_score(new_y, fitted.predict_proba(new_x)[:, 1])


def trees(path: str, settings: dict[str, Any], folds: int, held_out: int) -> Prepared:
    """One model without each of the first `held_out` folds, with no early stopping. The answer is their trees."""
    x, y = table(path)
    fold = np.arange(len(y)) % folds

    def work() -> list[lightgbm.Booster]:
        rows = lightgbm.Dataset(x, y, params=settings)
        return [lightgbm.train(settings, rows.subset(np.flatnonzero(fold != held))) for held in range(held_out)]

    return work, lambda boosters: sum(booster.num_trees() for booster in boosters)


if __name__ == "__main__":
    warnings.filterwarnings("ignore", "Missing values detected")  # EBM scores them, and only cannot plot them
    answer_calls(fit, trees)
