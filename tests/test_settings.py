import re
import subprocess
import sys

import pytest

from app.jobs.queue import Queue
from app.settings import ENVIRONMENT_PREFIX, Settings
from app.storage.store import Store
from oddsmith.errors import UnavailableError
from oddsmith.limits import MIB
from tests.harness import ODDSMITH, ROOT, environment

PAGE = ROOT / "docs" / "operations.md"


def as_written(name, default):
    if default in (None, ""):
        return "none"
    return f"{default // MIB} MiB" if name.endswith("_bytes") else str(default).lower()


def test_every_setting_is_documented_with_its_default():
    documented = re.findall(rf"^\| `{ENVIRONMENT_PREFIX}(\w+)` \| (.+?) \|", PAGE.read_text(), re.MULTILINE)
    defaults = {name.upper(): as_written(name, field.default) for name, field in Settings.model_fields.items()}
    assert dict(documented) == defaults


@pytest.mark.parametrize("file", [PAGE, ROOT / "Dockerfile", ROOT / "docker-compose.yml"], ids=lambda file: file.name)
def test_only_real_settings_are_named(file):
    named = set(re.findall(rf"{ENVIRONMENT_PREFIX}([A-Z0-9_]+)", file.read_text()))
    assert named
    assert named <= {name.upper() for name in Settings.model_fields}


def test_bad_settings_are_named_without_their_values(tmp_path):
    settings = environment(store=tmp_path, job_slots=0, database_url="mysql://me:hunter2@127.0.0.1/loans")
    done = subprocess.run([ODDSMITH, "keys", "list"], env=settings, capture_output=True, text=True, timeout=120)
    assert done.returncode == 1
    assert re.findall(r"ODDSMITH_\w+", done.stderr) == ["ODDSMITH_DATABASE_URL", "ODDSMITH_JOB_SLOTS"]
    assert "hunter2" not in done.stderr


def test_a_missing_driver_names_the_extra(tmp_path, monkeypatch):
    for driver in ("psycopg", "redis"):
        monkeypatch.setitem(sys.modules, driver, None)
    with pytest.raises(UnavailableError, match=r"PostgreSQL .* `cluster` extra"):
        Store(tmp_path, "postgresql://")
    with pytest.raises(UnavailableError, match=r"Redis .* `cluster` extra"):
        Queue(Settings(queue_url="redis://")).check()
