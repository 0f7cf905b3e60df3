import json

from tests.browsers import installed
from tests.harness import fresh_name, ok
from tests.web.firefox import firefox
from tests.web.support import loans

ENTER = "\ue007"


def test_from_signing_in_and_uploading_to_a_new_threshold(keyed, tmp_path):
    name, key = fresh_name(), {"authorization": f"Bearer {keyed.keys['analyst']}"}
    (file := tmp_path / "loans.csv").write_bytes(loans())
    (profile := tmp_path / "profile").mkdir()
    with firefox(installed("firefox-esr"), profile) as tab:

        def expect(words):
            tab.until(f"document.querySelector('main').innerText.includes({json.dumps(words)})")

        tab.open(keyed.url + "/upload")
        tab.type("[name=key]", keyed.keys["analyst"] + ENTER)
        tab.choose_file("[name=file]", file)
        tab.click("main button")
        tab.type("[name=target]", "status")
        expect("Information value")
        tab.click("[aria-label='Use weight']")
        tab.click("#method summary")
        tab.type("[name=classifier]", "Score")
        tab.type("[name=name]", name + ENTER)

        expect("Out of sample: 600 rows")
        tab.until("[...document.images].filter(it => it.offsetParent && it.naturalWidth).length === 2")
        tab.click(".contents [href='#case']")
        tab.type("#case [name='0']", "35,5" + ENTER)
        expect("probability that status is bad")
        tab.click(".contents [href='#threshold']")
        tab.type("[name=threshold]", ".137")
        expect("Answer bad above 0.137")
        tab.click("#threshold button")
        expect("version 2")
        assert tab.errors == []
    model = ok(keyed.http.get(f"/v1/models/{name}@2", headers=key))
    assert (model["classifier"]["type"], model["threshold"], model["positive_class"]) == ("scorecard", 0.137, "bad")
