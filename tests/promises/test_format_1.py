"""A format 1 model did not remember its missing codes. Its dataset did, so it now honours them.

The release made `format_1`: a model `coded` on 80 accounts with -999 for a missing balance, rates written like 0.5%
and a region NA; that file uploaded with `missing_values=-999` as `coded`, and with no settings as `unaided`.
"""

import json
import shutil
from pathlib import Path

import pytest

from tests.embedded import embedded
from tests.harness import codes, ok
from tests.promises.freeze import differences

FOLDER = Path(__file__).with_name("format_1")
ROWS, PREDICTIONS = json.loads((FOLDER / "answers.json").read_text()).values()


@pytest.fixture(scope="module")
def upgraded(tmp_path_factory):
    store = tmp_path_factory.mktemp("format_1") / "store"
    shutil.unpack_archive(FOLDER / "store.tar.gz", store, filter="data")
    with embedded(store) as service:
        yield service


def import_as(service, name, file):
    return ok(service.http.post(f"/v1/model-imports?name={name}", content=file), 201)


def test_the_stored_model_and_its_exported_file_answer_as_they_did(upgraded):
    import_as(upgraded, "old-file", (FOLDER / "coded-1.oddsmith").read_bytes())
    for name in "coded", "old-file":
        assert list(differences(PREDICTIONS, upgraded.predict(name, ROWS, explain=True), name)) == []
        assert upgraded.predict(name, [ROWS[0] | {"rate": "0.5%"}]) == upgraded.predict(name, [ROWS[0]])


def test_it_reads_cells_as_its_dataset_did_and_takes_that_along(upgraded):
    assert import_as(upgraded, "moved", upgraded.http.get("/v1/models/coded/export").content)["reading"][
        "missing_codes"
    ] == [-999]
    for name in "coded", "moved":
        assert upgraded.predict(name, [ROWS[1] | {"balance": -999, "rate": "0.9%"}]) == upgraded.predict(
            name, [ROWS[1]]
        )


def test_a_dataset_that_took_a_level_for_missing_is_warned_of(upgraded):
    own, other = (
        upgraded.run("/v1/drift-checks", {"model": "coded", "dataset": name}) for name in ("coded", "unaided")
    )
    assert (own["score"]["psi"], "reading_differs" in codes(own)) == (pytest.approx(0), False)
    assert [it["message"][:18] for it in other["warnings"] if it["code"] == "reading_differs"] == ["In column 'region'"]


def test_it_is_calibrated_from_its_training_share(upgraded):
    version = upgraded.run("/v1/calibrations", {"model": "coded", "method": {"type": "base_rate", "rate": 0.5}})
    assert version["calibration"]["intercept"] == pytest.approx(0)
