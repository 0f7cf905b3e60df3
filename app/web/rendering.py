"""Templates, and the replies made of them."""

from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

from fastapi import Request, Response
from fastapi.responses import HTMLResponse, RedirectResponse

from app.errors import OddsmithError
from app.schemas.access import Role
from app.schemas.problems import Problem
from app.services.access.callers import ANONYMOUS
from app.web import formats, wording

if TYPE_CHECKING:
    from jinja2 import Environment

STYLESHEET = Path(__file__).parent / "static" / "pages.css"
SCRIPT = STYLESHEET.with_suffix(".js")


def render(request: Request, template: str, error: OddsmithError | None = None, /, **values: object) -> Response:
    """With an `error`, the page shows it and answers with the status that the API would."""
    problem = Problem.of(error) if error else None
    caller = request.scope.get("caller")
    text = fill(template, problem=problem, caller=caller, signed_in=caller not in (None, ANONYMOUS), **values)
    return HTMLResponse(text, problem.status if problem else 200)


def fill(template: str, /, **values: object) -> str:
    return _environment().get_template(template).render(**values)


def redirect(path: str) -> Response:
    return RedirectResponse(path, 303)


@cache
def _environment() -> "Environment":
    from jinja2 import Environment, PackageLoader, StrictUndefined

    environment = Environment(
        loader=PackageLoader("app.web"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(formats.FILTERS)
    environment.globals.update(Role=Role, wording=wording)
    return environment
