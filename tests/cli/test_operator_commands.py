"""The commands that work on a store, with no service."""

import tarfile
from types import SimpleNamespace

import yaml

from app.storage.store import FORMAT, Store
from tests.embedded import run_command
from tests.harness import ROOT


def on(store, *words):
    return run_command(SimpleNamespace(settings={"store": store}, url=""), *words)


def format_of(folder):
    store = Store(folder)
    try:
        return store.format()
    finally:
        store.engine.dispose()


def test_only_migrate_and_restore_bring_a_store_up_to_date(tmp_path):
    with tarfile.open(ROOT / "tests/promises/stores/0002/store.tar.gz") as archive:
        archive.extractall(tmp_path / "frozen", filter="data")
    old = next((tmp_path / "frozen").rglob("oddsmith.db")).parent
    assert "oddsmith migrate" in on(old, "keys", "list").stderr
    assert on(old, "backup", tmp_path / "backup").returncode == 0
    assert on(tmp_path / "restored", "restore", tmp_path / "backup").returncode == 0
    assert [format_of(folder) for folder in (old, tmp_path / "backup", tmp_path / "restored")] == [
        "0002",
        "0002",
        FORMAT,
    ]
    assert "had 0002" in on(old, "migrate", "--force").stdout
    assert on(old, "keys", "list").returncode == 0
    assert "no store" in on(tmp_path / "mistyped", "migrate").stderr


def test_the_compose_file_makes_one_key_before_it_serves(tmp_path):
    text = (ROOT / "docker-compose.yml").read_text()
    assert "UNAUTHENTICATED" not in text
    services = yaml.safe_load(text)["services"]
    published = {name: service for name, service in services.items() if "ports" in service}
    assert len(published) == 2
    for name, service in published.items():
        (first,) = [services[it] for it, wait in service["depends_on"].items() if "completed" in wait["condition"]]
        assert (first["volumes"], first.get("environment")) == (service["volumes"], service.get("environment"))
        starts = [on(tmp_path / name, *first["command"]) for _ in range(2)]
        assert [(done.returncode, done.stdout[:4]) for done in starts] == [(0, "odd_"), (0, "")]
