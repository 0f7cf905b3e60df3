"""Reading a table's cells in SQL as the input schema reads them, as far as each database can."""

import string
from collections.abc import Iterable

from oddsmith.classifiers.design import UNSEEN
from oddsmith.export.sql.dialects import SYNTAX, identifier, literal
from oddsmith.scoring.inputs.cells import FLAG_WORDS, NO_FLAG, USUAL_FOR_NUMBERS, LevelReader, NumberReader
from oddsmith.scoring.inputs.dates import DateReader
from oddsmith.scoring.inputs.levels import TRUTH_LEVELS, number_label
from oddsmith.scoring.inputs.schema import InputSchema
from oddsmith.sql import Dialect, Query, case, total
from oddsmith.tabular.spelling import flag_aliases, level_key

ROW = "applicant"

_REFUSED = -2.0
_ASCII_LOWER = str.maketrans(string.ascii_uppercase, string.ascii_lowercase)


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
    syntax = SYNTAX[query.dialect]
    number, text = syntax.as_number.format(cell), syntax.as_text.format(cell)
    is_flag = f"(lower({text}) IN ({_literals(FLAG_WORDS, query.dialect)}) AND {text} <> '{NO_FLAG}')"
    if reader.is_flag:
        truths = _literals((word for word, truth in FLAG_WORDS.items() if truth), query.dialect)
        number = case([(f"lower({text}) IN ({truths})", "1"), (is_flag, "0")], number)
    number = query.define(f"{name} as number", number)
    is_blank = f"{text} IN ({_literals(reader.blanks.words | USUAL_FOR_NUMBERS, query.dialect)})"
    if query.dialect == "sqlite":  # Any column can hold text, which a cast would make 0.
        is_text = f"typeof({cell}) IN ('text', 'blob')" + (f" AND NOT {is_flag}" if reader.is_flag else "")
        is_unreadable = f"({is_text} AND NOT {is_blank}) OR abs({number}) = 9e999"
        is_absent = f"{is_text} OR abs({number}) = 9e999"
    else:
        is_unreadable = f"abs({number}) = 'Infinity'"
        is_absent = f"abs({number}) IN ('Infinity', 'NaN')"
    if query.dialect == "spark":  # Text that is no number is NULL by now, where the others have raised an error.
        is_unreadable += f" OR ({number} IS NULL AND NOT {is_blank})"
    if codes := ", ".join(map(query.number, sorted(reader.blanks.codes))):
        is_absent += f" OR {number} IN ({codes})"
    for low, high in reader.blanks.ranges:
        is_absent += f" OR {number} BETWEEN {query.number(low)} AND {query.number(high)}"
    return query.define(name, case([(is_absent, "NULL")], number)), query.define(f"bad {name}", is_unreadable)


def _read_date(name: str, cell: str, reader: DateReader, query: Query) -> tuple[str, str]:
    """The name of the days since 1970-01-01, and the condition on which the cell is neither ISO 8601 nor blank."""
    dialect, syntax = query.dialect, SYNTAX[query.dialect]
    text = query.define(f"{name} as written", f"trim({syntax.as_iso_text.format(cell)})")
    is_blank = f"{text} IS NULL OR {text} IN ({_literals(reader.blanks.words | USUAL_FOR_NUMBERS, dialect)})"
    day = query.define(f"{name} day", case([(f"substr({text}, 11, 1) IN ('', ' ', 'T')", f"substr({text}, 1, 10)")]))
    parsed = query.define(f"{name} parsed", syntax.as_date.format(day))
    is_that_day = f"{syntax.date_as_text.format(parsed)} = {day}"
    value = query.define(name, case([(is_blank, "NULL"), (is_that_day, syntax.date_as_days.format(parsed))]))
    return value, query.define(f"bad {name}", f"{value} IS NULL AND NOT ({is_blank})")


def _read_level(name: str, cell: str, reader: LevelReader, query: Query, unknown: float) -> str:
    """The name of the level's code. The branches are in the order of `LevelReader.read`."""
    dialect, matcher = query.dialect, reader.matcher
    written = query.define(f"{name} as written", SYNTAX[dialect].as_text.format(cell))
    text = query.define(f"{name} unpadded", SYNTAX[dialect].unpadded.format(written))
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
    value = query.define(name, case(branches, query.number(unknown)))
    key = f"lower({_shortened(text, dialect)})"
    truths = ([it for it, own in flag_aliases(TRUTH_LEVELS).items() if own == truth] for truth in TRUTH_LEVELS)
    query.keys[value] = case([(f"{key} IN ({_literals(its, dialect)})", f"'{its[0]}'") for its in truths], key)
    return value


def _by_value(name: str, text: str, reader: LevelReader, query: Query) -> list[tuple[str, str]]:
    """The branches for levels and missing codes that are numbers, which a database may write as 3, 3.0 or 3.00."""
    results = dict.fromkeys(sorted(reader.blanks.codes), "NULL") | {
        float(value): query.number(code)
        for value, code in reader.matcher.by_value.items()
        if value is not None and code is not None and abs(value) < 10**15
    }
    if not results:
        return []
    short = query.define(f"{name} shortened", _shortened(text, query.dialect))
    return [(f"{short} = '{number_label(value)}'", result) for value, result in results.items()]


def _shortened(text: str, dialect: Dialect) -> str:
    """Drops the zeros that end a decimal number, and no other text's."""
    is_number = f"{text} LIKE '%.%0' AND {text} NOT LIKE '%.%.%' AND lower({text}) = upper({text})"
    return case([(is_number, SYNTAX[dialect].without_zeros.format(text))], text)


def _literals(texts: Iterable[str], dialect: Dialect) -> str:
    return ", ".join(literal(text, dialect) for text in sorted(texts))
