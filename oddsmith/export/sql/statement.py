"""A two-class model as one SELECT, which adds its answers to each row of a table. It brings sqlglot into memory."""

from oddsmith.errors import InvalidError
from oddsmith.export.sql.answers import answer_columns
from oddsmith.export.sql.dialects import SYNTAX, identifier
from oddsmith.export.sql.inputs import ROW
from oddsmith.scoring.model import Model
from oddsmith.sql import Dialect, Query, names_in

_MOST_CHARACTERS = 50_000_000
# Each step is a subquery of the next, and databases limit their depth.
_MOST_STEPS = 150
_MOST_COMPILED = 10_000  # Characters.


def as_sql(model: Model, reference: str, dialect: Dialect, table: list[str], prefix: str = "") -> str:
    """`reference` is `name@version`, which cannot end a comment. `table` is a name, after any schema's.

    `prefix` goes before the name of each column that is added."""
    query = Query(dialect)
    columns = answer_columns(model, query)
    answers = {f"answer{number}": value for number, value in enumerate(columns.values())}
    if len(query.layers) > _MOST_STEPS:
        raise _too_large(f"takes {len(query.layers):,} steps, one after another, and the limit is {_MOST_STEPS}")
    source, found = _with_answers(".".join(identifier(part, dialect) for part in table), query, answers)
    # An offer's name is a user's text, so it appears only here, in quotes.
    chosen = (
        f"{found.format(key)} AS {identifier(prefix + name, dialect)}"
        for key, name in zip(answers, columns, strict=True)
    )
    statement = f"{_comment(reference, dialect)}SELECT {ROW}.*, {', '.join(chosen)}\nFROM {source}\n"
    if len(statement) > _MOST_CHARACTERS:
        raise _too_large(f"would have {len(statement):,} characters, and the limit is {_MOST_CHARACTERS:,}")
    return statement


def _with_answers(table: str, query: Query, answers: dict[str, str]) -> tuple[str, str]:
    """The table's rows joined to their answers, and a template that picks an answer by its key."""
    if query.dialect == "spark":
        # Spark would turn a LATERAL subquery into a join, and write plain steps into any WHERE that follows.
        views = (
            f"\nLATERAL VIEW inline(array(struct(\n  {_listed(_uncompiled(layer))}))) step{number}"
            for number, layer in enumerate([*query.layers, answers], 1)
        )
        return f"(SELECT struct(*) AS {ROW} FROM {table}){''.join(views)}", "{}"
    if query.dialect == "sqlite":
        # SQLite has no LATERAL, but a table-valued function may use the row. JSON keeps 15 digits of a number.
        packed = ", ".join(f"'{name}', {value}" for name, value in answers.items())
        steps = _steps(query, f"json_array(json_object({packed}))")
        return f"{table} AS {ROW}, json_each((\n{steps}\n)) AS answer", "json_extract(answer.value, '$.{}')"
    return f"{table} AS {ROW} CROSS JOIN LATERAL (\n{_steps(query, _listed(answers))}\n) AS answer", "answer.{}"


def _steps(query: Query, selected: str) -> str:
    """A step for each layer of the query's values, which passes on those that are still needed."""
    most, needed, steps = SYNTAX[query.dialect].most_columns, names_in(selected), []
    for number, layer in reversed(list(enumerate(query.layers, 1))):
        passed_on = [name for earlier in query.layers[: number - 1] for name in earlier if name in needed]
        if (width := len(passed_on) + len(layer)) >= most:
            raise _too_large(f"needs {width + 1:,} columns at once, and {query.dialect} allows {most:,}")
        previous = [f"step{number - 1}"] if number > 1 else []
        steps.append(f"step{number} AS ({_step(query.dialect, passed_on, layer, previous)})")
        needed = needed.union(*map(names_in, layer.values()))
    return "WITH " + ",\n".join(reversed(steps)) + f"\nSELECT {selected}\nFROM step{len(steps)}"


def _step(dialect: Dialect, passed_on: list[str], layer: dict[str, str], previous: list[str]) -> str:
    """Without an OFFSET, a planner would write the step into every place that uses it, over and over."""
    if dialect == "postgresql":
        # Its JIT compiler would spend minutes on a large model, and cannot be interrupted. But it leaves alone a
        # VALUES list of several rows; and it prepares a row that has a subquery only once.
        row = ",\n  ".join([*layer.values(), "1 IN (SELECT 1)"])
        computed = f"(VALUES (\n  {row}),\n  ({'NULL, ' * len(layer)}NULL) LIMIT 1) AS computed({', '.join(layer)})"
        return f"SELECT {', '.join([*passed_on, *layer])}\n  FROM {', LATERAL '.join([*previous, computed])} OFFSET 0"
    source = "".join(f"\n  FROM {step}" for step in previous) + (" LIMIT 1 OFFSET 0" if dialect == "sqlite" else "")
    return f"SELECT {''.join(f'{name}, ' for name in passed_on)}\n  {_listed(layer)}{source}"


def _uncompiled(layer: dict[str, str]) -> dict[str, str]:
    """Spark runs out of memory writing Java for many trees. What is in `zip_with`'s function, it interprets."""
    return {
        name: f"zip_with(array(0), array(0), (p, q) -> {value})[0]" if len(value) > _MOST_COMPILED else value
        for name, value in layer.items()
    }


def _listed(values: dict[str, str]) -> str:
    return ",\n  ".join(f"{expression} AS {name}" for name, expression in values.items())


def _comment(reference: str, dialect: Dialect) -> str:
    return (
        f"-- Oddsmith model {reference}, for {dialect}. `probability` is that of the model's positive class.\n"
        "-- A row that the service would refuse gets NULL. Numbers must be in numeric columns, and dates\n"
        "-- in date, timestamp or ISO 8601 text columns.\n"
        f"-- {SYNTAX[dialect].shortfall},\n"
        "-- so a level spelled in such a way may count as unseen here. So may a number written as no plain decimal.\n"
        "-- If the table has a column named like one that is added, export again with a `prefix`.\n"
    )


def _too_large(finding: str) -> InvalidError:
    return InvalidError(
        "sql_too_large", f"As SQL, this model {finding}. Use fewer features, levels or trees, or shorter expressions."
    )
