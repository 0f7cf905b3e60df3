import polars as pl
import pytest

from tests.harness import DEFAULT_CSV, codes, ok, problem

ACCOUNTS = pl.read_csv(DEFAULT_CSV)
APPLICANTS = """account,label,student,balance,income
007,=1+1,No,1000,40000
008,b,Perhaps,1000,40000
009,c,Yes,,40000
010,d,yes,2000,40000
"""

FLAGS = ["outside_range", "imputed", "unseen"]
pytestmark = pytest.mark.backends


def score(service, model, dataset, **fields):
    return service.run("/v1/scorings", {"model": model, "dataset": dataset["id"], **fields})


def download(service, scoring, accept="text/csv"):
    return service.http.get(f"/v1/scorings/{scoring['id']}/rows", headers={"Accept": accept}).content


def test_a_faulty_row_gets_a_reason_and_kept_cells_stay_text(service, default_model):
    scoring = score(service, default_model, service.upload(APPLICANTS), keep=["account", "label"])
    rows = pl.read_csv(download(service, scoring), infer_schema=False)
    assert rows.columns == ["account", "input_label", "row", "label", "probability", "error", *FLAGS]
    assert rows.row(0)[:4] == ("007", "'=1+1", "0", "No")
    assert rows["probability"].is_null().to_list() == [False, True, True, False]
    assert ("Perhaps" in rows["error"][1], "balance" in rows["error"][2]) == (True, True)
    assert (scoring["faulty_rows"], codes(scoring)) == (2, {"rows_not_scored"})
    assert pl.read_parquet(download(service, scoring, "application/vnd.apache.parquet"))["input_label"][0] == "=1+1"


def test_top_keeps_the_likeliest_in_order_with_their_reasons(service, default_dataset, default_model):
    answers = service.predict(default_model, ACCOUNTS.to_dicts(), explain=True)
    likeliest = sorted(range(len(answers)), key=lambda row: -answers[row]["probability"])[:25]
    scoring = score(service, default_model, default_dataset, top=25, keep=["balance"], explain=True)
    rows = pl.read_csv(download(service, scoring))
    assert rows["row"].to_list() == likeliest
    assert rows["balance"].equals(ACCOUNTS["balance"].gather(likeliest))
    explanations = [answers[row]["explanation"] for row in likeliest]
    assert rows["reason_1"].to_list() == [each["reasons"][0] for each in explanations]
    assert rows["contribution_income"].to_list() == pytest.approx([e["contributions"]["income"] for e in explanations])


def test_a_dataset_of_several_blocks(service, default_model):
    dataset = service.upload(pl.concat([ACCOUNTS] * 11).write_csv())
    rows = pl.read_csv(download(service, score(service, default_model, dataset)))
    assert rows["row"].to_list() == list(range(110_000))
    assert rows["probability"][-10_000:].to_list() == pytest.approx(rows["probability"][:10_000].to_list())
    top = pl.read_csv(download(service, score(service, default_model, dataset, top=11)))
    assert sorted(top["row"]) == list(range(rows["probability"][:10_000].arg_max(), 110_000, 10_000))


def test_an_absent_column_is_refused_at_once(service, default_dataset, default_model):
    request = {"model": default_model, "dataset": default_dataset["id"], "keep": ["account"]}
    assert problem(service.submit("/v1/scorings", request))["code"] == "unknown_column"


def test_drift_is_found_where_it_is(service, default_model):
    recent = service.upload(ACCOUNTS.with_columns(pl.col("balance") + 500).drop("default").write_csv())
    check = service.run("/v1/drift-checks", {"model": default_model, "dataset": recent["id"]})
    statuses = {feature["name"]: feature["status"] for feature in check["features"]}
    assert statuses == {"student": "stable", "balance": "drifted", "income": "stable"}
    assert check["score"]["status"] == "drifted"
    assert check in ok(service.http.get("/v1/drift-checks", params={"model": default_model}))["items"]
