"""Making a dataset of the rows that meet conditions."""

import anyio
from fastapi import Request, Response

from app.routers.infrastructure.common import TheContext
from app.schemas.datasets import Dataset, SubsetRequest
from app.services.registry import datasets
from app.web.entries import typed_words
from app.web.forms import Fields, TheFields, TheSender, picked, validated
from app.web.rendering import redirect, render
from app.web.route import new_page_router
from oddsmith.errors import InvalidError, OddsmithError, quote

router = new_page_router("/datasets/{ref}/subsets")


@router.get("")
def show_subset_form(context: TheContext, request: Request, ref: str) -> Response:
    return render(request, "subset.html", dataset=datasets.get(context, ref))


@router.post("")
async def make_subset(
    context: TheContext, caller: TheSender, request: Request, ref: str, fields: TheFields
) -> Response:
    dataset = await anyio.to_thread.run_sync(datasets.get, context, ref)
    try:
        asked = validated(SubsetRequest, {"name": fields.get("name", ""), "where": _conditions(dataset, fields)})
        subset = await datasets.create_subset(context, caller, dataset.id, asked)
    except OddsmithError as error:
        return render(request, "subset.html", error, dataset=dataset)
    return redirect(f"/datasets/{subset.id}")


def _conditions(dataset: Dataset, fields: Fields) -> list[dict[str, object]]:
    """Read the rows in which a column was chosen. Values stay text, and are read as the column's cells were."""
    conditions: list[dict[str, object]] = []
    for row in (name.removeprefix("column.") for name in fields if name.startswith("column.")):
        column, op = picked(dataset.columns, fields[f"column.{row}"], "column"), fields.get(f"op.{row}")
        text = None if op in ("missing", "present") else fields.get(f"value.{row}")
        if text is None and op not in ("missing", "present"):
            raise InvalidError("no_value", f"Fill in the value to compare {quote(column.name)} with.")
        value = _listed(text) if text and op == "in" else text
        conditions.append({"column": column.name, "op": op, "value": value})
    if not conditions:
        raise InvalidError("no_conditions", "Choose a column for at least one condition.")
    return conditions


def _listed(text: str) -> list[str]:
    """Where semicolons part the values, a comma is part of one."""
    return [part.strip() for part in text.split(";")] if ";" in text else typed_words(text)
