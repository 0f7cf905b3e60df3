"""The styles and scripts that pages load."""

from fastapi import Response
from fastapi.responses import FileResponse

from app.routers.infrastructure.route import Policy
from app.web.rendering import STYLESHEET
from app.web.route import new_page_router
from oddsmith.errors import NotFoundError

router = new_page_router("/static")

_MEDIA_TYPES = {".css": "text/css", ".js": "text/javascript"}
_FILES = {path.name: path for path in STYLESHEET.parent.iterdir() if path.suffix in _MEDIA_TYPES}


@router.get("/{file_name}")
@Policy(role=None)
def get_static_file(file_name: str) -> Response:
    if file_name not in _FILES:
        raise NotFoundError("not_found", "There is no file at this address.")
    return FileResponse(_FILES[file_name], media_type=_MEDIA_TYPES[_FILES[file_name].suffix])
