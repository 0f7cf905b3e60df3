"""A row gets one answer, or one refusal, whichever way it arrives."""

import csv
import io
import random

import polars as pl
import pytest

from tests.harness import STUDENT, codes, ok, problem

MONEY = {
    "plain": lambda x: f"{x:.2f}",
    "three decimals": lambda x: f"{x / 100:.3f}",
    "dollars": lambda x: f"${x:,.0f}",
    "thousands": lambda x: f"{x:,.0f}",
    "european": lambda x: f"{x:,.{int(x) % 2 * 2}f}".translate(str.maketrans(",.", ".,")),
    "percent": lambda x: f"{x / 90:.1f}%",
}
TOWNS = [
    "New York",
    "new  york",
    "NEW YORK ",
    "Z\u00fcrich",
    "Zu\u0308rich",
    "Oslo",
    "\uff2fslo",
    "NA",
    "N/A",
    "",
    "-9",
]
STRANGE = [
    " 1,500",
    "45.000",
    "12%",
    "(40)",
    "1e3",
    "-9.0",
    "NULL",
    "?",
    "Atlantis",
    "oslo",
    "1 234,5",
    "12O4",
    "1.2.3",
    "2.0",
]
RECIPES = [
    {"missing": "impute"},
    {"missing": "drop"},
    {"missing": "indicate", "unseen": "average", "categorical": ["band"]},
    {"classifier": {"type": "scorecard"}, "transforms": {"band": {"special": [3]}}},
]
FEATURES = ["amount", "town", "band"]
FLAGS = ["outside_range", "imputed", "unseen"]


def as_csv(rows, delimiter=","):
    text = io.StringIO()
    writer = csv.DictWriter(text, rows[0], delimiter=delimiter, lineterminator="\n")
    writer.writeheader()
    writer.writerows(rows)
    return text.getvalue()


def messy_rows(chance, spell):
    def row():
        amount = chance.lognormvariate(8, 1)
        return {
            "amount": chance.choice(["-9", "?", *[spell(amount)] * 12]),
            "town": chance.choice(TOWNS),
            "band": chance.choice(["1", "2", "2.0", "3", "-9"]),
            "y": "bad" if chance.random() < amount / (amount + 4000) else "good",
        }

    return [row() for _ in range(300)]


def answer(record):
    flags = ("; ".join(names) if isinstance(names := record.get(flag), list) else names or "" for flag in FLAGS)
    return pytest.approx(float(record["probability"]), abs=1e-12), record["label"], *flags


def by_json(service, model, rows):
    reply = service.ask(model, rows)
    return reply if reply.is_error else [answer(each) for each in reply.json()["predictions"]]


def by_csv(service, model, rows):
    reply = service.http.post(f"/v1/models/{model}/predict", content=as_csv(rows), headers={"Content-Type": "text/csv"})
    return reply if reply.is_error else [answer(each) for each in csv.DictReader(io.StringIO(reply.text))]


def by_arrow(service, model, rows):
    body, kind = pl.DataFrame(rows).write_ipc_stream(None).getvalue(), "application/vnd.apache.arrow.stream"
    reply = service.http.post(f"/v1/models/{model}/predict", content=body, headers={"Content-Type": kind})
    return reply if reply.is_error else [answer(each) for each in pl.read_ipc_stream(reply.content).to_dicts()]


def by_tensors(service, model, rows):
    inputs = [{"name": it, "shape": [len(rows)], "datatype": "BYTES", "data": [r[it] for r in rows]} for it in FEATURES]
    outputs = [{"name": name} for name in ("predict_proba", "predict", *FLAGS)]
    reply = service.http.post(f"/v2/models/{model}/infer", json={"inputs": inputs, "outputs": outputs})
    if reply.is_error:
        return reply
    shares, *others = (output["data"] for output in reply.json()["outputs"])
    return [(pytest.approx(share, abs=1e-12), *rest) for share, *rest in zip(shares[::2], *others, strict=True)]


def by_scoring(service, model, dataset):
    """Each row's answer, or the reason that it has none."""
    scoring = service.run("/v1/scorings", {"model": model, "dataset": dataset["id"]})
    assert "reading_differs" not in codes(scoring)
    rows = csv.DictReader(io.StringIO(service.http.get(f"/v1/scorings/{scoring['id']}/rows").text))
    return [row["error"] or answer(row) for row in rows]


def plain(answers):
    return [each if isinstance(each, str) else (each[0].expected, *each[1:]) for each in answers]


def alone(service, model, row):
    found = by_json(service, model, [row])
    if isinstance(found, list):
        return found[0]
    return " ".join(f"{fault['column']}: {fault['message']}" for fault in found.json()["errors"])


@pytest.mark.parametrize(("seed", "style"), list(enumerate([*MONEY, "european", "plain"])))
def test_every_route_gives_the_same_answer_or_the_same_refusal(service, seed, style):
    chance = random.Random(seed)
    rows = messy_rows(chance, MONEY[style])
    words = {"missing_values": ["-9", "?", "N/A"]} if seed % 3 else {"extra_missing_values": "-9"}
    dataset = service.upload(as_csv(rows, ";" if style == "european" else ","), **words)
    version = service.train(dataset, "y", positive_class="bad", **RECIPES[seed % len(RECIPES)])
    model, own = version["name"], by_scoring(service, version["name"], dataset)

    # What training made of each row, which it read by the upload's code and not by the model's.
    losses = [(row["y"] == "bad") - it[0] for row, it in zip(rows, plain(own), strict=True) if not isinstance(it, str)]
    assert len(losses) == version["rows"]
    assert sum(loss**2 for loss in losses) / len(losses) == pytest.approx(version["training"]["metrics"]["brier"])
    assert by_scoring(service, model, service.upload(as_csv(rows[:40]))) == plain(own[:40])

    strange = [chance.choice(rows) | {chance.choice(FEATURES): cell} for cell in STRANGE * 2]
    expected = plain([alone(service, model, row) for row in rows[:25] + strange])
    assert expected[:25] == own[:25]
    pairs = list(zip(rows[:25] + strange, expected, strict=True))
    sound, answers = zip(*(pair for pair in pairs if not isinstance(pair[1], str)), strict=True)
    for route in by_json, by_csv, by_arrow, by_tensors:
        assert route(service, model, list(sound)) == list(answers), route.__name__
        for row, reason in (pair for pair in pairs[25:] if isinstance(pair[1], str)):
            refusal = route(service, model, [sound[0], row])
            assert refusal.status_code == 422
            assert reason.partition(": ")[2][:30] in refusal.json().get("detail", refusal.json().get("error"))

    imported = ok(service.http.post(f"/v1/model-imports?name={model}", content=export(service, model)), 201)
    assert imported["reading"] == version["reading"]
    assert by_json(service, f"{model}@2", list(sound)) == list(answers)


def test_a_query_describes_the_rows_of_any_body(service, default_model):
    rows, path = [STUDENT | {"balance": "1,500"}], f"/v1/models/{default_model}/predict"
    as_json = ok(service.http.post(path, params={"decimal": ","}, json={"rows": rows}))["predictions"]
    assert as_json == service.predict(default_model, [STUDENT | {"balance": 1.5}])
    refused = service.http.post(path, params={"extra_missing_values": "1500"}, json={"rows": [STUDENT]})
    assert "The value is missing" in problem(refused)["detail"]


def export(service, model):
    return service.http.get(f"/v1/models/{model}/export").content


def test_a_dataset_that_has_lost_a_special_code_says_so(service):
    rows = messy_rows(random.Random(0), MONEY["plain"])
    model = service.train(service.upload(as_csv(rows)), "y", transforms={"band": {"special": [-9]}})["name"]
    job = {"model": model, "dataset": service.upload(as_csv(rows), extra_missing_values="-9")["id"]}
    judged = {"model": model, "method": {"type": "test", "dataset": job["dataset"]}}
    for path, body in ("scorings", job), ("drift-checks", job), ("evaluations", judged):
        (warning,) = (it for it in service.run(f"/v1/{path}", body)["warnings"] if it["code"] == "reading_differs")
        assert "'band'" in warning["message"]
