"""The downloaded report, printed by Chromium and read back from the PDF."""

import subprocess

import numpy as np
import polars as pl
import pytest

from tests.web.support import Page

pytestmark = pytest.mark.external


@pytest.fixture(scope="module")
def wide(service):
    """Long names without spaces, as exports have them, and enough features to fill several pages."""
    random = np.random.default_rng(0)
    numbers = {f"months_since_most_recent_revolving_delinquency_{j:02}": random.normal(size=3000) for j in range(24)}
    purpose = random.choice(["debt_consolidation_or_credit_card_refinancing", "radio/television/appliances"], 3000)
    is_bad = random.logistic(size=3000) < sum(numbers.values()) * 0.6 - 1
    frame = pl.DataFrame(numbers | {"purpose_as_stated_on_the_application": purpose, "default": is_bad * 1})
    return service.upload(frame.write_csv(float_precision=3).encode())


@pytest.fixture
def printed(service, wide, browser, program, tmp_path):
    def print_report(classifier):
        """Returns the file, and the text of each printed page with its spaces removed."""
        model = service.train(wide, classifier={"type": classifier}, validate={"type": "holdout"})
        response = service.http.get(f"/models/{model['name']}/report.html")
        with browser.new_page() as page:
            page.set_content(response.text)
            page.pdf(path=tmp_path / "report.pdf", prefer_css_page_size=True)
        command = [program("pdftotext"), "-raw", tmp_path / "report.pdf", "-"]
        text = subprocess.run(command, check=True, capture_output=True, text=True).stdout
        return model, Page(response), [squeezed(sheet) for sheet in text.split("\f")]

    return print_report


def squeezed(text):
    return "".join(text.split())


def test_every_row_of_every_table_is_printed_whole(printed):
    _, file, sheets = printed("logistic")
    assert {"Std. error", "p-value"} <= set(file.tables["Log-odds of 1 against 0"][0])
    rows = [squeezed("".join(row)) for table in file.tables.values() for row in table]
    assert [row for row in rows if not any(row in sheet for sheet in sheets)] == []


def test_no_feature_of_a_card_and_no_plot_is_split_across_pages(printed):
    model, _, sheets = printed("scorecard")
    for it in model["summary"]["characteristics"]:
        (sheet,) = (sheet for sheet in sheets if f"{it['feature']}informationvalue" in sheet)
        rest = sheet.partition(f"{it['feature']}informationvalue")[2].partition("informationvalue")[0]
        assert all(squeezed(each["label"]) in rest for each in it["bins"])
    (first_of_the_plots,) = (sheet for sheet in sheets if "Thebins" in sheet)
    assert "Therowsineachbin" in first_of_the_plots
