"""Finding texts among a column's levels, as expressions compare them."""

from collections.abc import Sequence

from oddsmith.scoring.inputs.cells import LevelMatcher
from oddsmith.tabular.spelling import level_key, truth_of

TRUTH_LEVELS = ("false", "true")


def find_level(levels: Sequence[str], texts: Sequence[str]) -> list[float | None]:
    """Gives the code of the level that each text would be read as, or None."""
    return list(map(LevelMatcher(levels).match, texts))


def with_levels(levels: Sequence[str], texts: Sequence[str]) -> tuple[str, ...]:
    """Appends the texts that are not yet among the levels, so that the others keep their codes."""
    if not levels and texts and all(truth_of(text) is not None for text in texts):
        return TRUTH_LEVELS
    absent = [
        text for text, code in zip(texts, find_level(levels, texts), strict=True) if code is None and text.strip()
    ]
    return *levels, *{level_key(text): text for text in absent}.values()


def number_label(value: float) -> str:
    """The shortest spelling: 25, not 25.0."""
    return repr(float(value)).removesuffix(".0")
