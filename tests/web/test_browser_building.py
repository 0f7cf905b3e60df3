"""Building by looking: the screening, derived columns, the bin editor and the policy page."""

import csv
import io

import pytest
from playwright.sync_api import expect

from tests.harness import ok
from tests.web.browsing import choose_method, open_section, pick_outcome, press, settle, train, version_shown
from tests.web.support import loans

ROWS = list(csv.DictReader(io.StringIO(loans().decode())))


@pytest.fixture
def card(service, book):
    derive = {
        "band": "CASE WHEN debt < -1 THEN 'low' WHEN debt < 0 THEN 'fair' WHEN debt < 1 THEN 'high' ELSE 'top' END"
    }
    settings = {"classifier": {"type": "scorecard"}, "threshold": 0.3, "validate": {"type": "holdout"}}
    return service.train(book, "status", derive=derive, features=["income", "band"], **settings)


def cells(page, table):
    rows = page.get_by_role("region", name=table, exact=True).locator("tbody tr")
    return rows.evaluate_all("rows => rows.map(row => [...row.cells].map(cell => cell.innerText.trim()))")


def counted(test):
    """The rows that meet a test, and how many of them are bad."""
    rows = [row for row in ROWS if test(row)]
    return len(rows), sum(row["status"] == "bad" for row in rows)


def test_the_screening_shows_strength_and_periods_and_sets_aside_what_is_flagged(service, open_page):
    lines = loans().decode().splitlines()
    leaky = [lines[0] + ",recovered", *(f"{line},{7 * line.endswith('bad')}" for line in lines[1:])]
    dataset = service.upload("\n".join(leaky).encode())
    page = open_page(f"{service.url}/datasets/{dataset['id']}")
    pick_outcome(page, "status")
    expect(page.get_by_role("radio", name="bad")).to_be_checked()
    (screening,) = ok(service.http.get("/v1/screenings", params={"dataset": dataset["id"]}))["items"]
    strongest = [[it["name"], f"{it['information_value']:.2f}"] for it in screening["columns"][:3]]
    assert [row[1:3] for row in cells(page, "Columns")[:3]] == strongest
    expect(page.get_by_role("img", name="Bad rate by period, from 2024-01 to 2024-12").locator("rect")).to_have_count(
        12
    )
    expect(page.get_by_label("Use recovered")).not_to_be_checked()
    expect(page.get_by_label("Protect sex")).to_be_checked()

    page.get_by_label("Use recovered").check()
    choose_method(page, "scorecard")
    settle(page)
    expect(page.get_by_label("Use recovered")).to_be_checked()
    recipe = train(page)["recipe"]
    assert ("recovered" in recipe["features"], recipe["protected"]) == (True, ["sex"])
    assert len(ok(service.http.get("/v1/screenings", params={"dataset": dataset["id"]}))["items"]) == 1


def test_a_derived_column_shows_its_fault_then_its_values_and_can_be_the_outcome(service, book, open_page):
    page = open_page(f"{service.url}/datasets/{book['id']}")
    page.get_by_text("Derived columns").click()
    first, second = page.locator("#derive-0"), page.locator("#derive-1")
    first.get_by_label("Name").fill("doubled")
    first.get_by_label("Expression").fill("2 * dept")
    expect(first.locator(".fault")).to_contain_text("'dept'")
    page.keyboard.press("Backspace")
    page.keyboard.press("Backspace")
    page.keyboard.type("bt")
    expect(first.locator(".result")).to_contain_text(f"{2 * float(ROWS[0]['debt']):g}, ".replace("-", "−"))
    second.get_by_label("Name").fill("defaulted")
    second.get_by_label("Expression").fill("status = 'bad'")
    pick_outcome(page, "defaulted")
    expect(page.locator("#column-7")).to_contain_text("Not used: it goes into the target")
    page.get_by_label("Use debt").uncheck()
    choose_method(page, "logistic")
    model = train(page)
    assert (model["target"], model["positive_class"]) == ("defaulted", "true")
    assert model["features"] == ["income", "home", "doubled"]  # The weight gives the outcome away.


def test_bins_are_changed_by_keyboard_and_trained_as_they_were_shown(service, card, open_page):
    page = open_page(f"{service.url}/models/{card['name']}/bins?feature=income")

    def cuts():
        settle(page)
        return page.locator(".cut input:visible").evaluate_all("boxes => boxes.map(box => Number(box.value))")

    first, *others = cuts()
    page.get_by_label("Cut 1", exact=True).press("ArrowDown")
    assert cuts()[0] < first
    expect(page.get_by_label("Cut 1", exact=True)).to_be_focused()
    press(page, "Split bin 1")
    assert len(cuts()) == len(others) + 2
    press(page, "Merge bin 2 with the next")
    assert cuts()[1:] == others
    page.get_by_label("Another cut").fill("25,5")
    page.keyboard.press("Enter")
    assert cuts()[0] == 25.5
    page.get_by_label("Cut 1", exact=True).fill("99")
    expect(page.get_by_role("alert")).to_contain_text("must rise")
    page.get_by_label("Cut 1", exact=True).fill("30")
    settle(page)
    rows, bad = counted(lambda row: row["income"] and float(row["income"]) <= 30)
    assert cells(page, "Bins")[0][2:5] == [str(rows), str(bad), f"{bad / rows:.1%}"]

    page.get_by_label("Feature").select_option(label="band")
    page.get_by_label("Bin of top").select_option(page.get_by_label("Bin of high").input_value())
    settle(page)
    label, *figures = cells(page, "Bins")[-1]
    assert (label.partition(" ")[2], *map(int, figures[:2])) == (
        "high, top",
        *counted(lambda it: float(it["debt"]) >= 0),
    )
    page.get_by_label("Feature").select_option(label="income (changed)")
    settle(page)
    shown, strength = cells(page, "Bins"), page.locator("#strength strong").inner_text()

    press(page, "Train as a new version")
    made = version_shown(page)
    income, band = made["summary"]["characteristics"]
    assert [[it["label"], str(it["points"])] for it in income["bins"]] == [[row[0], row[6]] for row in shown]
    assert f"{income['information_value']:.3f}" == strength
    assert ["high", "top"] in [it.get("levels") for it in band["bins"]]
    assert (made["name"], made["version"], made["threshold"]) == (card["name"], 2, 0.3)


def test_a_policy_is_tried_saved_and_gives_a_case_its_decision_and_reasons(service, card, open_page):
    page = open_page(f"{service.url}/models/{card['name']}/policy")
    first, second = page.get_by_role("group", name="Rule 1"), page.get_by_role("group", name="Rule 2")
    first.get_by_label("Name").fill("LOW")
    first.get_by_label("Condition").fill("incom < 40")
    expect(first.locator(".fault")).to_contain_text("'incom'")
    first.get_by_label("Condition").fill("income < 40")
    first.get_by_label("Reason, for a letter").fill("<b>Income</b> is too low")
    rows, bad = counted(lambda row: row["income"] and float(row["income"]) < 40)
    blanks, _ = counted(lambda row: not row["income"])
    expect(first).to_contain_text(f"Catches {rows} rows ({rows / 600:.1%}), with a bad rate of {bad / rows:.1%}")
    expect(first).to_contain_text(f"cannot be worked out for {blanks} rows")
    second.get_by_label("Name").fill("RISK")
    second.get_by_label("Condition").fill("model.probability > 0.5")
    for feature in card["features"]:
        page.get_by_label(f"Code of {feature}").fill("R1")
    page.get_by_label("Wording for income").fill("Debt is high for the income")
    settle(page)
    rates = page.locator("#rates strong").all_inner_texts()

    press(page, "Save as a new version")
    version = version_shown(page)
    decided = [it["decision"] for it in service.predict(f"{card['name']}@2", ROWS)]
    assert rates == [f"{decided.count(it) / 600:.1%}" for it in ("approve", "refer", "decline")]
    assert version["policy"]["reasons"][0]["features"] == card["features"]

    open_section(page, "Score a case")
    page.locator("#case").get_by_label("income").fill("30")
    page.locator("#case").get_by_label("debt").fill("2")
    press(page, "Score this case")
    expect(page.locator("#answer")).to_contain_text("Declined.")
    expect(page.locator(".reasons li")).to_have_text(["<b>Income</b> is too low LOW", "Debt is high for the income R1"])
    *parts, total = cells(page, "Points")
    (answer,) = service.predict(f"{card['name']}@2", [{"income": 30, "debt": 2}])
    assert sum(int(row[3]) for row in parts) == int(total[3]) == answer["points"]
    assert {row[0]: row[1] for row in parts} == {"income": "30", "band": "top"}


def test_a_small_card_takes_five_actions(service, open_page):
    page = open_page(f"{service.url}/upload")
    page.get_by_label("File", exact=True).set_input_files(
        {"name": "five.csv", "mimeType": "text/csv", "buffer": loans(300, seed=5)}
    )
    press(page, "Upload")
    page.locator("[name=target]").select_option(label="status (2 classes)")
    page.get_by_role("radio", name="A scorecard").check()
    model = train(page)
    assert (model["name"], model["classifier"]["type"], model["positive_class"]) == ("five-status", "scorecard", "bad")
    assert "sex" not in model["features"]
    expect(page.get_by_text("Out of sample: 300 rows")).to_be_visible()


def test_the_columns_to_copy_follow_the_file_to_be_scored(service, card, open_page):
    other = service.upload(b"account,income,debt\nK-1,50,0\nK-2,40,1\n")
    service.upload(loans(20))
    page = open_page(f"{service.url}/models/{card['name']}/score")
    page.locator("[name=dataset]").select_option(other["id"])
    page.get_by_label("Copy account").check()
    press(page, "Score the file")
    assert "K-2" in page.request.get(service.url + page.get_by_role("link", name="CSV").get_attribute("href")).text()


def test_a_stray_value_or_an_identifier_stops_neither_the_screening_nor_a_training_on_all(service, open_page):
    dataset = service.upload(loans(200) + b"\nA-200,2024-12-31,unknown,0.5,own,f,5,good")
    page = open_page(f"{service.url}/datasets/{dataset['id']}")
    pick_outcome(page, "status")
    expect(page.locator("#screening")).to_contain_text("of 201 rows")
    expect(page.locator("#column-2")).to_contain_text("It has 1 stray value")
    press(page, "Tick all")
    choose_method(page, "logistic")
    assert train(page)["features"] == ["debt", "home", "weight"]


def test_on_a_phone_the_columns_are_sorted_and_a_cases_points_fit(service, book, card, open_page):
    page = open_page(f"{service.url}/datasets/{book['id']}", viewport={"width": 300, "height": 700})
    pick_outcome(page, "status")
    page.locator(".stacked").get_by_role("button", name="Missing").click()
    assert cells(page, "Columns")[0][1] == "income"
    page.goto(f"{service.url}/models/{card['name']}#case")
    press(page, "Score this case")
    expect(page.locator("#answer .stacked")).to_be_visible()


def test_a_change_that_is_still_being_drawn_is_trained(service, card, open_page):
    page = open_page(f"{service.url}/models/{card['name']}/bins?feature=income")
    cuts = page.locator(".cut input:visible").count()
    page.locator("[aria-label='Split bin 1'], .commit button").evaluate_all("both => both.forEach(it => it.click())")
    assert len(version_shown(page)["recipe"]["transforms"]["income"]["cuts"]) == cuts + 1
