from itertools import takewhile
from typing import Any

from app.cli.terminal import Json, figure, fixed, heading, percent, say, table, warn

_LEAST_P_VALUE = 2e-16


def reference(version: Json) -> str:
    return f"{version['name']}@{version['version']}"


def model(version: Json) -> None:
    settings = {name: value for name, value in version["classifier"].items() if name != "type" and value is not None}
    say(f"{reference(version)}: {version['classifier']['type']} ({figure(settings)}) on {version['rows']:,} rows")
    say(f"{version['target']} ~ {' + '.join(version['features'])}")
    for name, expression in version["derived"].items():
        say(f"Derived: {name} = {expression}")
    for topic in ("purpose", "limitations"):
        if version[topic]:
            say(f"{topic.capitalize()}: {version[topic]}")
    _recipe(version["recipe"])
    decisions(version)
    _choices(version)
    if tuning := version["tuning"]:
        heading(f"Tuning, by {tuning['folds']}-fold cross-validation")
        trials = [[figure(trial["settings"]), trial["value"]] for trial in tuning["trials"]]
        table(["", tuning["metric"]], trials)
        say(f"Chosen: {figure(tuning['chosen'])}")
    _summary(version["summary"])
    warn(version)


def decisions(version: Json) -> None:
    """How a probability is adjusted, and becomes a label, a grade and a decision."""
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
    if policy := version["policy"]:
        _policy(policy)


def standing(version: Json) -> None:
    if version["version"] == version["live_version"]:
        say(f"{reference(version)} is live.")
    elif version["live_version"] is None:
        say(f"No version is live yet. Another admin can make this one live: oddsmith promote {reference(version)}")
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


def _choices(version: Json) -> None:
    """What was tried and what was kept, where the training chose."""
    if tried := version["leaderboard"]:
        heading("Tried, on folds within the training rows")
        table(["type", "auc", "log_loss", ""], map(_tried, tried))
    if candidates := version["selection"]:
        heading(f"Kept {sum(it['kept'] for it in candidates):,} of {len(candidates):,} candidate features")
        table(["feature", "kept", "reason"], ([it["feature"], it["kept"], it["reason"]] for it in candidates), left=3)


def _tried(entry: Json) -> list[object]:
    remark = " ".join(filter(None, [entry["chosen"] and "Chosen.", entry["note"]]))
    return [entry["type"], fixed(entry["auc"]), fixed(entry["log_loss"]), remark]


def _policy(policy: Json) -> None:
    heading("Policy")
    rules = ([it["name"], it["decision"], it["when"]] for it in policy["rules"])
    table(["rule", "decision", "when"], rules, left=3)
    for name, expression in policy["offers"].items():
        say(f"Offer {name} = {expression}")
    for group in policy["reasons"] or ():
        say(f"Reason {group['code']}, for {', '.join(group['features'])}: {group['text']}")


def _summary(summary: Json) -> None:
    """Prints what reads well as a table or a line. --json has the rest, such as covariances."""
    from oddsmith.classifiers import summary_tables  # Only now, to keep `--help` quick.

    for part in summary_tables.tables(summary):
        heading(part.title)
        kinds = [column.kind for column in part.columns]
        rows = ([_cell(value, kind) for value, kind in zip(row, kinds, strict=True)] for row in part.rows)
        table([column.heading for column in part.columns], rows, left=len(list(takewhile("text".__eq__, kinds))))
        if part.note:
            say(part.note)
    say("")
    for title, value in summary_tables.facts(summary).items():
        say(f"{title}: {figure(value)}")


def _cell(value: Any, kind: str) -> object:
    if kind == "p_value" and value is not None:
        return "<2e-16" if value < _LEAST_P_VALUE else f"{value:.3g}"
    return percent(value) if kind == "share" else value
