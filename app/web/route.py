"""What every page goes through, beyond the API's own `Route`: no cross-site posts, and errors as pages."""

import re
from urllib.parse import quote, urlencode

from fastapi import APIRouter, Request, Response
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException

from app.errors import ForbiddenError, NotFoundError, OddsmithError, UnauthenticatedError, UnreadableError
from app.routers.infrastructure.problems import no_such_route
from app.routers.infrastructure.route import Handler, Route
from app.schemas.problems import invalid_fields
from app.web.rendering import redirect, render

_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:; "
    "connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    # With `no-referrer`, a browser would post our own forms with `Origin: null`.
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-store",
}
# Browsers read `//host` and `/\host` as another site, and drop tabs and line ends before they look.
_OWN_PATH = re.compile(r"/(?!/)[\w/@.%?=&+-]*", re.ASCII)


class PageRoute(Route):
    def get_route_handler(self) -> Handler:
        handle = super().get_route_handler()

        async def as_page(request: Request) -> Response:
            try:
                _refuse_cross_site_post(request)
                response = await handle(request)
            except UnauthenticatedError:
                response = _to_sign_in(request)
            except OddsmithError as error:
                response = _error_page(request, error)
            except RequestValidationError as error:
                faults = [fault | {"loc": fault["loc"][1:]} for fault in error.errors()]
                response = _error_page(request, invalid_fields(faults))
            except HTTPException as error:
                unreadable = UnreadableError("unreadable_form", f"The form cannot be read. {error.detail}")
                response = _error_page(request, unreadable)
            response.headers.update(_HEADERS)
            return response

        return as_page


def new_page_router(prefix: str = "") -> APIRouter:
    return APIRouter(prefix=prefix, route_class=PageRoute, include_in_schema=False)


def own_path(path: str) -> str:
    """`path` if it cannot lead to another site, else the home page's."""
    return path if _OWN_PATH.fullmatch(path) else "/"


async def no_such_page(request: Request, error: HTTPException) -> Response:
    """A browser that strays outside the API gets a page; anything else gets the API's problem."""
    if "text/html" not in request.headers.get("accept", "") or request.scope["path"].startswith(("/v1", "/v2")):
        return await no_such_route(request, error)
    response = _error_page(request, NotFoundError("not_found", "There is no page at this address."))
    response.headers.update(_HEADERS)
    return response


def _error_page(request: Request, error: OddsmithError) -> Response:
    came_from = request.headers.get("referer", "").partition(f"://{request.headers.get('host')}")[2]
    return render(request, "error.html", error, back=own_path(came_from))


def _refuse_cross_site_post(request: Request) -> None:
    """`same-site` is refused too: it covers another port of this host, to which SameSite cookies are no obstacle."""
    if request.method == "POST" and request.headers.get("sec-fetch-site") not in (None, "none", "same-origin"):
        raise ForbiddenError("cross_site_post", "This form was sent from another site's page, so nothing was done.")


def _to_sign_in(request: Request) -> Response:
    path, query = quote(request.scope["path"], safe="/@"), request.scope["query_string"].decode("latin-1")
    destination = f"{path}?{query}".rstrip("?") if request.method == "GET" else "/"
    return redirect("/sign-in?" + urlencode({"next": destination}))
