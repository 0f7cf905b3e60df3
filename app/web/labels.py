"""What the forms call the API's fields, so that a message can name the control that mends it."""

import re
from functools import cache
from typing import get_args

from markupsafe import Markup, escape
from oddsmith.scoring.transforms.settings import TRAITS

from oddsmith.classifiers import catalogue
from oddsmith.tabular.periods import Period

FIELDS = {
    "name": "Name",
    "target": "Column to predict",
    "features": "Use",
    "categorical": "As levels",
    "positive_class": "Positive class",
    "protected": "Protected",
    "exclude": "Use",
    "weight_column": "Sampling weights",
    "unseen": "New levels",
    "transforms": "Steps for single features",
    **{step: traits.label for step, traits in TRAITS.items()},
    "grades": "Grades",
    "validate": "Validation",
    "method": "Method",
    "by": "Break the figures down by",
    "rate": "Base rate",
    "approval_rate": "Share to approve",
    "classifier": "Classifier",
    "missing": "Missing values",
    "threshold": "Threshold",
    "expand": "Polynomial degree",
    "degree": "Polynomial degree",
    "standardize": "Standardise",
    "seed": "Seed",
    "models": "Models to compare",
    "metric": "Rank by",
    "folds": "Folds",
    "group_column": "Keep rows together by",
    "fraction": "Share held out",
    "samples": "Samples",
    "where": "Conditions",
    "dataset": "Dataset",
    "date_column": "Date column",
    "period": "Period",
    "from": "From",
    "to": "To",
    "id_column": "Id column",
    "retention_days": "Days to keep",
    "outcomes": "Outcomes",
    "format": "Format",
    "delimiter": "Delimiter",
    "decimal": "Decimal mark",
    "date_order": "Order of dates",
    "skip_bad_lines": "Skip lines that do not fit",
    "encoding": "Encoding",
    "header_row": "Header row",
    "sheet": "Sheet",
    "types": "Column types",
    "extra_missing_values": "Also means missing",
    "missing_values": "Only these mean missing",
}
METHODS = {
    "cross_validation": "Cross-validation",
    "holdout": "Holdout",
    "out_of_time": "Out of time",
    "bootstrap": "Bootstrap",
    "leave_one_out": "Leave one out",
    "test": "A test dataset",
}
CALIBRATIONS = {
    "base_rate": "To a known base rate",
    "intercept": "To a dataset’s rate",
    "logistic": "To a dataset’s rate and spread",
}
DATE_ORDERS = {"day-first": "Day first", "month-first": "Month first"}
UNSEEN = {"error": "Refuse the row", "average": "Score as an average level"}
MISSING = {
    "indicate": "Keep every row, and learn what a blank means",
    "drop": "Leave out incomplete rows",
    "impute": "Fill in the median or commonest level",
    "error": "Refuse incomplete rows",
}
OPERATORS = {
    "=": "is",
    "!=": "is not",
    "<": "is below",
    "<=": "is at most",
    ">": "is above",
    ">=": "is at least",
    "in": "is one of",
    "missing": "is missing",
    "present": "is present",
}
PERIODS = {period: period.capitalize() for period in get_args(Period)}
DIALECTS = {"postgresql": "PostgreSQL", "duckdb": "DuckDB", "sqlite": "SQLite"}
MARKS = {".": "point", ",": "comma", ";": "semicolon", "\t": "tab", " ": "space"}


@cache
def classifiers() -> dict[str, catalogue.ClassifierInfo]:
    return {info.type: info for info in catalogue.describe()}


def label(name: str) -> str:
    """A name from the API as a heading."""
    return name.replace("_", " ").capitalize()


def of_field(place: tuple[int | str, ...]) -> str:
    """The label of the control that fills this place in a request."""
    names = [step for step in place if isinstance(step, str)]
    if names[:1] == ["grades"]:
        return FIELDS["grades"]
    if names[:1] in (["classifier"], ["tune"]):
        return next((label(name) for name in names[2:3]), FIELDS["classifier"])
    if names[:1] == ["transforms"] and names[1:]:
        return f"{FIELDS.get(names[-1], 'Steps') if names[2:] else 'Steps'} of {names[1]}"
    return next((FIELDS[name] for name in reversed(names) if name in FIELDS), label(names[-1]) if names else "The form")


def prose(message: str) -> Markup:
    """A message, in which what is in backticks becomes its label, or else is set as code."""

    def in_words(found: re.Match[str]) -> str:
        name, *values = re.split(r": |=", Markup(found[1]).unescape(), maxsplit=1)
        if name not in _terms():
            return f"<code>{found[1]}</code>"
        return " set to ".join(f"“{escape(_terms().get(it, it))}”" for it in (name, *(it.strip('"') for it in values)))

    return Markup(re.sub(r"`([^`]+)`", in_words, str(escape(message))))


@cache
def _terms() -> dict[str, str]:
    settings = {setting.name: label(setting.name) for info in classifiers().values() for setting in info.settings}
    titles = {kind: info.title for kind, info in classifiers().items()}
    return settings | CALIBRATIONS | titles | METHODS | UNSEEN | MISSING | DATE_ORDERS | FIELDS
