"""What the forms call the API's fields, so that a message can name the control that mends it."""

from functools import cache
from typing import get_args

from oddsmith.classifiers import catalogue
from oddsmith.scoring.transforms.settings import TRAITS
from oddsmith.tabular.options import ColumnType
from oddsmith.tabular.periods import Period

FIELDS = {
    "name": "Name",
    "target": "Outcome",
    "features": "Features",
    "categorical": "Categorical",
    "positive_class": "Bad outcome",
    "protected": "Protected",
    "exclude": "Features",
    "weight_column": "Weight column",
    "unseen": "New levels",
    "transforms": "Steps for single features",
    **{step: traits.label for step, traits in TRAITS.items()},
    "grades": "Grades",
    "validate": "Validation",
    "method": "Validation",
    "by": "Break the figures down by",
    "rate": "Base rate",
    "approval_rate": "Share to approve",
    "classifier": "Method",
    "missing": "Missing values",
    "threshold": "Threshold",
    "expand": "Polynomial degree",
    "degree": "Polynomial degree",
    "standardize": "Standardise",
    "seed": "Seed",
    "derive": "Derived columns",
    "select": "Keep only the features that help",
    "max_features": "Most features",
    "find_ratios": "Ratios to find",
    "select.max_features": "Most features",
    "select.keep": "Always keep",
    "form": "What to build",
    "two_digit_years": "Two-digit years",
    "purpose": "Purpose",
    "limitations": "Limitations",
    "rules": "Rules",
    "offers": "Offers",
    "reasons": "Reasons",
    "models": "Models to compare",
    "metric": "Rank by",
    "folds": "Folds",
    "repeats": "Repeats",
    "fold_column": "Take the folds from",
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
    "missing_values": "Usual words for missing",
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
    "auto": "Automatic: keep every row",
    "indicate": "Learn what a blank means",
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
DIALECTS = {"postgresql": "PostgreSQL", "duckdb": "DuckDB", "sqlite": "SQLite", "spark": "Spark"}
MARKS = {".": "point", ",": "comma", ";": "semicolon", "\t": "tab", " ": "space", "|": "bar"}
FORMS = {
    "scorecard": ("A scorecard", "Points for a dozen features at most, which anyone can add up."),
    "readable": ("The best readable model", "Coefficients, points or curves: whichever predicts best."),
    "any": ("The most accurate model", "It may use boosted trees. Each answer is still explained exactly."),
}
REFITS = {
    "true": "Every row, after it is judged",
    "false": "Only the rows not held out, so it is the model that was judged",
}
FLAGS = {
    "possible_leak": "Possible leak",
    "suspected_codes": "Special values",
    "identifier": "Identifier",
    "sensitive": "Sensitive",
    "unstable": "Unstable",
}
COLUMN_TYPES = {kind: kind.capitalize() for kind in get_args(ColumnType)}
# The titles of a field's fixed choices, by value.
CHOICES = {
    "missing": MISSING,
    "unseen": UNSEEN,
    "form": {form: title for form, (title, _) in FORMS.items()},
    "two_digit_years": {"past": "In the past", "future": "In the future"},
    "date_order": DATE_ORDERS,
    "decimal": {".": "Point", ",": "Comma"},
    "skip_bad_lines": {"false": "No: refuse the file", "true": "Yes, and list them"},
    "monotone": {"increasing": "Rising", "decreasing": "Falling"},
    "multiclass": {"ovo": "Each pair of classes", "ova": "Each class against the rest"},
}
# In place of descriptions that speak to a programmer: by field, or by classifier and field.
HINTS = {
    "kernel": "The boundary’s shape: linear is straight, polynomial bends, and radial can enclose islands.",
    "bandwidth": "How widely each row’s influence spreads. By default, it narrows as the rows grow in number.",
    "svm.ridge": "Another way to give the cost: a larger ridge is a lower cost.",
    "kernel_logistic.ridge": "A larger penalty gives a smoother boundary.",
    "missing": "Rows with no outcome are always left out.",
    "unseen": "For a row to be scored that has a level which training never had.",
    "threshold": "The cut-off on the probability. The report helps you choose one.",
    "standardize": "Put numbers on one scale before fitting.",
    "find_ratios": "Tries ratios of two numbers, and adds up to this many where they help.",
    "purpose": "What the model is for. Its report prints this.",
    "limitations": "Where it does not hold.",
    "two_digit_years": "Whether Jan-62 is in 1962 or in 2062.",
    "header_row": "Counted from 1; 0 if there is none.",
    "skip_bad_lines": "Such as a line with too many cells.",
}


@cache
def classifiers() -> dict[str, catalogue.ClassifierInfo]:
    return {info.type: info for info in catalogue.describe()}


def label(name: str) -> str:
    """A name from the API as a heading."""
    return name.replace("_", " ").capitalize()


def of_field(place: tuple[int | str, ...]) -> str:
    """The label of the control that fills this place in a request."""
    names = [step for step in place if isinstance(step, str)]
    if names[:1] in (["grades"], ["rules"], ["offers"], ["reasons"], ["derive"]):
        return FIELDS[names[0]]
    if names[:1] in (["classifier"], ["tune"]):
        return next((label(name) for name in names[2:3]), FIELDS["classifier"])
    if names[:1] == ["transforms"] and names[1:]:
        return f"{FIELDS.get(names[-1], 'Steps') if names[2:] else 'Steps'} of {names[1]}"
    return next((FIELDS[name] for name in reversed(names) if name in FIELDS), label(names[-1]) if names else "")
