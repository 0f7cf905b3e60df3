"""Spellings of a level: those that are merged, and those that only look alike."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Mapping
from difflib import get_close_matches

from oddsmith.tabular.spelling import level_key

# Signs carry meaning, as in A+ and <5, and so does a dot among digits.
_IDLE_PUNCTUATION = re.compile(r"""(?<!\d)[.,](?!\d)|[.,]$|[\s;:!?'"\u2018-\u201d`_]|(?<=[^\W\d])-(?=[^\W\d])""")
_MOST_LEVELS_SPELL_CHECKED = 50
_TYPO_RARITY = 20


def merged_spellings(counts: Mapping[str, int]) -> dict[str, str]:
    """The level that each rarer spelling joins."""
    return _rarer_twins(counts, level_key)


def near_twins(counts: Mapping[str, int]) -> dict[str, str]:
    """Levels that differ from a commoner one only by punctuation, accents or, if they are rare, a slip of the hand."""
    twins = _rarer_twins(counts, _skeleton)
    if len(counts) <= _MOST_LEVELS_SPELL_CHECKED:
        words = {level: level_key(level) for level in counts if len(level) > 2 and level.replace(" ", "").isalpha()}
        for level, key in words.items():
            common = {words[other]: other for other in words if counts[other] >= _TYPO_RARITY * counts[level]}
            for match in get_close_matches(key[:100], common, n=1, cutoff=0.85):
                if abs(len(match) - len(key)) < 2:  # More may be a prefix, as in unemployed.
                    twins.setdefault(level, common[match])
    return twins


def _rarer_twins(counts: Mapping[str, int], key: Callable[[str], str]) -> dict[str, str]:
    groups = defaultdict(list)
    for spelling in sorted(counts, key=lambda spelling: (-counts[spelling], spelling)):
        groups[key(spelling)].append(spelling)
    return {rare: level for level, *rarer in groups.values() for rare in rarer}


def _skeleton(level: str) -> str:
    letters = unicodedata.normalize("NFD", level_key(level))
    visible = "".join(letter for letter in letters if unicodedata.category(letter) not in ("Mn", "Cf", "Cc"))
    return _IDLE_PUNCTUATION.sub("", visible) or level
