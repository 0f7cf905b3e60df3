from app.cli.terminal import Json, figure, fixed, heading, say, table, warn

_STARS = ((0.001, "***"), (0.01, "**"), (0.05, "*"), (0.1, "."))


def reference(version: Json) -> str:
    return f"{version['name']}@{version['version']}"


def model(version: Json) -> None:
    settings = {name: value for name, value in version["classifier"].items() if name != "type" and value is not None}
    say(f"{reference(version)}: {version['classifier']['type']} ({figure(settings)}) on {version['rows']:,} rows")
    say(f"{version['target']} ~ {' + '.join(version['features'])}")
    _recipe(version["recipe"])
    decisions(version)
    if tuning := version["tuning"]:
        heading(f"Tuning, by {tuning['folds']}-fold cross-validation")
        trials = [[figure(trial["settings"]), trial["value"]] for trial in tuning["trials"]]
        table(["", tuning["metric"]], trials)
        say(f"Chosen: {figure(tuning['chosen'])}")
    _summary(version["summary"])
    warn(version)


def decisions(version: Json) -> None:
    """How a probability is adjusted, and becomes a label and a grade."""
    if calibration := version["calibration"]:
        source = f" on {calibration['dataset']}" if calibration["dataset"] else ""
        line = figure({name: calibration[name] for name in ("intercept", "slope")})
        say(f"Calibrated to a positive share of {figure(calibration['rate'])}{source}: {line}.")
    if version["positive_class"] is not None:
        points = version["threshold_points"]
        also = "" if points is None else f", which is under {points:,.1f} points"
        say(f"A row is {version['positive_class']} when its probability is above {figure(version['threshold'])}{also}.")
    if grades := version["grades"]:
        say("Grades: " + ", ".join(f"{it['name']} up to {figure(it['max_probability'])}" for it in grades) + ".")


def standing(version: Json) -> None:
    if version["version"] == version["live_version"]:
        say(f"{reference(version)} is live.")
    else:
        say(f"Version {version['live_version']} is still live. To replace it: oddsmith promote {reference(version)}")


def _recipe(recipe: Json) -> None:
    for feature, steps in recipe.get("transforms", {}).items():
        used = (step if value is True else f"{step} {value}" for step, value in steps.items() if value)
        say(f"Steps on {feature}: {', '.join(used)}.")
    if recipe.get("weight_column"):
        say(f"Rows are weighted by {recipe['weight_column']}.")
    if recipe.get("protected"):
        say(f"Protected, and so no features: {', '.join(recipe['protected'])}.")


def _summary(summary: Json) -> None:
    """Whatever reads well as a table or a line. --json has the rest, such as covariances."""
    if "coefficients" in summary:
        _coefficients(summary["coefficients"], summary["reference_class"])
    if "characteristics" in summary:
        _card(summary["characteristics"])
    if "effects" in summary:
        heading("Each feature's effect on the log-odds")
        header = ["feature", "lowest at", "highest at", "lowest", "highest", "if missing", "importance"]
        table(header, map(_effect, summary["effects"]), left=3)
    if "importances" in summary:
        heading("Importances")
        table(["feature", "importance"], ([it["feature"], fixed(it["importance"])] for it in summary["importances"]))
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
        if name not in ("weights", "reference_class", "factor") and all(
            isinstance(part, str | int | float) for part in parts
        ):
            say(f"{name.replace('_', ' ').capitalize().replace('Aic', 'AIC')}: {figure(value)}")


def _card(characteristics: list[Json]) -> None:
    for feature in characteristics:
        heading(f"{feature['feature']}: information value {fixed(feature['information_value'], 3)}")
        rows = (
            [it["label"], it["rows"], it["positives"], fixed(it["weight_of_evidence"], 3), it["points"]]
            for it in feature["bins"]
        )
        table(["bin", "rows", "positives", "weight of evidence", "points"], rows)


def _effect(effect: Json) -> list[object]:
    points = sorted(effect["points"], key=lambda point: point["log_odds"]) or [{"value": None, "log_odds": None}]
    lowest, highest = points[0], points[-1]
    heights = lowest["log_odds"], highest["log_odds"], effect["missing"], effect["importance"]
    return [effect["feature"], lowest["value"], highest["value"], *(fixed(height, 3) for height in heights)]


def _coefficients(coefficients: list[Json], against: str) -> None:
    for name in dict.fromkeys(row["class"] for row in coefficients):
        heading(f"Log-odds of {name} against {against}")
        rows = (
            [
                row["term"],
                row["estimate"],
                row["std_error"],
                fixed(row["z"], 2),
                *_p_value(row["p_value"]),
                row["odds_ratio"],
            ]
            for row in coefficients
            if row["class"] == name
        )
        table(["", "estimate", "std. error", "z", "Pr(>|z|)", "", "odds ratio"], rows)
    if any(row["p_value"] is not None for row in coefficients):
        say("Significance: " + ", ".join(f"{stars} under {level}" for level, stars in _STARS))


def _p_value(p: float | None) -> tuple[str, str]:
    if p is None:
        return "-", ""
    return "<2e-16" if p < 2e-16 else f"{p:.3g}", next((stars for level, stars in _STARS if p < level), "")
