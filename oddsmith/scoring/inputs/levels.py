"""Finding texts among a column's levels, as expressions compare them."""

from collections.abc import Sequence
from decimal import Context
from hashlib import blake2b

from oddsmith.classifiers.design import UNSEEN
from oddsmith.scoring.inputs.cells import LevelMatcher
from oddsmith.tabular.spelling import LONGEST_NUMBER, flag_aliases, level_key, truth_of

TRUTH_LEVELS = ("false", "true")
# Beside other texts, F may be a sex and 1 a count.
_PLAINLY_TRUTHS = ("true", "false", "yes", "no", "y", "n")
_NO_LEVELS = LevelMatcher(())


def find_level(levels: Sequence[str], texts: Sequence[str]) -> list[float | None]:
    """Gives the code of the level that each text would be read as, or None."""
    return list(map(LevelMatcher(levels).match, texts))


def with_levels(levels: Sequence[str], texts: Sequence[str]) -> tuple[str, ...]:
    """Appends the texts that are not yet among the levels, so that the others keep their codes."""
    if not levels and texts and all(truth_of(text) is not None for text in texts):
        return TRUTH_LEVELS
    if not levels and any(level_key(text) in _PLAINLY_TRUTHS for text in texts):
        levels = TRUTH_LEVELS
    absent = [
        text for text, code in zip(texts, find_level(levels, texts), strict=True) if code is None and text.strip()
    ]
    extended, is_flag = list(levels), bool(flag_aliases(levels))
    for text in {level_key(text): text for text in absent}.values():
        # A flag takes only a few other levels before its spellings stop matching, which would change the model.
        if not is_flag or flag_aliases([*extended, text]):
            extended.append(text)
    return tuple(extended)


def spelling_code(text: str) -> float:
    """Gives a number below `UNSEEN` that all spellings of a level share, so that new levels can be compared."""
    if (truth := truth_of(text)) is not None:
        key = TRUTH_LEVELS[truth]
    elif (number := _NO_LEVELS.value_of(text)) is not None:
        key = str(number.normalize(Context(prec=LONGEST_NUMBER)))
    else:
        key = level_key(text)
    return UNSEEN - 1.0 - int.from_bytes(blake2b(key.encode(errors="replace"), digest_size=6).digest())


def number_label(value: float) -> str:
    """The shortest spelling: 25, not 25.0."""
    return repr(float(value)).removesuffix(".0")
