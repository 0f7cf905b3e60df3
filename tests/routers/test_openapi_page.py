import re

import pytest

from tests.harness import ok


@pytest.fixture(scope="module")
def document(service):
    return ok(service.http.get("/openapi.json"))


def operations(document):
    return [(method, path, it) for path, methods in document["paths"].items() for method, it in methods.items()]


def example(holder):
    listed = (given["value"] for given in holder.get("examples", {}).values())
    return next(listed, holder.get("schema", {}).get("example"))


def test_every_operation_parameter_and_field_is_described(document):
    silent = [it["operationId"] for _, _, it in operations(document) if not it.get("description")]
    silent += [
        f"{it['operationId']}?{parameter['name']}"
        for _, _, it in operations(document)
        for parameter in it.get("parameters", [])
        if not parameter.get("description")
    ]
    silent += [
        f"{name}.{field}"
        for name, schema in document["components"]["schemas"].items()
        for field, details in schema.get("properties", {}).items()
        if not details.get("description")
    ]
    assert silent == []


def test_operation_ids_are_distinct_method_names(document):
    names = [it["operationId"] for _, _, it in operations(document)]
    assert len(set(names)) == len(names)
    assert all(re.fullmatch(r"[a-z][a-z0-9_]{2,40}", name) for name in names)


def test_the_page_loads_nothing_from_elsewhere(service):
    page = service.http.get("/docs").text
    assets = re.findall(r'(?:src|href)="([^"]+)"', page)
    assert assets
    assert all(asset.startswith("/") and service.http.get(asset).is_success for asset in assets)
    assert '"validatorUrl": null' in page


def test_the_examples_lead_from_upload_to_prediction(service, document):
    """Does what "Try it out" does, from the top of the page down to the first prediction."""
    file = None
    for method, path, operation in operations(document):
        values = {parameter["name"]: example(parameter) for parameter in operation.get("parameters", [])}
        given = {name: value for name, value in values.items() if value is not None}
        content = operation.get("requestBody", {}).get("content", {})
        body = example(content.get("application/json", {}))
        if operation["operationId"] == "upload_dataset":
            arguments = {"files": {"file": file}}
        elif body is not None or (method == "get" and "support" not in path):
            arguments = {"json": body}
        else:
            continue
        query = {name: value for name, value in given.items() if f"{{{name}}}" not in path}
        response = service.http.request(method, path.format(**given), params=query, **arguments)
        assert response.is_success, (path, response.text)
        file = file or response.content
        if operation["operationId"] == "predict":
            break
    assert response.json()["predictions"][0]["probability"] == pytest.approx(0.0578819, abs=1e-7)
