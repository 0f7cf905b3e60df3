"""`python -m tests.promises.freeze` adds the frozen store of the current format. A frozen store is never remade."""

import json
import shutil
import tempfile
from pathlib import Path

import polars as pl
import pytest

from app.storage.store import FORMAT
from oddsmith.classifiers.catalogue import describe
from tests.harness import DEFAULT_CSV, STUDENT, ok, serving

STORES = Path(__file__).with_name("stores")
ROWS = [STUDENT, {"student": "No", "balance": 1900, "income": 20000}, {"student": "No", "balance": 0, "income": 9e4}]


def fill(service):
    """One model of every type and fitted form, and one of every kind of report. Returns the paths that show them."""
    accounts = pl.read_csv(DEFAULT_CSV).group_by("default", maintain_order=True).head(30)
    accounts = accounts.with_columns(band=pl.int_range(pl.len()) // 20)
    dataset = service.upload(accounts.write_csv(), name="accounts")
    recipes = {info.type: {"classifier": {"type": info.type}} for info in describe()}
    recipes |= {way: {"target": "band", "classifier": {"type": "svm", "multiclass": way}} for way in ("ovo", "ova")}
    recipes["tuned"] = {"tune": {"grid": {"ridge": [1, 10]}}, "expand": {"degree": 2}, "missing": "impute"}
    for name, recipe in recipes.items():
        service.train(dataset, name=name, features=list(STUDENT), **recipe)
    ok(service.http.post("/v1/models/logistic/versions", json={"threshold": 0.2, "promote": True}), 201)

    folds, pair = {"type": "cross_validation", "folds": 3}, {"model": "lda", "dataset": "accounts"}
    evaluation = service.run("/v1/evaluations", {"model": "svm", "method": folds})["id"]
    service.run("/v1/comparisons", {"models": ["lda", "qda"], "method": folds})
    service.run("/v1/drift-checks", pair)
    scoring = service.run("/v1/scorings", pair | {"top": 5})["id"]
    more_models, more_paths = fill_for_lenders(service, accounts)
    latest_models, latest_paths = fill_with_decisions(service)
    lists = ["datasets", "models", "evaluations", "comparisons", "drift-checks", "scorings", "audit"]
    others = ["datasets/accounts/rows", "models/logistic/versions", "models/svm/support-vectors", "jobs?limit=1"]
    others += [f"evaluations/{evaluation}/curves/roc", f"scorings/{scoring}/rows"]
    return [*recipes, *more_models, *latest_models], [*lists, *others, *more_paths, *latest_paths]


def fill_for_lenders(service, accounts):
    """Every step, weights, a calibration, grades, segments, a subset and a decision log."""
    row = pl.int_range(pl.len())
    messy = accounts.with_columns(
        balance=pl.when(row % 9 == 0).then(-999).when(row % 11 == 0).then(-7).otherwise("balance"),
        student=pl.when(row % 13 == 0).then(None).when(row == 1).then(pl.lit("Part-time")).otherwise("student"),
        weight=1 + row % 3,
    )
    dataset = service.upload(messy.write_csv(), name="messy", extra_missing_values="-999")
    shared = {"weight_column": "weight", "protected": ["band"], "missing": "indicate", "unseen": "average"}
    steps = {
        "balance": {"special": [-7], "clip": [0.05, 0.95], "log": True, "spline": 2},
        "income": {"cuts": [30000]},
        "student": {"pool": 0.05},
    }
    service.train(dataset, name="steps", classifier={"type": "logistic", "ridge": 1}, transforms=steps, **shared)
    grades = [{"name": "A", "max_probability": 0.1}, {"name": "B", "max_probability": 1}]
    card = service.train(
        dataset, name="card", classifier={"type": "scorecard"}, grades=grades, validate={"type": "holdout"}, **shared
    )
    service.run("/v1/calibrations", {"model": "card", "method": {"type": "base_rate", "rate": 0.1}, "promote": True})
    where = [{"column": "band", "op": "=", "value": 1}]
    ok(service.http.post("/v1/datasets/messy/subsets", json={"name": "part", "where": where}), 201)

    service.train(dataset, name="logged", features=list(STUDENT))
    ok(service.http.put("/v1/models/logged/log", json={"id_column": "application"}))
    service.predict("logged", [row | {"application": number} for number, row in enumerate(ROWS)])
    ok(service.http.post("/v1/models/logged/outcomes", json={"outcomes": [{"id": "1", "outcome": "Yes"}]}))
    service.run("/v1/log-snapshots", {"model": "logged", "name": "decided"})
    service.run("/v1/monitoring-reports", {"model": "logged", "period": "month"})
    paths = ["models/logged/log", "models/logged/log/1", "datasets/decided/rows", "datasets/part/rows"]
    paths += ["monitoring-reports", "models/card/scorecard.csv", f"evaluations/{card['evaluation']}/curves/approval"]
    return ["steps", "card"], paths


def fill_with_decisions(service):
    """Derived columns, a pair, a policy with its log, an erased id, a screening and a replay."""
    accounts = pl.read_csv(DEFAULT_CSV).head(400)
    either = (pl.col("student") == "Yes") ^ (pl.col("balance") > 800)
    dataset = service.upload(accounts.with_columns(default=either).write_csv(), name="crossed")
    policy = {
        "rules": [
            {"name": "RISK", "when": "model.probability > 0.5", "decision": "decline"},
            {
                "name": "POOR",
                "when": "income < 30000 OR student = 'Retired'",
                "decision": "refer",
                "text": "Low income",
            },
        ],
        "offers": {"limit": "FLOOR(income / 10)"},
    }
    derive = {"burden": "balance / income", "kind": "CASE WHEN student THEN 'studies' ELSE 'works' END"}
    service.train(dataset, name="decides", derive=derive, features=list(derive), purpose="Cards")
    ok(service.http.post("/v1/models/decides/versions", json={"policy": policy, "promote": True}), 201)
    paired = service.train(dataset, name="paired", classifier={"type": "additive", "pairs": 1})
    assert paired["summary"]["pairs"]

    service.train(dataset, name="logs-decisions", policy=policy)
    ok(service.http.put("/v1/models/logs-decisions/log", json={"id_column": "application", "keep": ["branch"]}))
    service.predict("logs-decisions", [row | {"application": n, "branch": "north"} for n, row in enumerate(ROWS)])
    service.http.delete("/v1/models/logs-decisions/log/0").raise_for_status()
    service.run("/v1/screenings", {"dataset": "crossed", "target": "default"})
    service.run("/v1/replays", {"model": "decides@2", "against": "decides@1", "dataset": "crossed"})
    paths = ["models/logs-decisions/log", "models/logs-decisions/log/1", "screenings", "replays"]
    return ["decides", "paired"], paths


def read(service, path):
    response = service.http.get(f"/v1/{path}").raise_for_status()
    return response.json() if "json" in response.headers["content-type"] else response.text


def differences(then, now, place):
    """Where `now` has lost or changed something. It may have gained fields."""
    if isinstance(then, dict) and isinstance(now, dict):
        for key, value in then.items():
            yield from differences(value, now.get(key, "absent"), f"{place}.{key}")
    elif isinstance(then, list) and isinstance(now, list) and len(then) == len(now):
        for index, pair in enumerate(zip(then, now, strict=True)):
            yield from differences(*pair, f"{place}[{index}]")
    elif now != (pytest.approx(then, rel=1e-9, abs=1e-12) if isinstance(then, float) else then):
        yield f"{place} was {then!r} and is {now!r}"


def main():
    frozen = STORES / FORMAT
    frozen.mkdir(parents=True)
    with tempfile.TemporaryDirectory() as folder, serving(Path(folder, "store")) as service:
        models, paths = fill(service)
        key = service.command("keys", "create", "frozen", "--role", "analyst").stdout.strip()
        service.http.headers["Authorization"] = f"Bearer {key}"
        answers = {
            "key": key,
            "predictions": {name: service.predict(name, ROWS, explain=True) for name in models},
            "replies": {path: read(service, path) for path in paths},
        }
        service.command("backup", Path(folder, "copy")).check_returncode()
        shutil.make_archive(str(frozen / "store"), "gztar", Path(folder, "copy"))
    (frozen / "answers.json").write_text(json.dumps(answers) + "\n")


if __name__ == "__main__":
    main()
