"""Growing trees with LightGBM on inner folds, until the held-out rows stop improving."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from oddsmith.arrays import Floats, Ints
from oddsmith.classifiers.design import Design
from oddsmith.classifiers.numerics.folds import MANY_ROWS, Split
from oddsmith.classifiers.trees.views import View
from oddsmith.classifiers.whole_features import evidence_weights
from oddsmith.errors import UnavailableError
from oddsmith.parallel import spare_cores

PATIENCE = 10  # rounds without a gain, at a learning rate of 0.1 or more


class Grown(NamedTuple):
    """Each inner fold's text model, the held-out log loss after each round that is kept, and each view's gain.

    With two classes, `held_out` (n,) is what its own fold's trees add to a row's log-odds, or NaN if it is in no fold.
    """

    models: list[str]
    losses: list[float]
    gains: Floats
    held_out: Floats | None


def _weights(design: Design) -> Floats:
    """The rows' weights over their class's mean weight.

    A weight that is constant within each class only shifts the log-odds, which the intercepts do exactly. Trees
    that were left to it would fit the few heavy rows too closely, and overstate the other class everywhere else.
    """
    within = design.row_weights * (design.counts / design.class_weights)[design.y]
    return evidence_weights(replace(design, weights=within))


def starting_loss(design: Design, splits: Sequence[Split], offsets: Floats | None) -> float:
    """Return the held-out log loss before any tree."""
    logs = np.tile(np.log(design.counts), (len(design.y), 1))
    if offsets is not None:
        logs[:, design.positive or 0] += offsets
    losses, weights = np.logaddexp.reduce(logs, axis=1) - logs[np.arange(len(logs)), design.y], _weights(design)
    return float(np.mean([np.average(losses[held], weights=weights[held]) for _, held in splits]))


def grow(
    design: Design,
    slots: Ints,
    views: Sequence[View],
    splits: list[Split],
    settings: Mapping[str, Any],
    offsets: Floats | None = None,
) -> Grown:
    """Grow trees on the rows' `slots` (n, p), with `settings` by LightGBM's names.

    They add to the base rate's log-odds, plus any `offsets` (n,) of the positive class's.
    """
    try:
        import lightgbm  # kept out of the API process
    except OSError as error:
        raise UnavailableError(
            "openmp_missing",
            "Training boosted_trees needs the OpenMP library, which this machine lacks. Install libgomp1 (Debian "
            "and Ubuntu) or libomp (macOS). Trained models are scored without it.",
        ) from error
    shown = np.empty((len(slots), len(views)), dtype=np.float32, order="F")
    for index, view in enumerate(views):
        shown[:, index] = view.values[slots[:, view.column]]
    parameters = {**settings, **_parameters(design, views)}
    logs = np.log(design.counts)
    start = logs if design.positive is None else logs[design.positive] - logs[1 - design.positive]
    rows = lightgbm.Dataset(
        shown,
        design.y if design.positive is None else design.y == design.positive,
        weight=None if design.weights is None else _weights(design),
        init_score=np.tile(start, (len(slots), 1)).squeeze() + (0 if offsets is None else offsets),
        categorical_feature=[index for index, view in enumerate(views) if view.categorical],
        params=parameters,
    )
    rounds = parameters.pop("num_iterations")
    stop = lightgbm.early_stopping(round(PATIENCE * max(1, 0.1 / settings["learning_rate"])), verbose=False)
    found: dict[str, Any] = lightgbm.cv(parameters, rows, rounds, splits, callbacks=[stop], return_cvbooster=True)
    losses = next(values for name, values in found.items() if name.endswith("logloss-mean"))
    boosters = found["cvbooster"].boosters
    held_out = None
    if design.positive is not None:
        held_out = np.full(len(slots), np.nan)
        for booster, (_, held) in zip(boosters, splits, strict=True):
            held_out[held] = booster.predict(
                shown[held], num_iteration=len(losses), raw_score=True, num_threads=parameters["num_threads"]
            )
    return Grown(
        [booster.model_to_string(len(losses)) for booster in boosters],
        list(map(float, losses)),
        np.sum([booster.feature_importance("gain", len(losses)) for booster in boosters], axis=0),
        held_out,
    )


def threads(rows: int) -> int:
    """On few rows, threads spend longer waiting for each other than they save."""
    return spare_cores() if rows >= MANY_ROWS else 1


def _parameters(design: Design, views: Sequence[View]) -> dict[str, Any]:
    return {
        "objective": "multiclass" if design.positive is None else "binary",
        "num_class": len(design.classes) if design.positive is None else 1,
        "monotone_constraints": [view.monotone for view in views] if any(view.monotone for view in views) else [],
        # Each slot is a bin of its own.
        "max_bin": 1 + max(len(view.values) for view in views),
        "min_data_in_bin": 1,
        "feature_pre_filter": False,
        # One seed gives one model, on any number of threads.
        "seed": design.seed % 2**31,
        "deterministic": True,
        "force_col_wise": True,
        "num_threads": threads(len(design.y)),
        "verbosity": -1,
    }
