"""The shipped alert rules, run by Prometheus's own tool."""

import json
import re
import subprocess

from tests.harness import ROOT, ok

RULES = ROOT / "deploy" / "alerts.yml"
# For each alert: a series, with a value each minute, while all is well and while the alert must fire.
SYMPTOMS = {
    "OddsmithDown": ('up{job="oddsmith"}', "1x120", "0x120"),
    "OddsmithDatabaseDown": ("oddsmith_database_up", "1x120", "0x120"),
    "OddsmithRecordingFails": ('oddsmith_failed_recordings_total{code="not_recorded"}', "3x120", "0x118 1 1"),
    "OddsmithDiskLow": ("oddsmith_disk_free_bytes", "90000000000x120", "1000000x120"),
    "OddsmithDiskFilling": ("oddsmith_disk_free_bytes", "90000000000x120", "90000000000-100000000x120"),
    "OddsmithServerErrors": ('oddsmith_requests_total{status="503"}', "0x120", "0+5x120"),
    "OddsmithJobsNotRunning": ("oddsmith_queue_depth", "0x120", "2x120"),
}
ALWAYS = {'oddsmith_requests_total{status="200"}': "0+100x120", "oddsmith_jobs_running": "0x120"}


def case(series, firing):
    samples = [{"labels": f'{{alertname="{name}"}}', "value": 1} for name in firing]
    query = 'count by (alertname) (ALERTS{alertstate="firing"})'
    return {
        "interval": "1m",
        "input_series": [{"series": name, "values": values} for name, values in (ALWAYS | series).items()],
        "promql_expr_test": [{"expr": query, "eval_time": "2h", "exp_samples": samples}],
    }


def test_each_alert_fires_on_its_own_symptom_and_none_when_all_is_well(program, tmp_path):
    assert re.findall(r"alert: (\w+)", RULES.read_text()) == list(SYMPTOMS)
    well = {series: values for series, values, _ in SYMPTOMS.values()}
    cases = [case(well, []), *(case(well | {series: ill}, [name]) for name, (series, _, ill) in SYMPTOMS.items())]
    (tmp_path / "cases.yml").write_text(json.dumps({"rule_files": [str(RULES)], "tests": cases}))
    for arguments in (["check", "rules", RULES], ["test", "rules", tmp_path / "cases.yml"]):
        done = subprocess.run([program("promtool"), *arguments], capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr


def test_the_service_has_every_metric_that_the_rules_read(service):
    ok(service.http.get("/health"))
    exposed = set(re.findall(r"^(oddsmith_\w+)", service.http.get("/metrics").text, re.MULTILINE))
    assert set(re.findall(r"oddsmith_\w+", RULES.read_text())) <= exposed
