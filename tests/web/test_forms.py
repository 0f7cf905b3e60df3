import pytest

from tests.web.support import table

ODD_VALUES = ["\x00", "-1", "9" * 400, "1e999", "[]", "[[null]]", '{"a": {}}', '"\\ud800"', "[" * 2000, "²"]


@pytest.fixture(scope="module")
def forms(service):
    dataset = service.upload(table("pq"))
    name, other = (service.train(dataset, "y")["name"] for _ in range(2))
    settings = {"classifier": "lda", "lda.shrinkage": "0", "lda.priors": "", "threshold": "", "degree": ""}
    # Each is refused as it stands, or starts no job, so that the odd values cannot fill the queue.
    return {
        f"/datasets/{dataset['id']}": {"target": 3, "features": 0, "positive.3": 1, "name": "!", **settings},
        f"/models/{name}/evaluations": {"method": "cross_validation", "cross_validation.folds": "1"},
        f"/models/{name}/drift-checks": {"dataset": ""},
        f"/models/{name}/threshold": {"threshold": ""},
        f"/models/{name}/case": {"0": "1", "1": "", "2": "1"},
        "/compare": {"models": [name, other], "method": "test", "test.dataset": "", "metric": ""},
        "/sign-in": {"key": "", "next": ""},
    }


@pytest.mark.parametrize("value", ODD_VALUES, ids=lambda value: ascii(value[:12]))
def test_no_value_in_any_field_breaks_a_page(service, forms, value):
    for path, fields in forms.items():
        for name in fields:
            response = service.http.post(path, data=fields | {name: value})
            assert response.status_code < 500, (path, name)
            assert response.is_redirect or "<main" in response.text, (path, name)


@pytest.mark.parametrize("name", ["evaluation", "curves_of", "x", "y"])
def test_no_value_in_a_reports_address_breaks_it(service, default_model, name):
    for value in ODD_VALUES:
        assert service.http.get(f"/models/{default_model}", params={name: value}).status_code in (200, 404, 422)
