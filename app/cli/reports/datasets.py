from collections.abc import Iterator

from app.cli.terminal import Json, say, table, warn

_LEVELS_SHOWN = 5
_LINES_SHOWN = 10


def reading(dataset: Json) -> Iterator[str]:
    """How the file was read."""
    found = dataset["reading"]
    parts = [
        found["format"] + (f" in {found['compression']}" if found["compression"] else ""),
        found["member"] and f"file {found['member']!r}",
        found["sheet"] and f"sheet {found['sheet']!r}",
        found["encoding"] and f"encoding {found['encoding']}",
        found["delimiter"] and f"delimiter {found['delimiter']!r}",
        found["decimal"] == "," and "decimal comma",
        found["header_row"] == 0 and "no header",
        found["header_row"] and f"header on line {found['header_row']}",
    ]
    yield f"Read as {', '.join(filter(None, parts))}."
    if count := found["left_out_count"]:
        yield f"Left out {count:,} line{'s' * (count > 1)}:"
        for it in found["left_out"][:_LINES_SHOWN]:
            place = f"line {it['line']}" if it["line"] else "a row"
            yield f"  {place} ({it['reason'].replace('_', ' ')}): {it['text']}"
        if count > _LINES_SHOWN:
            yield f"  `oddsmith datasets {dataset['name']} --json` lists more."


def profile(dataset: Json) -> None:
    say(f"{dataset['name']} ({dataset['id']}): {dataset['rows']:,} rows")
    if dataset["parent"]:
        say(f"They are rows of {dataset['parent']['name']} ({dataset['parent']['id']}).")
    else:
        for line in reading(dataset):
            say(line)
    say("")
    rows = (
        [it["name"], it["type"], _values(it), it["missing"], it["min"], it["mean"], it["max"]]
        for it in dataset["columns"]
    )
    table(["column", "type", "values", "missing", "min", "mean", "max"], rows, left=3)
    warn(dataset)


def _values(column: Json) -> str:
    if column["earliest"]:
        return f"{column['earliest']} to {column['latest']}"
    shown = list(column["levels"] or ())[:_LEVELS_SHOWN]
    more = (column["distinct"] or 0) - len(shown)
    return ", ".join(shown) + (f" and {more:,} more" if shown and more > 0 else "")
