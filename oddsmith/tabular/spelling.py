"""The one grammar of cells: which text is a number, which is a missing value, and which texts are the same level.

The patterns suit both `re`, which reads single cells here, and polars, which reads whole columns at upload.
"""

import re
import unicodedata
from collections.abc import Collection, Iterable
from decimal import Decimal
from math import isfinite
from typing import Literal, NamedTuple

DecimalMark = Literal[".", ","]

CURRENCY = r"(?:(?:US|CA|AU|NZ|HK|[RAC])?[$¢-¥֏؋৲৳૱௹฿៛₠-⃀﷼﹩]|USD|EUR|GBP|CHF|JPY|CAD|AUD|INR|SEK|NOK|DKK|PLN|kr\.?|zł)"
# East Asian keyboards type digits and signs in full width. NFKC would also make 10² into 102.
FULL_WIDTH = {
    chr(code): unicodedata.normalize("NFKC", chr(code)) for code in (*range(0xFF01, 0xFF5F), 0xFFE1, 0xFFE5, 0xFFE6)
}
# Each is replaced once, in this order, to leave a bare number. `{}` stands for the pattern's group.
SIGNS = [
    (r"[−–]", "-"),
    (rf"^(?:{CURRENCY}\s*-|-\s*{CURRENCY})$", "0"),  # Zero, in Excel's accounting format.
    (rf"^([-+(]?)\s*{CURRENCY}\s*", "{}"),
    (rf"\s*(?:{CURRENCY}|%)(\)?)$", "{}"),
    (r"^\((.+)\)$", "-{}"),
    (r"^(.+[.,][0-9]+)-$", "-{}"),
]
THOUSANDS_SEPARATOR: dict[DecimalMark, str] = {".": r"[,'’\s]", ",": r"[.'’\s]"}
# Thousands come in threes, or as in India's 12,34,567.
BARE_NUMBER: dict[DecimalMark, str] = {
    mark: rf"^[-+]?(([0-9]+|[1-9][0-9]{{0,2}}({group}[0-9]{{3}})+|[1-9][0-9]?(,[0-9]{{2}})+{group}[0-9]{{3}})"
    rf"([{mark}][0-9]*)?|[{mark}][0-9]+)([eE][-+]?[0-9]+)?$"
    for mark, group in THOUSANDS_SEPARATOR.items()
}

# SAS and Stata write this for a missing number or date. Among words it is a level.
MISSING_NUMBER = "."
DAY_SECONDS = 86_400
# As pandas, Python and PostgreSQL write one, and as ISO 8601 does. Months and years have no fixed length.
DURATION_START = r"^(?:-?[0-9.]+ days?\b|-?P(?:[0-9]+D|T[0-9.]+[HMS]))"
_AMOUNT = r"([0-9]{1,12}(?:\.[0-9]+)?)"
_CLOCK_DURATION = re.compile(rf"(?:(-?){_AMOUNT} days?,? ?)?(?:([-+]?)([0-9]{{1,6}}):([0-5][0-9]):{_AMOUNT})?")
_ISO_DURATION = re.compile(rf"(-?)P(?=.*[0-9])(?:{_AMOUNT}D)?(?:T(?:{_AMOUNT}H)?(?:{_AMOUNT}M)?(?:{_AMOUNT}S)?)?")
_TRUTHS = dict.fromkeys(("false", "0", "f", "no", "n"), False) | dict.fromkeys(("true", "1", "t", "yes", "y"), True)

LONGEST_NUMBER = 400  # Characters. It bounds the time that a pattern can take.
_SIGNS = [(re.compile(pattern), replacement.format(r"\g<1>")) for pattern, replacement in SIGNS]
_FULL_WIDTH = str.maketrans(FULL_WIDTH)
_HAS_SIGNS = re.compile(r"[^-+.,0-9eE]|-$")
_GRAMMARS = {mark: (re.compile(BARE_NUMBER[mark]), re.compile(group)) for mark, group in THOUSANDS_SEPARATOR.items()}
_DRESSED_WORDS = {"NA": "<NA>", "N/A": "#N/A"}


class Numeral(NamedTuple):
    """The value of some text under each decimal mark: None where it is then no finite number."""

    with_point: float | None
    with_comma: float | None
    is_percent: bool

    def under(self, mark: DecimalMark) -> float | None:
        return self.with_point if mark == "." else self.with_comma


def read_numeral(text: str) -> Numeral:
    """Reads 1,234.5 and 1.234,5, $12 and 12 €, 7%, and an accountant's (40). 7% is 7."""
    bare = _without_signs(text)
    return Numeral(_value(bare, "."), _value(bare, ","), "%" in text.translate(_FULL_WIDTH))


def is_number(text: str) -> bool:
    numeral = read_numeral(text)
    return numeral.with_point is not None or numeral.with_comma is not None


def read_duration(text: str) -> float | None:
    """Reads `90 days`, `1 day 12:00:00`, `12:00:00` and `P1DT12H` as a number of days."""
    if iso := _ISO_DURATION.fullmatch(text):
        sign, days, *clock = iso.groups()
        clock_sign = sign
    elif text and (found := _CLOCK_DURATION.fullmatch(text)):
        sign, days, clock_sign, *clock = found.groups("")
    else:
        return None
    seconds = sum(float(part or 0) * length for part, length in zip(clock, (3600, 60, 1), strict=True))
    return (float(f"{sign}{days or 0}") * DAY_SECONDS + (-seconds if clock_sign == "-" else seconds)) / DAY_SECONDS


def hundredth(number: float) -> float:
    """In decimal, so that 12.34% is exactly the 0.1234 of a spreadsheet."""
    return float(Decimal(repr(number)) / 100)


def level_number(text: str) -> Decimal | None:
    """The exact value of a level that is a plain number, such as 2, 1.0 or 1,5."""
    for mark, (number, separator) in _GRAMMARS.items():
        if len(text) <= LONGEST_NUMBER and number.match(text) and not separator.search(text):
            return None if _value(text, mark) is None or _is_huge(text) else Decimal(text.replace(",", "."))
    return None


def level_key(text: str) -> str:
    """Equal for the spellings of one level: they may differ in letter case, spacing and Unicode form."""
    return " ".join(unicodedata.normalize("NFKC", unicodedata.normalize("NFKC", text).casefold()).split())


def truth_of(text: str) -> bool | None:
    """Which of true and false some text spells, as do 1, t, yes and y. None if it is neither."""
    key = level_key(text)
    return _TRUTHS.get(key.removesuffix(".0") if key[:1].isdigit() else key)


def flag_aliases(levels: Collection[str]) -> dict[str, str]:
    """The level that each spelling of true and false stands for, if the levels are those of a flag.

    A pair may have a level or two such as `unknown` beside it. F beside M is no flag, and nor are 0, 1 and 2."""
    if len(levels) > 4:
        return {}
    by_truth = {truth: level for level in levels if (truth := truth_of(level)) is not None}
    others = set(levels) - set(by_truth.values())
    if others and (len(by_truth) < 2 or any(truth_of(it) is not None or is_number(it) for it in others)):
        return {}
    return {spelling: by_truth[truth] for spelling, truth in _TRUTHS.items() if truth in by_truth}


def missing_spellings(words: Iterable[str]) -> list[str]:
    """Databases write NULL, NumPy nan, pandas <NA> and Excel #N/A; but Na is sodium."""
    forms = ((word, word.lower(), word.upper(), _DRESSED_WORDS.get(word, "")) for word in map(str.strip, words))
    return sorted({""}.union(*forms))


def missing_codes(words: Iterable[str], mark: DecimalMark = ".") -> list[float]:
    """The words that are numbers, such as -999. A cell of that value is missing however it is spelled."""
    numerals = (read_numeral(word) for word in words if not word.isalpha())
    values = ((it.under(mark), it.with_point, it.with_comma) for it in numerals)
    return sorted({found[0] for readings in values if (found := [value for value in readings if value is not None])})


def _without_signs(text: str) -> str:
    if len(text := text.strip()) > LONGEST_NUMBER:
        return ""
    if _HAS_SIGNS.search(text):
        text = text.translate(_FULL_WIDTH)
        for pattern, replacement in _SIGNS:
            text = pattern.sub(replacement, text, count=1)
    return text


def _value(bare: str, mark: DecimalMark) -> float | None:
    number, separator = _GRAMMARS[mark]
    if not number.match(bare):
        return None
    value = float(separator.sub("", bare).replace(mark, "."))
    return value if isfinite(value) else None


def _is_huge(text: str) -> bool:
    """Whether the exponent is past what `Decimal` takes."""
    return len(text.lower().partition("e")[2]) > 5
