from itertools import groupby
from operator import itemgetter

from app.cli.reports.models import reference
from app.cli.terminal import Json, fixed, heading, say, table, warn

_AT_A_THRESHOLD = ("error", "sensitivity", "specificity", "precision")
_METRICS = ("auc", "gini", "ks", *_AT_A_THRESHOLD, "brier", "log_loss")


def evaluation(found: Json) -> None:
    heading(f"{reference(found['model'])}, {method(found)}")
    _usage(found["usage"])
    _assessment(found)
    _calibration([found])
    if found["grades"]:
        _grades(found["grades"])
    _segments(found["segments"])
    if found["bootstrap"]:
        heading("The bootstrap's error rates")
        table(["", "estimate"], ([name, fixed(rate)] for name, rate in found["bootstrap"].items()))
    warn(found)


def training(version: Json) -> None:
    if version["training"]:
        heading("On its own training rows, which flatters it")
        _assessment(version["training"])
        warn(version["training"])


def comparison(found: Json) -> None:
    ranking = found["ranking"]
    heading(f"Ranked by {found['metric']}, {method(found)}")
    _usage(found["usage"])
    names = list(dict.fromkeys([found["metric"], *_METRICS]))
    table(["", *names], ([reference(it["model"]), *(fixed(it["metrics"][name]) for name in names)] for it in ranking))
    if gaps := [it for it in ranking if it["difference"]]:
        heading(f"Difference in {found['metric']} from the best")
        rows = (
            [reference(it["model"]), *_with_interval(it["difference"]["estimate"], it["difference"]["interval"])]
            for it in gaps
        )
        table(["", "estimate", "2.5%", "97.5%"], rows)
    _calibration(ranking)
    for entry in ranking:
        _segments(entry["segments"], f"{reference(entry['model'])} by")
    heading("Verdicts")
    for entry in ranking:
        say(f"{reference(entry['model'])}: {entry['verdict']}")
    for entry in ranking:
        warn(entry, reference(entry["model"]))
    warn(found)


def choice(found: Json) -> None:
    names = ("threshold", "approval_rate", "approved_positive_rate", "cost", "cost_per_row")
    figures = {name: found[name] for name in names} | {name: found["metrics"][name] for name in _AT_A_THRESHOLD}
    table(["", "value"], ([name.replace("_", " "), value] for name, value in figures.items() if value is not None))
    _confusion(found["confusion"])
    warn(found)


def method(found: Json) -> str:
    how = found["method"]
    words = {
        "training": "training rows",
        "test": f"tested on {found['dataset']['name']}",
        "out_of_time": f"out of time, from {how.get('from')} by {how.get('date_column')}",
        "cross_validation": f"{how.get('folds') or 10}-fold cross-validation",
    }.get(how["type"], how["type"].replace("_", "-"))
    if how.get("fold_column"):
        words = f"cross-validation by {how['fold_column']}"
    return f"{words}, {found['rows']:,} rows"


def _assessment(found: Json) -> None:
    metrics, intervals = found["metrics"], found["intervals"]
    rows = ([name, *_with_interval(metrics[name], intervals.get(name))] for name in _METRICS)
    table(["", "estimate", "2.5%", "97.5%"], rows)
    if found["effective_rows"]:
        say(f"The figures are weighted, and the rows count as {found['effective_rows']:,.0f}. Counts of rows are not.")
    if found["averaging"]:
        say("Figures that concern one class are averaged over the classes.")
    _confusion(found["confusion"])


def _confusion(counts: Json) -> None:
    heading("Actual (rows) against predicted (columns)")
    table(["", *counts], ([actual, *(counts[actual][name] for name in counts)] for actual in counts))


def _usage(usage: Json | None) -> None:
    for part in usage["left_out"] if usage else ():
        say(f"Left out {part['rows']:,} rows: {part['reason']}")


def _calibration(estimates: list[Json]) -> None:
    if tested := [it for it in estimates if it["calibration"]]:
        heading("Calibration")
        header = ["", *(name.replace("_", "-") for name in tested[0]["calibration"])]
        table(header, ([reference(it["model"]), *it["calibration"].values()] for it in tested))


def _grades(grades: list[Json]) -> None:
    def row(it: Json) -> list[object]:
        rates = fixed(it["mean_probability"]), *_with_interval(it["observed"], it["observed_interval"])
        return [it["name"], it["rows"], it["positives"], *rates, it["binomial_p"], it["jeffreys_p"]]

    heading("Grades")
    header = ["grade", "rows", "positives", "expected", "observed", "2.5%", "97.5%", "binomial p", "Jeffreys p"]
    table(header, map(row, grades))
    _reasons(grades)


def _segments(segments: list[Json] | None, title: str = "By") -> None:
    def row(it: Json) -> list[object]:
        rates = (fixed(it[name]) for name in ("mean_probability", "observed", "approval_rate", "impact_ratio"))
        auc = _with_interval((it["metrics"] or {}).get("auc"), (it["intervals"] or {}).get("auc"))
        return [it["value"], it["rows"], it["positives"], *rates, *auc, it["finding"] or ""]

    header = ["", "rows", "positives", "expected", "observed", "approved", "impact ratio", "auc", "2.5%", "97.5%"]
    for column, group in groupby(segments or (), itemgetter("column")):
        members = list(group)
        heading(f"{title} {column}")
        table([*header, ""], map(row, members))
        _reasons(members)


def _reasons(entries: list[Json]) -> None:
    """Why some of their figures are blank."""
    for reason in dict.fromkeys(it["reason"] for it in entries if it["reason"]):
        say(reason)


def _with_interval(estimate: float | None, interval: list[float] | None) -> list[str | None]:
    return [fixed(value) for value in (estimate, *(interval or (None, None)))]
