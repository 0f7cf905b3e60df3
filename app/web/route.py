"""What every page goes through, beyond the API's own `Route`: no cross-site posts, and errors as pages."""

import re
from urllib.parse import quote, urlencode

from fastapi import APIRouter, Request, Response
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException

from app.routers.infrastructure.problems import error_reply, no_such_route
from app.routers.infrastructure.route import Handler, Route
from app.schemas.access import Role
from app.web.forms import read_fields
from app.web.rendering import redirect, render, root_of
from oddsmith.errors import ForbiddenError, NotFoundError, OddsmithError, UnauthenticatedError, UnreadableError
from oddsmith.validation import invalid_fields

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

        async def answer(request: Request) -> Response:
            _refuse_cross_site_post(request)
            try:
                return await handle(request)
            except UnauthenticatedError as error:
                return await _ask_to_sign_in(request, error)
            except OddsmithError as error:
                caller = request.scope.get("caller")
                if caller is None or not caller.has(Role.ANALYST):
                    raise
                return await self.refusal(request, error)

        async def as_page(request: Request) -> Response:
            try:
                response = await answer(request)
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

    async def refusal(self, request: Request, error: OddsmithError) -> Response:
        """For a caller who may use the pages. A subclass shows it on the page whose form was refused."""
        return _error_page(request, error)


def new_page_router(prefix: str = "", route_class: type[PageRoute] = PageRoute) -> APIRouter:
    return APIRouter(prefix=prefix, route_class=route_class, include_in_schema=False)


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


async def no_key(request: Request, error: UnauthenticatedError) -> Response:
    """A person who follows a link into the API, such as to a model's own docs, is led to sign in."""
    # Some HTTP clients accept HTML by default, but only a browser asks to have its requests upgraded.
    if request.method == "GET" and "upgrade-insecure-requests" in request.headers:
        return _to_sign_in(_address(request))
    return error_reply(request.scope["path"], error)


def _to_sign_in(destination: str) -> Response:
    return redirect("/sign-in?" + urlencode({"next": destination}))


def _error_page(request: Request, error: OddsmithError) -> Response:
    return render(request, "error.html", error, back=_came_from(request))


def _came_from(request: Request) -> str:
    if request.headers.get("sec-fetch-site") not in (None, "same-origin"):
        return "/"
    return own_path(re.sub(r"^\w+://[^/]*", "", request.headers.get("referer", "")).removeprefix(root_of(request)))


def _refuse_cross_site_post(request: Request) -> None:
    """`same-site` is refused too: it covers another port of this host, to which SameSite cookies are no obstacle."""
    if request.method == "POST" and request.headers.get("sec-fetch-site") not in (None, "none", "same-origin"):
        raise ForbiddenError("cross_site_post", "This form was sent from another site's page, so nothing was done.")


async def _ask_to_sign_in(request: Request, error: UnauthenticatedError) -> Response:
    """A form that was sent after its session ended is held in the sign-in page, which then sends it on."""
    if request.method == "GET":
        return _to_sign_in(_address(request))
    most = request.scope["context"].settings.max_request_bytes
    is_plain_form = request.headers.get("content-type", "").startswith("application/x-www-form-urlencoded")
    if not is_plain_form or int(request.headers.get("content-length", most + 1)) > most:
        return _to_sign_in(_came_from(request))
    ended = UnauthenticatedError(error.code, "Your session has ended. Sign in, and what you typed will be sent.")
    return render(request, "sign_in.html", ended, destination=_address(request), held=await read_fields(request))


def _address(request: Request) -> str:
    path, query = quote(request.scope["path"], safe="/@"), request.scope["query_string"].decode("latin-1")
    return f"{path}?{query}".rstrip("?")
