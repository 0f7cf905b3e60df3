"""Reading a container's memory, limiting a child's, and sharing a worker's among its jobs."""

import sys
import threading
from unittest.mock import patch

import anyio
import psutil
import pytest

from app.jobs import ledger, runs
from app.jobs.memory import Memory, containers
from app.jobs.pool import ChildPool
from app.jobs.worker import Worker
from app.services.context import Context
from app.settings import Settings
from app.storage.tables import JobRow
from oddsmith.errors import UnavailableError
from oddsmith.limits import MIB
from tests.embedded import start_fork_server
from tests.harness import eventually
from tests.jobs import appetites

VERSION_1 = {
    "own": "5:cpu:/elsewhere\n4:memory:/docker/hidden\n0::/",
    "memory/memory.limit_in_bytes": "1000",
    "memory/memory.stat": "total_cache 500\ntotal_rss 300\ntotal_shmem 20",
}
VERSION_2 = {
    "own": "0::/pod/container",
    "pod/container/memory.max": "max",
    "pod/memory.max": "1000",
    "pod/memory.stat": "anon 300\nfile 500\nshmem 20",
}


@pytest.fixture(autouse=True)
def fork_server():
    start_fork_server()


@pytest.mark.parametrize("files", [VERSION_1, VERSION_2], ids=["version 1", "version 2"])
def test_a_containers_file_cache_counts_as_free(tmp_path, files):
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text + "\n")
    assert list(containers(tmp_path / "own", tmp_path)) == [Memory(free=680, total=1000)]


@pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's limits")
@pytest.mark.parametrize("library", ["numpy", "polars"])
def test_a_child_that_passes_its_limit(library):
    async def take_a_little_and_then_too_much():
        pool = ChildPool(1, reuse=False)
        assert await pool.run(appetites.take, library, MIB) == MIB
        with pytest.raises(UnavailableError, match="out of memory"):
            await pool.run(appetites.take, library, 1024 * MIB)

    anyio.run(take_a_little_and_then_too_much)


@pytest.fixture
def small_machine(tmp_path, monkeypatch):
    """Runs jobs of these sizes, in MiB, on a machine that has 700 MiB for them."""
    settings = Settings(store=tmp_path)
    context = Context(settings)
    context.store.prepare()
    worker = Worker(settings, appetites.perform)
    held = lambda: sum(run.child.resident_bytes() for run in list(worker._runs._runs))  # noqa: E731
    monkeypatch.setattr(runs, "tightest_memory", lambda: Memory(free=800 * MIB - held(), total=1024 * MIB))

    def submit(size, **payload):
        with context.store.write() as session:
            session.add(
                job := JobRow(kind="eat", payload={"mib": size, **payload}, created_by="", due_at=ledger.after(0))
            )
        return job

    def outcomes(*jobs):
        def look():
            with context.store.read() as session:
                rows = [session.get(JobRow, job.position) for job in jobs]
                return all(row.finished_at for row in rows) and [(row.error or {}).get("code") for row in rows]

        return eventually(look, 120)

    thread = threading.Thread(target=worker.run)
    with patch("huey.consumer.signal"), patch("app.jobs.worker.signal"):
        thread.start()
        yield submit, outcomes
    worker._stopping.set()
    thread.join()


def test_jobs_that_fit_alone_complete_and_one_that_cannot_fails(small_machine, tmp_path):
    submit, outcomes_of = small_machine
    assert outcomes_of(submit(350), submit(350)) == [None, None]
    assert len(list(tmp_path.glob("began-*"))) == 3
    assert outcomes_of(submit(900), submit(10)) == ["out_of_memory", None]


def test_a_short_job_runs_while_a_long_one_waits_for_memory(small_machine, tmp_path):
    submit, outcomes_of = small_machine
    for size in (200, 500):
        submit(size, seconds=600)
    eventually(lambda: [psutil.pid_exists(int(each.name[6:])) for each in tmp_path.glob("began-*")].count(False))
    assert outcomes_of(submit(1, seconds=0)) == [None]
