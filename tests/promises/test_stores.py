"""What a release stored opens, whole, in every later one."""

import json
import shutil

import pytest

from app.storage.store import FORMAT
from oddsmith.classifiers.catalogue import describe
from tests.embedded import embedded
from tests.harness import ok
from tests.promises.freeze import ROWS, STORES, differences, read


@pytest.mark.parametrize("frozen", sorted(STORES.iterdir()), ids=lambda path: path.name)
def test_a_frozen_store_answers_as_it_did(frozen, tmp_path):
    answers = json.loads((frozen / "answers.json").read_text())
    shutil.unpack_archive(frozen / "store.tar.gz", tmp_path / "store", filter="data")
    with embedded(tmp_path / "store") as service:
        assert service.ask("logistic", ROWS).status_code == 401
        service.http.headers["Authorization"] = f"Bearer {answers.pop('key')}"
        now = {
            "predictions": {name: service.predict(name, ROWS, explain=True) for name in answers["predictions"]},
            "replies": {path: read(service, path) for path in answers["replies"]},
        }
        # Reading customers' rows, as this test does, adds to the audit trail.
        trail, earlier = now["replies"]["audit"]["items"], answers["replies"]["audit"]["items"]
        del trail[: -len(earlier)]
        assert list(differences(answers, now, "")) == []
        for name in answers["predictions"]:
            rows = ok(service.http.get(f"/v1/models/{name}"))["rows"]
            assert service.run("/v1/evaluations", {"model": name, "method": {"type": "holdout"}})["rows"] == rows / 4


def test_the_current_format_is_frozen_with_every_type():
    frozen = json.loads((STORES / FORMAT / "answers.json").read_text())["predictions"]
    assert {info.type for info in describe()} <= set(frozen)
