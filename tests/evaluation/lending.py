"""A book of loans whose true risk is known, and a lender who logs decisions on it."""

import numpy as np
import polars as pl

from tests.harness import fresh_name, ok

LOGISTIC = {"type": "logistic"}
LATER = {"type": "out_of_time", "date_column": "opened", "from": "2023-01-01"}
POLICY = {
    "rules": [
        {"name": "SIZE", "when": "loan > 9000", "decision": "decline", "text": "The loan is <too> large"},
        {"name": "RISK", "when": "model.probability > 0.5", "decision": "decline"},
        {"name": "DOUBT", "when": "model.probability > 0.4", "decision": "refer"},
    ],
    "offers": {"limit": "2 * loan"},
    "reasons": [{"code": "R1", "text": "Past conduct", "features": ["x"]}],
}


def book(rows=1000, seed=0, shock=0.0):
    """Two years of applications. `shock` raises the log-odds in 2023-Q2, and men score higher on `x`."""
    random = np.random.default_rng(seed)
    opened, sex = np.datetime64("2022-01-01") + np.arange(rows) % 730, random.choice(["f", "m"], rows)
    x = (random.standard_normal(rows) + (sex == "m")).round(4)
    shocked = (opened >= np.datetime64("2023-04-01")) & (opened < np.datetime64("2023-07-01"))
    status = np.where(random.logistic(size=rows) < x - 1.5 + shock * shocked, "bad", "good")
    ids = [f"A{seed}-{row}" for row in range(rows)]
    loan = random.integers(500, 10_000, rows)
    return pl.DataFrame({"application": ids, "opened": opened, "sex": sex, "x": x, "loan": loan, "status": status})


def upload(service, frame):
    return service.upload(frame.write_csv().encode())


def train(service, dataset, **fields):
    defaults = {"features": ["x"], "positive_class": "bad", "threshold": 0.3, "classifier": LOGISTIC}
    return service.train(dataset, "status", **defaults | fields)


def derive(service, reference, **changes):
    return ok(service.http.post(f"/v1/models/{reference}/versions", json=changes), 201)


def decide(service, name, frame, has_outcome=lambda answer: True):
    """Logs the answers to these rows, reports some of their outcomes, and takes a snapshot."""
    ok(service.http.put(f"/v1/models/{name}/log", json={"id_column": "application"}))
    rows = frame.drop("opened").to_dicts()
    answered = zip(rows, service.predict(name, rows), strict=True)
    outcomes = [{"id": row["application"], "outcome": row["status"]} for row, answer in answered if has_outcome(answer)]
    ok(service.http.post(f"/v1/models/{name}/outcomes", json={"outcomes": outcomes}))
    return service.run("/v1/log-snapshots", {"model": name, "name": fresh_name()})


def evaluate(service, model, method, **fields):
    return service.run("/v1/evaluations", {"model": model, "method": method} | fields)


def on(dataset):
    return {"type": "test", "dataset": dataset["id"]}


def said(reply):
    return {warning["code"]: warning["message"] for warning in reply["warnings"]}
