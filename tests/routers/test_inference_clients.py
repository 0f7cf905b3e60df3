"""The protocol as its own clients speak it."""

import json
import subprocess
from pathlib import Path

import ml_dtypes
import numpy as np
import pytest
import tritonclient.http as triton
from tritonclient.utils import InferenceServerException, np_to_triton_dtype

from tests.harness import ROOT, STUDENT

MLSERVER = ROOT / ".peers" / "mlserver"
NUMBERS = [*map(np.dtype, "BHILbhilefd"), np.dtype(ml_dtypes.bfloat16)]
ROWS = [STUDENT, {"student": "No", "balance": 2500, "income": 10000}]


@pytest.fixture
def client(service):
    with triton.InferenceServerClient(service.url.removeprefix("http://"), network_timeout=120) as connected:
        yield connected


@pytest.fixture(scope="module")
def numeric_model(service, default_dataset):
    return service.train(default_dataset, features=["balance", "income"])["name"]


def triton_input(name, array, binary=True):
    return triton.InferInput(name, array.shape, np_to_triton_dtype(array.dtype)).set_data_from_numpy(array, binary)


def triton_inputs(rows, binary=True):
    dtypes = {"student": object, "balance": np.float32, "income": np.int64}
    return [triton_input(name, np.array([[row[name]] for row in rows], dtypes[name]), binary) for name in dtypes]


def probabilities(service, model, rows):
    return pytest.approx(
        np.array([list(it["probabilities"].values()) for it in service.predict(model, rows)]), rel=1e-12
    )


def test_triton_reads_health_and_metadata(client, default_model):
    assert client.is_server_live()
    assert client.is_server_ready()
    assert client.get_server_metadata()["name"] == "oddsmith"
    assert [client.is_model_ready(default_model, version) for version in ("", "1", "9")] == [True, True, False]
    assert [it["name"] for it in client.get_model_metadata(default_model, "1")["inputs"]] == list(STUDENT)


@pytest.mark.parametrize("compression", [None, "gzip", "deflate"])
@pytest.mark.parametrize("binary", [True, False])
def test_triton_infers(service, client, default_model, binary, compression):
    result = client.infer(default_model, triton_inputs(ROWS, binary), request_compression_algorithm=compression)
    assert result.as_numpy("predict").tolist() == [[b"No"], [b"Yes"]]
    assert result.as_numpy("predict_proba") == probabilities(service, default_model, ROWS)


def test_triton_chooses_each_outputs_encoding(service, client, default_model):
    outputs = [triton.InferRequestedOutput("predict_proba"), triton.InferRequestedOutput("predict", binary_data=False)]
    result = client.infer(default_model, triton_inputs(ROWS), "1", outputs, request_id="r-1")
    assert (result.get_response()["id"], result.get_output("predict")["data"]) == ("r-1", ["No", "Yes"])
    assert "data" not in result.get_output("predict_proba")
    assert result.as_numpy("predict_proba") == probabilities(service, default_model, ROWS)


@pytest.mark.parametrize("dtype", NUMBERS, ids=str)
def test_triton_sends_a_matrix_of_each_numeric_type(service, client, numeric_model, dtype):
    # The second row tells a signed type from an unsigned one.
    matrix = np.array([[120, 7], [3, 200 if dtype.kind == "u" else -100]], dtype)
    rows = [{"balance": float(balance), "income": float(income)} for balance, income in matrix]
    result = client.infer(numeric_model, [triton_input("input__0", matrix)])
    assert result.as_numpy("predict_proba") == probabilities(service, numeric_model, rows)


def test_triton_sends_booleans_as_levels(service, client):
    table = "flag,y\n" + "true,a\ntrue,a\ntrue,b\nfalse,a\nfalse,b\nfalse,b\n" * 3
    model = service.train(service.upload(table), "y")["name"]
    result = client.infer(model, [triton_input("flag", np.array([True, False]))])
    assert result.as_numpy("predict_proba")[:, 0] == pytest.approx([2 / 3, 1 / 3])


def test_triton_sends_a_large_batch(service, client, default_model):
    rows = [STUDENT | {"balance": index / 8} for index in range(20_000)]
    result = client.infer(default_model, triton_inputs(rows))
    assert result.as_numpy("predict_proba") == probabilities(service, default_model, rows)


def test_triton_raises_the_services_own_message(client, default_model):
    with pytest.raises(InferenceServerException, match="'Maybe' is not a level"):
        client.infer(default_model, triton_inputs([STUDENT | {"student": "Maybe"}]))


@pytest.mark.skipif(not (MLSERVER / "installed.lock").exists(), reason="needs MLServer: make test-mlserver")
@pytest.mark.external
def test_mlserver_encodes_the_requests_and_decodes_the_replies(service, default_dataset, default_model, numeric_model):
    imputing = service.train(default_dataset, missing="impute")["name"]
    numbers = [{"balance": row["balance"], "income": row["income"]} for row in ROWS]
    calls = [
        ("frame", default_model, ROWS),
        ("frame", imputing, [*ROWS, STUDENT | {"balance": None}]),
        ("mixed_frame", default_model, ROWS),
        ("matrix", numeric_model, numbers),
    ]
    command = [MLSERVER / "bin" / "python", "-I", Path(__file__).with_name("mlserver_caller.py"), service.url]
    caller = subprocess.run(
        command, input=json.dumps(calls), env={"OTEL_SDK_DISABLED": "true"}, capture_output=True, text=True, timeout=300
    )
    assert caller.returncode == 0, caller.stderr
    for (_, model, rows), (labels, shares) in zip(calls, json.loads(caller.stdout), strict=True):
        assert labels == [prediction["label"] for prediction in service.predict(model, rows)]
        assert np.array(shares) == probabilities(service, model, rows)


@pytest.mark.skipif(not (MLSERVER / "installed.lock").exists(), reason="needs MLServer: make test-mlserver")
@pytest.mark.slow
@pytest.mark.parametrize("options", [[], ["--batch-size", "2"], ["--binary-data"]], ids=str)
def test_mlservers_own_client(service, default_model, tmp_path, options):
    def tensor(name, value):
        return {"name": name, "shape": [1, 1], "datatype": "BYTES" if name == "student" else "FP64", "data": [value]}

    lines = [json.dumps({"inputs": [tensor(*cell) for cell in row.items()]}) for row in ROWS]
    (tmp_path / "in").write_text("\n".join(lines))
    where = ["--url", service.url.removeprefix("http://"), "--model-name", default_model, "--workers", "1"]
    command = [MLSERVER / "bin" / "mlserver", "infer", *where, "-i", "in", "-o", "out", *options]
    done = subprocess.run(command, cwd=tmp_path, env={"OTEL_SDK_DISABLED": "true"}, capture_output=True, timeout=300)
    replies = [json.loads(line) for line in (tmp_path / "out").read_text().splitlines()]
    assert [reply.get("error") for reply in replies] == [None, None], (replies, done.stderr)
    labels, shares = ([reply["outputs"][index]["data"] for reply in replies] for index in range(2))
    assert (labels, np.array(shares)) == ([["No"], ["Yes"]], probabilities(service, default_model, ROWS))
