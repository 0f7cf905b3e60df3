"""The policy page: rules are written, tried at once on the training dataset, and saved as a new version."""

from typing import Any

import anyio
from fastapi import Request, Response

from app.routers.infrastructure.common import TheContext
from app.schemas.models import ModelVersion, ThresholdRequest
from app.services.context import Context
from app.services.previews import policies
from app.services.registry import models, versions
from app.web.forms import Fields, TheFields, TheSender, row_fields, typed_rows, validated
from app.web.rendering import redirect, render
from app.web.route import new_page_router
from oddsmith.errors import InvalidError, OddsmithError, quote
from oddsmith.scoring.policy import Policy

router = new_page_router("/models/{ref}/policy")


@router.get("")
async def show_policy(context: TheContext, request: Request, ref: str) -> Response:
    model = await anyio.to_thread.run_sync(models.get, context, ref)
    return await _page(context, request, model, _fields_of(model))


@router.post("/preview")
async def preview_policy(context: TheContext, request: Request, ref: str, fields: TheFields) -> Response:
    """`remove` names a row to take out, such as `rule.2`."""
    model, removed = await anyio.to_thread.run_sync(models.get, context, ref), fields.get("remove")
    kept = Fields([it for it in fields.multi_items() if it[0].rpartition(".")[0] != removed])
    return await _page(context, request, model, kept)


@router.post("")
async def save_policy(
    context: TheContext, caller: TheSender, request: Request, ref: str, fields: TheFields
) -> Response:
    model = await anyio.to_thread.run_sync(models.get, context, ref)
    try:
        policy = _policy(model, fields)
        if policy == model.policy or (policy.is_empty and model.policy is None):
            cause = "This is the version's policy already." if model.policy else "Write at least one rule or offer."
            raise InvalidError("no_change", f"{cause} No version was made.")
        made = await versions.derive(context, caller, model.reference, ThresholdRequest(policy=policy))
    except OddsmithError as error:
        return await _page(context, request, model, fields, error)
    return redirect(f"/models/{made.reference}#history")


async def _page(
    context: Context, request: Request, model: ModelVersion, fields: Fields, error: OddsmithError | None = None
) -> Response:
    """A fault in one rule or offer is shown beside it, and any other above the figures."""
    found, faults, fault = None, {}, None
    try:
        found = await context.helpers.run(policies.preview, context, model, _policy(model, fields))
    except InvalidError as refusal:
        if refusal.code == "invalid_expression":
            faults = {it.column: it.message for it in refusal.faults}
        fault = refusal.detail
    rows = {group: _written(fields, group) for group in ("rule", "offer", "column")}
    values = {"model": model, "fields": fields, "rows": rows, "wordings": _wordings(fields)}
    return render(request, "policy.html", error, found=found, fault=fault, faults=faults, **values)


def _policy(model: ModelVersion, fields: Fields) -> Policy:
    rules, offers, columns = (list(_written(fields, group).values()) for group in ("rule", "offer", "column"))
    if any(not it.keys() >= {"name", "when"} for it in rules):
        raise InvalidError("invalid_policy", "Give each rule a name and a condition.")
    if any(len(it) < 2 for it in offers) or len({it["name"] for it in offers}) < len(offers):
        raise InvalidError("invalid_policy", "Give each offer a name of its own and an expression.")
    written = {
        "rules": rules,
        "offers": {it["name"]: it["expression"] for it in offers},
        "reasons": _reasons(model, fields),
        "columns": {it["name"]: it.get("type") for it in columns},
    }
    return validated(Policy, written)


def _written(fields: Fields, group: str) -> dict[str, dict[str, str]]:
    """Give the rows in which something was typed. A list always has a choice, even in the spare row."""
    return {row: it for row, it in typed_rows(fields, group).items() if it.keys() - {"decision", "type"}}


def _reasons(model: ModelVersion, fields: Fields) -> list[dict[str, Any]] | None:
    """Group the features by their codes. One with no code is a reason of its own, under its name."""
    if not (typed := typed_rows(fields, "reason")):
        return None
    groups: dict[str, dict[str, Any]] = {}
    for position, feature in enumerate(model.features):
        row = typed.get(str(position), {})
        code = row.get("code", feature)
        group = groups.setdefault(code, {"code": code, "features": []})
        group["features"].append(feature)
        if "text" in row and group.setdefault("text", row["text"]) != row["text"]:
            raise InvalidError("invalid_policy", f"The reason {quote(code)} is worded in two ways. Clear one of them.")
    return [{"text": ", ".join(group["features"])} | group for group in groups.values()]


def _wordings(fields: Fields) -> dict[str, str]:
    return {it["code"]: it["text"] for it in typed_rows(fields, "reason").values() if len(it) == 2}


def _fields_of(model: ModelVersion) -> Fields:
    """Fill in the form. A reason's wording stands beside the first of its features only."""
    policy = model.policy or Policy()
    fields = row_fields("rule", [rule.model_dump(exclude_none=True) for rule in policy.rules])
    fields += row_fields("offer", [{"name": name, "expression": text} for name, text in policy.offers.items()])
    fields += row_fields("column", [{"name": name, "type": kind} for name, kind in policy.columns.items()])
    for group in policy.reasons or ():
        positions = [position for position, name in enumerate(model.features) if name in group.features]
        fields += [(f"reason.{position}.code", group.code) for position in positions]
        fields += [(f"reason.{position}.text", group.text) for position in positions[:1]]
    return Fields(fields)
