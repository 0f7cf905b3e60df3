"""Swagger UI, for the service's OpenAPI document and for each model's."""

import json
from contextlib import suppress
from html import escape
from pathlib import Path
from string import Template

from fastapi import Request
from fastapi.responses import HTMLResponse
from starlette.routing import Mount
from starlette.staticfiles import StaticFiles

from app.routers.infrastructure.route import COOKIE, Policy, identify, new_router
from app.services.access.callers import ANONYMOUS
from oddsmith.errors import UnauthenticatedError

router = new_router("Operations")

ASSETS = Mount("/static-offline-docs", StaticFiles(packages=[("fastapi_offline", "static")]))
_PAGE = Template(Path(__file__).with_suffix(".html").read_text())
_OPTIONS = {"validatorUrl": None, "defaultModelsExpandDepth": 0, "deepLinking": True, "showCommonExtensions": True}


@router.get("/docs", include_in_schema=False)
@Policy(role=None)
async def show_docs(request: Request) -> HTMLResponse:
    if COOKIE in request.cookies:
        with suppress(UnauthenticatedError):
            request.scope["caller"] = await identify(request.scope)
    return swagger_page(request, "/openapi.json", "Oddsmith's API")


def swagger_page(request: Request, document_path: str, title: str, **options: object) -> HTMLResponse:
    """A browser that is signed in sends its cookie with every try, so the page says so in place of asking for a key."""
    prefix, caller = request.scope["context"].settings.path_prefix, request.scope.get("caller", ANONYMOUS)
    signed_in = ""
    if COOKIE in request.cookies and caller.name != ANONYMOUS.name:
        signed_in = (
            f"You are signed in as {caller.name} ({caller.role}), and requests from this page are made in that name. "
            "To try another key, sign out first."
        )
    page = _PAGE.substitute(
        title=escape(title),
        assets=prefix + ASSETS.path,
        signed_in=escape(signed_in),
        options=json.dumps(_OPTIONS | options | {"url": prefix + document_path}).replace("<", "\\u003c"),
    )
    return HTMLResponse(
        page, headers={"Cache-Control": "no-store", "Content-Security-Policy": "frame-ancestors 'none'"}
    )
