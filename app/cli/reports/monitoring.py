from app.cli.reports.models import reference
from app.cli.terminal import Json, figure, fixed, heading, moment, say, table, warn

_ANSWER_FIELDS = ("threshold", "points", "grade", "decision", "caller")


def log(settings: Json) -> None:
    if settings["recording"]:
        kept = f"for {settings['retention_days']:g} days" if settings["retention_days"] else "for ever"
        say(f"Decisions of {settings['model']} are recorded by {settings['id_column']}, and kept {kept}.")
    else:
        say(f"Decisions of {settings['model']} are not being recorded.")
    say(f"The log holds {settings['rows']:,} rows and {settings['outcomes']:,} outcomes.")
    if settings["keep"]:
        say(f"It also keeps {', '.join(settings['keep'])}.")
    if settings["made_up_ids"]:
        say(f"{settings['made_up_ids']:,} rows came without {settings['id_column']}, so their ids were made up.")


def decisions(entries: list[Json]) -> None:
    def row(it: Json) -> list[object]:
        answer = [it["label"], it["outcome"], fixed(it["probability"]), *(it[name] for name in extras)]
        return [moment(it["predicted_at"]), reference(it["model"]), *answer]

    extras = [name for name in _ANSWER_FIELDS if any(it[name] is not None for it in entries)]
    table(["asked", "version", "label", "outcome", "probability", *extras], map(row, entries), left=4)
    newest = entries[0]
    if newest["rules"]:
        say(f"Rules that were true or blank: {', '.join(newest['rules'])}.")
    if newest["offers"]:
        say(f"Offers: {figure(newest['offers'])}.")
    for reason in newest["reasons"] or ():
        say(f"Reason {reason['code']}: {reason['text']}")
    heading("The newest row, as it was sent")
    table(
        ["column", "value"], ([name, "" if it is None else str(it)] for name, it in entries[0]["row"].items()), left=2
    )


def holders(found: Json) -> None:
    for dataset in found["datasets"]:
        say(f"So does the dataset {dataset['name']} ({dataset['id']}), in its column {dataset['column']}.")
    for name in found["logs"]:
        say(f"So does the log of {name}.")


def outcomes(counts: Json) -> None:
    say(f"{counts['matched']:,} outcomes match a logged decision.")
    if counts["unmatched"]:
        say(f"{counts['unmatched']:,} match none yet, and are kept for when one comes.")
    if counts["erased"]:
        say(f"{counts['erased']:,} are of erased ids, and were not stored.")
    if counts["skipped"]:
        say(f"{counts['skipped']:,} rows have no outcome, and were skipped.")


def report(found: Json) -> None:
    def row(period: Json) -> list[object]:
        figures = [period[name] for name in ("expected", "observed")] + [(period["metrics"] or {}).get("auc")]
        score = period["score"] or {}
        scores = [score.get("status"), fixed(score.get("psi")), fixed(period["mean_probability"])]
        known = f"{period['outcome_share']:.0%}"
        return [period["period"], period["rows"], *scores, known, *map(fixed, figures)]

    header = ["period", "rows", "score", "psi", "mean probability", "outcomes known", "expected", "observed", "auc"]
    table(header, map(row, found["periods"]))
    if found["positive_class"] is None:
        heading("By class")
        rates = (
            [period["period"], name, *(fixed(it[rate]) for rate in ("mean_probability", "expected", "observed"))]
            for period in found["periods"]
            for name, it in period["classes"].items()
        )
        table(["period", "class", "mean probability", "expected", "observed"], rates, left=2)
    moved = [
        [period["period"], feature["name"], feature["status"], fixed(feature["psi"])]
        for period in found["periods"]
        for feature in period["features"]
        if feature["status"] != "stable"
    ]
    if moved:
        heading("Features that have moved")
        table(["period", "feature", "status", "psi"], moved, left=3)
    else:
        say("Every feature is stable in every period.")
    warn(found)


def drift(found: Json) -> None:
    verdict = f"the score is {found['score']['status']}, PSI {fixed(found['score']['psi'])}"
    say(f"{reference(found['model'])} on {found['rows']:,} rows: {verdict}.")
    say("")
    rows = ([it["name"], it["status"], fixed(it["psi"]), it["missing"], it["unseen"]] for it in found["features"])
    table(["feature", "status", "psi", "missing", "unseen"], rows, left=2)
    warn(found)
