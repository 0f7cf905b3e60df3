"""A two-class model as one SELECT, which adds its answers to each row of a table. It brings sqlglot into memory."""

from oddsmith.errors import InvalidError
from oddsmith.export.sql.answers import answer_columns
from oddsmith.export.sql.inputs import ROW, SHORTFALLS, identifier
from oddsmith.scoring.model import Model
from oddsmith.sql import Dialect, Query, names_in

_MOST_COLUMNS: dict[Dialect, int] = {"sqlite": 2000, "postgresql": 1664, "duckdb": 100_000}
_MOST_CHARACTERS = 50_000_000
# Each step is a subquery of the next, and databases limit their depth.
_MOST_STEPS = 150
# Without it, the planner would write each step into every place that uses it, over and over.
_KEEP_APART: dict[Dialect, str] = {"sqlite": " LIMIT 1 OFFSET 0", "postgresql": " OFFSET 0", "duckdb": ""}


def as_sql(model: Model, reference: str, dialect: Dialect, table: list[str], prefix: str = "") -> str:
    """`reference` is `name@version`, which cannot end a comment. `table` is a name, after any schema's.

    `prefix` goes before the name of each column that is added."""
    query = Query(dialect)
    columns = answer_columns(model, query)
    answers = {f"answer{number}": value for number, value in enumerate(columns.values())}
    source = f"{'.'.join(identifier(part, dialect) for part in table)} AS {ROW}"
    # An offer's name is a user's text, so it appears only here, in quotes.
    titles = {key: identifier(prefix + name, dialect) for key, name in zip(answers, columns, strict=True)}
    if dialect == "sqlite":
        # SQLite has no LATERAL, but a table-valued function may use the row. JSON keeps 15 digits of a number.
        packed = ", ".join(f"'{name}', {value}" for name, value in answers.items())
        chosen = ", ".join(f"json_extract(answer.value, '$.{name}') AS {titles[name]}" for name in answers)
        joined = f", json_each((\n{_steps(query, f'json_array(json_object({packed}))')}\n)) AS answer"
    else:
        chosen = ", ".join(f"answer.{name} AS {titles[name]}" for name in answers)
        selected = ",\n  ".join(f"{value} AS {name}" for name, value in answers.items())
        joined = f" CROSS JOIN LATERAL (\n{_steps(query, selected)}\n) AS answer"
    statement = f"{_comment(reference, dialect)}SELECT {ROW}.*, {chosen}\nFROM {source}{joined}\n"
    if len(statement) > _MOST_CHARACTERS:
        raise _too_large(f"would have {len(statement):,} characters, and the limit is {_MOST_CHARACTERS:,}")
    return statement


def _steps(query: Query, selected: str) -> str:
    """A step for each layer of the query's values. A wide model's steps pass on only those that are still needed."""
    most = _MOST_COLUMNS[query.dialect]
    if len(query.layers) > _MOST_STEPS:
        raise _too_large(f"takes {len(query.layers):,} steps, one after another, and the limit is {_MOST_STEPS}")
    is_wide, needed, steps = sum(map(len, query.layers)) > most, names_in(selected), []
    for number, layer in reversed(list(enumerate(query.layers, 1))):
        passed_on = [name for earlier in query.layers[: number - 1] for name in earlier if name in needed]
        if (width := len(passed_on) + len(layer)) > most:
            raise _too_large(f"needs {width:,} columns at once, and {query.dialect} allows {most:,}")
        columns = passed_on if is_wide or number == 1 else ["*"]
        listed = ",\n  ".join([*columns, *(f"{expression} AS {name}" for name, expression in layer.items())])
        source = f"\n  FROM step{number - 1}" if number > 1 else ""
        steps.append(f"step{number} AS (SELECT\n  {listed}{source}{_KEEP_APART[query.dialect]})")
        needed = needed.union(*map(names_in, layer.values()))
    return "WITH " + ",\n".join(reversed(steps)) + f"\nSELECT {selected}\nFROM step{len(steps)}"


def _comment(reference: str, dialect: Dialect) -> str:
    return (
        f"-- Oddsmith model {reference}, for {dialect}. `probability` is that of the model's positive class.\n"
        "-- A row that the service would refuse gets NULL. Numeric features must be numeric columns.\n"
        f"-- {SHORTFALLS[dialect]},\n"
        "-- so a level spelled in such a way may count as unseen here. So may a number written as no plain decimal.\n"
        "-- If the table has a column named like one that is added, export again with a `prefix`.\n"
    )


def _too_large(finding: str) -> InvalidError:
    return InvalidError(
        "sql_too_large", f"As SQL, this model {finding}. Use fewer features, levels or trees, or shorter expressions."
    )
