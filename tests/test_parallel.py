import io
import os

from oddsmith.parallel import cores


def test_a_containers_quota_limits_the_cores(monkeypatch):
    quota, real_open, exists = "/sys/fs/cgroup/cpu.max", open, os.path.exists
    monkeypatch.setattr("os.path.exists", lambda path: path == quota or exists(path))
    monkeypatch.setattr(
        "builtins.open",
        lambda path, *a, **k: io.StringIO("50000 100000") if path == quota else real_open(path, *a, **k),
    )
    assert cores.__wrapped__() == 1
