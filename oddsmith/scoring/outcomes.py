"""Which of two classes is the bad outcome, as far as their words and the target's name tell."""

import re
from typing import NamedTuple

from oddsmith.errors import InvalidError, quote
from oddsmith.tabular.spelling import truth_of

_BAD = (
    "bad|bads|default(?:ed|ers?|s)?|charged? ?offs?|writ(?:e|ten) ?offs?|fraud(?:s|ulent|sters?)?|delinquen(?:t|cy)"
    "|late|arrears|overdue|past due|bankrupt(?:cy)?|insolvent|foreclos(?:ed|ure)|repossessed|loss|fail(?:ed|ure)?"
    "|churn(?:ed)?|deny|denied|declined?|reject(?:ed)?|refused|risky|high risk|npl|dpd|missed"
)
_GOOD = (
    "good|goods|(?:re)?paid(?:off)?|repayment|current|performing|approv(?:ed?|al)|accept(?:ed)?|granted|legit(?:imate)?"
    "|genuine|solvent|creditworthy|ok|safe|on ?time|settled|low risk"
)
_OUTCOME = re.compile(
    rf"\b(?P<negation>(?:no|not|never|without) (?:(?:a|in|fully|been|yet) )*|(?:non|not|un|in) ?(?<!in ))?"
    rf"(?:(?P<bad>{_BAD})|{_GOOD})\b"
)

# Words that add nothing to a target's name, as in `is_good` or `loan_repaid_flag`.
_FILLER = "is|was|has|had|did|ever|loan|account|customer|fully|flag|ind|indicator|target|label"
_FILLERS = re.compile(rf"\b(?:{_FILLER})\b")
_RUN_TOGETHER = re.compile(rf"\b({_FILLER})?({_BAD}|{_GOOD})({_FILLER})?\b")  # as in `isgood`
_NAMES_BOTH = re.compile("good ?(?:or )?bad|bad ?(?:or )?good")


class PositiveClass(NamedTuple):
    code: int
    is_assumed: bool


def default_positive(target: str, classes: tuple[str, ...]) -> PositiveClass:
    """Takes the bad outcome where the words tell which that is, and otherwise the last of the two classes."""
    truths = [truth_of(name.removesuffix(".0")) for name in classes]
    if set(truths) == {False, True}:
        words = _words(target).replace("current ", "")
        return PositiveClass(truths.index(True), is_assumed=_badness(words) < 0 or bool(_NAMES_BOTH.search(words)))
    first, second = map(_badness, classes)
    return PositiveClass(int(second >= first), is_assumed=first == second)


def is_good_outcome(target: str, classes: tuple[str, ...], positive: int) -> bool:
    """Tells whether the words say that the positive class is the better of the two."""
    truths = [truth_of(name.removesuffix(".0")) for name in classes]
    if set(truths) == {False, True}:
        # Only a name that says nothing else overrules a user: `approved_amount_exceeded` is no good outcome.
        is_plain = _OUTCOME.fullmatch(" ".join(_FILLERS.sub("", _words(target)).split()))
        return bool(is_plain) and bool(truths[positive]) == (_badness(target) < 0)
    return _badness(classes[positive]) < _badness(classes[1 - positive])


def require_bad_positive(what: str, target: str, classes: tuple[str, ...], positive: PositiveClass) -> None:
    """Refuses `what`, such as "A scorecard", unless the positive class is known to be the bad one."""
    taken, other = (quote(classes[index]) for index in (positive.code, 1 - positive.code))
    opening = f"{what} treats the positive class as the bad outcome"
    if positive.is_assumed and default_positive(target, classes) != (positive.code, False):
        is_flag = truth_of(classes[0].removesuffix(".0")) is not None
        if is_flag or not is_good_outcome(target, classes, positive.code):
            raise InvalidError(
                "positive_class_required",
                f"{opening}, and nothing says whether that is {taken} or {other} in {quote(target)}. "
                "Train with `positive_class` set to the bad one.",
            )
    if is_good_outcome(target, classes, positive.code):
        raise InvalidError(
            "positive_class_is_good",
            f"{opening}, but {taken} is the good one in {quote(target)}. Train with `positive_class` set to {other}.",
        )


def _badness(text: str) -> int:
    """1 for words that name a bad outcome, -1 for a good one, and 0 for neither. "Paid late" is bad."""
    found = [1 if bool(match["bad"]) != bool(match["negation"]) else -1 for match in _OUTCOME.finditer(_words(text))]
    return max(found, default=0)


def _words(text: str) -> str:
    words = re.findall("[a-z]+", re.sub("(?<=[a-z])(?=[A-Z])", " ", text[:200]).casefold())
    return " ".join(_RUN_TOGETHER.sub(r"\1 \2 \3", " ".join(words)).split())
