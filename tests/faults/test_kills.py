"""kill -9 at seeded random moments, while clients upload, train and promote. `make faults` runs 100 rounds."""

import hashlib
import itertools
import random
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import httpx

from tests.faults import support
from tests.faults.support import ended, family, files_in, fitting_children, listed, worker_of
from tests.harness import DEFAULT_CSV, eventually, fresh_name, ok, serving

VICTIMS = ["api", "worker", "child", "all"]
MODEL = "risk"


class Clients:
    """Send requests, note what was acknowledged, and later repeat what was not, under the same Idempotency-Key."""

    def __init__(self, service):
        self.service = service
        self.lines = DEFAULT_CSV.read_bytes().splitlines(keepends=True)
        self.datasets, self.jobs, self.unanswered = {}, {}, []
        self._numbers = itertools.count(1)
        self.upload(len(self.lines) - 1)
        (self.training_data,) = self.datasets.values()
        self.train()
        self.promotions = 0
        self.jobs = {job_id: ended(service, job) for job_id, job in self.jobs.items()}
        self.live = {1}

    def upload(self, rows=None):
        rows = rows or 1000 + next(self._numbers) % 9000
        content = b"".join(self.lines[: rows + 1])

        def note(response):
            dataset = ok(response, 201)
            assert (dataset["rows"], dataset["sha256"]) == (rows, hashlib.sha256(content).hexdigest())
            self.datasets[dataset["id"]] = dataset

        self._post("/v1/datasets", note, params={"name": fresh_name()}, content=content)

    def train(self):
        def note(response):
            assert response.status_code in (200, 202), response.text
            self.jobs[response.json()["id"]] = response.json()

        # Its seed tells each job's version from every other's.
        body = self.service.training(self.training_data, name=MODEL, seed=next(self._numbers))
        self._post("/v1/models", note, params={"wait": 0.3}, json=body)

    def promote(self):
        versions = [job["result"]["version"] for job in list(self.jobs.values()) if job["result"]]
        version = versions[next(self._numbers) % len(versions)]
        self.live.add(version)  # Until the answer comes, either may be live.
        ok(self.service.http.put(f"/v1/models/{MODEL}/aliases/live", json={"version": version}))
        self.live = {version}
        self.promotions += 1
        time.sleep(0.02)

    def repeat_unanswered(self):
        while self.unanswered:
            self.unanswered.pop()()

    def _post(self, path, note, **request):
        send = partial(self.service.http.post, path, headers={"Idempotency-Key": fresh_name()}, **request)
        try:
            note(send())
        except httpx.TransportError:
            self.unanswered.append(lambda: note(send()))
            raise


def play_round(service, clients, victim, delay):
    worker, killed = worker_of(service), threading.Event()

    def keep_doing(act):
        while not killed.is_set():
            try:
                act()
            except httpx.TransportError:
                assert victim in ("api", "all")
                return

    with ThreadPoolExecutor(4) as pool:
        acts = [pool.submit(keep_doing, act) for act in (clients.upload, clients.train, clients.train, clients.promote)]
        try:
            time.sleep(delay)
            children = eventually(lambda: fitting_children(worker)) if victim == "child" else []
            everybody = family(service.process)
            support.kill({"api": everybody[:1], "worker": [worker], "child": children, "all": everybody}[victim])
        finally:
            killed.set()
    for act in acts:
        act.result()
    if victim in ("api", "all"):
        service.process.wait()
        service.start()
        support.wait_until_gone(everybody)


def check_records(service, clients):
    """What was acknowledged is there, once, and nothing else is."""
    assert {dataset["id"]: dataset for dataset in listed(service, "/v1/datasets")} == clients.datasets
    for job in list(clients.jobs.values()):
        if not job["finished_at"]:
            clients.jobs[job["id"]] = ended(service, job)
    assert {job["id"]: job for job in listed(service, "/v1/jobs")} == clients.jobs
    assert {job["error"]["code"] for job in clients.jobs.values() if job["status"] != "succeeded"} <= {"worker_died"}

    made = sorted((job["result"]["version"], job["result"]["seed"]) for job in clients.jobs.values() if job["result"])
    versions = listed(service, f"/v1/models/{MODEL}/versions")[::-1]
    assert [(version["version"], version["seed"]) for version in versions] == made
    assert [number for number, _ in made] == list(range(1, len(made) + 1))
    assert len({seed for _, seed in made}) == len(made)
    assert versions[0]["live_version"] in clients.live

    eventually(lambda: files_in(service, "datasets") == set(clients.datasets))
    eventually(lambda: len(files_in(service, "models")) == len(made) and not files_in(service, "scratch"))
    return len(made)


def check_files(service, datasets, versions):
    for dataset in datasets:
        page = ok(service.http.get(f"/v1/datasets/{dataset['id']}/rows", params={"cursor": dataset["rows"] - 1}))
        assert len(page["items"]) == 1
    for version in versions:
        support.assert_predicts(service, f"{MODEL}@{version}")


def test_nothing_acknowledged_is_lost(request, tmp_path, fresh_backend):
    rounds, chance = request.config.getoption("rounds"), random.Random(request.config.getoption("fault_seed"))
    victims = chance.sample((VICTIMS * rounds)[:rounds], rounds)
    repeated = 0
    with serving(tmp_path / "store", lease_seconds=3, **fresh_backend()) as service:
        clients = Clients(service)
        for number, victim in enumerate(victims, 1):
            delay = chance.uniform(0.02, 1.5)
            print(f"round {number}: {victim} after {delay:.2f} s")
            play_round(service, clients, victim, delay)
            repeated += len(clients.unanswered)
            clients.repeat_unanswered()
            versions = check_records(service, clients)
        check_files(service, clients.datasets.values(), range(1, versions + 1))
        actions = Counter(entry["action"] for entry in listed(service, "/v1/audit"))
        assert (actions["dataset.uploaded"], actions["model.trained"]) == (len(clients.datasets), versions)
        assert actions["model.promoted"] > clients.promotions

    run_again = {start["job"] for start in support.events(service.log, "job_started") if start["attempt"] > 1}
    print(
        f"{rounds} rounds: {len(clients.datasets)} uploads, {clients.promotions} promotions, {len(clients.jobs)} jobs "
        f"({len(run_again)} run again, {len(clients.jobs) - versions} failed), {repeated} requests repeated"
    )
