import pytest

from tests.harness import ok
from tests.web.support import post, table, visit


@pytest.mark.parametrize("classes", ["pq", "pqr"])
def test_the_page_shows_the_apis_ranking(service, classes):
    dataset = service.upload(table(classes))
    weak, strong = (service.train(dataset, "y", features=[feature])["name"] + "@1" for feature in "vu")
    ticked = [it["value"] for _, it in visit(service, "/compare", model=weak).tags if "checked" in it]
    assert ticked == [weak]

    page = post(service, "/compare", {"models": [weak, strong], "method": "cross_validation", "metric": "auc"})
    ranking = ok(service.http.get("/v1" + page.url.path))["ranking"]
    assert f"{strong} ranks first" in page.text
    assert [row[1][:5] for row in page.tables["Ranking"][1:]] == [f"{it['metrics']['auc']:.3f}" for it in ranking]
    assert ranking[1]["verdict"] in page.text
    assert [service.http.get(source).status_code for source in page.values("img", "src")] == [200] * (classes == "pq")
    assert page.url.path in visit(service, "/compare").values("a", "href")


def test_models_that_cannot_be_compared_are_refused(service, default_model):
    other = service.train(service.upload(table("pq")), "y")["name"]
    assert "at least two" in post(service, "/compare", {"models": [other], "method": "holdout"}, 422).text
    assert "one target" in post(service, "/compare", {"models": [other, default_model], "method": "holdout"}, 422).text
