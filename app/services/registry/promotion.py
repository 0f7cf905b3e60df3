"""What callers would notice when an alias moves from one version to another."""

from collections.abc import Iterator, Mapping
from typing import Any

from oddsmith.errors import Notice, listing, quote

Document = Mapping[str, Any]


def contract_warnings(alias: str, left_version: int, left: Document, reached: Document) -> list[Notice]:
    if not (changes := list(_changes(left, reached))):
        return []
    message = f"Callers of `{alias}` get another contract than version {left_version} gave: {'; '.join(changes)}."
    return [Notice(code="contract_changed", message=message)]


def _changes(left: Document, reached: Document) -> Iterator[str]:
    if left["classes"] != reached["classes"]:
        yield f"the classes were {listing(left['classes'])} and are {listing(reached['classes'])}"
    if left["positive_class"] != reached["positive_class"]:
        was, now = (quote(it["positive_class"]) if it["positive_class"] else "no class" for it in (left, reached))
        yield f"`probability` was that of {was} and is that of {now}"
    old_inputs, new_inputs = ([dict(column)["name"] for column in it["inputs"]] for it in (left, reached))
    if added := [name for name in new_inputs if name not in old_inputs]:
        yield f"rows now need {listing(added)}"
    if removed := [name for name in old_inputs if name not in new_inputs]:
        yield f"{listing(removed)} will be ignored"
    for field in sorted(_optional_fields(left) - _optional_fields(reached)):
        yield f"replies lose `{field}`"


def _optional_fields(version: Document) -> set[str]:
    sources = {
        "points": "characteristics" in version["summary"],
        "grade": version.get("grades"),
        "decision": version.get("policy"),
    }
    return {field for field, source in sources.items() if source}
