"""How a request's path and body are spelled."""

import json
from collections.abc import Mapping
from typing import Any
from urllib.parse import quote


def route(template: str, *names: object) -> str:
    """A path under `/v1`, with each of a user's names as one step: `route("models/{}", "risk@2")`."""
    return "/v1/" + template.format(*(quote(str(name), safe="@").replace(".", "%2E") for name in names))


def encode(body: Mapping[str, Any]) -> bytes:
    """As JSON, with NumPy's values as Python's, and dates as text."""
    text = json.dumps(
        given(body), ensure_ascii=False, default=lambda it: it.tolist() if hasattr(it, "tolist") else str(it)
    )
    return text.encode()


def given(fields: Mapping[str, Any]) -> dict[str, Any]:
    """A field that is None is left to the service's default."""
    return {name: value for name, value in fields.items() if value is not None}
