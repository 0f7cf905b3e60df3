"""Reading a table's cells in SQL as the input schema reads them, as far as each database can."""

import string
from collections.abc import Iterable

from sqlglot import exp

from oddsmith.classifiers.design import UNSEEN
from oddsmith.errors import InvalidError, quote
from oddsmith.scoring.inputs.cells import USUAL_FOR_NUMBERS, LevelReader, NumberReader
from oddsmith.scoring.inputs.dates import DateReader
from oddsmith.scoring.inputs.levels import number_label
from oddsmith.scoring.inputs.schema import InputSchema
from oddsmith.sql import Dialect, Query, case, total
from oddsmith.tabular.spelling import level_key

ROW = "applicant"
SHORTFALLS: dict[Dialect, str] = {
    "sqlite": "SQLite folds the case of ASCII letters only, and does not normalise Unicode",
    "postgresql": "PostgreSQL folds letter case by the database's locale, which in the C locale is ASCII only",
    "duckdb": "DuckDB does not take full-width and other compatibility forms for their plain letters",
}

_REFUSED = -2.0
_ASCII_LOWER = str.maketrans(string.ascii_uppercase, string.ascii_lowercase)
# By way of its text, a single-precision 0.3 is 0.3, and so in the bin that the service gives it. An interval is days.
_AS_DOUBLE: dict[Dialect, str] = {
    "sqlite": "CAST({0} AS REAL)",
    "postgresql": "CASE WHEN pg_typeof({0}) = 'interval'::regtype "
    "THEN extract(epoch FROM {0}::text::interval)::float8 / 86400 ELSE {0}::text::float8 END",
    "duckdb": "CASE WHEN typeof({0}) = 'INTERVAL' THEN epoch({0}::text::interval) / 86400 ELSE {0}::text::float8 END",
}
_UNPADDED: dict[Dialect, str] = {
    # With no patterns, a run of spaces becomes one by way of two marks that cancel out inside it.
    "sqlite": "trim(replace(replace(replace(replace(replace(replace(replace({}, char(9), ' '), char(10), ' '), "
    "char(13), ' '), char(160), ' '), ' ', char(1, 2)), char(2, 1), ''), char(1, 2), ' '))",
    "postgresql": r"trim(regexp_replace(normalize({}, NFKC), '\s+', ' ', 'g'))",
    "duckdb": r"trim(regexp_replace(nfc_normalize({}), '[\s\pZ]+', ' ', 'g'))",
}
# None raises an error. 30 February may become a day in March, so the date is spelled again and compared.
_AS_DATE: dict[Dialect, str] = {
    "sqlite": "julianday({day})",
    "postgresql": "CASE WHEN {day} ~ '^(?!0000)[0-9]{{4}}-(0[1-9]|1[0-2])-[0-9]{{2}}$' "
    "THEN (left({day}, 8) || '01')::date + (right({day}, 2)::int - 1) END",
    "duckdb": "TRY_CAST({day} AS DATE)",
}
_FROM_DATE: dict[Dialect, tuple[str, str]] = {
    "sqlite": ("date({})", "{} - 2440587.5"),
    "postgresql": ("to_char({}, 'YYYY-MM-DD')", "({} - DATE '1970-01-01')::float8"),
    "duckdb": ("CASE WHEN isfinite({0}) THEN {0}::text END", "({} - DATE '1970-01-01')::float8"),
}


def identifier(name: str, dialect: Dialect) -> str:
    return exp.to_identifier(_storable(name), quoted=True).sql(_for_sqlglot(dialect))


def literal(text: str, dialect: Dialect) -> str:
    return exp.Literal.string(_storable(text)).sql(_for_sqlglot(dialect))


def read_inputs(schema: InputSchema, query: Query) -> tuple[list[str], str]:
    """The name of each input's value, and that of the number of cells that the service would refuse."""
    values, faults = [], []
    for column, (name, reader) in zip(schema.inputs, schema.readers.items(), strict=True):
        cell = f"{ROW}.{identifier(name, query.dialect)}"
        if isinstance(reader, LevelReader):
            value = _read_level(name, cell, reader, query, UNSEEN if column.accepts_unseen else _REFUSED)
            refused = [] if column.accepts_unseen else [f"{value} = {query.number(_REFUSED)}"]
        elif isinstance(reader, DateReader):
            value, unreadable = _read_date(name, cell, reader, query)
            refused = [unreadable]
        else:
            value, unreadable = _read_number(name, cell, reader, query)
            refused = [unreadable]
        values.append(value)
        refused += [] if column.accepts_missing else [f"{value} IS NULL"]
        faults += [case([(" OR ".join(refused), "1")], "0")] if refused else []
    return values, query.define("faults", total(faults or ["0"]))


def _read_number(name: str, cell: str, reader: NumberReader, query: Query) -> tuple[str, str]:
    """The value's name, and the condition on which the cell is no finite number."""
    number = _AS_DOUBLE[query.dialect].format(cell)
    is_flag = f"lower(CAST({cell} AS TEXT)) IN ('false', 'true')"
    if reader.is_flag:
        number = case([(is_flag, case([(f"lower(CAST({cell} AS TEXT)) = 'true'", "1")], "0"))], number)
    number = query.define(f"{name} as number", number)
    if query.dialect == "sqlite":  # Any column can hold text, which a cast would make 0.
        is_blank = f"{cell} IN ({_literals(reader.blanks.words | USUAL_FOR_NUMBERS, query.dialect)})"
        is_text = f"typeof({cell}) IN ('text', 'blob')" + (f" AND NOT {is_flag}" if reader.is_flag else "")
        is_unreadable = f"({is_text} AND NOT {is_blank}) OR abs({number}) = 9e999"
        is_absent = f"{is_text} OR abs({number}) = 9e999"
    else:
        is_unreadable = f"abs({number}) = 'Infinity'"
        is_absent = f"abs({number}) IN ('Infinity', 'NaN')"
    if codes := ", ".join(map(query.number, sorted(reader.blanks.codes))):
        is_absent += f" OR {number} IN ({codes})"
    for low, high in reader.blanks.ranges:
        is_absent += f" OR {number} BETWEEN {query.number(low)} AND {query.number(high)}"
    return query.define(name, case([(is_absent, "NULL")], number)), query.define(f"bad {name}", is_unreadable)


def _read_date(name: str, cell: str, reader: DateReader, query: Query) -> tuple[str, str]:
    """The name of the days since 1970-01-01, and the condition on which the cell is neither ISO 8601 nor blank."""
    dialect = query.dialect
    # In PostgreSQL, a date's own text depends on the session's DateStyle.
    written = f"to_jsonb({cell}) #>> '{{}}'" if dialect == "postgresql" else f"CAST({cell} AS TEXT)"
    text = query.define(f"{name} as written", f"trim({written})")
    is_blank = f"{text} IS NULL OR {text} IN ({_literals(reader.blanks.words | USUAL_FOR_NUMBERS, dialect)})"
    day = query.define(f"{name} day", case([(f"substr({text}, 11, 1) IN ('', ' ', 'T')", f"substr({text}, 1, 10)")]))
    parsed = query.define(f"{name} parsed", _AS_DATE[dialect].format(day=day))
    spelled, days = (template.format(parsed) for template in _FROM_DATE[dialect])
    value = query.define(name, case([(is_blank, "NULL"), (f"{spelled} = {day}", days)]))
    return value, query.define(f"bad {name}", f"{value} IS NULL AND NOT ({is_blank})")


def _read_level(name: str, cell: str, reader: LevelReader, query: Query, unknown: float) -> str:
    """The name of the level's code. The branches are in the order of `LevelReader.read`."""
    dialect, matcher = query.dialect, reader.matcher
    written = query.define(f"{name} as written", f"CAST({cell} AS TEXT)")
    text = query.define(f"{name} unpadded", _UNPADDED[dialect].format(written))
    exact, folded = [], []
    for code, level in enumerate(matcher.levels):
        if level in reader.blanks.words or not level.isascii() or matcher.match(level_key(level)) != code:
            exact.append((f"{written} = {literal(level, dialect)}", query.number(code)))
        spellings = {
            it
            for it in (level_key(level), level.translate(_ASCII_LOWER))
            if matcher.match(it) == code or (not level.isascii() and it != level_key(level))
        } | {alias for alias, aliased in matcher.aliases.items() if aliased == code}
        folded += [(f"lower({text}) IN ({_literals(spellings, dialect)})", query.number(code))] if spellings else []
    declared = f"{text} IS NULL OR {text} IN ({_literals({'', *reader.blanks.words} - set(matcher.levels), dialect)})"
    usual = f"{text} IN ({_literals(matcher.usual_blanks, dialect)})"
    branches = [*exact, (declared, "NULL"), *folded, *_by_value(name, text, reader, query), (usual, "NULL")]
    if dialect == "sqlite":  # It keeps booleans as 1 and 0.
        flags = ((int(flag), matcher.match(flag)) for flag in (False, True))
        branches += [
            (f"typeof({cell}) = 'integer' AND {cell} = {flag}", query.number(code))
            for flag, code in flags
            if code is not None
        ]
    return query.define(name, case(branches, query.number(unknown)))


def _by_value(name: str, text: str, reader: LevelReader, query: Query) -> list[tuple[str, str]]:
    """The branches for levels and missing codes that are numbers, which a database may write as 3, 3.0 or 3.00."""
    results = dict.fromkeys(sorted(reader.blanks.codes), "NULL") | {
        float(value): query.number(code)
        for value, code in reader.matcher.by_value.items()
        if value is not None and code is not None and abs(value) < 10**15
    }
    if not results:
        return []
    has_zeros = f"{text} LIKE '%.%0' AND {text} NOT LIKE '%.%.%' AND lower({text}) NOT LIKE '%e%'"
    short = query.define(f"{name} shortened", case([(has_zeros, f"rtrim(rtrim({text}, '0'), '.')")], text))
    return [(f"{short} = '{number_label(value)}'", result) for value, result in results.items()]


def _literals(texts: Iterable[str], dialect: Dialect) -> str:
    return ", ".join(literal(text, dialect) for text in sorted(texts))


def _storable(text: str) -> str:
    if "\0" in text:
        raise InvalidError("no_sql", f"{quote(text)} holds a zero byte, which SQL cannot.")
    return text


def _for_sqlglot(dialect: Dialect) -> str:
    return "postgres" if dialect == "postgresql" else dialect
