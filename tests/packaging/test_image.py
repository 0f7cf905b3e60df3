"""The Dockerfile, built by buildah and run in a chroot. Needs root and debootstrap. Run by `make test-image`.

No image registry is asked: a minimal Debian with Python 3.11 stands in for the base image.
"""

import json
import shutil
import ssl
import subprocess
from functools import partial

import psutil
import pytest

from tests.faults import support
from tests.harness import DEFAULT_CSV, ROOT, STUDENT, Service, eventually, ok

pytestmark = pytest.mark.slow
BASE_IMAGE = "python:3.11-slim"
USER = 10001
CERTIFICATES = "/etc/ssl/certs/ca-certificates.crt"


def output_of(*command):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True)
    assert done.returncode == 0, (done.stdout + done.stderr)[-3000:]
    return done.stdout.strip()


class Container(Service):
    """The image's entry point. A chroot has the host's network, so it listens on loopback."""

    def __init__(self, buildah, store):
        super().__init__(store)
        self._buildah, self._name = buildah, output_of(*buildah, "from", "--pull-never", "oddsmith")
        self.config = json.loads(output_of(*buildah, "inspect", "--type=image", "oddsmith"))["Docker"]["config"]
        self.store.mkdir()
        shutil.chown(self.store, USER)

    def inside(self, *command):
        settings = ("--env=ODDSMITH_HOST=127.0.0.1", f"--env=ODDSMITH_PORT={self.settings['port']}")
        options = ("--isolation=chroot", f"--volume={self.store}:/store", *settings)
        return [*self._buildah, "run", *options, self._name, "--", *command]

    def start(self):
        with self.log.open("a") as log:
            command = self.inside(*self.config["Entrypoint"], *self.config["Cmd"])
            self.process = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=log, stderr=log)
        eventually(self._is_up, 120)

    def stop(self):
        """Signals the entry point itself, as a container runtime does."""
        next(each for each in psutil.Process(self.process.pid).children(True) if each.name() == "oddsmith").terminate()
        return self.process.wait(60)


@pytest.fixture
def container(tmp_path):
    for program in ("buildah", "debootstrap"):
        assert shutil.which(program), f"This test needs `{program}`."
    images, debian = tmp_path / "images", tmp_path / "debian"
    buildah = ("buildah", "--storage-driver=vfs", f"--root={images}", f"--runroot={tmp_path / 'run'}")
    run = partial(output_of, *buildah)
    try:
        output_of("debootstrap", "--variant=minbase", "--include=python3-venv,python-is-python3", "bookworm", debian)
        base = run("from", "scratch")
        run("copy", base, debian, "/")
        # So that pip trusts whatever this machine does.
        run("copy", base, ssl.get_default_verify_paths().cafile or CERTIFICATES, CERTIFICATES)
        run("config", f"--env=PIP_CERT={CERTIFICATES}", "--env=PATH=/usr/sbin:/usr/bin:/sbin:/bin", base)
        run("commit", "--rm", base, BASE_IMAGE)
        run("build", "--isolation=chroot", "--pull-never", "--format=docker", "--tag=oddsmith", ROOT)
        yield Container(buildah, tmp_path / "store")
    finally:
        for folder in (images, debian):  # They take gigabytes.
            shutil.rmtree(folder, ignore_errors=True)


def test_the_image_does_the_main_job_and_keeps_its_store(container):
    assert output_of(*container.inside("id", "--user")) == str(USER)
    container.start()
    try:
        output_of(*container.inside(*container.config["Healthcheck"]["Test"][1:]))
        dataset = container.upload(DEFAULT_CSV.read_bytes())
        container.train(dataset, name="risk")
        trees = container.train(dataset, classifier={"type": "boosted_trees"})["name"]
        evaluation = container.run("/v1/evaluations", {"model": trees, "method": {"type": "holdout"}})
        assert evaluation["metrics"]["auc"] > 0.9
        assert container.predict(trees, [STUDENT], explain=True)[0]["explanation"]
        for path in ("/", "/docs", "/models/risk", f"/v1/evaluations/{evaluation['id']}/plots/roc.svg"):
            assert container.http.get(path, follow_redirects=True).status_code == 200, path
    finally:
        assert container.stop() == 0
    container.start()
    try:
        support.assert_predicts(container, "risk")
        ok(container.http.get("/health"))
    finally:
        container.stop()
