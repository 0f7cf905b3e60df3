"""The manual's examples are run, and its links followed."""

import json
import re
import subprocess

import pytest

from tests.harness import ROOT, fresh_name

PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted(ROOT.glob("docs/*.md"))]


def blocks(page, language, service):
    text = (ROOT / page).read_text().replace("127.0.0.1:8000", service.url.removeprefix("http://"))
    return re.findall(rf"^```{language}\n(.*?)^```", text, re.MULTILINE | re.DOTALL)


def test_the_readmes_one_command(service):
    (command,) = blocks("README.md", "console", service)
    done = service.command(*command.replace("app/", f"{ROOT}/app/").split()[1:], "--name", fresh_name())
    assert done.returncode == 0, done.stderr
    assert re.search(r"auc +0\.9[45]", done.stdout), done.stdout


def test_the_readmes_four_calls(service):
    ((script,), (shown,)) = (blocks("README.md", language, service) for language in ("bash", "json"))
    calls = script.replace("curl", "curl --fail --silent --noproxy '*'").split("\n\n")
    _, training, evaluation, answer = (subprocess.check_output(call, shell=True, cwd=ROOT) for call in calls)
    assert json.loads(training)["status"] == json.loads(evaluation)["status"] == "succeeded"
    assert json.loads(answer, parse_float=lambda number: round(float(number), 4)) == json.loads(shown)


@pytest.mark.parametrize(
    "page",
    [
        "docs/guide.md",
        "docs/raw-export.md",
        "docs/scorecards.md",
        "docs/sql.md",
        "docs/policies.md",
        "docs/challenger.md",
    ],
)
@pytest.mark.sweep
def test_a_guide_prints_what_it_shows(service, default_model, capsys, page):
    exec("\n".join(blocks(page, "python", service)).replace("default-risk", default_model), {})
    assert capsys.readouterr().out == "".join(blocks(page, "text", service))


def test_the_api_pages_client_prints_what_it_shows(service, default_model, capsys):
    (script,) = blocks("docs/api.md", "python", service)
    exec(script.replace("default-risk", default_model), {})
    assert [capsys.readouterr().out] == blocks("docs/api.md", "text", service)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!http)([^)#]+)", page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []
