"""The bin editor: a card's bins are changed, seen at once, and trained as a new version.

The form holds the edits so far as JSON, and the controls of one feature, with what they held when they were drawn.
"""

from typing import Any

import anyio
from fastapi import Request, Response
from pydantic import BaseModel, Json

from app.routers.infrastructure.common import TheContext
from app.schemas.models import ModelVersion, TrainingRequest
from app.services.context import Context
from app.services.previews import bins
from app.services.registry import models, training
from app.web.entries import typed_value, without_percent
from app.web.forms import NO_FIELDS, Fields, TheFields, TheSender, picked, typed_rows, validated
from app.web.jobs import watch
from app.web.rendering import render
from app.web.route import new_page_router
from app.web.training.again import request_like
from app.web.training.deriving import columns_read
from oddsmith.errors import InvalidError, OddsmithError, quote
from oddsmith.scoring.transforms.steps.pool import OTHER

router = new_page_router("/models/{ref}/bins")

Steps = dict[str, Any]

_OUSTS = {"groups": "pool", "cuts": "spline"}


class _State(BaseModel):
    edits: Json[dict[str, Steps]] = {}
    drawn: Json[Steps] = {}


@router.get("")
async def show_bins(context: TheContext, request: Request, ref: str, feature: str | None = None) -> Response:
    card = await _card(context, ref)
    return await _page(context, request, card, {}, feature if feature in card.features else card.features[0])


@router.post("/preview")
async def preview_bins(context: TheContext, request: Request, ref: str, fields: TheFields) -> Response:
    card = await _card(context, ref)
    edited, wanted = (picked(card.features, fields.get(it), "feature") for it in ("edited", "feature"))
    try:
        edits = _edits(fields, edited, is_done=wanted != edited)
        typed = fields if wanted == edited and "do" not in fields else NO_FIELDS
        return await _page(context, request, card, edits, wanted, typed)
    except InvalidError as error:
        return await _page(context, request, card, validated(_State, fields).edits, edited, fields, error)


@router.post("")
async def train_bins(context: TheContext, caller: TheSender, request: Request, ref: str, fields: TheFields) -> Response:
    card = await _card(context, ref)
    edited = picked(card.features, fields.get("edited"), "feature")
    try:
        if not (edits := _edits(fields, edited, is_done=True)):
            raise InvalidError("no_change", "No bin has been changed, so no version was made.")
        return watch(
            await anyio.to_thread.run_sync(lambda: training.start(context, caller, _request(context, card, edits)))
        )
    except OddsmithError as error:
        return await _page(context, request, card, validated(_State, fields).edits, edited, fields, error)


async def _card(context: Context, ref: str) -> ModelVersion:
    version = await anyio.to_thread.run_sync(models.get, context, ref)
    if not version.summary.get("characteristics"):
        raise InvalidError("not_a_scorecard", f"{version.reference} has no bins: it is not a card with features.")
    if version.dataset is None:
        raise InvalidError("no_training_rows", f"{version.reference} was imported, so has no rows to be fitted on.")
    return version


def _edits(fields: Fields, feature: str, *, is_done: bool) -> dict[str, Steps]:
    """Add to the earlier edits whatever has been typed, chosen or pressed since the feature was drawn.

    Once the user is done with the feature, a cut that was typed but not yet added counts too.
    """
    unpressed = "add" if is_done and "new_cut" in fields else ""
    state, (deed, _, subject) = validated(_State, fields), fields.get("do", unpressed).partition(" ")
    if deed == "reset":
        return {name: steps for name, steps in state.edits.items() if name != feature}
    steps = _groups(fields) if "group" in fields else _cuts(fields, deed, subject)
    changed = {step: value for step, value in steps.items() if value != state.drawn.get(step)}
    changed |= {ousted: None for step, ousted in _OUSTS.items() if step in changed}
    return state.edits | {feature: state.edits.get(feature, {}) | changed} if changed else state.edits


def _groups(fields: Fields) -> Steps:
    groups: dict[str, list[object]] = {}
    for level, group in zip(fields.getlist("level"), fields.getlist("group"), strict=False):
        groups.setdefault(group, []).append(typed_value(level))
    return {"groups": [groups[group] for group in sorted(groups, key=lambda number: number.zfill(4))]}


def _cuts(fields: Fields, deed: str = "", subject: str = "") -> Steps:
    """`subject` is the row of a cut to drop, a number to add, or both for a move."""
    row, _, number = subject.partition(">")
    typed = {at: it.get("value", "") for at, it in typed_rows(fields, "cut").items() if at != row}
    if deed == "add":
        number = fields.get("new_cut", "")
    cuts = [_number(text) for text in typed.values()] + ([_number(number)] if number or deed == "add" else [])
    return {"cuts": sorted(set(cuts)) if deed else cuts, "monotone": fields.get("monotone")}


def _number(text: str) -> float:
    if isinstance(value := typed_value(without_percent(text)), bool) or not isinstance(value, int | float):
        raise InvalidError("invalid_cut", f"{quote(text)} is not a number." if text else "Fill in the cut.")
    return value


def _request(context: Context, card: ModelVersion, edits: dict[str, Steps]) -> TrainingRequest:
    """Ask for this very card again, with the edits: the same features and settings, and no search for others."""
    assert card.dataset is not None, "`_card` refuses an imported one"
    asked = request_like(context, card)
    derive = card.derived | asked["derive"]
    read, earlier = {*columns_read(derive), *card.input_names}, asked["transforms"]
    transforms = {name: {"special": steps["special"]} for name, steps in earlier.items() if name in read}
    asked |= {
        "dataset": card.dataset.id,
        "classifier": card.classifier,
        "features": card.features,
        "derive": derive,
        "threshold": card.threshold,
        "categorical": [name for name in asked["categorical"] if name in read or name in card.features],
        "transforms": transforms | {name: earlier.get(name, {}) | edits.get(name, {}) for name in card.features},
    } | dict.fromkeys(["select", "find_ratios", "tune", "exclude"])
    return validated(TrainingRequest, {name: value for name, value in asked.items() if value is not None})


async def _page(
    context: Context,
    request: Request,
    card: ModelVersion,
    edits: dict[str, Steps],
    feature: str,
    typed: Fields = NO_FIELDS,
    error: OddsmithError | None = None,
) -> Response:
    """The controls hold what was `typed`, if anything, since a number must not be rewritten while it is being typed."""
    recipe = (await anyio.to_thread.run_sync(_request, context, card, edits)).recipe()
    found = await context.helpers.run(bins.preview, context, card, recipe, feature)
    its_bins = found.characteristic["bins"]
    drawn: Steps
    if found.levels:
        places = {level: place for place, it in enumerate(its_bins) for level in it.get("levels", ())}
        grouped = {it.name: places.get(it.name, places.get(OTHER, 0)) for it in found.levels}
        drawn = {"groups": [[name for name in grouped if grouped[name] == at] for at in sorted(set(grouped.values()))]}
    else:
        cuts = [it["upper"] for it in its_bins if it.get("upper") is not None]
        drawn = {"cuts": cuts, "monotone": recipe.transform_of(feature).monotone}
        if typed and not error and _cuts(typed)["cuts"] != drawn["cuts"]:
            typed = NO_FIELDS  # A new direction has moved the cuts.
    before = next(it for it in card.summary["characteristics"] if it["feature"] == feature)
    values = {"model": card, "feature": feature, "edits": edits, "drawn": drawn, "found": found, "before": before}
    return render(request, "bins.html", error, typed=typed, **values)
