import csv
import io

import pytest

from tests.harness import DEFAULT_CSV, ok


class Desk:
    """A lender's view of one model and its log."""

    def __init__(self, service, name):
        self.service, self.http, self.name = service, service.http, name
        self.log = f"/v1/models/{name}/log"

    def start(self, **settings):
        return ok(self.http.put(self.log, json={"id_column": "application", **settings}))

    def decide(self, rows, version=""):
        return self.service.predict(self.name + version, rows)

    def entries(self, decision_id):
        return ok(self.http.get(f"{self.log}/{decision_id}"))["items"]

    def held(self):
        settings = ok(self.http.get(self.log))
        return settings["rows"], settings["outcomes"]

    def tell(self, outcomes, **request):
        """`outcomes` are pairs of an id and a class."""
        body = {"outcomes": [{"id": each, "outcome": outcome} for each, outcome in outcomes]}
        return self.http.post(f"/v1/models/{self.name}/outcomes", json=body, **request)

    def snapshot(self, version="", **fields):
        dataset = self.service.run("/v1/log-snapshots", {"model": self.name + version, "name": self.name, **fields})
        return dataset, ok(self.http.get(f"/v1/datasets/{dataset['id']}/rows", params={"limit": 10_000}))["items"]

    def monitor(self, version="", **fields):
        return self.service.run("/v1/monitoring-reports", {"model": self.name + version, **fields})

    def audited(self):
        """The changes, newest first."""
        entries = ok(self.http.get("/v1/audit", params={"subject": self.name}))["items"]
        return [entry for entry in entries if entry["action"] != "read"]


@pytest.fixture(scope="session")
def accounts():
    """Default's rows, each with an application number."""
    with DEFAULT_CSV.open() as file:
        return [
            row | {"balance": float(row["balance"]), "income": float(row["income"]), "application": f"A{number}"}
            for number, row in enumerate(csv.DictReader(file))
        ]


@pytest.fixture(scope="session")
def upload_rows(service):
    def upload(rows, **options):
        text = io.StringIO()
        writer = csv.DictWriter(text, rows[0])
        writer.writeheader()
        writer.writerows(rows)
        return service.upload(text.getvalue().encode(), **options)

    return upload


@pytest.fixture
def open_desk(service, default_dataset):
    def train(dataset=default_dataset, *, logging=True, at=service, **training):
        desk = Desk(at, at.train(dataset, **training)["name"])
        if logging:
            desk.start()
        return desk

    return train


@pytest.fixture
def desk(open_desk):
    return open_desk()
