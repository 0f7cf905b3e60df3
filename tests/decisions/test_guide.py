from tests.test_docs import blocks


def test_the_challenger_guide_prints_what_it_shows(service, capsys):
    exec("\n".join(blocks("docs/challenger.md", "python", service)), {})
    assert capsys.readouterr().out == "".join(blocks("docs/challenger.md", "text", service))
