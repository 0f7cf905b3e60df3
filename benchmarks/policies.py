"""Whole decisions: a policy with reasons, over HTTP and from a loaded file."""

import subprocess
import sys
from collections.abc import Iterator
from functools import partial
from typing import Any

from benchmarks.data import loans
from benchmarks.figures import BenchmarkError, Figure, interleaved, milliseconds, require_same
from benchmarks.load import Call
from benchmarks.service import Service, oddsmith, probabilities
from benchmarks.stage import CONNECTIONS, Stage
from oddsmith.scoring.expressions.syntax import column_text

_EMPTY = "an empty FastAPI route"
_TARGETS = {"scorecard": 0.7, "additive": 0.7, "boosted_trees": 0.2}
_LOGGED_TARGET = 0.35
_BATCH_ROWS = 1000


def whole_decisions(stage: Stage) -> Iterator[Figure]:
    """Every row measured is declined or referred by its score, so that each needs its reasons."""
    table, path = loans(4500), stage.folder / "loans.csv"
    table.write_csv(path)
    rows = table.drop("default").drop_nulls().head(_BATCH_ROWS).to_dicts()
    with oddsmith(stage.folder / "decisions") as service:
        service.upload("loans", path)
        calls, targets = {}, {}
        for kind, target in _TARGETS.items():
            for name in (kind, f"{kind}-logged"):
                _train_with_policy(service, name, kind)
                calls[name] = service.prediction(name, [rows[0] | {"id": "A1"}])
                if not calls[name].send().json()["predictions"][0]["reasons"]:
                    raise BenchmarkError(f"{name} gave no reasons.")
            service.server.http.put(f"/v1/models/{kind}-logged/log", json={"id_column": "id"}).raise_for_status()
            targets |= {kind: target, f"{kind}-logged": _LOGGED_TARGET if kind != "boosted_trees" else None}
        chosen = service.train("auto", "loans", type="auto")["classifier"]["type"]
        calls["auto"] = service.prediction("auto", rows[:1])
        calls["empty"] = Call(stage.empty_route, "/predict", calls["auto"].body)
        service.server.wait_until_idle()
        rates = interleaved({name: partial(call.per_second, CONNECTIONS, 1) for name, call in calls.items()}, 7)
        for name, target in targets.items():
            kind, _, logged = name.partition("-")
            work = f"one row, `{kind}`, with a policy and reasons" + ", logged" * bool(logged)
            yield Figure(work, rates[name], _EMPTY, rates["empty"], "req/s", at_least=target)
        yield Figure(f"one row, `auto`'s `{chosen}`", rates["auto"], _EMPTY, rates["empty"], "req/s", at_least=0.7)

        for kind in _TARGETS:
            batches = {version: service.prediction(f"{kind}@{version}", rows) for version in ("1", "2")}
            require_same(f"{kind}, with a policy", *map(probabilities, batches.values()), 0)
            rates = interleaved({version: partial(call.per_second, 1, 1) for version, call in batches.items()}, 3)
            work = f"{_BATCH_ROWS:,} rows, `{kind}`, with a policy and reasons"
            yield Figure(work, 1000 / rates["2"], "with none", 1000 / rates["1"], "ms", at_most=4)


def loading(stage: Stage) -> Iterator[Figure]:
    file = stage.folder / "logistic.oddsmith"
    file.write_bytes(stage.service.server.http.get("/v1/models/logistic/export").content)
    row = {"student": "Yes", "balance": 1500, "income": 40000}
    programs = {
        "ours": f"import oddsmith; oddsmith.load({str(file)!r}).predict([{row}])",
        "bare": "import numpy, pydantic",
    }
    run = {
        name: milliseconds(partial(subprocess.check_call, [sys.executable, "-c", it])) for name, it in programs.items()
    }
    times = interleaved(run, rounds=15)
    yield Figure(
        "importing, loading and scoring a row",
        times["ours"],
        "`import numpy, pydantic`",
        times["bare"],
        "ms",
        at_most=3,
    )


def _train_with_policy(service: Service, name: str, kind: str) -> None:
    """Version 1 has no policy, and version 2 is live."""
    version = service.train(name, "loans", type=kind)
    first, second, *_ = (column_text(it["name"]) for it in version["inputs"] if it["type"] == "numeric")
    policy: dict[str, Any] = {
        "rules": [
            {"name": "KNOCK-OUT", "when": f"{first} > 1e9", "decision": "decline"},
            {"name": "RISK", "when": "model.probability > 0.3", "decision": "decline"},
            {"name": "DOUBT", "when": "model.probability > 0 OR model.doubtful", "decision": "refer"},
        ],
        "offers": {"limit": f"LEAST(3 * {second}, 5000)"},
    }
    service.server.http.post(f"/v1/models/{name}/versions", json={"policy": policy, "promote": True}).raise_for_status()
