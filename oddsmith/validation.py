"""pydantic's complaints about a request, in the product's words."""

from collections.abc import Mapping, Sequence
from typing import Any

from oddsmith.errors import MAX_FAULTS, Fault, InvalidError, quote

NAME_PATTERN = r"^[A-Za-z0-9][A-Za-z0-9._-]{0,99}$"
_CAUSES_IN_DETAIL = 3


def invalid_fields(found: Sequence[Mapping[str, Any]]) -> InvalidError:
    """pydantic's complaints about a request, as one error."""
    faults = [
        Fault(column=".".join(map(str, complaint["loc"])) or None, message=_in_words(complaint))
        for complaint in found[:MAX_FAULTS]
    ]
    causes = " ".join(f"{fault.column or 'The body'}: {fault.message}" for fault in faults[:_CAUSES_IN_DETAIL])
    is_misspelt = any(complaint["type"] == "extra_forbidden" for complaint in found)
    return InvalidError("invalid_request", causes, faults, topic="unknown_field" if is_misspelt else None)


def _in_words(complaint: Mapping[str, Any]) -> str:
    match complaint["type"]:
        case "extra_forbidden":
            return "There is no such field. Check its spelling."
        case "missing":
            return "This is required."
        case "value_error":
            return str(complaint["ctx"]["error"]).rstrip(".") + "."
        case "string_pattern_mismatch" if complaint["ctx"]["pattern"] == NAME_PATTERN:
            return (
                "A name has up to 100 letters, digits, '.', '_' and '-', and starts with a letter or digit; "
                f"got {quote(complaint['input'])}."
            )
        case _:
            return f"{complaint['msg']}; got {quote(complaint['input'])}."
