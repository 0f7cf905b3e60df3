"""What differs from one database to another in quoting text and in reading a cell."""

from typing import NamedTuple

from sqlglot import exp

from oddsmith.errors import InvalidError, quote
from oddsmith.sql import Dialect


class Syntax(NamedTuple):
    """Templates of one operand, `{0}`.

    A number is read by way of its text, so that a single-precision 0.3 is 0.3, and so in the service's bin for it. An
    interval is a number of days. `as_date` raises no error, but may make 30 February a day in March."""

    as_number: str
    unpadded: str
    as_date: str
    date_as_text: str
    date_as_days: str
    shortfall: str
    most_columns: int = 100_000
    as_text: str = "CAST({0} AS TEXT)"
    as_iso_text: str = "CAST({0} AS TEXT)"
    without_zeros: str = "rtrim(rtrim({0}, '0'), '.')"


SYNTAX: dict[Dialect, Syntax] = {
    "sqlite": Syntax(
        as_number="CAST({0} AS REAL)",
        # With no patterns, a run of spaces becomes one by way of two marks that cancel out inside it.
        unpadded="trim(replace(replace(replace(replace(replace(replace(replace({0}, char(9), ' '), char(10), ' '), "
        "char(13), ' '), char(160), ' '), ' ', char(1, 2)), char(2, 1), ''), char(1, 2), ' '))",
        as_date="julianday({0})",
        date_as_text="date({0})",
        date_as_days="{0} - 2440587.5",
        shortfall="SQLite folds the case of ASCII letters only, and does not normalise Unicode",
        most_columns=2000,
    ),
    "postgresql": Syntax(
        as_number="CASE WHEN pg_typeof({0}) = 'interval'::regtype "
        "THEN extract(epoch FROM {0}::text::interval)::float8 / 86400 ELSE {0}::text::float8 END",
        unpadded=r"trim(regexp_replace(normalize({0}, NFKC), '\s+', ' ', 'g'))",
        as_date="CASE WHEN {0} ~ '^(?!0000)[0-9]{{4}}-(0[1-9]|1[0-2])-[0-9]{{2}}$' "
        "THEN (left({0}, 8) || '01')::date + (right({0}, 2)::int - 1) END",
        date_as_text="to_char({0}, 'YYYY-MM-DD')",
        date_as_days="({0} - DATE '1970-01-01')::float8",
        shortfall="PostgreSQL folds letter case by the database's locale, which in the C locale is ASCII only",
        most_columns=1664,
        as_iso_text="to_jsonb({0}) #>> '{{}}'",  # A date's own text depends on the session's DateStyle.
    ),
    "duckdb": Syntax(
        as_number="CASE WHEN typeof({0}) = 'INTERVAL' THEN epoch({0}::text::interval) / 86400 "
        "ELSE {0}::text::float8 END",
        unpadded=r"trim(regexp_replace(nfc_normalize({0}), '[\s\pZ]+', ' ', 'g'))",
        as_date="TRY_CAST({0} AS DATE)",
        date_as_text="CASE WHEN isfinite({0}) THEN {0}::text END",
        date_as_days="({0} - DATE '1970-01-01')::float8",
        shortfall="DuckDB does not take full-width and other compatibility forms for their plain letters",
    ),
    "spark": Syntax(
        # Java would read the text 12d as 12.
        as_number="CASE WHEN typeof({0}) = 'interval day to second' "
        "THEN CAST(CAST(try_cast(string({0}) AS INTERVAL DAY TO SECOND) AS DECIMAL(24, 6)) AS DOUBLE) / 86400 "
        "WHEN typeof({0}) <> 'string' OR string({0}) NOT RLIKE '[0-9.][dDfF]' THEN try_cast(string({0}) AS DOUBLE) END",
        unpadded=r"trim(regexp_replace({0}, '[\\s\\pZ]+', ' '))",
        as_date="try_cast({0} AS DATE)",
        date_as_text="string({0})",
        date_as_days="CAST(unix_date({0}) AS DOUBLE)",
        shortfall="Spark does not normalise Unicode",
        as_text="string({0})",
        as_iso_text="string({0})",
        without_zeros="trim(TRAILING '.' FROM trim(TRAILING '0' FROM {0}))",
    ),
}


def identifier(name: str, dialect: Dialect) -> str:
    if dialect == "spark" and "${" in name:
        raise InvalidError("no_sql", f"Spark would take part of the name {quote(name)} for a variable. Rename it.")
    return exp.to_identifier(_storable(name), quoted=True).sql(_for_sqlglot(dialect))


def literal(text: str, dialect: Dialect) -> str:
    quoted = exp.Literal.string(_storable(text)).sql(_for_sqlglot(dialect))
    # Spark substitutes ${variables} before it parses, even within quotes.
    return quoted.replace("${", r"$\u007B") if dialect == "spark" else quoted


def _storable(text: str) -> str:
    if "\0" in text:
        raise InvalidError("no_sql", f"{quote(text)} holds a zero byte, which SQL cannot.")
    return text


def _for_sqlglot(dialect: Dialect) -> str:
    return "postgres" if dialect == "postgresql" else dialect
