"""Signing in and out."""

from typing import Annotated

from fastapi import Query, Request, Response

from app.errors import UnauthenticatedError
from app.routers.infrastructure.common import TheContext
from app.routers.infrastructure.route import COOKIE, Policy
from app.services.access import keys
from app.web.forms import TheFields
from app.web.rendering import redirect, render
from app.web.route import new_page_router, own_path

router = new_page_router()


@router.get("/sign-in")
@Policy(role=None)
def show_sign_in(request: Request, destination: Annotated[str, Query(alias="next")] = "/") -> Response:
    return render(request, "sign_in.html", destination=destination)


@router.post("/sign-in")
@Policy(role=None)
def sign_in(context: TheContext, request: Request, fields: TheFields) -> Response:
    destination = fields.get("next", "/")
    try:
        cookie = keys.sign_in(context, fields.get("key", "").strip())
    except UnauthenticatedError as error:
        return render(request, "sign_in.html", error, destination=destination)
    response = redirect(own_path(destination))
    response.set_cookie(
        COOKIE,
        cookie,
        max_age=int(keys.SIGN_IN_TIME.total_seconds()),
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
    response.delete_cookie(COOKIE)
    return response
