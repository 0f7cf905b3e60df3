from tests.harness import ROOT
from tests.test_docs import blocks


def test_the_python_page_prints_what_it_shows(service, capsys, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    exec("\n".join(blocks("docs/python.md", "python", service)).replace("app/example", f"{ROOT}/app/example"), {})
    assert capsys.readouterr().out == "".join(blocks("docs/python.md", "text", service))
