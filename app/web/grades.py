"""Grades as they are typed: one to a line, with the name and then the highest probability that it takes."""

from collections.abc import Iterable, Mapping
from typing import Any

from app.web.entries import as_typed, typed_value
from oddsmith.errors import InvalidError, quote


def typed_grades(text: str) -> list[dict[str, object]]:
    grades = []
    for line in filter(str.strip, text.splitlines()):
        name, _, highest = " ".join(line.split()).replace(" %", "%").rpartition(" ")
        if not name:
            raise InvalidError(
                "invalid_grades", f"Grades: {quote(line)} needs a name and its highest probability, as in A 2%."
            )
        grades.append({"name": name.rstrip(":"), "max_probability": typed_value(highest)})
    return grades


def grades_as_typed(grades: Iterable[Mapping[str, Any]]) -> str:
    return "\n".join(f"{grade['name']} {as_typed(grade['max_probability'])}" for grade in grades)
