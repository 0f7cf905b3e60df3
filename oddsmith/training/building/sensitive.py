"""Columns whose names say that they hold what a lender may not decide on. Age is not counted."""

import re

_SUBJECTS = {
    "sex": r"sex|gender|(fe)?male|pregnan\w+|maternity",
    "sexual orientation": r"sexual\w*|lgbt\w*",
    "race or ethnicity": r"race|racial|ethnic\w*|hispanic|latino|afam|caste|minority$|^(is )?(black|white)$",
    "national origin": r"nationality|national origin|citizen(ship)?|foreigner|foreign (worker|born)|immigra\w+"
    r"|birth ?(country|place)|(country|place) of birth|native country",
    "religion": r"religio\w+|creed",
    "marital status": r"marital\w*|(un)?married|marriage|divorced|widowed|(civil|family) status|^(is )?single$",
    "disability": r"disabilit\w+|^(is )?disabled$|handicap\w*",
}
_PATTERNS = {subject: re.compile(rf"\b({words})\b") for subject, words in _SUBJECTS.items()}
_BREAKS = re.compile(r"[\W\d_]+|(?<=[a-z])(?=[A-Z])")


def sensitive_subject(name: str) -> str | None:
    """Returns what a column's name says that it holds, if that is sensitive.

    >>> sensitive_subject("CODE_GENDER"), sensitive_subject("grace_days")
    ('sex', None)
    """
    words = _BREAKS.sub(" ", name).strip().lower()
    return next((subject for subject, pattern in _PATTERNS.items() if pattern.search(words)), None)
