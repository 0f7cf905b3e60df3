from app.cli.reports.models import reference
from app.cli.terminal import Json, fixed, heading, percent, say, table, warn


def replay(found: Json) -> None:
    sides = {reference(side["model"]): side for side in found["sides"]}
    model, against = (reference(side["model"]) for side in found["sides"])
    say(f"{model} against {against}, on {found['rows']:,} rows")
    heading("Decisions")
    header = [against, model, "rows", "mean probability", "outcomes known", "positives"]
    table(header, map(_swap, found["swaps"]), left=2)
    heading(f"Among the approved, by the probabilities of {model}")
    table(["", "approved", "referred", "expected positives", "expected loss"], map(_side, found["sides"]))
    if rules := [[name, it["name"], it["rows"]] for name, side in sides.items() for it in side["rules"]]:
        heading("Rules")
        table(["version", "rule", "rows"], rules, left=2)
    if segments := [[name, *_segment(it)] for name, side in sides.items() for it in side["segments"] or ()]:
        heading("Segments")
        table(["version", "column", "value", "rows", "approved", "impact ratio"], segments, left=3)
    warn(found)


def _swap(it: Json) -> list[object]:
    return [it["from"], it["to"], it["rows"], fixed(it["mean_probability"]), it["outcomes"], it["positives"]]


def _side(it: Json) -> list[object]:
    rates = percent(it["approval_rate"]), percent(it["referral_rate"])
    by = "" if it["weighted_expected_positives"] is None else "weighted_"
    return [reference(it["model"]), *rates, it[f"{by}expected_positives"], it[f"{by}expected_loss"]]


def _segment(it: Json) -> list[object]:
    return [it["column"], it["value"], it["rows"], percent(it["approval_rate"]), fixed(it["impact_ratio"], 2)]
