"""Timed calls of pandas, scikit-learn, statsmodels and glum: one JSON question in on each line, one answer out."""

import json
import sys
from collections.abc import Callable
from functools import cache
from time import perf_counter
from typing import Any

import numpy as np
import pandas as pd
import statsmodels.api as sm
from glum import GeneralizedLinearRegressor
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import StratifiedKFold

from benchmarks.peers.pipeline import new_pipeline

Work = Callable[[], Any]

table = cache(pd.read_csv)


def read_csv(path: str) -> tuple[Work, Callable[[Any], Any]]:
    return lambda: pd.read_csv(path), lambda frame: frame.mean(numeric_only=True).tolist()


def resample(path: str, method: str) -> tuple[Work, Callable[[Any], Any]]:
    """The pooled held-out error and AUC of a pipeline that is refitted for each split."""
    x, y = table(path).drop(columns="default"), (table(path)["default"] == "Yes").to_numpy()

    def work() -> list[float]:
        if method == "cross_validation":
            splits = list(StratifiedKFold(10, shuffle=True, random_state=0).split(x, y))
        else:
            samples = np.random.default_rng(0).integers(len(y), size=(100, len(y)))
            splits = [(drawn, np.flatnonzero(np.bincount(drawn, minlength=len(y)) == 0)) for drawn in samples]
        found = [new_pipeline(1e-6).fit(x.iloc[a], y[a]).predict_proba(x.iloc[b])[:, 1] for a, b in splits]
        probabilities, truth = np.concatenate(found), np.concatenate([y[b] for _, b in splits])
        return [float(np.mean((probabilities > 0.5) != truth)), float(roc_auc_score(truth, probabilities))]

    return work, list


def logistic(path: str, library: str) -> tuple[Work, Callable[[Any], Any]]:
    """Each at about the loosest tolerance that reaches six decimals. Only statsmodels gives standard errors."""
    x = np.ascontiguousarray(table(path).drop(columns="default").to_numpy())
    y = (table(path)["default"] == "Yes").to_numpy().astype(np.float64)
    if library == "statsmodels":
        with_ones = sm.add_constant(x)
        return lambda: sm.Logit(y, with_ones).fit(disp=False, tol=1e-4), lambda fit: fit.params.tolist()
    estimator = {
        "scikit-learn, L-BFGS": LogisticRegression(C=np.inf, tol=1e-8),
        "scikit-learn, Newton": LogisticRegression(C=np.inf, solver="newton-cholesky", tol=1e-7),
        "glum": GeneralizedLinearRegressor(family="binomial", alpha=0, gradient_tol=1e-7),
    }[library]
    return lambda: estimator.fit(x, y), lambda fit: np.append(fit.intercept_, fit.coef_).tolist()


def main() -> None:
    """Each function prepares untimed, and gives the work to time and a way to read its result."""
    functions: dict[str, Any] = {"read_csv": read_csv, "resample": resample, "logistic": logistic}
    for line in sys.stdin:
        name, arguments = json.loads(line)
        work, read = functions[name](*arguments)
        started = perf_counter()
        result = work()
        print(json.dumps([1000 * (perf_counter() - started), read(result)]), flush=True)


if __name__ == "__main__":
    main()
