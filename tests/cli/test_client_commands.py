"""The client commands, run as a user runs them."""

import csv
import json
import os
import pty
import signal
import socket
import subprocess
import sys
from contextlib import suppress

import pytest
from sklearn.datasets import load_iris

from app.cli import main
from tests.cli.support import complaint, output, words_after
from tests.embedded import embedded, run_command
from tests.harness import DEFAULT_CSV, ODDSMITH, STUDENT, environment, eventually, fresh_name, ok

NEW = "id,student,balance,income\na,Yes,1500,40000\nb,No,2500,10000\n"
READ = "Read as csv, encoding ascii, delimiter ',', header on line 1.\n"


def on_a_terminal(service, *arguments):
    near, far = pty.openpty()
    env = environment(url=service.url) | {"TERM": "xterm"}
    with subprocess.Popen([ODDSMITH, *map(str, arguments)], env=env, stdout=far, stderr=far) as process:
        os.close(far)
        shown = b""
        with suppress(OSError):
            while chunk := os.read(near, 4096):
                shown += chunk
    os.close(near)
    assert process.returncode == 0, shown
    return shown.decode()


@pytest.fixture
def write(tmp_path):
    def written(text, suffix=".csv"):
        (path := tmp_path / (fresh_name() + suffix)).write_text(text)
        return path

    return written


def test_help_imports_nothing_heavy():
    script = f"""
import sys
from app.cli import main
for command in {[[], *([name] for name in main.commands)]}:
    main([*command, "--help"], standalone_mode=False)
print(*sys.modules, file=sys.stderr)
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True)
    assert "--target" in done.stdout
    heavy = {"scipy", "sklearn", "polars", "matplotlib", "fastapi", "sqlalchemy", "httpx", "rich"}
    assert heavy.isdisjoint(done.stderr.split())


def test_train_prints_rs_coefficient_table_and_cross_validated_metrics(service):
    done = run_command(service, "train", DEFAULT_CSV, "--target", "default", "--name", fresh_name(), "-c", "logistic")
    assert words_after("student[Yes]", done.stdout)[:4] == ["-0.6468", "0.2363", "-2.738", "0.00619"]
    assert words_after("AIC:", done.stdout) == ["1,579.5"]
    assert "10-fold cross-validation" in done.stdout
    assert float(words_after("auc", done.stdout)[0]) == pytest.approx(0.949, abs=0.002)
    assert float(words_after("gini", done.stdout)[0]) == pytest.approx(0.898, abs=0.004)
    assert words_after("ks", done.stdout)
    assert done.stderr == "Uploaded 10,000 rows as the dataset Default.\n" + READ


def test_flags_reach_the_recipe(service, default_dataset):
    flags = (
        "-t default -c logistic -f balance -f student --tune ridge=.5,2 --expand 2 --missing impute --no-standardize "
    )
    flags += "--positive-class No --threshold 0 --seed 3 --folds 3 --json"
    made = json.loads(output(service, "train", default_dataset["name"], "-n", fresh_name(), *flags.split()))
    expected = {"features": ["balance", "student"], "expand": {"degree": 2}, "missing": "impute", "standardize": False}
    expected |= {"positive_class": "No", "threshold": 0, "seed": 3}
    assert made["model"]["recipe"].items() >= expected.items()
    assert made["model"]["recipe"]["tune"]["grid"] == {"ridge": [0.5, 2]}
    assert (made["evaluation"]["method"]["folds"], made["evaluation"]["method"]["seed"]) == (3, 3)


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.sweep
def test_every_classifier_can_be_summarised(service, write, classes):
    iris = load_iris()
    file = write(
        "a,b,y\n"
        + "".join(f"{x[0]},{x[1]},c{y}\n" for x, y in zip(iris.data, iris.target, strict=True) if y >= 3 - classes)
    )
    assert ("averaged" in output(service, "train", file, "-t", "y", "-c", "lda", "--folds", 0)) == (classes > 2)
    for kind in json.loads(output(service, "classifiers", "--json")):
        if classes > 2 and kind["type"] in ("additive", "blend", "scorecard"):
            continue
        positive = "c2" if classes == 2 else None
        name = service.train({"id": file.stem}, "y", classifier={"type": kind["type"]}, positive_class=positive)["name"]
        assert output(service, "summary", name).startswith(
            f"{name}@1: {'' if kind['type'] == 'auto' else kind['type']}"
        )


def test_train_twice_from_a_file_then_compare_and_promote(service, write):
    file = write(DEFAULT_CSV.read_text())
    name = file.stem
    output(service, "train", file, "-t", "default", "-c", "lda", "-f", "income", "--folds", 0)
    second = output(service, "train", file, "-t", "default", "-c", "lda", "--set", "shrinkage=0.1", "--folds", 0)
    assert "shrinkage 0.1" in second
    assert f"oddsmith promote {name}@2" in second
    ranking = output(service, "compare", f"{name}@1", f"{name}@2", "--folds", 3)
    assert ranking.index(f"{name}@2") < ranking.index(f"{name}@1")
    output(service, "promote", f"{name}@latest")
    assert words_after(f"{name}@2", output(service, "models", name))[:2] == ["live", "lda"]
    assert words_after(name, output(service, "datasets"))[-2:] == ["10,000", "4"]
    assert "comparison" in output(service, "jobs")
    output(service, "train", file, "-t", "default", "-c", "lda", "--read", "missing_values=0", "--folds", 0)
    assert "different datasets" in complaint(service, "compare", f"{name}@2", f"{name}@3")


def test_evaluate_on_a_file_and_by_bootstrap(service, default_model):
    assert words_after("Yes", output(service, "evaluate", default_model, "--test", DEFAULT_CSV)) == ["228", "105"]
    bootstrap = output(service, "evaluate", default_model, "-m", "bootstrap", "--samples", 3)
    assert words_after("apparent", bootstrap) == ["0.0268"]


def test_predict_answers_a_file_or_a_pipe_and_stores_nothing(service, default_model, write):
    file = write(NEW)
    answer = output(service, "predict", default_model, file)
    rows = list(csv.DictReader(answer.splitlines()))
    assert [row["label"] for row in rows] == ["No", "Yes"]
    assert float(rows[0]["probability"]) == pytest.approx(0.0578819, abs=1e-7)
    assert service.http.get(f"/v1/datasets/{file.stem}").status_code == 404
    piped = subprocess.check_output(
        [ODDSMITH, "predict", default_model, "-"], input=NEW, text=True, env=environment(url=service.url)
    )
    assert piped == answer
    assert "\nYes,0.057" in output(service, "predict", default_model, file, "--threshold", 0.01)


def test_predict_takes_a_job_for_more(service, default_model, write):
    best = output(service, "predict", default_model, write(NEW), "--keep", "id", "--top", 1, "--explain")
    assert [(row["id"], row["reason_1"]) for row in csv.DictReader(best.splitlines())] == [("b", "balance")]
    assert ",No,0.057" in output(service, "predict", default_model, write(json.dumps([STUDENT]), ".json"))


def test_faulty_lines_are_listed_and_the_output_file_is_left_alone(service, default_model, write):
    earlier = write("earlier")
    message = complaint(service, "predict", default_model, write(NEW + "c,Maybe,1,2\nd,No,much,2\n"), "-o", earlier)
    assert "line 4, student: 'Maybe'" in message
    assert "line 5, balance: 'much'" in message
    assert earlier.read_text() == "earlier"


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("train {data} -t defualt", "Did you mean 'default'?"),
        ("train acounts.csv -t default", "no file 'acounts.csv'"),
        ("train {data} -t default --set k", "NAME=VALUE"),
        ("train {data} -t default -c logistic --set ridge=nan", "ridge"),
        ("train {data} -t default --set ridge=1", "--classifier"),
        ("train {data} -t default --derive a=1 --derive a=2", "given twice"),
        ("train {data} -t default --folds 3 --holdout 0.2", "Give one of"),
        ("derive {model} --policy absent.toml", "No such file"),
        ("derive {model} --policy {{", "line 1"),
        ("train {data} -t default -n {name} --folds 5000", "--folds 0"),
        ("evaluate {model} --threshold nan", "from 0 to 1"),
        ("evaluate {model} --samples 5", "--samples does not apply"),
        ("evaluate {model} --test {data} --folds 3", "takes the place"),
        ("train {data} -t \udcff", "terminal's encoding"),
        ("train {data} -t default --transform balance:splin=4", "The steps are special"),
        ("train {data} -t default --transform balance:spline", "COLUMN:STEP=VALUE"),
        ("train {data} -t default --transform student:log", "student"),
        ("train {data} -t default --grades A=0.5", "must end at 1"),
        ("train {data} -t default --from 2020-01-01", "go together"),
        ("evaluate {model} --date-column opened", "needs both"),
        ("calibrate {model}", "either DATA"),
        ("derive {model}", "--threshold, --grades"),
        ("threshold {model} --approval-rate 0.8 --evaluation absent", "no evaluation 'absent'"),
        ("subset {data} -n {name} -w balanse>1", "The columns are 'default', 'student'"),
        ("export {model} --table t", "--sql"),
        ("monitor {model} {data}", "needs --date-column"),
        ("outcomes {model} {data}", "`oddsmith log start`"),
        ("summary absent", "`oddsmith models` lists them"),
        ("compare {model}", "two models"),
        ("promote {model}", "which version"),
        ("promote {model}@9", "no version"),
        ("summary ..", "no model named '..'"),
        ("export {model} -o {name}/absent/file", "No such file"),
    ],
)
def test_a_mistake_is_explained(service, default_dataset, default_model, arguments, cause):
    filled = arguments.format(data=default_dataset["name"], model=default_model, name=fresh_name())
    assert cause in complaint(service, *filled.split())


def test_a_failed_job_gives_the_services_message(service, write):
    message = complaint(
        service,
        "train",
        write("x,z,y\n" + "".join(f"{n % 7},{n % 2 * (n % 5)},c{n % 2}\n" for n in range(40))),
        "-t",
        "y",
        "-c",
        "qda",
    )
    (failed,) = ok(service.http.get("/v1/jobs", params={"status": "failed", "limit": 1}))["items"]
    assert failed["error"]["detail"] in message


def test_a_wrong_address_is_explained(service):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        assert "oddsmith serve" in complaint(service, "models", url=f"http://127.0.0.1:{deaf.getsockname()[1]}")
    assert "should look like" in complaint(service, "models", url=service.url.removeprefix("http://"))


def test_a_terminal_gets_progress_bars_and_no_escapes_from_the_data(service, write):
    steer = "\x1b]0;title\x07[red]"
    rows = [{"x": n % 7, f"z{steer}": n % 5, "y": f"{steer}{n % 2}"} for n in range(60)]
    file = write(json.dumps(rows), ".json")
    shown = on_a_terminal(service, "train", file, "-t", "y", "-c", "logistic") + on_a_terminal(
        service, "predict", file.stem, file
    )
    assert "Training" in shown
    assert "\x1b]" not in shown
    assert r"\x1b]0;title\x07[red]" in shown


def test_ctrl_c_cancels_the_job_and_a_key_comes_from_the_environment(tmp_path):
    with embedded(tmp_path / "store", job_worker=False) as idle:
        command = [ODDSMITH, "train", DEFAULT_CSV, "-t", "default"]
        with subprocess.Popen(
            command,
            env=environment(url=idle.url),
            stderr=subprocess.PIPE,
            text=True,
            # A shell starts background work, such as a test run, with this signal ignored.
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        ) as process:
            eventually(lambda: ok(idle.http.get("/v1/jobs"))["items"])
            process.send_signal(signal.SIGINT)
            assert "cancelled" in process.communicate(timeout=60)[1]
        assert process.returncode == 130
        key = output(idle, "keys", "create", "ann", "--role", "analyst").strip()
        assert "ODDSMITH_API_KEY" in complaint(idle, "jobs")
        assert [job["status"] for job in json.loads(output(idle, "jobs", "--json", api_key=key))] == ["cancelled"]
