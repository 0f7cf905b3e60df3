"""`python -m tests.promises.freeze` adds the frozen store of the current format. A frozen store is never remade."""

import json
import shutil
import tempfile
from pathlib import Path

import polars as pl

from app.classifiers.catalogue import describe
from app.storage.store import FORMAT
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
    lists = ["datasets", "models", "evaluations", "comparisons", "drift-checks", "scorings", "audit"]
    others = ["datasets/accounts/rows", "models/logistic/versions", "models/svm/support-vectors", "jobs?limit=1"]
    return list(recipes), [*lists, *others, f"evaluations/{evaluation}/curves/roc", f"scorings/{scoring}/rows"]


def read(service, path):
    response = service.http.get(f"/v1/{path}").raise_for_status()
    return response.json() if "json" in response.headers["content-type"] else response.text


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
