"""No choice changes, and nothing is made, unless the page says so."""

from playwright.sync_api import expect

from tests.harness import fresh_name, ok
from tests.web.browsing import choose_method, open_section, pick_outcome, press, settle, train, unfold, version_shown
from tests.web.support import loans, table


def fill_in_a_form(page):
    pick_outcome(page, "status")
    page.get_by_role("radio", name="good").check()
    choose_method(page, "lda")
    page.locator("[name='lda.shrinkage']").fill("0.3")
    page.locator("[name=method]").select_option("holdout")
    page.get_by_label("Share held out").fill("40%")
    page.get_by_label("Use weight").uncheck()


def expect_the_same_form(page):
    settle(page)
    unfold(page)
    expect(page.get_by_role("radio", name="good")).to_be_checked()
    expect(page.locator("[name='lda.shrinkage']")).to_be_visible()
    expect(page.locator("[name='lda.shrinkage']")).to_have_value("0.3")
    expect(page.get_by_label("Share held out")).to_have_value("40%")
    expect(page.get_by_label("Use weight")).not_to_be_checked()


def upload(page, name, content):
    page.get_by_label("File", exact=True).set_input_files({"name": name, "mimeType": "text/csv", "buffer": content})
    press(page, "Upload")
    page.wait_for_url("**/datasets/*")
    return page.request.get(page.url.replace("/datasets/", "/v1/datasets/")).json()


def test_back_and_reload_keep_the_training_form(service, book, open_page):
    page = open_page(f"{service.url}/datasets/{book['id']}")
    fill_in_a_form(page)
    first = train(page)
    page.go_back()
    expect_the_same_form(page)
    page.reload()
    expect_the_same_form(page)
    assert train(page)["recipe"] == first["recipe"]


def test_a_refused_subset_keeps_the_training_form(service, book, open_page):
    page = open_page(f"{service.url}/datasets/{book['id']}")
    fill_in_a_form(page)
    page.get_by_role("link", name="Make a subset", exact=True).click()
    page.get_by_label("Where").select_option(label="income")
    page.get_by_label("Name of the subset").fill("none")
    press(page, "Make the subset")
    expect(page.get_by_role("alert")).to_be_visible()
    page.go_back()
    page.go_back()
    expect_the_same_form(page)


def test_training_again_keeps_the_class_and_not_the_old_methods_defaults(service, book, open_page):
    first = service.train(book, "status", features=["debt", "home"], positive_class="BAD")
    page = open_page(f"{service.url}/models/{first['name']}")
    page.get_by_role("link", name="Change and train again").click()
    expect(page.get_by_role("radio", name="bad")).to_be_checked()
    choose_method(page, "scorecard")
    settle(page)
    fresh = service.train(
        book, "status", features=["debt", "home"], positive_class="bad", classifier={"type": "scorecard"}
    )
    assert train(page)["recipe"] | {"exclude": []} == fresh["recipe"]


def test_a_blank_name_never_joins_a_model_of_another_outcome(service, open_page):
    dataset = service.upload(loans(200))
    service.train(dataset, "home", name=f"{dataset['name']}-sex", features=["debt"])
    page, made = open_page(service.url), []
    for outcome in ("status", "sex"):
        page.goto(f"{service.url}/datasets/{dataset['id']}")
        pick_outcome(page, outcome)
        choose_method(page, "logistic")
        expect(page.locator("#naming")).to_contain_text("This makes a new model")
        made.append(train(page))
    assert [(it["name"].removeprefix(dataset["name"]), it["version"]) for it in made] == [("-status", 1), ("-sex-2", 1)]


def test_a_file_is_named_in_latin_letters_and_several_codes_mean_missing(service, open_page):
    page = open_page(f"{service.url}/upload")
    unfold(page)
    page.get_by_label("Also means missing").fill("-999, -1")
    dataset = upload(page, "Кредиты 2024.csv", table("pq") + b"-999,1,a,p\n-1,1,a,q\nNA,1,a,q\n")
    assert (dataset["name"], dataset["columns"][0]["missing"]) == ("kredity-2024", 3)


def test_enter_straight_after_typing_a_share_to_approve_saves_it(service, book, open_page):
    model = service.train(book, "status", features=["debt"], positive_class="bad", validate={"type": "holdout"})
    page = open_page(f"{service.url}/models/{model['name']}#threshold")
    page.get_by_label("Or the share to approve").fill("80%")
    page.keyboard.press("Enter")
    page.wait_for_url("**@2#*")
    asked = ok(service.http.get(f"/v1/evaluations/{model['evaluation']}/threshold", params={"approval_rate": 0.8}))
    assert version_shown(page)["threshold"] == asked["threshold"]


def test_an_empty_grades_box_makes_no_version_and_its_address_can_be_opened_again(service, book, open_page):
    name = service.train(book, "status", name=fresh_name(), features=["debt"], positive_class="bad")["name"]
    page = open_page(f"{service.url}/models/{name}")
    open_section(page, "Calibration")
    press(page, "Save the grades as a new version")
    expect(page.get_by_role("alert")).to_contain_text("No version was made")
    assert len(ok(service.http.get(f"/v1/models/{name}/versions"))["items"]) == 1
    refused_at = page.url
    page.goto("about:blank")
    page.goto(refused_at)
    expect(page.get_by_role("button", name="Save the grades as a new version")).to_be_visible()


def test_columns_are_searched_sorted_and_ticked(service, book, open_page):
    page = open_page(f"{service.url}/datasets/{book['id']}")
    names = page.get_by_role("region", name="Columns").locator("tbody th:visible")
    press(page, "Missing")
    expect(names.first).to_contain_text("income")
    press(page, "Tick none")
    page.get_by_label("Search the columns").fill("debt")
    press(page, "Tick all")
    pick_outcome(page, "status")
    expect(names).to_have_count(1)
    choose_method(page, "logistic")
    expect(page.get_by_label("Direction of debt")).to_be_hidden()
    assert train(page)["features"] == ["debt"]


def test_training_again_keeps_a_calibration_with_its_cut_off_grades_and_policy(service, book, open_page):
    name = service.train(book, "status", features=["income", "debt"], validate={"type": "holdout"})["name"]
    service.run("/v1/calibrations", {"model": name, "method": {"type": "base_rate", "rate": 0.03}})
    grades = [{"name": "A", "max_probability": 0.05}, {"name": "B", "max_probability": 1}]
    policy = {"rules": [{"name": "RISK", "when": "model.grade = 'B'", "decision": "decline"}]}
    chosen = {"threshold": 0.04, "grades": grades, "policy": policy}
    ok(service.http.post(f"/v1/models/{name}@2/versions", json=chosen), 201)
    page = open_page(f"{service.url}/models/{name}@3")
    page.get_by_role("link", name="Change and train again").click()
    expect(page.get_by_label("Calibrate it as before, to a base rate of 3.00%")).to_be_checked()
    assert train(page)["version"] == 4
    rows = [{"income": 45, "debt": debt} for debt in (-1, 0, 0.6, 1, 2)]
    assert service.predict(f"{name}@4", rows) == service.predict(f"{name}@3", rows)


def test_a_challenger_from_a_snapshot_is_a_version_of_the_logged_model(service, book, open_page):
    name = service.train(book, "status", features=["debt"])["name"]
    ok(service.http.put(f"/v1/models/{name}/log", json={"id_column": "id"}))
    service.predict(name, [{"id": str(it), "debt": it % 7} for it in range(60)])
    outcomes = [{"id": str(it), "outcome": "bad" if it % 3 else "good"} for it in range(60)]
    ok(service.http.post(f"/v1/models/{name}/outcomes", json={"outcomes": outcomes}))
    page = open_page(f"{service.url}/models/{name}/log")
    press(page, "Take a snapshot")
    expect(page.locator("#naming")).to_contain_text(f"This adds a version to {name}")
    choose_method(page, "logistic")
    made = train(page)
    assert (made["name"], made["version"], made["live_version"]) == (name, 2, 1)

    page.goto(f"{service.url}/v1/models/{name}/docs")
    expect(page.get_by_text("recorded as a real decision")).to_be_visible()
