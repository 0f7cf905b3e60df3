"""kill -9 at seeded random moments, while two API processes answer predictions into one decision log."""

import itertools
import random
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import httpx
import psutil
from sqlalchemy import select

from app.storage import decisions
from app.storage.decision_blocks import unpack
from app.storage.decision_tables import BlockRow
from app.storage.store import Store
from tests.embedded import embedded
from tests.faults import support
from tests.harness import DEFAULT_CSV, STUDENT, eventually, ok, serving

API_PROCESSES = 2
SIZES = (1, 1, 7, 1500)


class Callers:
    """Each request's rows have new ids. One that gets no answer is not sent again."""

    def __init__(self, service, model):
        self.url, self.answered, self.unanswered = f"{service.url}/v1/models/{model}/predict", [], []
        self._numbers = itertools.count()

    def keep_asking(self, rows, stop):
        # A connection for each request, so that both processes are reached.
        with httpx.Client(trust_env=False, timeout=60, headers={"connection": "close"}) as http:
            while not stop.is_set():
                request = next(self._numbers)
                ids = [f"{request}-{row}" for row in range(rows)]
                try:
                    response = http.post(self.url, json={"rows": [STUDENT | {"id": each} for each in ids]})
                except httpx.TransportError:
                    self.unanswered.append(ids)
                    time.sleep(0.05)
                else:
                    assert [prediction["id"] for prediction in ok(response)["predictions"]] == ids
                    self.answered.append(ids)


def api_processes(service):
    """The supervisor's children that listen on its port."""
    found = []
    for child in psutil.Process(service.process.pid).children():
        with suppress(psutil.NoSuchProcess):
            if any(each.status == psutil.CONN_LISTEN for each in child.net_connections()):
                found.append(child)
    return found


def play_round(service, callers, chance, kills_all):
    if service.process.poll() is not None:
        service.start()
    eventually(lambda: len(api_processes(service)) == API_PROCESSES)
    stop, before = threading.Event(), len(callers.answered)
    with ThreadPoolExecutor(len(SIZES)) as pool:
        asking = [pool.submit(callers.keep_asking, rows, stop) for rows in SIZES]
        try:
            eventually(lambda: len(callers.answered) > before or any(each.done() for each in asking))
            time.sleep(chance.uniform(0.02, 0.4))
            victims = support.family(service.process) if kills_all else [chance.choice(api_processes(service))]
            support.kill(victims)
            support.wait_until_gone(victims)
        finally:
            stop.set()
    for each in asking:
        each.result()
    if kills_all:
        service.process.wait()


def test_no_answered_prediction_is_lost_or_doubled(request, tmp_path, fresh_backend):
    rounds = max(request.config.getoption("rounds") // 2, 2)  # Each costs the start of several processes.
    chance = random.Random(request.config.getoption("fault_seed"))
    folder, backend = tmp_path / "store", fresh_backend()
    with embedded(folder, **backend) as service:
        model = service.train(service.upload(DEFAULT_CSV.read_bytes()))["name"]
        ok(service.http.put(f"/v1/models/{model}/log", json={"id_column": "id"}))

    with serving(folder, workers=API_PROCESSES, job_worker=False, **backend) as service:
        callers = Callers(service, model)
        for number in range(rounds):
            play_round(service, callers, chance, kills_all=number % 2 == 1)

    store, answered = Store(folder, backend.get("database_url")), [each for ids in callers.answered for each in ids]
    with store.read() as session:
        logged = Counter(unpack(*session.scalars(select(BlockRow.ids))))
        log = decisions.find_log(session, model)
        assert decisions.logged_among(session, log, answered) == set(answered)
    store.engine.dispose()
    assert (set(logged.values()), len(logged)) == ({1}, log.written)
    # A request that was cut off may have been recorded just before, but never in part.
    assert all(len({logged[each] for each in ids}) == 1 for ids in callers.unanswered)
    print(f"{rounds} rounds: {len(answered)} rows answered, {len(logged) - len(answered)} recorded but never answered")
