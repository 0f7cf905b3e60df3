"""Building a model with no advice: `auto` beside other libraries' defaults, and on a wide export."""

from collections import Counter
from collections.abc import Iterator
from functools import partial
from time import perf_counter

import numpy as np
import polars as pl
from sklearn.metrics import roc_auc_score

from benchmarks.credit import written
from benchmarks.data import DEFAULT_CSV, loans
from benchmarks.figures import Figure, milliseconds
from benchmarks.fits import table_of
from benchmarks.stage import Stage
from oddsmith.limits import Limits
from oddsmith.scoring.recipe import Recipe
from oddsmith.training.training import train

_WIDE_ROWS, _WIDE_COLUMNS = 200_000, 300
# Each form's peers, and the least ratio of its AUC to theirs on any one table.
_PEERS = {
    "scorecard": (["optbinning"], 0.99),
    "readable": (["EBM with pairs"], 0.985),
    "any": (["EBM with pairs", "CatBoost", "LightGBM"], 0.992),
}
_MOST_TIME = {"CatBoost": 2, "EBM with pairs": 0.1}


def beside_peers(stage: Stage) -> Iterator[Figure]:
    """Fits each side once on the same rows, and judges it on the same others. Times are summed over the tables."""
    accounts, spent = pl.read_csv(DEFAULT_CSV), Counter[str]()
    tables = {
        "4,500 generated loans": (loans(4500), loans(50_000, seed=1)),
        "those with 30 more columns": (_export(4500, 43), _export(50_000, 43, seed=1)),
        "half of Default": (accounts[:5000], accounts[5000:]),
    }
    for title, frames in tables.items():
        training, test = (written(stage, f"{title} {part}", frame) for part, frame in enumerate(frames))
        peers = dict.fromkeys(peer for names, _ in _PEERS.values() for peer in names)
        theirs = {peer: stage.credit_libraries.call("fit", peer, training, test) for peer in peers}
        spent.update({peer: round(fit.milliseconds) for peer, fit in theirs.items()})
        table = table_of(stage, training)
        for form, (names, least) in _PEERS.items():
            # Named, so that both sides may use the marital status.
            request = {"target": "default", "features": frames[0].drop("default").columns}
            recipe = Recipe.model_validate(request | {"classifier": {"type": "auto", "form": form}})
            started = perf_counter()
            model = train(table, recipe, Limits()).model
            spent[form] += round(1000 * (perf_counter() - started))
            values = model.schema.read_table(table_of(stage, test)).checked()
            auc = roc_auc_score(frames[1]["default"] == "Yes", model.predict(values).probabilities[:, 1])
            for peer in names:
                yield Figure(f"`auto`, `{form}`, {title}: AUC", auc, peer, theirs[peer].answer, "", at_least=least)
    for form in _PEERS:
        for peer, most in _MOST_TIME.items():
            work = f"`auto`, `{form}`: training on all {len(tables)} tables"
            yield Figure(work, spent[form], peer, spent[peer], "ms", at_most=most)


def wide_export(stage: Stage) -> Iterator[Figure]:
    service, size = stage.service, f"{_WIDE_ROWS:,} × {_WIDE_COLUMNS}"
    path = written(stage, "wide", _export(_WIDE_ROWS, _WIDE_COLUMNS))
    upload = milliseconds(partial(service.upload, "wide", path))()
    screening = milliseconds(partial(service.run, "/v1/screenings", dataset="wide", target="default"))()
    yield Figure(f"screening, {size}", screening, "its upload", upload, "ms", at_most=2)
    for form in ("readable", "any"):
        service.server.wait_until_idle()
        idle, started = service.server.family_mib(), perf_counter()
        peak = idle + service.server.extra_mib(partial(service.train, "wide", "wide", type="auto", form=form))
        work = f"`auto`, `{form}`, {size}"
        yield Figure(f"{work}: training", perf_counter() - started, "a job's limit", 3600, "s", at_most=1)
        yield Figure(f"{work}: the whole service's memory", peak, "the limit", 4096, "MiB", at_most=1)


def _export(rows: int, columns: int, seed: int = 0) -> pl.DataFrame:
    """Generates loans, padded to so many features: one in five of the rest echoes a real number, and four are noise."""
    table, random = loans(rows, seed), np.random.default_rng([seed, 1])
    real = table.select(pl.selectors.numeric()).to_numpy().T
    padding = {
        f"x{index}": (random.lognormal(0, 0.5, rows) * (100 if index % 5 else real[index % len(real)])).round(1)
        for index in range(columns - table.width + 1)
    }
    return table.hstack(pl.DataFrame(padding, nan_to_null=True))
