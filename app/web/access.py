"""Signing in and out."""

import re
from typing import Annotated

from fastapi import Query, Request, Response
from fastapi.responses import RedirectResponse

from app.routers.infrastructure.common import TheContext
from app.routers.infrastructure.route import COOKIE, Policy
from app.schemas.access import Role
from app.services.access import keys
from app.services.access.callers import ANONYMOUS
from app.services.context import Context
from app.web.forms import SIGN_IN_FIELDS, Fields, TheFields
from app.web.rendering import redirect, render, root_of
from app.web.route import new_page_router, own_path
from oddsmith.errors import ForbiddenError, UnauthenticatedError

router = new_page_router()

_MODEL_DOCS = re.compile(r"/v1/models/[^/]+/docs")


@router.get("/sign-in")
@Policy(role=None)
def show_sign_in(request: Request, destination: Annotated[str, Query(alias="next")] = "/") -> Response:
    return render(request, "sign_in.html", destination=destination, held=None)


@router.post("/sign-in")
@Policy(role=None)
def sign_in(context: TheContext, request: Request, fields: TheFields) -> Response:
    """With `resend`, the other fields are a form whose session had ended, and the browser posts them on."""
    destination, secret = own_path(fields.get("next", "/")), fields.get("key", "").strip()
    held = Fields([it for it in fields.multi_items() if it[0] not in SIGN_IN_FIELDS]) if "resend" in fields else None
    try:
        cookie = _open_session(context, secret, destination)
    except (UnauthenticatedError, ForbiddenError) as error:
        return render(request, "sign_in.html", error, destination=destination, held=held)
    if earlier := request.cookies.get(COOKIE):
        keys.sign_out(context, earlier)
    response = redirect(destination) if held is None else RedirectResponse(destination, 307)
    response.set_cookie(
        COOKIE,
        cookie,
        max_age=int(keys.SIGN_IN_TIME.total_seconds()),
        path=root_of(request) or "/",
        httponly=True,
        samesite="lax",
        secure=request.scope["scheme"] == "https" or request.headers.get("origin", "").startswith("https:"),
    )
    return response


@router.post("/sign-out")
@Policy(role=None)
def sign_out(context: TheContext, request: Request) -> Response:
    if cookie := request.cookies.get(COOKIE):
        keys.sign_out(context, cookie)
    response = redirect("/sign-in")
    response.delete_cookie(COOKIE, path=root_of(request) or "/")
    return response


def _open_session(context: Context, secret: str, destination: str) -> str:
    """A key that can only predict opens nothing but a model's own OpenAPI page."""
    caller = keys.identify(context, secret) if secret else ANONYMOUS
    keys.require_unexpired(caller)
    if not caller.has(Role.ANALYST) and not _MODEL_DOCS.fullmatch(destination):
        raise ForbiddenError(
            "forbidden",
            "That key has the predict role, which cannot use these pages. Sign in with an analyst's or admin's key.",
        )
    return keys.sign_in(context, secret)
