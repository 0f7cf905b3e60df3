from playwright.sync_api import expect

from tests.harness import DEFAULT_CSV, fresh_name, ok
from tests.web.browsing import choose_method, open_section, pick_outcome, press, unfold
from tests.web.support import HOSTILE_CLASSES, HOSTILE_COLUMNS, HOSTILE_LEVELS, evaluate, loans, table


def type_key(page, key):
    # Autofocus can come after the page has loaded, and keys typed before it are lost.
    expect(page.get_by_label("API key")).to_be_focused()
    page.keyboard.type(key + "\n")


def confusion(page):
    return page.get_by_role("region", name="Confusion table").locator("td[data-shows]")


def plots_drawn(page):
    images = page.locator("section:visible img")
    return len(images.evaluate_all("images => Promise.all(images.map(image => image.decode()))"))


def test_from_signing_in_and_uploading_to_the_report(keyed, open_page, tmp_path):
    page = open_page(keyed.url + "/upload")
    type_key(page, keyed.keys["analyst"])
    page.get_by_label("File", exact=True).set_input_files(DEFAULT_CSV)
    assert page.evaluate("document.cookie") == ""
    press(page, "Upload")
    pick_outcome(page, "default")
    choose_method(page, "lda")
    press(page, "Train and validate")

    expect(page.get_by_text("Out of sample: 10,000 rows, judged on 10-fold cross-validation")).to_be_visible()
    assert plots_drawn(page) == 2
    open_section(page, "Threshold")
    expect(page.get_by_text("Is it good?")).to_be_hidden()
    key = {"authorization": f"Bearer {keyed.keys['analyst']}"}
    (evaluation,) = ok(keyed.http.get("/v1/evaluations?model=default-default", headers=key))["items"]
    points = ok(keyed.http.get(f"/v1/evaluations/{evaluation['id']}/curves/thresholds", headers=key))["points"]
    cells = ("true_positives", "false_negatives", "false_positives", "true_negatives")
    counts = {point["threshold"]: [f"{point[cell]:,}" for cell in cells] for point in points}
    expect(confusion(page)).to_have_text(counts[0.5])
    for _ in range(30):
        page.get_by_role("slider").press("ArrowLeft")
    expect(confusion(page)).to_have_text(counts[0.2])
    expect(page.get_by_label("Threshold to keep")).to_have_value("0.2")
    page.get_by_label("Threshold to keep").fill(",7")
    expect(confusion(page)).to_have_text(counts[0.7])
    expect(page.get_by_role("slider")).to_have_value("70")
    page.get_by_label("Threshold to keep").fill("7")
    expect(page.get_by_role("status")).to_contain_text("Threshold: This is a share")
    expect(confusion(page)).to_have_text(["–"] * 4)
    page.get_by_label("Or the share to approve").fill("90%")
    expect(page.locator("[data-shows=approved]")).to_have_text("90.0%")
    expect(page.get_by_label("Threshold to keep")).not_to_have_value("7")

    open_section(page, "Score a case")
    row = {"student": "Yes", "balance": 2100, "income": 40000}
    (answer,) = ok(keyed.http.post("/v1/models/default-default/predict", json={"rows": [row]}, headers=key))[
        "predictions"
    ]
    case = page.locator("#case")
    case.get_by_label("student").select_option(label="Yes")
    case.get_by_label("income").fill("40000")
    case.get_by_label("balance").fill("2100")
    page.keyboard.press("Enter")
    expect(case).to_contain_text(f"{answer['probability']:.2%} probability that default is Yes")
    expect(case).to_contain_text("most first: balance")
    case.get_by_label("balance").fill("100")
    expect(page.locator("#answer")).to_be_empty()

    with page.expect_download() as download:
        page.get_by_role("link", name="Download the report").press("Enter")
    download.value.save_as(file := tmp_path / "report.html")
    copy = open_page(file.as_uri(), offline=True)
    assert plots_drawn(copy) == 6
    copy.get_by_role("slider").press("End")
    expect(confusion(copy)).to_have_text(counts[1])


def test_an_ended_session_or_a_refusal_loses_neither_a_chosen_file_nor_a_form(keyed, open_page, tmp_path):
    name, key = fresh_name(), keyed.keys["analyst"]
    (file := tmp_path / "loans.csv").write_bytes(loans(100))
    page = open_page(keyed.url + "/upload")
    type_key(page, key)
    page.get_by_label("File", exact=True).set_input_files(file)
    cookies = page.context.cookies()
    page.context.clear_cookies()
    press(page, "Upload")
    expect(page.get_by_role("alert")).to_contain_text("Your session has ended")
    page.context.add_cookies(cookies)
    page.get_by_label("Delimiter").fill("ab")
    press(page, "Upload")
    expect(page.get_by_role("alert")).to_contain_text("Delimiter: ")
    page.get_by_label("Delimiter").clear()
    press(page, "Upload")

    pick_outcome(page, "status")
    choose_method(page, "logistic")
    page.get_by_label("Use weight").uncheck()
    page.get_by_label("Model name").fill(name)
    page.context.clear_cookies()
    press(page, "Train and validate")
    page.get_by_label("API key").fill(key)
    press(page, "Sign in")
    expect(page.get_by_role("heading", level=1)).to_contain_text(f"{name} version 1")

    open_section(page, "Threshold")
    page.get_by_label("Threshold to keep").fill("2")
    press(page, "Save as a new version")
    expect(page.get_by_role("alert")).to_contain_text("Threshold: ")
    page.get_by_label("Threshold to keep").fill("0,25")
    page.get_by_role("button", name="Save as a new version").dblclick()
    expect(page.get_by_role("heading", level=1)).to_contain_text(f"{name} version 2")
    assert len(page.request.get(f"{keyed.url}/v1/models/{name}/versions").json()["items"]) == 2


def test_without_scripts_the_forms_still_lead_to_a_report(service, open_page):
    page = open_page(f"{service.url}/datasets/{service.upload(table('pq'))['id']}", java_script_enabled=False)
    page.locator("[name=target]").select_option(label="y (2 classes)")
    press(page, "Train and validate")
    open_section(page, "Threshold")
    # Only a script turns it into a threshold, so the form would ignore it.
    assert page.get_by_label("Or the share to approve").is_disabled()
    open_section(page, "Score a case")
    press(page, "Score this case")
    expect(page.get_by_text("probability that y is q")).to_be_visible()


def test_pages_fit_a_phone_and_label_every_control(service, open_page):
    dataset = service.upload(table(HOSTILE_CLASSES, [name + "w" * 80 for name in HOSTILE_COLUMNS], HOSTILE_LEVELS))
    names = [service.train(dataset, dataset["columns"][3]["name"], name=fresh_name() * 8)["name"] for _ in range(2)]
    evaluate(service, names[0], folds=2)
    service.run("/v1/drift-checks", {"model": names[0], "dataset": dataset["id"]})
    comparison = service.run("/v1/comparisons", {"models": names, "method": {"type": "holdout"}})
    sections = ["performance", "threshold", "calibration", "fit", "recipe", "case", "monitoring", "history", "summary"]
    made = [f"/models/{names[0]}#{section}" for section in sections]
    made += [f"/datasets/{dataset['id']}", f"/models/{names[0]}/log", f"/comparisons/{comparison['id']}"]
    made += [f"/models/{names[0]}/score", f"/models/{names[0]}/delete", f"/upload?again={dataset['id']}"]
    card = service.train(dataset, dataset["columns"][3]["name"], classifier={"type": "scorecard"})["name"]
    made += [f"/models/{card}/bins", f"/models/{card}/policy", f"/datasets/{dataset['id']}?like={card}"]
    page = open_page(service.url, viewport={"width": 340, "height": 700})
    for path in ["/", "/upload", "/compare", "/sign-in", *made]:
        page.goto(service.url + path)
        expect(page.locator("[data-pending]")).to_have_count(0)
        unfold(page)
        page.evaluate("async () => { for (const _ of [1, 2, 3]) await new Promise(requestAnimationFrame) }")
        assert page.evaluate("document.documentElement.scrollWidth") == 340, path
        too_wide = "tables => tables.filter(it => it.scrollWidth > it.clientWidth).map(it => it.ariaLabel)"
        assert page.locator(".scroll").evaluate_all(too_wide) == [], path
        unlabelled = "controls => controls.filter(it => !it.labels.length && !it.ariaLabel).map(it => it.name)"
        assert page.locator("input:not([type=hidden]), select, textarea").evaluate_all(unlabelled) == [], path
