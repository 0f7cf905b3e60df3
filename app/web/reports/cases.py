"""Scoring one case, with its reasons."""

import anyio
from fastapi import Request, Response

from app.routers.infrastructure.common import TheContext
from app.services.previews import cases
from app.services.registry import models
from app.services.serving import dispatch
from app.web.forms import TheFields, picked
from app.web.messages import at_controls
from app.web.rendering import render
from app.web.route import new_page_router
from oddsmith.errors import OddsmithError
from oddsmith.scoring.inputs.features import Feature

router = new_page_router("/models")

_NEW_LEVEL = "(a level not seen in training)"


@router.post("/{ref}/case")
async def score_case(context: TheContext, request: Request, ref: str, fields: TheFields) -> Response:
    """A post, so that a customer's values stay out of addresses and browser histories."""
    model = await anyio.to_thread.run_sync(models.get, context, ref)
    served = await dispatch.served_model(context, model.reference)
    try:
        row = {feature.name: _cell(feature, fields.get(str(place))) for place, feature in enumerate(model.inputs)}
        case = await dispatch.in_child(context, served, cases.explain, row)
    except OddsmithError as error:
        return render(request, "case.html", at_controls(error, lambda fault: fault.column), model=model, fields=fields)
    return render(request, "case.html", model=model, fields=fields, case=case)


def _cell(feature: Feature, text: str | None) -> str | None:
    """A number goes to the model as it was typed. A level is chosen by position, the last being one that is new."""
    return picked([*feature.levels, _NEW_LEVEL], text, f"level of {feature.name}") if feature.levels and text else text
