"""Uploading, with every piece of advice that a page gives followed to see that it works."""

import gzip

import pytest

from oddsmith.tabular.options import ReadOptions
from tests.harness import fresh_name, ok
from tests.web.support import Page, loans, post, send, shown, table, train, visit


def upload(service, content, changes=None, status=200, form=None, file_name="Q3 Loans.csv"):
    fields = (form or visit(service, "/upload")).fields("upload") | (changes or {})
    fields.pop("file")
    response = service.http.post("/upload", data=fields, files={"file": (file_name, content)}, follow_redirects=True)
    return Page(response, status)


def column(service, page, name):
    return next(it for it in shown(service, page)["columns"] if it["name"] == name)


def follow(service, page, words):
    """Opens the one link whose address has these words."""
    (address,) = {it for it in page.values("a", "href") if words in it}
    return visit(service, address)


def test_an_upload_is_named_after_its_file_and_shows_its_rows(service):
    page = upload(service, b"code;y\n1;a\n2;\n1;b\n", {"column.0": "code", "type.0": "categorical"})
    assert shown(service, page)["name"] == "q3-loans"
    assert shown(service, page)["options"] == {"types": ["code:categorical"]}
    assert page.tables["First rows"] == [["code", "y"], ["1", "a"], ["2", "–"], ["1", "b"]]


def test_every_setting_for_reading_a_file_is_on_the_form(service):
    assert set(ReadOptions.model_fields) - set(visit(service, "/upload").fields("upload")) == {"types"}


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"name": "no spaces"}, "Name: A name has up to 100 Latin letters"),
        ({"column.0": "u"}, "Choose the type of 'u'"),
        ({"header_row": "first"}, "Header row: 'first' is not a whole number."),
        ({"extra_missing_values": "999,9999"}, "may be one value or two"),
    ],
)
def test_a_refused_upload_says_why_and_keeps_the_form(service, change, cause):
    page = upload(service, table("pq"), change, 422)
    assert cause in page.text
    assert page.fields("upload").items() >= change.items()


def test_a_post_with_no_file_is_refused(service):
    assert "Send the file with this form" in post(service, "/upload", {"file": "text"}, 415).text


def test_lines_that_do_not_fit_are_skipped_as_advised_and_listed(service):
    content = gzip.compress(b"Loans of May\nx;y;z\n" + b"1,5;a;1\n2,5;b;2\n" * 30 + b"1;2;3;4\n" + b"3,5;a;3\n" * 5)
    refused = upload(service, content, status=422)
    assert "set “Skip lines that do not fit”" in refused.text
    page = upload(service, content, {"skip_bad_lines": "true"}, form=refused)
    for fact in ("Formatcsv, in gzip", "Delimitersemicolon", "Decimal markcomma", "Headerline 2"):
        assert fact in page.text
    assert page.rows("Lines left out")["63"][-1] == "1;2;3;4"


def test_a_stray_value_is_made_missing_as_advised_and_the_usual_words_stay_missing(service):
    content = table("pq") + b"oops,1,a,p\nNA,1,a,q\n"
    page = upload(service, content)
    assert "list them in “Also means missing”" in page.text
    page = upload(service, content, {"extra_missing_values": "oops"}, form=follow(service, page, "again="))
    assert column(service, page, "u").items() >= {"type": "numeric", "strays": 0, "missing": 2}.items()
    assert follow(service, page, "again=").fields("upload")["extra_missing_values"] == "oops"


@pytest.mark.parametrize("words", ["", "N/A, null"])
def test_na_is_kept_as_a_level_as_advised(service, words):
    content = table("pq", levels=("NA", "EU"))
    page = upload(service, content)
    assert "“Usual words for missing” naming only the words that do mean missing (or left blank" in page.text
    page = upload(service, content, {"missing_values": words}, form=follow(service, page, "again="))
    assert set(column(service, page, "kind")["levels"]) == {"NA", "EU"}
    assert follow(service, page, "again=").fields("upload")["missing_values"] == words


def test_a_share_is_written_as_advised(service, book):
    assert "write 80% or 0.8" in train(service, book, {"threshold": "80"}, 422).text
    assert shown(service, train(service, book, {"threshold": "80%", "method": "none"}))["threshold"] == 0.8


def test_uploading_outcomes_leads_back_to_the_log_which_says_why_a_file_is_not_offered(service, book):
    name = service.train(book, "status", features=["debt"])["name"]
    ok(service.http.put(f"/v1/models/{name}/log", json={"id_column": "id"}))
    form = follow(service, visit(service, f"/models/{name}/log"), "then=")
    page = upload(service, b"account,status\nA-1,bad\nA-2,good\n", form=form)
    assert page.url.path == f"/models/{name}/log"
    assert "cannot be used: it has no column named id" in page.text
    page = upload(service, b"id,status\nA-1,bad\nA-2,good\n", form=form)
    assert "2 of ids that have no decision yet" in send(service, page, "outcomes").text


def test_a_file_is_uploaded_scored_and_downloaded(service, book):
    name = service.train(book, "status", features=["debt"])["name"]
    form = follow(service, visit(service, f"/models/{name}/score"), "then=")
    page = upload(service, loans(30, first=5000), form=form)
    page = send(service, page, "score", {f"keep.{page.fields('score')['dataset']}": "0"})
    (address,) = [it for it in page.values("a", "href") if it.endswith("format=csv")]
    header, first, *others = service.http.get(address).text.splitlines()
    assert {"id", "probability"} <= set(header.split(","))
    assert ("A-5000" in first, len(others)) == (True, 29)


def test_an_exported_model_is_imported_and_answers_alike(service, book):
    name, copy = service.train(book, "status", features=["debt"])["name"], fresh_name()

    def imported(content, status):
        sent = service.http.post("/import", data={"name": copy}, files={"file": content}, follow_redirects=True)
        return Page(sent, status)

    assert copy in imported(b"not a model", 400).values("input", "value")
    assert f"{copy} version 1" in imported(service.http.get(f"/v1/models/{name}/export").content, 200).text
    assert service.predict(copy, [{"debt": 1}]) == service.predict(name, [{"debt": 1}])


def test_a_version_a_model_and_then_its_dataset_are_deleted(service):
    dataset, name = service.upload(table("pq")), fresh_name()
    for _ in range(2):
        service.train(dataset, "y", name=name)
    removal = visit(service, f"/datasets/{dataset['id']}/delete")
    assert "Delete the model first" in send(service, removal, "delete", status=409).text
    stale = visit(service, f"/models/{name}@1/delete")
    send(service, visit(service, f"/models/{name}@2/delete"), "delete")
    assert "Nothing was deleted" in send(service, stale, "delete", status=422).text
    assert [it["version"] for it in ok(service.http.get(f"/v1/models/{name}/versions"))["items"]] == [1]
    send(service, visit(service, f"/models/{name}/delete"), "delete", {"confirmation": name})
    send(service, removal, "delete")
    assert service.http.get(f"/v1/datasets/{dataset['id']}").status_code == 404


def test_home_finds_a_model_and_shows_its_live_version(service, book):
    live = service.train(book, "status", features=["debt"], validate={"type": "holdout"})
    service.train(book, "sex", name=live["name"], features=["debt"])
    auc = ok(service.http.get(f"/v1/evaluations/{live['evaluation']}"))["metrics"]["auc"]
    page = visit(service, "/", q=live["name"][1:].upper())
    assert page.tables["Models"][1:] == [
        [live["name"], "v1 · newest v2", "status", "Logistic regression", f"{auc:.3f}", "None", "Log"]
    ]
    assert "None matches" in page.text
