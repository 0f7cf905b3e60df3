"""A full disk, too little memory and a damaged file each give a clear error, and harm nothing else."""

import os
import resource
import subprocess
import sys
from pathlib import Path

import pytest

from tests.faults import support
from tests.faults.support import assert_predicts, ended, files_in, listed, submit
from tests.harness import DEFAULT_CSV, ODDSMITH, STUDENT, Service, environment, eventually, ok, problem, serving

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's namespaces and limits")
MIB = 2**20


@pytest.fixture
def on_small_disk(tmp_path):
    """A service whose store is a 16 MB file system in its own namespace, which needs no root."""
    mount = ["unshare", "--map-root-user", "--mount", "sh", "-c", 'mount -t tmpfs -o size=16m tmpfs "$0" && exec "$@"']
    service = Service(tmp_path / "store")
    service.store.mkdir()
    if subprocess.run([*mount, service.store, "true"], capture_output=True).returncode:
        pytest.skip("user namespaces are switched off")
    with service.log.open("a") as log:
        service.process = subprocess.Popen(
            [*mount, service.store, ODDSMITH, "serve"], env=environment(**service.settings), stdout=log, stderr=log
        )
    try:
        eventually(service._is_up, 120)
        service.store = Path(f"/proc/{service.process.pid}/root{service.store}")
        yield service
    finally:
        service.stop()


def fill(path, spare=0):
    room = os.statvfs(path.parent)
    with path.open("ab") as file:
        file.write(bytes(room.f_bavail * room.f_frsize - spare))


def test_a_full_disk(on_small_disk):
    service, ballast = on_small_disk, on_small_disk.store / "ballast"
    dataset, wide = service.upload(DEFAULT_CSV.read_bytes()), service.upload(support.noise_csv(2000, 100))
    model = service.train(dataset)["name"]

    fill(ballast, spare=MIB // 2)  # Room for a job's row, but not for a model that holds 200,000 numbers.
    job = ended(service, submit(service, service.training(wide, classifier={"type": "knn"})))
    assert (job["status"], job["error"]["code"]) == ("failed", "disk_full")

    eventually(lambda: not files_in(service, "scratch"))
    fill(ballast)
    assert problem(service.send(DEFAULT_CSV.read_bytes()), 507)["code"] == "disk_full"
    assert problem(service.submit("/v1/models", service.training(dataset)), 507)["code"] == "disk_full"
    assert_predicts(service, model)
    assert listed(service, "/v1/datasets") == [wide, dataset]
    ok(service.http.get("/health"))
    assert "disk is full" in problem(service.http.get("/health/recording"), 503)["detail"]
    assert "oddsmith_disk_free_bytes 0.0" in service.http.get("/metrics").text

    ballast.unlink()
    ok(service.http.get("/health/recording"))
    assert_predicts(service, service.train(service.upload(DEFAULT_CSV.read_bytes()))["name"])
    assert len(files_in(service, "models")) == 2


@pytest.fixture(scope="module")
def limited(tmp_path_factory):
    with serving(tmp_path_factory.mktemp("limited") / "store", job_memory_bytes=1024 * MIB, example=True) as service:
        yield service


def test_a_write_that_the_system_refuses(limited):
    """The same path as a full disk, for machines where that test cannot run."""
    limits = resource.prlimit(limited.process.pid, resource.RLIMIT_FSIZE)
    resource.prlimit(limited.process.pid, resource.RLIMIT_FSIZE, (MIB, limits[1]))
    try:
        assert problem(limited.send(support.noise_csv(2000, 100)), 507)["code"] == "disk_full"
    finally:
        resource.prlimit(limited.process.pid, resource.RLIMIT_FSIZE, limits)
    assert [dataset["name"] for dataset in listed(limited, "/v1/datasets")] == ["default"]


def test_a_fit_that_runs_out_of_memory(limited):
    # 100,000 rows of 1,819 terms are 1.5 GB.
    hungry = limited.training(limited.upload(support.noise_csv(100_000, 12)), expand={"degree": 4})
    job = ended(limited, submit(limited, hungry))
    assert (job["status"], job["error"]["code"]) == ("failed", "out_of_memory")
    assert_predicts(limited, "default-risk")
    assert_predicts(limited, limited.train({"id": "default"})["name"])


def test_a_damaged_model(service, default_dataset, default_model):
    before = files_in(service, "models")
    name = service.train(default_dataset)["name"]
    (file,) = (service.store / "models" / each for each in files_in(service, "models") - before)
    sound = file.read_bytes()
    support.damage(file)
    for response in (service.ask(name, [STUDENT]), service.http.get(f"/v1/models/{name}/export")):
        assert f"models/{file.name} is missing or damaged" in problem(response, 503)["detail"]
    assert_predicts(service, default_model)
    file.write_bytes(sound)
    assert_predicts(service, name)


def test_a_damaged_dataset(service):
    dataset = service.upload(support.noise_csv(100))
    support.damage(service.store / "datasets" / dataset["id"])
    assert problem(service.http.get(f"/v1/datasets/{dataset['id']}/rows"), 503)["code"] == "damaged_file"
    assert ended(service, submit(service, service.training(dataset)))["error"]["code"] == "damaged_file"
    ok(service.http.delete(f"/v1/datasets/{dataset['id']}"), 204)
