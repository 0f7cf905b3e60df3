"""The Open Inference Protocol, held to what the native route answers."""

import gzip
import json
import struct

import numpy as np
import pytest
from prometheus_client import REGISTRY
from sklearn.datasets import load_iris

from tests.embedded import embedded
from tests.harness import STUDENT, eventually, ok

ROWS = [STUDENT, {"student": "No", "balance": 2500.5, "income": 10000}]
IRIS = load_iris()


def tensor(name, data, **fields):
    datatype = "BYTES" if data and isinstance(data[0], str) else "FP64"
    return {"name": name, "shape": [len(data)], "datatype": datatype, "data": data} | fields


def inputs(rows=ROWS):
    return [tensor(name, [row[name] for row in rows]) for name in STUDENT]


def infer(service, model, tensors, **fields):
    return service.http.post(f"/v2/models/{model}/infer", json={"inputs": tensors, **fields})


def infer_binary(service, model, name, datatype, raw, **fields):
    """The first of `ROWS`, with one of its tensors sent as bytes."""
    binary = {"name": name, "shape": [1], "datatype": datatype, "parameters": {"binary_data_size": len(raw)}} | fields
    head = json.dumps({"inputs": [binary, *(other for other in inputs(ROWS[:1]) if other["name"] != name)]}).encode()
    headers = {"Inference-Header-Content-Length": str(len(head))}
    return service.http.post(f"/v2/models/{model}/infer", content=head + raw, headers=headers)


def assert_same(response, predictions):
    labels, probabilities = ok(response)["outputs"]
    assert labels["data"] == [prediction["label"] for prediction in predictions]
    assert labels["shape"] == [len(predictions), 1]
    expected = [share for prediction in predictions for share in prediction["probabilities"].values()]
    assert probabilities["data"] == pytest.approx(expected, rel=1e-12)


def error(response, status=422):
    body = ok(response, status)
    assert list(body) == ["error"]
    return body["error"]


@pytest.fixture(scope="module")
def iris_model(service):
    rows = [
        dict(zip("abcdy", [*x, name], strict=True))
        for x, name in zip(IRIS.data, IRIS.target_names[IRIS.target], strict=True)
    ]
    return service.train(service.upload(json.dumps(rows)), "y", classifier={"type": "lda"})["name"]


def test_server_health_and_metadata(service):
    assert ok(service.http.get("/v2/health/live")) == {"live": True}
    assert ok(service.http.get("/v2/health/ready"))["ready"] is True
    assert ok(service.http.get("/v2"))["extensions"] == ["binary_tensor_data"]


def test_model_metadata_names_the_tensors_and_the_classes(service, default_model):
    metadata = ok(service.http.get(f"/v2/models/{default_model}"))
    assert [(it["name"], it["datatype"], it["shape"]) for it in metadata["inputs"] + metadata["outputs"]] == [
        ("student", "BYTES", [-1, 1]),
        ("balance", "FP64", [-1, 1]),
        ("income", "FP64", [-1, 1]),
        ("predict", "BYTES", [-1, 1]),
        ("predict_proba", "FP64", [-1, 2]),
    ]
    assert json.loads(metadata["outputs"][1]["parameters"]["classes"]) == ["No", "Yes"]


def test_without_a_version_the_live_one_answers(service, default_dataset):
    name = service.train(default_dataset)["name"]
    service.train(default_dataset, name=name, features=["balance"])
    for path, version, features in [(name, 1, 3), (f"{name}/versions/2", 2, 1), (f"{name}/versions/latest", 2, 1)]:
        response = infer(service, path, inputs())
        assert_same(response, service.predict(f"{name}@{version}", ROWS))
        assert response.json()["model_version"] == str(version)
        metadata = ok(service.http.get(f"/v2/models/{path}"))
        assert (metadata["versions"], len(metadata["inputs"])) == (["1", "2"], features)
        assert ok(service.http.get(f"/v2/models/{path}/ready")) == {"name": name, "ready": True}
    assert "'3'" in error(service.http.get(f"/v2/models/{name}/versions/3/ready"), 404)
    assert "'nothing'" in error(infer(service, "nothing", inputs()), 404)


def test_nested_data_any_order_and_unused_tensors(service, default_model):
    nested = [it | {"shape": [2, 1], "data": [[cell] for cell in it["data"]]} for it in reversed(inputs())]
    response = infer(service, default_model, [tensor("note", ["x"]), *nested], id="a-1", model_name="from KServe")
    assert_same(response, service.predict(default_model, ROWS))
    assert response.json()["id"] == "a-1"


@pytest.mark.parametrize("count", [0, 30_000])
def test_no_rows_and_many(service, default_model, count):
    rows = [STUDENT | {"balance": index / 10} for index in range(count)]
    assert_same(infer(service, default_model, inputs(rows)), service.predict(default_model, rows))


def test_a_threshold_is_a_parameter(service, default_model, iris_model):
    response = infer(service, default_model, inputs(), parameters={"threshold": 0.05})
    assert (ok(response)["outputs"][0]["data"], response.json()["parameters"]) == (["Yes", "Yes"], {"threshold": 0.05})
    flower = [tensor(name, [1.0]) for name in "abcd"]
    assert "two classes" in error(infer(service, iris_model, flower, parameters={"threshold": 0.05}))


@pytest.mark.parametrize("data", [IRIS.data.tolist(), IRIS.data.ravel().tolist()], ids=["nested", "flat"])
def test_one_matrix_feeds_a_model_of_numbers(service, iris_model, data):
    expected = service.predict(iris_model, [dict(zip("abcd", x, strict=True)) for x in IRIS.data])
    assert_same(infer(service, iris_model, [tensor("input-0", data, shape=[150, 4])]), expected)


def test_a_matrix_that_could_be_misread_is_refused(service, iris_model, default_model):
    transposed = IRIS.data.T.tolist()
    assert "[N, 4]" in error(infer(service, iris_model, [tensor("x", transposed, shape=[4, 150])]))
    assert "length 4" in error(infer(service, iris_model, [tensor("x", transposed, shape=[150, 4])]))
    assert "one tensor for each" in error(infer(service, default_model, [tensor("x", [1, 2, 3], shape=[1, 3])]))


def test_a_frames_column_is_never_taken_for_another(service, default_dataset):
    model = service.train(default_dataset, features=["balance"])["name"]
    income = [tensor("income", [40000], shape=[1, 1])]
    assert "no column 'balance'" in error(infer(service, model, income, parameters={"content_type": "pd"}))


def test_a_single_precision_number_on_a_cut_stays_in_its_bin(service, default_dataset):
    model = service.train(default_dataset, features=["balance"], transforms={"balance": {"cuts": [1000.2]}})["name"]
    single, expected = np.float32(1000.2), service.predict(model, [{"balance": 1000.2}])
    assert service.predict(model, [{"balance": float(single)}]) != expected
    for number in (1000.2, float(single)):
        sent = {"name": "balance", "datatype": "FP32", "shape": [1], "data": [number]}
        assert_same(infer(service, model, [sent]), expected)


def test_null_and_nan_are_missing_values(service, default_dataset, default_model):
    model, row, nan = (
        service.train(default_dataset, missing="impute")["name"],
        STUDENT | {"balance": None},
        np.float32("nan").tobytes(),
    )
    assert_same(infer(service, model, inputs([row])), service.predict(model, [row]))
    assert_same(infer_binary(service, model, "balance", "FP32", nan), service.predict(model, [row]))
    assert "does not impute" in error(infer_binary(service, default_model, "balance", "FP32", nan))


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"name": "other"}, "no column 'balance'"),
        ({"name": "income"}, "More than one input is named 'income'"),
        ({"shape": [3]}, "length 2"),
        ({"shape": [1, 2]}, "[N] or [N, 1]"),
        ({"shape": []}, "shape"),
        ({"shape": [-1]}, "shape"),
        ({"shape": [1], "data": [1]}, "same number of rows"),
        ({"datatype": "FLOAT"}, "FP64"),
        ({"data": None}, "either `data`"),
        ({"data": [[1], 2]}, "nested"),
        ({"data": [1, [2]]}, "Row 1, input 'balance'"),
        ({"data": [True, "much"]}, "True is not a finite number. Row 1, input 'balance': 'much'"),
        ({"parameters": {"content_type": "pd_json"}}, "JSON text"),
    ],
)
def test_a_faulty_tensor_is_named(service, default_model, change, cause):
    student, balance, income = inputs()
    assert cause in error(infer(service, default_model, [student, balance | change, income]))


@pytest.mark.parametrize(
    ("name", "datatype", "raw", "cause"),
    [
        ("balance", "FP64", b"1234", "8 bytes, not 4"),
        ("balance", "FP64", struct.pack("<d", np.inf), "inf is not a finite number"),
        ("student", "BYTES", b"Yes", "little-endian"),
        ("student", "BYTES", b"\x09\0\0\0Yes", "little-endian"),
        ("student", "BYTES", b"\x02\0\0\0Yes", "little-endian"),
        ("student", "BYTES", b"\x01\0\0\0\xff", "UTF-8"),
        ("student", "BYTES", b"\x02\0\0\0Ja", "'Ja' is not a level"),
    ],
)
def test_faulty_bytes_are_named(service, default_model, name, datatype, raw, cause):
    assert cause in error(infer_binary(service, default_model, name, datatype, raw))


@pytest.mark.parametrize("output", [{"name": "explain"}, {"name": "predict", "parameters": {"classification": 1}}])
def test_an_output_that_is_not_offered_is_refused(service, default_model, output):
    assert "outputs.0" in error(infer(service, default_model, inputs(), outputs=[output]))


BODY = json.dumps({"inputs": inputs()}).encode()


@pytest.mark.parametrize(
    ("body", "headers", "status", "cause"),
    [
        (b"", {}, 400, "not valid JSON"),
        (b"[]", {}, 422, "The body"),
        (BODY, {"Inference-Header-Content-Length": "-1"}, 400, "number of bytes"),
        (BODY, {"Inference-Header-Content-Length": "9999"}, 400, "the body has"),
        (BODY + b"more", {"Inference-Header-Content-Length": str(len(BODY))}, 400, "4 bytes follow"),
        (BODY, {"Content-Encoding": "br"}, 415, "gzip or deflate"),
        (BODY, {"Content-Encoding": "gzip"}, 400, "whole stream"),
        (gzip.compress(BODY, mtime=0)[:-4], {"Content-Encoding": "gzip"}, 400, "whole stream"),
    ],
    ids=range(8),
)
def test_an_unreadable_body_is_refused(service, default_model, body, headers, status, cause):
    assert cause in error(service.http.post(f"/v2/models/{default_model}/infer", content=body, headers=headers), status)


def rows_counted():
    return REGISTRY.get_sample_value("oddsmith_predictions_total", {"model": "default-risk", "version": "1"}) or 0


def test_limits_counts_and_keys_are_the_native_routes(tmp_path):
    with embedded(tmp_path / "store", example=True, max_prediction_rows=2, max_prediction_bytes=2000) as service:
        before = rows_counted()
        ok(infer(service, "default-risk", inputs()))
        eventually(lambda: rows_counted() == before + 2)  # The meters are updated just after the reply.
        assert "limit of 2" in error(infer(service, "default-risk", inputs([STUDENT] * 3)), 413)
        assert "2,000 bytes" in error(infer(service, "default-risk", inputs(), id="x" * 2000), 413)
        packed = {"content": gzip.compress(BODY + b" " * 2000), "headers": {"Content-Encoding": "gzip"}}
        assert "Unpacked" in error(service.http.post("/v2/models/default-risk/infer", **packed), 413)
        key = service.command("keys", "create", "caller", "--role", "predict").stdout.strip()
        assert error(infer(service, "default-risk", inputs()), 401)
        ok(service.http.get("/v2/health/ready"))
        service.http.headers["Authorization"] = f"Bearer {key}"
        ok(infer(service, "default-risk", inputs()))


def test_the_document_gives_the_protocols_error_shape_and_a_working_example(service, default_model):
    paths = ok(service.http.get("/openapi.json"))["paths"]
    for path, operations in paths.items():
        for operation in operations.values():
            assert ("InferenceError" in str(operation["responses"]["default"])) == path.startswith("/v2")
    example = paths["/v2/models/{ref}/infer"]["post"]["requestBody"]["content"]["application/json"]["examples"]
    assert_same(
        infer(service, default_model, example["example"]["value"]["inputs"]), service.predict(default_model, [STUDENT])
    )
