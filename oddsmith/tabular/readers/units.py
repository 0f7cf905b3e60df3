"""Telling a row of units under the header from a first case."""

import re
from collections.abc import Sequence

from oddsmith.tabular.spelling import CURRENCY, is_number

_UNIT = re.compile(
    rf"[(\[].*[)\]]|[-=_–—]+|(in )?(US |local )?(({CURRENCY}|%|#|"
    r"°[CF]?|[kmcµ]?[mgl][²³23]?|k|bps|pct|yrs?|lbs?|mmHg|bpm|['’]?000s?"
    r"|(dollar|euro|pound|cent|thousand|million|year|month|week|day|hour|minute|second|unit|point|time)s?"
    r"|percent|per|p\.a\.|annum|count|ratio|number|numeric|integer|float)(?![a-z])[ /]*+)++",
    re.IGNORECASE,
)
_KIND_OF_TEXT = re.compile(
    r"text|string|label|category|categorical|class|flag|code|id|date|n/a|\w+/\w+|[ymd/.-]{6,}", re.IGNORECASE
)


def is_units(cells: Sequence[str], numeric: Sequence[int]) -> bool:
    """Such as `,,USD,years`, or the dashes that a database rules under its names. `numeric` has positions."""
    if all(re.fullmatch("-{2,}", cell) for cell in cells):
        return True
    positions = set(numeric)
    over_numbers = [cell for position, cell in enumerate(cells) if position in positions and cell]
    over_text = [cell for position, cell in enumerate(cells) if position not in positions]
    if any(map(is_number, over_numbers)) or not any(map(_UNIT.fullmatch, over_numbers)):
        return False
    if over_text and not any(over_text):
        return True
    # A dash may be a case's missing number.
    return (
        any(cell.strip("-–—") for cell in over_numbers)
        and all(map(_UNIT.fullmatch, over_numbers))
        and all(not cell or _UNIT.fullmatch(cell) or _KIND_OF_TEXT.fullmatch(cell) for cell in over_text)
    )
