"""Timed calls of pandas, scikit-learn, statsmodels and glum."""

from functools import cache
from typing import Any

import numpy as np
import pandas as pd
import statsmodels.api as sm
from glum import GeneralizedLinearRegressor
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import StratifiedKFold

from benchmarks.peers.pipeline import new_pipeline
from benchmarks.peers.timing import Prepared, answer_calls

table = cache(pd.read_csv)


def read_csv(path: str) -> Prepared:
    return lambda: pd.read_csv(path), lambda frame: frame.mean(numeric_only=True).tolist()


def resample(path: str, method: str) -> Prepared:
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


def logistic(path: str, library: str) -> Prepared:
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


def logistic_on_levels(path: str) -> Prepared:
    """glum, with the blanks already filled and flagged. The answer is each number's estimate and standard error."""
    x, y = table(path).drop(columns="default"), (table(path)["default"] == "Yes").to_numpy().astype(np.float64)
    numbers = x.select_dtypes("number")
    flags, levels = numbers.isna().astype(float).add_suffix("[missing]"), x.drop(columns=numbers.columns)
    x = pd.concat([numbers.fillna(numbers.median()), flags, levels.astype("category")], axis=1)
    estimator = GeneralizedLinearRegressor(family="binomial", alpha=0, drop_first=True, gradient_tol=1e-7, robust=False)

    def work() -> Any:
        return estimator.fit(x, y).std_errors(x, y, dispersion=1)

    def read(errors: Any) -> dict[str, list[float]]:
        figures = zip(estimator.feature_names_, estimator.coef_.tolist(), errors[1:].tolist(), strict=True)
        return {name: [estimate, error] for name, estimate, error in figures if name in x.columns}

    return work, read


if __name__ == "__main__":
    answer_calls(read_csv, resample, logistic, logistic_on_levels)
