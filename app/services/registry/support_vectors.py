"""Listing the training rows that hold up an SVM's boundary."""

import anyio

from app.schemas.common import Page, Paging
from app.schemas.models import ModelVersion, SupportVector
from app.services.access import audit
from app.services.context import Context
from app.services.records import slice_of
from app.services.registry import datasets, loading, models
from oddsmith.errors import InvalidError


async def page(context: Context, reference: str, paging: Paging) -> Page[SupportVector]:
    version = await anyio.to_thread.run_sync(models.get, context, reference)
    audit.note_read(version.name, "support_vectors")
    return await context.helpers.run(_page, context, version, paging)


def _page(context: Context, version: ModelVersion, paging: Paging) -> Page[SupportVector]:
    model = loading.resolve(context, version.reference).model
    support = model.fitted.support_vectors()
    if support is None or model.support_rows is None:
        raise InvalidError(
            "no_support_vectors",
            f"Only an svm has support vectors, and {version.reference} is {model.classifier.type}.",
        )
    part, following = slice_of(paging, len(model.support_rows))
    rows = model.support_rows[part].tolist()
    values = [None] * len(rows)
    if version.dataset:
        names = [column.name for column in model.fit_inputs]
        values = datasets.open_table(context, version.dataset.id, names).cells(names)[rows].to_dicts()
    items = [
        SupportVector.model_validate({"row": row, "class": model.classes[j], "alpha": alpha, "values": cells})
        for row, j, alpha, cells in zip(rows, support.classes[part], support.alphas[part], values, strict=True)
    ]
    return Page(items=items, next=following)
