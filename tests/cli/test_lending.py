"""A lender's work from the terminal: awkward files, cards, validation, and a live model's log."""

import csv
import gzip
import json
import sqlite3

import numpy as np
import polars as pl
import pytest

from app.cli import parsing
from tests.cli.support import complaint, output, words_after
from tests.embedded import run_command
from tests.harness import eventually, fresh_name

ROWS = 2000


@pytest.fixture(scope="module")
def loans():
    chance = np.random.default_rng(0)
    debt, region = chance.gamma(2, 1, ROWS).round(2), chance.choice(["north", "south", "west"], ROWS)
    bad = chance.random(ROWS) < 1 / (1 + np.exp(3 - debt * 0.7 - (region == "west")))
    frame = {
        "application": [f"a/{number}" for number in range(ROWS)],
        "opened": np.datetime64("2020-01-01") + chance.integers(0, 366, ROWS),
        "debt": np.select([np.arange(ROWS) % 20 == 0, np.arange(ROWS) % 20 == 1], [np.nan, -7], debt),
        "region": region,
        "sex": chance.choice(["f", "m"], ROWS),
        "branch": chance.integers(1, 5, ROWS),
        "weight": np.where(bad, 1, 3),
        "bad": bad.astype(int),
    }
    return pl.DataFrame(frame, nan_to_null=True)


@pytest.fixture(scope="module")
def file(loans, tmp_path_factory):
    loans.write_csv(path := tmp_path_factory.mktemp("loans") / f"{fresh_name()}.csv")
    return path


@pytest.fixture(scope="module")
def card(service, file):
    """The name of a graded scorecard, and what its training printed."""
    flags = "-t bad -c scorecard -x branch -x weight --protected sex --grades A=0.1,B=0.3 --grades C=1 --folds 3"
    steps = "--transform debt:special=-7 --transform debt:cuts=1,3"
    return file.stem, output(service, "train", file, *flags.split(), *steps.split())


def as_json(service, *arguments):
    return json.loads(output(service, *arguments, "--json"))


def test_upload_and_train_show_what_was_read(service, tmp_path):
    lines = ["Loans", "x;z;y", *(f"{n % 7},5;{n % 5 or -9};{n % 2}" for n in range(60)), "a;b;c;d", "1,5;2;1"]
    (file := tmp_path / f"{fresh_name()}.csv.gz").write_bytes(gzip.compress("\n".join(lines).encode()))
    assert "63" in complaint(service, "upload", file)
    reading = ["--read", "skip_bad_lines=true", "--read", "extra_missing_values=-9"]
    shown = output(service, "upload", file, "-n", name := fresh_name(), *reading)
    trained = run_command(service, "train", file, "-t", "y", "-c", "logistic", "--folds", 0, *reading)
    for text in (shown, trained.stderr, output(service, "datasets", name)):
        assert "Read as csv in gzip, encoding ascii, delimiter ';', decimal comma, header on line 2." in text
        assert "line 63 (bad line): a;b;c;d" in text
    assert words_after("z", shown)[:2] == ["numeric", "12"]


def test_a_subset_has_the_rows_that_meet_every_condition(service, loans, file):
    where = ["-w", "opened>=2020-07-01", "-w", "region in north, west", "-w", "debt present", "-w", "branch != 2"]
    expected = loans.drop_nulls().filter(
        pl.col("opened").dt.month() > 6, pl.col("region") != "south", pl.col("branch") != 2
    )
    assert f": {len(expected)} rows\nThey are rows of {file.stem}" in output(service, "subset", file, "-n", "x", *where)


def test_a_columns_name_may_look_like_a_condition():
    columns = [{"name": "days"}, {"name": "days in arrears > 30"}]
    assert parsing.condition("days in arrears > 30 = yes", columns) == {
        "column": "days in arrears > 30",
        "op": "=",
        "value": "yes",
    }


def test_a_step_may_be_a_group_or_an_empty_list():
    found = parsing.transforms(None, None, ["a:groups=1, x", "a:groups=y", "b:special=", "b:log"])
    assert found == {"a": {"groups": [["1", "x"], ["y"]]}, "b": {"special": [], "log": True}}


def test_flags_reach_the_recipe(service, file):
    flags = "-c logistic -t bad -x branch --missing indicate --unseen average --weight-column weight"
    flags += " --protected sex --folds 0"
    steps = ["debt:special=-7", "debt:clip=.01,.99", "debt:log", "debt:spline=3", "region:pool=0.01"]
    made = as_json(service, "train", file, "-n", fresh_name(), *flags.split(), *(f"--transform={it}" for it in steps))
    recipe = made["model"]["recipe"]
    assert [recipe[name] for name in ("features", "missing", "unseen")] == [["debt", "region"], "indicate", "average"]
    assert recipe["transforms"]["debt"].items() >= {"special": [-7], "clip": [0.01, 0.99], "log": True}.items()
    assert (recipe["weight_column"], made["evaluation"]) == ("weight", None)


def test_the_printed_card_is_the_exported_one_and_training_was_one_job(service, card):
    name, shown = card
    bins = list(csv.DictReader(output(service, "export", name, "--card").splitlines()))
    (missing,) = (row for row in bins if "missing" in row.values())
    assert words_after("missing", shown)[::4] == ["100", missing["points"]]
    assert "Grades: A up to 0.1, B up to 0.3, C up to 1." in shown
    assert sum(int(words_after(grade, shown.partition("Jeffreys")[2])[0].replace(",", "")) for grade in "ABC") == ROWS
    assert "By sex" in shown
    assert name in output(service, "jobs")
    assert [job["kind"] for job in as_json(service, "jobs") if job["models"] == [name]] == ["training"]


def test_out_of_time_and_by_segment(service, loans, file, card):
    name, _ = card
    later = loans.filter(pl.col("opened").dt.month() > 6)
    flags = ["--date-column", "opened", "--from", "2020-07-01"]
    shown = output(service, "evaluate", name, *flags, "--by", "opened:quarter", "--by", "region")
    assert f"out of time, from 2020-07-01 by opened, {len(later):,} rows" in shown
    west = later.filter(region="west")
    assert words_after("west", shown)[:2] == [str(len(west)), str(west["bad"].sum())]
    assert int(words_after("2020-Q3", shown)[0]) + int(words_after("2020-Q4", shown)[0]) == len(later)

    rival = fresh_name()
    trained = output(service, "train", name, "-n", rival, "-t", "bad", "-c", "additive", "-f", "region", *flags)
    assert words_after("region", trained)[1] == "west"
    assert "out of time" in trained
    compared = output(service, "compare", name, rival, "--metric", "brier", "--by", "sex", *flags)
    assert "Difference in brier from the best" in compared
    assert f"{rival}@1 by sex" in compared


def test_from_an_approval_rate_to_a_calibrated_version(service, loans, file):
    name = fresh_name()
    flags = "-t bad -c logistic -f debt --missing indicate --folds 3"
    output(service, "train", file, "-n", name, *flags.split())
    shown = output(service, "threshold", name, "--approval-rate", 0.8)
    assert float(words_after("approval", shown)[1]) == pytest.approx(0.8, abs=0.02)
    derived = as_json(service, *shown.partition("To keep it: oddsmith")[2].split(), "--grades", "A=1", "--promote")
    assert derived["threshold"] == pytest.approx(float(words_after("threshold", shown)[0]), abs=1e-4)
    assert "Calibrated to a positive share of 0.02:" in output(service, "calibrate", name, "--base-rate", 0.02)
    compared = run_command(service, "compare", f"{name}@2", f"{name}@3", "--folds", 2)
    observed, expected, *_ = map(float, words_after(f"{name}@3", compared.stdout.partition("Calibration")[2]))
    assert (observed, expected) == pytest.approx((loans["bad"].mean(), 0.02), abs=0.015)
    assert f"Warning on {name}@3" in compared.stderr
    calibration = as_json(service, "calibrate", f"{name}@3", file, "-m", "logistic")["calibration"]
    assert (calibration["rate"], calibration["slope"]) == pytest.approx((loans["bad"].mean(), 1), abs=1e-4)


def test_a_promotion_that_changes_what_callers_get_warns(service, file):
    name = fresh_name()
    for positive in "10":
        flags = f"-t bad -c lda -f region --folds 0 --positive-class {positive}"
        output(service, "train", file, "-n", name, *flags.split())
    assert "`probability` was that of '1'" in run_command(service, "promote", f"{name}@2").stderr


def test_a_promotion_that_takes_fields_out_of_replies_warns(service, file):
    common = ["train", file, "-n", name := fresh_name(), "-t", "bad", "-f", "debt", "--folds", 0]
    output(service, *common, "-c", "scorecard", "--grades", "A=1")
    warning = run_command(service, *common, "-c", "logistic", "--promote").stderr
    assert "replies lose `grade`; replies lose `points`" in warning
    assert "replies lose" not in run_command(service, "promote", f"{name}@1").stderr


def test_screening_puts_the_strongest_first(service, file):
    shown = output(service, "screen", file, "-t", "bad", "--date-column", "opened", "--bins", "region")
    assert shown.index("weight") < shown.index("debt") < shown.index("region") < shown.index("branch")
    assert ("possible_leak" in words_after("weight", shown), "sensitive" in words_after("sex", shown)) == (True, True)
    assert words_after("west", shown)
    assert "By period" in shown


def test_one_command_goes_from_a_file_to_a_validated_model(service, file):
    done = run_command(service, "train", file, "--target", "bad", "-n", fresh_name(), "--folds", 2)
    assert (words_after("weight", done.stdout)[0], words_after("debt", done.stdout)[0]) == ("no", "yes")
    assert "Chosen." in done.stdout
    assert 0.65 < float(words_after("auc", done.stdout)[0]) < 0.85
    assert len(set(lines := done.stderr.splitlines())) == len(lines)


def test_building_flags_reach_the_request(service, file):
    flags = "-t bad -x weight --form scorecard --max-features 2 --keep branch --find-ratios 1 --holdout 0.3 --no-refit"
    texts = ["--derive", "large = debt >= 2", "--purpose", "Applications", "--limitations", "Only 2020"]
    made = as_json(service, "train", file, "-n", name := fresh_name(), *flags.split(), *texts)
    recipe = made["model"]["recipe"]
    assert (recipe["select"], recipe["find_ratios"]) == ({"max_features": 2, "keep": ["branch"]}, 1)
    assert (recipe["classifier"]["form"], recipe["derive"]) == ("scorecard", {"large": "debt >= 2"})
    assert made["model"]["rows"] + made["evaluation"]["rows"] == ROWS
    assert "Purpose: Applications\nLimitations: Only 2020" in output(service, "summary", name)


def test_a_policy_from_a_file_is_served_and_replayed(service, loans, file, tmp_path):
    rule = {"name": "WEST", "when": "region = 'west'", "decision": "decline", "text": "Außerhalb"}
    (tmp_path / "policy.json").write_text(json.dumps({"rules": [rule | {"decision": "refer"}]}))
    toml = "[[rules]]\n" + "".join(f'{key} = "{value}"\n' for key, value in rule.items())
    (tmp_path / "policy.toml").write_text(toml, encoding="utf-8-sig")
    flags = ["-n", name := fresh_name(), *["-t", "bad", "-c", "logistic", "-f", "debt", "--folds", "0", "--policy"]]
    output(service, "train", file, *flags, tmp_path / "policy.json")
    derived = output(service, "derive", name, "--policy", tmp_path / "policy.toml")
    assert words_after("WEST", derived) == ["decline", "region", "=", "'west'"]
    west = loans["region"] == "west"
    answers = csv.DictReader(output(service, "predict", f"{name}@2", file).splitlines())
    assert [row["decision"] == "decline" for row in answers] == list(west)
    shown = output(service, "replay", f"{name}@2", file, "--amount", "branch", "--by", "sex")
    assert words_after("refer", shown)[:2] == ["decline", str(west.sum())]
    assert "impact ratio" in shown

    output(service, "log", "start", name, "--id-column", "application", "--keep", "sex")
    output(service, "predict", f"{name}@2", file)
    entry = output(service, "log", "show", name, loans.filter(west)["application"][0])
    assert ("decline" in entry, "Außerhalb" in entry, words_after("sex", entry)[0] in "fm") == (True, True, True)
    assert f"on {ROWS:,} rows" in output(service, "replay", f"{name}@2")
    assert as_json(service, "derive", f"{name}@2", "--policy", "{}")["policy"] is None


def test_exported_sql_gives_the_points_that_predict_does(service, loans, file, card):
    name, _ = card
    database = sqlite3.connect(":memory:")
    database.execute('CREATE TABLE "our book" (debt REAL, region TEXT)')
    database.executemany('INSERT INTO "our book" VALUES (?, ?)', loans.select("debt", "region").rows())
    query = output(service, "export", name, "--sql", "sqlite", "--table", "our book")
    database.row_factory = sqlite3.Row
    answers = csv.DictReader(output(service, "predict", name, file).splitlines())
    assert [row["points"] for row in database.execute(query)] == [int(row["points"]) for row in answers]


def test_from_the_log_through_outcomes_to_monitoring(service, loans, file, tmp_path):
    name = fresh_name()
    output(service, "train", file, "-n", name, "-t", "bad", "-c", "logistic", "-f", "region", "--folds", 0)
    assert "not being recorded" in output(service, "log", "show", name)
    assert "kept for 90 days" in output(
        service, "log", "start", name, "--id-column", "application", "--retention-days", 90
    )
    output(service, "predict", name, file)
    eventually(lambda: as_json(service, "log", "show", name)["rows"] == ROWS)
    loans.head(500).select("application", "bad").write_csv(known := tmp_path / "known.csv")
    assert output(service, "outcomes", name, known) == "500 outcomes match a logged decision.\n"
    assert words_after("region", output(service, "log", "show", name, "a/7")) == [loans["region"][7]]

    period = output(service, "monitor", name).splitlines()[1].split()
    assert (period[1], period[5], period[7]) == ("2,000", "25%", f"{loans['bad'].head(500).mean():.4f}")
    shorter = ["log", "start", name, "--id-column", "application", "--retention-days", 1e-9]
    assert "--confirm" in complaint(service, *shorter)
    assert "So does the dataset known" in output(service, "log", "erase", name, "a/7")
    assert "a/7" in complaint(service, "log", "show", name, "a/7")
    output(service, "log", "stop", name)
    assert ": 1,999 rows" in output(service, "snapshot", name, "-n", fresh_name(), "--from", "2020-01-01")
    output(service, *shorter, "--confirm")


def test_monitoring_and_drift_of_a_file(service, loans, card, tmp_path):
    name, _ = card
    loans.filter(region="west").write_csv(west := tmp_path / "west.csv")
    shown = output(service, "monitor", name, west, "--date-column", "opened", "--period", "quarter")
    assert ["2020-Q4", "region", "drifted"] in [line.split()[:3] for line in shown.splitlines()]
    assert words_after("region", output(service, "drift", name, west))[0] == "drifted"
