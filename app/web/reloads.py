"""A refused form leaves the browser at the address that it was posted to. Opening that leads back to its page."""

from collections.abc import Sequence
from urllib.parse import quote

from fastapi import APIRouter, Request, Response
from fastapi.routing import APIRoute

from app.routers.infrastructure.route import Policy
from app.web.rendering import redirect
from app.web.route import new_page_router, own_path


def router_for(pages: Sequence[APIRouter]) -> APIRouter:
    routes = [route for page in pages for route in page.routes if isinstance(route, APIRoute)]
    shown = {route.path for route in routes if "GET" in (route.methods or ())}
    router = new_page_router()
    for path in sorted({route.path for route in routes} - shown):
        router.get(path)(_to_its_page)
    return router


@Policy(role=None)
def _to_its_page(request: Request) -> Response:
    page = quote(request.scope["path"].rpartition("/")[0], safe="/@")
    return redirect(own_path(f"{page}?{request.url.query}".rstrip("?")))
