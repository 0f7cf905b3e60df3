from collections.abc import Collection

from app.cli.terminal import Json, fixed, heading, percent, say, table, warn


def screening(found: Json, binned: Collection[str]) -> None:
    def row(it: Json) -> list[object]:
        remarks = [*it["flags"], *(f"like {name}" for name in it["similar_to"])]
        return [it["name"], fixed(it["information_value"], 3), fixed(it["auc"], 3), len(it["bins"]), ", ".join(remarks)]

    say(f"{found['target']} is {found['positive_class']} in {found['positives']:,} of {found['rows']:,} rows.")
    say("")
    table(["column", "information value", "auc", "bins", ""], map(row, found["columns"]))
    if notes := [f"{it['name']}: {note}" for it in found["columns"] for note in it["notes"]]:
        heading("Flags")
        for note in notes:
            say(note)
    for column in found["columns"]:
        if column["name"] in binned:
            heading(column["name"])
            table(["bin", "rows", "positives", "bad rate", "weight of evidence"], map(_bin, column["bins"]))
    if periods := found["periods"]:
        heading("By period")
        table(["period", "rows", "positives"], ([it["period"], it["rows"], it["positives"]] for it in periods))
    warn(found)


def _bin(it: Json) -> list[object]:
    return [it["label"], it["rows"], it["positives"], percent(it["positive_rate"]), fixed(it["weight_of_evidence"], 3)]
