"""Templates, and the replies made of them."""

import operator
import secrets
from functools import cache
from pathlib import Path

from fastapi import Request, Response
from fastapi.responses import HTMLResponse, RedirectResponse
from jinja2 import Environment, PackageLoader, StrictUndefined

from app.schemas.access import Role
from app.schemas.problems import Problem
from app.services.access.callers import ANONYMOUS
from app.web import formats, labels, wording
from app.web.entries import as_typed
from app.web.forms import NO_FIELDS, with_spare
from oddsmith.errors import OddsmithError
from oddsmith.scoring.transforms.settings import TRAITS

STYLESHEET = Path(__file__).parent / "static" / "pages.css"
SCRIPT = STYLESHEET.with_suffix(".js")


def render(request: Request, template: str, error: OddsmithError | None = None, /, **values: object) -> Response:
    """With an `error`, the page shows it and answers with the status that the API would.

    `refused` is then the last step of the address, by which a page of several forms knows whose error it is.
    """
    problem = Problem.of(error) if error else None
    user = request.scope.get("caller")
    common = {
        "problem": problem,
        "refused": request.scope["path"].rpartition("/")[2] if error else None,
        "posted": request.scope.get("fields", NO_FIELDS),
        "nothing": NO_FIELDS,
        "user": user,
        "signed_in": user not in (None, ANONYMOUS),
    }
    text = _environment(root_of(request)).get_template(template).render(common | values)
    return HTMLResponse(text, problem.status if problem else 200)


def redirect(path: str) -> Response:
    """`path` has no prefix: the edge adds it to every `Location`."""
    return RedirectResponse(path, 303)


def root_of(request: Request) -> str:
    """What goes before every path written into a page: the service's path prefix, or nothing."""
    prefix: str = request.scope["context"].settings.path_prefix
    return prefix


@cache
def _environment(root: str) -> Environment:
    environment = Environment(
        loader=PackageLoader("app.web"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(formats.FILTERS, as_typed=as_typed, with_spare=with_spare)
    environment.tests.update(starting=str.startswith, having=operator.contains)
    environment.globals.update(
        root=root, Role=Role, labels=labels, wording=wording, STEPS=TRAITS, new_token=secrets.token_urlsafe
    )
    return environment
