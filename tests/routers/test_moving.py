"""Moving a model to a second installation, which has never seen its data."""

import pickle
from pathlib import Path
from zipfile import ZIP_DEFLATED

import numpy as np
import pytest

from oddsmith.classifiers.catalogue import describe
from tests.embedded import embedded
from tests.harness import STUDENT, fresh_name, ok, problem
from tests.scoring.model_files import MANIFEST, members, npy, with_members, with_value
from tests.scoring.training import clouds

MOST_BYTES = 1_000_000
CLASSIFIERS = {info.type: {"type": info.type} for info in describe()} | {
    "linear-svm-ova": {"type": "svm", "kernel": "linear", "multiclass": "ova"},
    "linear-kernel-logistic": {"type": "kernel_logistic", "kernel": "linear"},
    "linear-kernel-lda": {"type": "kernel_lda", "kernel": "linear"},
}
ROWS = [{"x": 0.25, "z": -1, "côté": "left"}, {"x": 40, "z": None, "côté": "right"}, {"x": 1, "z": 2, "côté": None}]


class Touches:
    """Makes a file if it is ever unpickled."""

    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return Path.touch, (self.path,)


@pytest.fixture(scope="module")
def elsewhere(tmp_path_factory):
    with embedded(tmp_path_factory.mktemp("elsewhere") / "store", max_upload_bytes=MOST_BYTES) as it:
        yield it


@pytest.fixture(scope="module", params=[2, 3], ids=["two", "three"])
def uploads(request, service, elsewhere):
    """The training rows here, and other rows in both places."""

    def text(seed):
        rows = zip(*clouds(150, 3, request.param, seed), strict=True)
        return "x,z,côté,y\n" + "".join(
            f"{x},{z if z < 2 else ''},{'left' if side < 0 else 'right'},c{y}\n" for (x, z, side), y in rows
        )

    later = fresh_name()
    for installation in (service, elsewhere):
        installation.upload(text(1), name=later)
    return service.upload(text(0)), later


@pytest.fixture(scope="module")
def file(service, default_model):
    return service.http.get(f"/v1/models/{default_model}/export").content


def send(service, content, name):
    return service.http.post("/v1/model-imports", params={"name": name}, content=content)


@pytest.mark.parametrize("classifier", CLASSIFIERS)
@pytest.mark.sweep
def test_every_type_answers_identically_elsewhere(service, elsewhere, uploads, classifier):
    training, later = uploads
    has_two = training["columns"][-1]["distinct"] == 2
    if classifier in ("additive", "scorecard", "blend") and not has_two:
        pytest.skip("takes two classes only")
    fields = {"missing": "impute", "positive_class": "c1" if has_two else None}
    original = service.train(training, "y", classifier=CLASSIFIERS[classifier], **fields)
    name = original["name"]
    exported = service.http.get(f"/v1/models/{name}/export").content
    ok(send(elsewhere, exported, name), 201)

    def answers(installation):
        version = ok(installation.http.get(f"/v1/models/{name}"))
        drift = installation.run("/v1/drift-checks", {"model": name, "dataset": later})
        described = [version[part] for part in ("summary", "classifier", "threshold", "inputs", "warnings")]
        return described, installation.predict(name, ROWS, explain=True), drift["score"], drift["features"]

    assert answers(elsewhere) == answers(service)
    assert elsewhere.http.get(f"/v1/models/{name}/export").content == exported


@pytest.mark.backends
def test_an_import_is_stored_and_exported_again(service, file):
    name = ok(send(service, file, fresh_name()), 201)["name"]
    assert service.http.get(f"/v1/models/{name}/export").content == file


def test_an_import_can_be_tested_but_not_resampled(elsewhere, file):
    name = ok(send(elsewhere, file, fresh_name()), 201)["name"]
    dataset = elsewhere.upload(elsewhere.http.get("/v1/example.csv").content)
    tested = elsewhere.run("/v1/evaluations", {"model": name, "method": {"type": "test", "dataset": dataset["id"]}})
    assert tested["confusion"]["Yes"] == {"No": 228, "Yes": 105}
    resampled = elsewhere.submit("/v1/evaluations", {"model": name, "method": {"type": "cross_validation"}})
    assert problem(resampled)["code"] == "no_training_rows"


@pytest.mark.parametrize(
    ("spoil", "status", "code"),
    [
        pytest.param(lambda file: b"", 400, "not_a_model", id="empty"),
        pytest.param(lambda file: file[:-30], 400, "not_a_model", id="truncated"),
        pytest.param(lambda file: file.replace(b"balance", b"balancf", 1), 400, "not_a_model", id="damaged"),
        pytest.param(lambda file: with_members(file, {MANIFEST: None}), 400, "not_a_model", id="another zip"),
        pytest.param(lambda file: with_members(file, {MANIFEST: "[" * 10**5}), 400, "not_a_model", id="deep"),
        pytest.param(lambda file: with_value(file, ("classes",), ["No", "No"]), 422, "invalid_model", id="tampered"),
        pytest.param(lambda file: with_members(file, {"../x.npy": npy([1.0])}), 422, "invalid_model", id="stowaway"),
        pytest.param(lambda file: with_value(file, ("format",), 99), 422, "newer_model", id="newer"),
        pytest.param(lambda file: file + bytes(MOST_BYTES), 413, "body_too_large", id="oversized"),
        pytest.param(
            lambda file: with_members(file, {"x.npy": bytes(MOST_BYTES)}, ZIP_DEFLATED),
            413,
            "unpacks_too_large",
            id="unpacks large",
        ),
    ],
)
def test_a_bad_file_is_refused_and_leaves_nothing(elsewhere, file, spoil, status, code):
    name = fresh_name()
    assert problem(send(elsewhere, spoil(file), name), status)["code"] == code
    problem(elsewhere.http.get(f"/v1/models/{name}"), 404)


def test_a_pickle_is_never_opened(elsewhere, file, tmp_path):
    trap, array = Touches(tmp_path / "opened"), next(name for name in members(file) if name != MANIFEST)
    for content in (pickle.dumps(trap), with_members(file, {array: npy(np.array([trap]))})):
        assert problem(send(elsewhere, content, fresh_name()), 400)["code"] == "not_a_model"
    assert not trap.path.exists()


def test_the_commands_move_a_model_and_say_when_it_carries_rows(
    service, elsewhere, default_dataset, default_model, tmp_path
):
    knn, path = service.train(default_dataset, classifier={"type": "knn"})["name"], tmp_path / "model"
    assert "training rows" not in service.command("export", default_model, "-o", path).stderr
    assert "holds training rows" in service.command("export", knn, "-o", path).stderr
    assert elsewhere.command("import", path, "--name", knn).stdout == f"{knn}@1 is live.\n"
    assert elsewhere.predict(knn, [STUDENT]) == service.predict(knn, [STUDENT])
