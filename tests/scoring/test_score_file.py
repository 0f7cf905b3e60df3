"""`oddsmith score` gives, with no service, what a scoring job does."""

import gzip

import polars as pl
import pytest
from click.testing import CliRunner
from polars.testing import assert_frame_equal

from app.cli.score import score
from oddsmith.tabular.readers import columnar, text
from tests.harness import DEFAULT_CSV

POLICY = {"rules": [{"name": "RISK", "when": "model.probability > 0.02", "decision": "decline"}]}


@pytest.fixture(scope="module")
def exported(service, default_dataset, tmp_path_factory):
    name = service.train(default_dataset, policy=POLICY)["name"]
    path = tmp_path_factory.mktemp("score") / "risk.oddsmith"
    path.write_bytes(service.http.get(f"/v1/models/{name}/export").content)
    return name, path


@pytest.fixture(scope="module")
def book():
    """Its accounts are codes, one row is faulty, and its `label` clashes with an answer's."""
    rows = pl.read_csv(DEFAULT_CSV).head(1000).rename({"default": "label"})
    rows = rows.with_columns(account=pl.int_range(1000).cast(pl.String).str.zfill(5))
    return rows.with_columns(student=rows["student"].scatter(700, "Maybe"))


def run(*arguments):
    return CliRunner().invoke(score, list(map(str, arguments)), catch_exceptions=False)


@pytest.fixture(scope="module")
def download(service, exported, book):
    dataset = service.upload(book.write_csv().encode())
    request = {"model": exported[0], "dataset": dataset["id"], "keep": ["account", "label"], "explain": True}
    reply = service.http.get(f"/v1/scorings/{service.run('/v1/scorings', request)['id']}/rows")
    return pl.read_csv(reply.content, schema_overrides={"account": pl.String}, infer_schema_length=None)


@pytest.mark.parametrize("output", ["answers.csv", "answers.parquet"])
@pytest.mark.parametrize("kind", ["csv", "gzip", "semicolons", "parquet"])
def test_the_answers_are_the_services_over_many_blocks(exported, book, download, tmp_path, monkeypatch, kind, output):
    monkeypatch.setattr(text, "BLOCK_CHARACTERS", 15_000)
    monkeypatch.setattr(columnar, "_BATCH_ROWS", 300)
    source, output = tmp_path / "book", tmp_path / output
    if kind == "parquet":
        book.write_parquet(source)
    elif kind == "semicolons":
        source.write_text(book.write_csv(separator=";", decimal_comma=True) + ";;;;\n")
    else:
        source.write_bytes((gzip.compress if kind == "gzip" else bytes)(book.write_csv().encode()))
    done = run(exported[1], source, "--keep", "account", "--keep", "label", "--explain", "-o", output)
    assert done.stderr.splitlines()[:2] == [
        "Scored 999 rows.",
        "Warning: 1 rows could not be scored. The `error` column says why.",
    ]
    written = pl.read_parquet(output).write_csv().encode() if output.suffix == ".parquet" else output.read_bytes()
    assert_frame_equal(pl.read_csv(written, schema=download.schema), download, abs_tol=1e-12, rel_tol=0)
    assert written.decode().splitlines()[0].split(",") == download.columns


@pytest.mark.parametrize(
    ("content", "options", "words"),
    [
        ("student,balance\nNo,1\n", [], "no column 'income'"),
        ("student,balance,income\n", [], "no rows"),
        ("student,balance,income\nNo,1,2\nNo,1\nNo,1,2\n", [], "Line 3 has 2 cells"),
        ("student,balance,income\nNo,1,2\n", ["--keep", "id"], "no column 'id' to keep"),
        ("student,balance,income\nNo,1,2\n", ["--read", "decimal=x"], "--read decimal"),
        ("PK\x03\x04", [], "Only CSV"),
        ("PAR1\x00", [], "cannot be read"),
    ],
)
def test_a_refusal_names_its_cause_and_writes_nothing(exported, tmp_path, content, options, words):
    (tmp_path / "book").write_text(content)
    done = run(exported[1], tmp_path / "book", "-o", tmp_path / "answers.csv", *options)
    assert (done.exit_code > 0, words in done.stderr) == (True, True), done.stderr
    assert not (tmp_path / "answers.csv").exists()


def test_an_input_is_never_overwritten(exported, tmp_path):
    (source := tmp_path / "book").write_text("student,balance,income\nNo,1,2\n")
    assert "overwrite" in run(exported[1], source, "-o", source).stderr
    assert run(exported[1], source).stdout.startswith("row,label,probability,error")
