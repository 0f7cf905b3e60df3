"""Predictions over HTTP."""

import io
from collections.abc import Iterator
from functools import partial

import polars as pl

from app.routers.v1.predictions import ARROW
from benchmarks import rivals
from benchmarks.data import accounts, loans
from benchmarks.figures import Figure, interleaved, require_same
from benchmarks.load import Call
from benchmarks.service import new_key, oddsmith, probabilities
from benchmarks.stage import CONNECTIONS, Stage, with_default
from oddsmith.classifiers.catalogue import describe

_BATCH_CONNECTIONS = 4
_EMPTY = "an empty FastAPI route"
_SAME_PROBABILITY = 1e-8
_CREDIT_TARGETS = {"scorecard": 0.6, "additive": 0.5, "boosted_trees": 0.3}


def one_row(stage: Stage) -> Iterator[Figure]:
    ours = stage.service.prediction("logistic", accounts(1).to_dicts())
    store = stage.folder / "keyed"
    with oddsmith(store, new_key(store)) as keyed:
        with_key = with_default(keyed).prediction("logistic", accounts(1).to_dicts())
        require_same("With a key", probabilities(with_key), probabilities(ours), 0)
        rates = _one_row_rates({"ours": ours, "keyed": with_key, "empty": _empty(stage, ours)}, rounds=21, seconds=1)
    yield Figure("one row, logistic", rates["ours"], _EMPTY, rates["empty"], "req/s", at_least=1.1)
    yield Figure("one row, logistic, with an API key", rates["keyed"], _EMPTY, rates["empty"], "req/s", at_least=1)


def one_row_peers(stage: Stage) -> Iterator[Figure]:
    ours = stage.service.prediction("logistic", accounts(1).to_dicts())
    mlserver = rivals.mlserver_call(stage.mlserver, "batched", accounts(1))
    require_same("MLServer", probabilities(ours), rivals.mlserver_probabilities(mlserver), _SAME_PROBABILITY)
    with rivals.bentoml(stage.folder) as bentoml, rivals.fastapi_sklearn(stage.folder) as fastapi:
        peers = {
            "BentoML": Call(bentoml, "/predict", ours.body),
            "FastAPI + scikit-learn": Call(fastapi, "/predict", ours.body),
        }
        for name, call in peers.items():
            require_same(name, probabilities(ours), call.send().json(), _SAME_PROBABILITY)
        rates = _one_row_rates({"ours": ours, "MLServer": mlserver, **peers}, rounds=5, seconds=2)
    our_rate = rates.pop("ours")
    for name, rate in rates.items():
        yield Figure("one row, logistic", our_rate, name, rate, "req/s", at_least=3)


def one_row_others(stage: Stage) -> Iterator[Figure]:
    calls = {}
    for kind in (info.type for info in describe() if info.type not in ("logistic", *_CREDIT_TARGETS)):
        stage.service.train(kind, "default", type=kind)
        calls[kind] = stage.service.prediction(kind, accounts(1).to_dicts())
        in_batch = probabilities(stage.service.prediction(kind, accounts(100).to_dicts()))
        require_same(f"{kind}, alone and in a batch", probabilities(calls[kind]), in_batch[:1], _SAME_PROBABILITY)
    rates = _one_row_rates({"empty": _empty(stage, calls["lda"]), **calls}, rounds=5, seconds=1)
    for kind in calls:
        target = 0.5 if kind in ("svm", "knn") else 0.3
        yield Figure(f"one row, `{kind}`", rates[kind], _EMPTY, rates["empty"], "req/s", at_least=target)


def one_row_credit(stage: Stage) -> Iterator[Figure]:
    table, path = loans(4500), stage.folder / "loans.csv"
    table.write_csv(path)
    stage.service.upload("loans", path)
    rows, calls = table.drop("default").drop_nulls().head(100).to_dicts(), {}
    for kind in _CREDIT_TARGETS:
        stage.service.train(f"loans-{kind}", "loans", type=kind)
        calls[kind] = stage.service.prediction(f"loans-{kind}", rows[:1])
        in_batch = probabilities(stage.service.prediction(f"loans-{kind}", rows))
        require_same(f"{kind}, alone and in a batch", probabilities(calls[kind]), in_batch[:1], _SAME_PROBABILITY)
    stage.service.server.wait_until_idle()
    rates = _one_row_rates({"empty": _empty(stage, calls["additive"]), **calls}, rounds=9, seconds=1)
    for kind, target in _CREDIT_TARGETS.items():
        yield Figure(f"one row of 13 features, `{kind}`", rates[kind], _EMPTY, rates["empty"], "req/s", at_least=target)


def batches(stage: Stage) -> Iterator[Figure]:
    theirs = {rows: rivals.mlserver_call(stage.mlserver, "plain", accounts(rows)) for rows in (1000, 10_000, 100_000)}
    expected = rivals.mlserver_probabilities(theirs[100_000])
    as_json = stage.service.prediction("logistic", accounts(1000).to_dicts())
    require_same("JSON", probabilities(as_json), expected[:1000], _SAME_PROBABILITY)
    stream = accounts(100_000).write_ipc_stream(None, compat_level=pl.CompatLevel.oldest()).getvalue()
    as_arrow = Call(as_json.server, as_json.path, stream, ARROW)
    answers = pl.read_ipc_stream(io.BytesIO(as_arrow.send().content))
    require_same("Arrow", answers["probability"].to_numpy(), expected, _SAME_PROBABILITY)

    measures = {"json": partial(_rows_per_second, as_json, 1000), "arrow": partial(_rows_per_second, as_arrow, 100_000)}
    measures |= {f"{rows:,}": partial(_rows_per_second, call, rows) for rows, call in theirs.items()}
    rates = interleaved(measures, rounds=3)
    json_rate, arrow_rate = rates.pop("json"), rates.pop("arrow")
    best = max(rates, key=rates.__getitem__)
    yield Figure("1,000 rows, JSON", json_rate, "MLServer", rates["1,000"], "rows/s", at_least=4)
    baseline = f"MLServer, JSON, at its best size ({best} rows)"
    yield Figure("100,000 rows, Arrow", arrow_rate, baseline, rates[best], "rows/s")
    yield Figure("100,000 rows, Arrow", arrow_rate, "MLServer, JSON, 1,000 rows", rates["1,000"], "rows/s")


def _empty(stage: Stage, like: Call) -> Call:
    return Call(stage.empty_route, "/predict", like.body)


def _one_row_rates(calls: dict[str, Call], rounds: int, seconds: int) -> dict[str, float]:
    return interleaved({name: partial(call.per_second, CONNECTIONS, seconds) for name, call in calls.items()}, rounds)


def _rows_per_second(call: Call, rows: int) -> float:
    return rows * call.per_second(_BATCH_CONNECTIONS, seconds=3)
