"""The routes that an analyst uses, as methods.

Methods that take or give a table import `tables` themselves, so that other calls never wait for polars.
"""

from __future__ import annotations

import io
import json
import os
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, overload

from oddsmith.connection import Connection, Json
from oddsmith.errors import warn
from oddsmith.wire import encode, route

if TYPE_CHECKING:
    import polars as pl

    from oddsmith.tables import AnyFrame, Frame, Records

# A name or id, or what an earlier call returned.
Reference = str | Mapping[str, Any]
# A type alone, or with its settings: "lda" or {"type": "knn", "k": 15}.
Choice = str | Mapping[str, Any]
FilePath = str | os.PathLike[str]

_ARROW = "application/vnd.apache.arrow.stream"


class Client(Connection):
    """A running Oddsmith service.

    Methods return the service's replies as dicts, and wait for jobs. Further keyword arguments are fields of the
    request, which the service's `/docs` page describes. A reply's warnings are also issued as `OddsmithWarning`, and
    every failure is an `OddsmithError`.

    A model is `"risk"` (its live version), `"risk@3"`, `"risk@latest"`, or a version that was returned. A dataset is
    its name, its id, or a dataset that was returned.

    Args:
        url: Where the service is. By default `ODDSMITH_URL`, or else http://127.0.0.1:8000.
        api_key: By default `ODDSMITH_API_KEY`.
        progress: Whether to draw bars for uploads and jobs, in a terminal or a notebook.
        retries: How often to repeat a request that met a busy service or a broken connection.
        timeout: The most seconds to wait for a reply. There is no limit by default, as a large upload takes minutes.
    """

    def upload(self, data: FilePath | Frame | Records, /, name: str | None = None, **reading: Any) -> Json:
        """Stores a file, a frame or a list of dicts as a dataset. `reading` overrides what is detected."""
        if isinstance(data, str | os.PathLike):
            name = name or re.sub(r"[^A-Za-z0-9._-]+", "-", Path(data).stem).strip("._-")[:100] or "data"
            with Path(data).open("rb") as file:
                return _with_warnings(self.send_file(route("datasets"), file, name=name, **reading))
        from oddsmith import tables

        content, settings = tables.as_file(data, reading)
        return _with_warnings(self.send_file(route("datasets"), io.BytesIO(content), name=name or "data", **settings))

    def datasets(self) -> list[Json]:
        """Every dataset, newest first."""
        return self.items(route("datasets"))

    def dataset(self, dataset: Reference) -> Json:
        """A dataset's columns, and how its file was read."""
        return self.request("GET", route("datasets/{}", _id(dataset)))

    def subset(self, dataset: Reference, name: str, where: Sequence[Mapping[str, Any]]) -> Json:
        """A new dataset of the rows that meet every condition: `[{"column": "age", "op": ">=", "value": 21}]`."""
        body = {"name": name, "where": where}
        return _with_warnings(self.request("POST", route("datasets/{}/subsets", _id(dataset)), body))

    def delete_dataset(self, dataset: Reference) -> None:
        """Deletes a dataset that no model needs."""
        self.request("DELETE", route("datasets/{}", _id(dataset)))

    def classifiers(self) -> list[Json]:
        """The types of classifier, with their settings and when to choose each."""
        return self.items(route("classifiers"))

    def screen(self, dataset: Reference, target: str, **fields: Any) -> Json:
        """Each column's information value, bins and flags, strongest first."""
        body = {"dataset": _id(dataset), "target": target, **fields}
        return _with_warnings(self.run(route("screenings"), body, "Screening"))

    def train(
        self, name: str, dataset: Reference, target: str, classifier: Choice | None = None, **recipe: Any
    ) -> Json:
        """Fits a new version. With `validate="cross_validation"`, its `evaluation` is the id of one."""
        body = {"name": name, "dataset": _id(dataset), "target": target, **recipe}
        body["classifier"] = classifier and _typed(classifier)
        if recipe.get("validate"):
            body["validate"] = _method(recipe["validate"])
        return _with_warnings(self.run(route("models"), body, "Training"))

    def models(self) -> list[Json]:
        """The newest version under each name."""
        return self.items(route("models"))

    def versions(self, name: str) -> list[Json]:
        """Every version under a name, newest first."""
        return self.items(route("models/{}/versions", name))

    def model(self, model: Reference) -> Json:
        """A version's recipe, summary and training metrics."""
        return self.request("GET", route("models/{}", _version(model)))

    def derive(self, model: Reference, **fields: Any) -> Json:
        """A new version with the same fit, and another `threshold`, other `grades` or another `policy`."""
        return _with_warnings(self.request("POST", route("models/{}/versions", _version(model)), fields))

    def calibrate(self, model: Reference, method: Mapping[str, Any], *, promote: bool = False) -> Json:
        """A new version whose probabilities are moved, as by `{"type": "base_rate", "rate": 0.02}`."""
        body = {"model": _version(model), "method": _method(method), "promote": promote}
        return _with_warnings(self.run(route("calibrations"), body, "Calibrating"))

    def promote(self, model: Reference, alias: str = "live") -> Json:
        """Points an alias at a version. It warns if callers would find the model's classes or columns changed."""
        version = self.model(model)
        path = route("models/{}/aliases/{}", version["name"], alias)
        return _with_warnings(self.request("PUT", path, {"version": version["version"]}))

    def delete_model(self, model: Reference) -> None:
        """Deletes one version, or with a bare name every version, and their reports."""
        self.request("DELETE", route("models/{}", _version(model)))

    def evaluate(self, model: Reference, method: Choice = "cross_validation", **fields: Any) -> Json:
        """Judges a model by resampling, or on other rows with `{"type": "test", "dataset": …}`."""
        body = {"model": _version(model), "method": _method(method), **fields}
        return _with_warnings(self.run(route("evaluations"), body, "Evaluating"))

    def evaluation(self, evaluation: Reference) -> Json:
        """A stored evaluation."""
        return self.request("GET", route("evaluations/{}", _id(evaluation)))

    def evaluations(self, model: Reference | None = None) -> list[Json]:
        """Stored evaluations, newest first: all, or those of one name or version."""
        return self.items(route("evaluations"), model=model and _version(model))

    def curve(self, evaluation: Reference, curve: str, class_name: str | None = None) -> Json:
        """The points of an evaluation's curve, such as `roc`, `calibration` or `approval`."""
        return self.request("GET", route("evaluations/{}/curves/{}", _id(evaluation), curve), **{"class": class_name})

    def threshold(self, evaluation: Reference, **goal: float) -> Json:
        """The best threshold for a goal, such as `approval_rate=0.8` or `min_sensitivity=0.9`."""
        return _with_warnings(self.request("GET", route("evaluations/{}/threshold", _id(evaluation)), **goal))

    def compare(self, models: Sequence[Reference], method: Choice = "cross_validation", **fields: Any) -> Json:
        """Ranks models on the same rows and folds."""
        body = {"models": list(map(_version, models)), "method": _method(method), **fields}
        return _with_warnings(self.run(route("comparisons"), body, "Comparing"))

    def replay(self, model: Reference, against: Reference, dataset: Reference | None = None, **fields: Any) -> Json:
        """Decides a dataset's rows, or else the logged ones, by both versions, and counts who is swapped."""
        body = {"model": _version(model), "against": _version(against), "dataset": dataset and _id(dataset), **fields}
        return _with_warnings(self.run(route("replays"), body, "Replaying"))

    @overload
    def predict(self, model: Reference, rows: Records, threshold: float | None = None) -> list[Json]: ...
    @overload
    def predict(self, model: Reference, rows: AnyFrame, threshold: float | None = None) -> AnyFrame: ...
    def predict(self, model: Reference, rows: Any, threshold: float | None = None) -> Any:
        """Each row's `label`, `probability` and any `decision`, as the kind of table that was given.

        A faulty row refuses them all.
        """
        from oddsmith import tables

        if not tables.is_frame(rows):
            return self._predictions(model, {"rows": tables.to_records(rows), "threshold": threshold})
        path = route("models/{}/predict", _version(model))
        reply = self.exchange(path, tables.as_arrow(tables.to_polars(rows)), _ARROW, threshold=threshold)
        return tables.like(rows, tables.from_arrow(reply))

    def explain(self, model: Reference, rows: Frame | Records) -> list[Json]:
        """Each row's prediction, with its reasons under `explanation`."""
        from oddsmith import tables

        return self._predictions(model, {"rows": tables.to_records(rows), "explain": True})

    def score(self, model: Reference, dataset: Reference, **fields: Any) -> pl.DataFrame:
        """Scores a dataset of any size. A faulty row has its reason in the column `error`."""
        from oddsmith import tables

        body = {"model": _version(model), "dataset": _id(dataset), **fields}
        scoring = _with_warnings(self.run(route("scorings"), body, "Scoring"))
        return tables.from_parquet(b"".join(self.download(route("scorings/{}/rows", scoring["id"]), format="parquet")))

    def check_drift(self, model: Reference, dataset: Reference) -> Json:
        """How far a dataset's score and features have moved from the training rows."""
        body = {"model": _version(model), "dataset": _id(dataset)}
        return _with_warnings(self.run(route("drift-checks"), body, "Checking drift"))

    def start_log(self, name: str, id_column: str, retention_days: float | None = None, **fields: Any) -> Json:
        """From now on, records each row that a version of this name answers, and the further columns in `keep`.

        A retention that would remove entries is refused as `would_delete`, unless `confirm=True`.
        """
        body = {"id_column": id_column, "retention_days": retention_days, **fields}
        return self.request("PUT", route("models/{}/log", name), body)

    def stop_log(self, name: str) -> None:
        """Stops recording, and keeps what is recorded."""
        self.request("DELETE", route("models/{}/log", name))

    def log(self, name: str) -> Json:
        """A decision log's settings, and its counts of rows and outcomes."""
        return self.request("GET", route("models/{}/log", name))

    def decisions(self, name: str, case_id: object) -> list[Json]:
        """What was answered for one id, newest first."""
        return self.items(route("models/{}/log/{}", name, case_id))

    def holders(self, name: str, case_id: object) -> Json:
        """The datasets and other models' logs that hold an id, which `erase` leaves as they are."""
        return self.request("GET", route("models/{}/log-holders/{}", name, case_id))

    def erase(self, name: str, case_id: object) -> None:
        """Removes an id's decisions and outcome from the log. Earlier snapshots and backups keep them."""
        self.request("DELETE", route("models/{}/log/{}", name, case_id))

    def add_outcomes(
        self, name: str, outcomes: Mapping[Any, Any] | None = None, *, dataset: Reference | None = None
    ) -> Json:
        """Records what came true: `outcomes` by id, or a dataset with the id and target columns."""
        pairs = None if outcomes is None else [{"id": key, "outcome": value} for key, value in outcomes.items()]
        body = {"outcomes": pairs, "dataset": dataset and _id(dataset)}
        return self.request("POST", route("models/{}/outcomes", name), body)

    def snapshot(self, model: str, name: str, *, start: object = None, end: object = None) -> Json:
        """A dataset of each logged id's latest row and its outcome, optionally between two times."""
        body = {"model": model, "name": name, "from": start, "to": end}
        return _with_warnings(self.run(route("log-snapshots"), body, "Taking a snapshot"))

    def monitor(
        self,
        model: Reference,
        period: str = "month",
        dataset: Reference | None = None,
        *,
        date_column: str | None = None,
        start: object = None,
        end: object = None,
    ) -> Json:
        """Stability and accuracy by period: of the log between two times, or of a dataset with a `date_column`."""
        body: Json = {"model": _version(model), "period": period, "dataset": dataset and _id(dataset)}
        body |= {"date_column": date_column, "from": start, "to": end}
        return _with_warnings(self.run(route("monitoring-reports"), body, "Monitoring"))

    def export(self, model: Reference, path: FilePath) -> None:
        """Saves a version as the file that `oddsmith.load` and `import_model` take."""
        Path(path).write_bytes(b"".join(self.download(route("models/{}/export", _version(model)))))

    def export_sql(
        self, model: Reference, dialect: str, table: str, *, schema: str | None = None, prefix: str | None = None
    ) -> str:
        """A SELECT that scores `table` in `sqlite`, `postgresql`, `duckdb` or `spark`. `prefix` starts added names."""
        path = route("models/{}/export.sql", _version(model))
        return b"".join(self.download(path, dialect=dialect, table=table, schema=schema, prefix=prefix)).decode()

    def import_model(self, path: FilePath, name: str, *, promote: bool = False) -> Json:
        """Adds an exported file as a new version."""
        with Path(path).open("rb") as file:
            return _with_warnings(self.send_file(route("model-imports"), file, name=name, promote=promote))

    def _predictions(self, model: Reference, body: Json) -> list[Json]:
        reply = self.exchange(route("models/{}/predict", _version(model)), encode(body), "application/json")
        return list(json.loads(reply)["predictions"])


def _id(resource: Reference) -> str:
    return resource if isinstance(resource, str) else str(resource["id"])


def _version(model: Reference) -> str:
    return model if isinstance(model, str) else f"{model['name']}@{model['version']}"


def _typed(choice: Choice) -> Json:
    return {"type": choice} if isinstance(choice, str) else dict(choice)


def _method(choice: Choice) -> Json:
    return {name: _id(value) if name == "dataset" else value for name, value in _typed(choice).items()}


def _with_warnings(reply: Json) -> Json:
    warn(reply.get("warnings", ()), stacklevel=3)
    return reply
