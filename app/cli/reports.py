"""Models, evaluations and comparisons, laid out for reading."""

from app.cli.terminal import Json, figure, heading, say, table, warn

_STARS = ((0.001, "***"), (0.01, "** "), (0.05, "*  "), (0.1, ".  "))
_METRICS = ("auc", "error", "sensitivity", "specificity", "precision", "brier", "log_loss")


def reference(version: Json) -> str:
    return f"{version['name']}@{version['version']}"


def model(version: Json) -> None:
    settings = {name: value for name, value in version["classifier"].items() if name != "type" and value is not None}
    say(f"{reference(version)}: {version['classifier']['type']} ({figure(settings)}) on {version['rows']:,} rows")
    say(f"{version['target']} ~ {' + '.join(version['features'])}")
    if version["positive_class"] is not None:
        say(f"A row is {version['positive_class']} when its probability is above {figure(version['threshold'])}.")
    if tuning := version["tuning"]:
        heading(f"Tuning, by {tuning['folds']}-fold cross-validation")
        trials = [[figure(trial["settings"]), trial["value"]] for trial in tuning["trials"]]
        table(["", tuning["metric"]], trials)
        say(f"Chosen: {figure(tuning['chosen'])}")
    _summary(version["summary"])
    warn(version)


def standing(version: Json) -> None:
    if version["version"] == version["live_version"]:
        say(f"{reference(version)} is live.")
    else:
        say(f"Version {version['live_version']} is still live. To replace it: oddsmith promote {reference(version)}")


def evaluation(found: Json) -> None:
    heading(f"{reference(found['model'])}, {_method(found)}")
    _assessment(found)
    if found["bootstrap"]:
        heading("The bootstrap's error rates")
        table(["", "estimate"], ([name, _fixed(rate)] for name, rate in found["bootstrap"].items()))
    warn(found)


def training(version: Json) -> None:
    if version["training"]:
        heading("On its own training rows, which flatters it")
        _assessment(version["training"])
        warn(version["training"])


def comparison(found: Json) -> None:
    ranking = found["ranking"]
    heading(f"Ranked by {found['metric']}, {_method(found)}")
    names = list(dict.fromkeys([found["metric"], *_METRICS]))
    table(["", *names], ([reference(it["model"]), *(_fixed(it["metrics"][name]) for name in names)] for it in ranking))
    heading("Verdicts")
    for entry in ranking:
        say(f"{reference(entry['model'])}: {entry['verdict']}")
    warn(found)


def _method(found: Json) -> str:
    method = found["method"]
    words = {
        "training": "training rows",
        "test": f"tested on {found['dataset']['name']}",
        "cross_validation": f"{method.get('folds') or 10}-fold cross-validation",
    }.get(method["type"], method["type"].replace("_", "-"))
    if method.get("fold_column"):
        words = f"cross-validation by {method['fold_column']}"
    return f"{words}, {found['rows']:,} rows"


def _assessment(found: Json) -> None:
    metrics, intervals, classes = found["metrics"], found["intervals"], found["classes"]
    rows = ([name, *map(_fixed, [metrics[name], *(intervals.get(name) or [None, None])])] for name in _METRICS)
    table(["", "estimate", "2.5%", "97.5%"], rows)
    if found["averaging"]:
        say("Figures that concern one class are averaged over the classes.")
    heading("Actual (rows) against predicted (columns)")
    table(["", *classes], ([actual, *(found["confusion"][actual][name] for name in classes)] for actual in classes))


def _summary(summary: Json) -> None:
    """Whatever reads well as a table or a line. --json has the rest, such as covariances."""
    if "coefficients" in summary:
        _coefficients(summary["coefficients"], summary["reference_class"])
    tables = {
        "Class means": summary.get("means"),
        "Linear discriminants": {
            f"LD{number}": found["coefficients"] for number, found in enumerate(summary.get("discriminants", []), 1)
        },
        "Weights": {"weight": summary["weights"]} if summary.get("weights") else None,
    }
    for title, columns in tables.items():
        if columns:
            heading(title)
            terms = next(iter(columns.values()))
            table(["", *columns], ([term, *(column[term] for column in columns.values())] for term in terms))
    say("")
    for name, value in summary.items():
        parts = value.values() if isinstance(value, dict) else [value]
        if name not in ("weights", "reference_class") and all(isinstance(part, str | int | float) for part in parts):
            say(f"{name.replace('_', ' ').capitalize().replace('Aic', 'AIC')}: {figure(value)}")


def _coefficients(coefficients: list[Json], against: str) -> None:
    for name in dict.fromkeys(row["class"] for row in coefficients):
        heading(f"Log-odds of {name} against {against}")
        rows = (
            [
                row["term"],
                row["estimate"],
                row["std_error"],
                _fixed(row["z"], 2),
                _p_value(row["p_value"]),
                row["odds_ratio"],
            ]
            for row in coefficients
            if row["class"] == name
        )
        table(["", "estimate", "std. error", "z", "Pr(>|z|)    ", "odds ratio"], rows)
    if any(row["p_value"] is not None for row in coefficients):
        say("Significance: " + ", ".join(f"{stars.strip()} under {level}" for level, stars in _STARS))


def _p_value(p: float | None) -> str:
    if p is None:
        return "-    "
    stars = next((stars for level, stars in _STARS if p < level), "   ")
    return f"{'<2e-16' if p < 2e-16 else format(p, '.3g')} {stars}"


def _fixed(value: float | None, places: int = 4) -> str | None:
    return None if value is None else f"{value:.{places}f}"
