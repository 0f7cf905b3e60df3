"""Additive models, scorecards and boosted trees, beside the libraries that a credit analyst would otherwise use."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

import polars as pl
from sklearn.metrics import roc_auc_score

from benchmarks.data import COLUMNS, DEFAULT_CSV, loans
from benchmarks.figures import Figure, interleaved, milliseconds, require_same
from benchmarks.fits import table_of, trained
from benchmarks.stage import LARGE_ROWS, Stage
from oddsmith.classifiers.numerics.folds import FOLDS
from oddsmith.classifiers.trees.boosted_trees import BoostedTrees
from oddsmith.classifiers.trees.growing import threads
from oddsmith.training import fitting

_LOANS, _MANY_LOANS, _TEST_LOANS = 4500, 200_000, 50_000
# Each type's peers, and how many times as fast as them it should train.
_PEERS: dict[str, dict[str, int | None]] = {
    "additive": {"EBM without pairs": 10},
    "scorecard": {"optbinning": 5},
    "boosted_trees": {"LightGBM": None, "histogram boosting": None},
}


def beside_peers(stage: Stage) -> Iterator[Figure]:
    """Each side is fitted on the same rows, and judged on the same others."""
    accounts = pl.read_csv(DEFAULT_CSV)
    tables = {
        f"{_LOANS:,} generated loans": (loans(_LOANS), loans(_TEST_LOANS, seed=1)),
        "half of Default": (accounts[:5000], accounts[5000:]),
    }
    for title, frames in tables.items():
        training, test = (written(stage, f"{title} {part}", frame) for part, frame in enumerate(frames))
        for kind, peers in _PEERS.items():
            model, cases = trained(stage, kind, training)
            values = model.schema.read_table(table_of(stage, test)).checked()
            auc = roc_auc_score(frames[1]["default"] == "Yes", model.predict(values).probabilities[:, 1])
            ours = milliseconds(partial(fitting.fit, model.recipe, cases))
            for peer, speedup in peers.items():
                fit = partial(stage.credit_libraries.call, "fit", peer, training, test)
                first = fit()
                # A ratio of 0.99 is a gap of under 0.01.
                yield Figure(f"`{kind}`, {title}: AUC", auc, peer, first.answer, "", at_least=0.99)
                if speedup:
                    theirs = (
                        first.milliseconds if first.milliseconds > 2000 else min(fit().milliseconds for _ in range(3))
                    )
                    best = min(ours() for _ in range(3))
                    yield Figure(f"`{kind}`, {title}: fit", best, peer, theirs, "ms", at_least=speedup, speedup=True)


def tree_growing(stage: Stage) -> Iterator[Figure]:
    """LightGBM is told how many rounds to grow, so finding that out counts against us."""
    for rows, folds, held_out in ((_LOANS, FOLDS, FOLDS), (_MANY_LOANS, 2 * FOLDS, 1)):
        path = written(stage, f"loans {rows}", loans(rows))
        model, cases = trained(stage, "boosted_trees", path)
        assert isinstance(model.classifier, BoostedTrees)
        summary = model.summary()
        settings = model.classifier.for_lightgbm(summary["rounds"])
        settings |= {"objective": "binary", "num_threads": threads(rows), "verbosity": -1}
        theirs = partial(stage.credit_libraries.call, "trees", path, settings, folds, held_out)
        require_same("Trees", summary["trees"], theirs().answer, 0)
        ours = milliseconds(partial(fitting.fit, model.recipe, cases))
        times = interleaved({"ours": ours, "theirs": lambda call=theirs: call().milliseconds}, rounds=3)
        work, baseline = f"`boosted_trees`, {rows:,} generated loans: fit", f"LightGBM, for {summary['trees']} trees"
        yield Figure(work, times["ours"], baseline, times["theirs"], "ms", at_most=1.5)


def large_training(stage: Stage) -> Iterator[Figure]:
    service = stage.service
    service.upload("large", stage.simulated_csv())
    for kind in _PEERS:
        service.server.wait_until_idle()
        idle = service.server.family_mib()
        peak = idle + service.server.extra_mib(partial(service.train, f"large-{kind}", "large", type=kind))
        work = f"`{kind}` training, {LARGE_ROWS:,} × {COLUMNS}: the whole service's memory"
        yield Figure(work, peak, "the limit", 2048, "MiB", at_most=1)


def written(stage: Stage, name: str, frame: pl.DataFrame) -> Path:
    path = stage.folder / f"{name}.csv"
    frame.write_csv(path)
    return path
