"""The one grammar of dates. A time of day and its zone are ignored: the date is the one written.

The patterns suit both `re`, which reads a spelling here, and polars, which looks over whole columns at upload.
"""

import re
from datetime import date, timedelta
from typing import Literal, NamedTuple, get_args

DateOrder = Literal["day-first", "month-first"]
TwoDigitYears = Literal["past", "future"]

FIRST_OLD_YEAR = 69  # As in POSIX, 69 to 99 are 1969 to 1999.

_MONTHS = {
    name: number
    for number, names in enumerate(
        ("jan", "feb", "mar mär", "apr", "may mai", "jun", "jul", "aug", "sep", "oct okt", "nov", "dec dez"), 1
    )
    for name in names.split()
}
_MONTH = rf"(?P<name>{'|'.join(_MONTHS)})[a-z]*\.?"
_DAY = r"(?P<day>[0-3]?[0-9])(?:st|nd|rd|th)?"
_YEAR = r"(?P<year>[0-9]{2}|[0-9]{4})"
_RECENT_YEAR = r"(?P<year>(?:19|20)[0-9]{2})"

WEEKDAY = r"(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? "
TIME = r"\d{1,2}:\d\d(?::\d\d(?:[.,]\d+)?)?\s?(?:[ap]m)?\s?(?:z|utc|gmt|[+-]\d\d(?::?\d\d)?)?"
BESIDE_THE_DATE = rf"^{WEEKDAY}|[t ,:]+{TIME}$"
EITHER_ORDER = rf"(?P<first>[0-3]?[0-9])(?P<separator>[-/.])(?P<second>[0-3]?[0-9])[-/.]{_YEAR}"
FORMS = [
    r"(?P<year>[0-9]{4})[-/.](?P<month>[01]?[0-9])[-/.](?P<day>[0-3]?[0-9])",
    EITHER_ORDER,
    rf"{_RECENT_YEAR}[-/](?P<month>0[1-9]|1[0-2])",
    rf"(?P<month>0?[1-9]|1[0-2])/{_RECENT_YEAR}",
    rf"(?:{_DAY}\.?[- /]?)?{_MONTH}[- /,]*{_YEAR}",
    rf"{_MONTH} {_DAY},? (?P<year>[0-9]{{4}})",
]
# These are read when asked for, but do not show that a column holds dates.
_BARE_FORMS = [
    rf"{_RECENT_YEAR}(?P<month>[01][0-9])(?P<day>[0-3][0-9])?",
    rf"{_RECENT_YEAR}[- ]?q(?P<quarter>[1-4])",
]
_SERIAL = r"([0-9]{2,5})(?:[.,][0-9]+)?"
_SERIAL_ZERO = date(1899, 12, 30)
_SERIALS = range(61, 73051)  # To the end of 2099, from the day after Excel's imaginary 29 February 1900.
_LONGEST_DATE = 80  # Characters. It bounds the time that a pattern can take.


class DateRules(NamedTuple):
    """What settles the spellings that could mean two dates, such as 01/02/2024 and Jan-62."""

    this_year: int
    order: DateOrder | None = None
    two_digit_years: TwoDigitYears | None = None
    serials: bool = False

    def read(self, text: str) -> date | None:
        """Reads unpadded text. A month or a quarter is its first day. None if it is no date, or is unsettled."""
        if self.serials and (serial := re.fullmatch(_SERIAL, text)):
            return _SERIAL_ZERO + timedelta(int(serial[1])) if int(serial[1]) in _SERIALS else None
        parts = date_parts(text)
        if not parts or (year := self._year(parts["year"])) is None or not (month_and_day := self._month_day(parts)):
            return None
        try:
            return date(year, *month_and_day)
        except ValueError:
            return None

    def missing_setting(self, text: str) -> Literal["date_order", "two_digit_years"] | None:
        """Names the upload setting for want of which some text cannot be read, if that is the cause."""
        with_years = self._replace(two_digit_years=self.two_digit_years or "past")
        if with_years.read(text):
            return "two_digit_years"
        orders = () if self.order else get_args(DateOrder)
        return "date_order" if any(with_years._replace(order=order).read(text) for order in orders) else None

    def _year(self, digits: str) -> int | None:
        year = int(digits)
        if len(digits) > 2:
            return year
        if 2000 + year <= self.this_year:
            return 2000 + year
        if year >= FIRST_OLD_YEAR or self.two_digit_years == "past":
            return 1900 + year
        return 2000 + year if self.two_digit_years else None

    def _month_day(self, parts: dict[str, str]) -> tuple[int, int] | None:
        if "first" in parts:
            first, second = int(parts["first"]), int(parts["second"])
            if not self.order and first != second:
                return None
            return (second, first) if self.order == "day-first" else (first, second)
        if "quarter" in parts:
            return 3 * int(parts["quarter"]) - 2, 1
        return _MONTHS[parts["name"]] if "name" in parts else int(parts["month"]), int(parts["day"] or 1)


def date_parts(text: str) -> dict[str, str]:
    """The named groups of the form that the text has. Empty if it has none."""
    if len(text) > _LONGEST_DATE:
        return {}
    bare = re.sub(BESIDE_THE_DATE, "", text.lower())
    matches = (re.fullmatch(form, bare) for form in (*FORMS, *_BARE_FORMS))
    return next(({"day": "", **match.groupdict("")} for match in matches if match), {})
