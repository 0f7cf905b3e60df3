from itertools import product

import pytest

from tests.web.support import table

ODD_VALUES = ["\x00", "9" * 400, "[[null]]", "-1", "1e999", "[]", '{"a": {}}', '"\\ud800"', "[" * 2000, "²"]


@pytest.fixture(scope="module")
def forms(service):
    dataset = service.upload(table("pq"))
    name, other = (service.train(dataset, "y", positive_class="q")["name"] for _ in range(2))
    card = service.train(dataset, "y", positive_class="q", classifier={"type": "scorecard"})["name"]
    settings = {"classifier": "lda", "lda.shrinkage": "0", "lda.priors": "", "threshold": "", "degree": ""}
    settings |= {"cuts.0": "", "grades": "", "weight_column": "", "method": "holdout", "holdout.fraction": ""}
    # Each is refused as it stands, or starts no job, so that the odd values cannot fill the queue.
    return {
        f"/datasets/{dataset['id']}?form-only": {"target": 3, "features": 0, "positive.3": 1, "name": "!", **settings},
        f"/models/{name}/evaluations": {"method": "cross_validation", "cross_validation.folds": "1"},
        f"/models/{name}/drift-checks": {"dataset": ""},
        f"/models/{name}/threshold": {"threshold": ""},
        f"/models/{name}/case": {"0": "1", "1": "", "2": "1"},
        f"/models/{name}/grades": {"grades": ""},
        f"/models/{name}/calibrations": {"method": "base_rate", "base_rate.rate": ""},
        f"/models/{name}/monitoring-reports": {"source": f"{dataset['id']}:0", "period": "never"},
        f"/models/{name}/log/settings": {"id_column": "u", "retention_days": ""},
        f"/models/{name}/log/look-up": {"id": ""},
        f"/models/{name}/log/outcomes": {"outcomes": "", "dataset": ""},
        f"/models/{name}/log/snapshots": {"name": "", "from": ""},
        f"/datasets/{dataset['id']}/subsets": {"name": "!", "column.1": 0, "op.1": "=", "value.1": "1"},
        f"/datasets/{dataset['id']}/preview?form-only": {
            "derive.0.name": "d",
            "derive.0.expression": "",
            "target": "",
            "policy": "",
        },
        f"/models/{card}/bins": {"edited": "0", "edits": "", "drawn": "", "cut.0.value": "x", "do": ""},
        f"/models/{name}/policy": {"rule.0.name": "R", "rule.0.when": "", "offer.0.name": ""},
        f"/models/{name}/score": {"dataset": ""},
        "/compare": {"models": [name, other], "method": "test", "test.dataset": "", "metric": ""},
        "/sign-in": {"key": "", "next": ""},
    }


@pytest.mark.sweep
def test_no_value_in_any_field_breaks_a_page(service, forms):
    for path, fields in forms.items():
        for name, value in product(fields, ODD_VALUES):
            response = service.http.post(path, data=fields | {name: value})
            assert response.status_code < 500, (path, name, response.text)
            assert response.is_redirect or "<main" in response.text, (path, name)


@pytest.mark.parametrize("name", ["evaluation", "monitoring", "curves_of", "feature", "x", "y"])
@pytest.mark.sweep
def test_no_value_in_a_reports_address_breaks_it(service, default_model, name):
    for value in ODD_VALUES:
        assert service.http.get(f"/models/{default_model}", params={name: value}).status_code in (200, 404, 422)
