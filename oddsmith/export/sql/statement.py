"""A two-class model as one SELECT, which adds its answers to each row of a table. It brings sqlglot into memory."""

import numpy as np

from oddsmith.errors import InvalidError
from oddsmith.export.sql.inputs import ROW, SHORTFALLS, identifier, literal, read_inputs
from oddsmith.metrics.calibration import logit
from oddsmith.scoring.calibration import Recalibration
from oddsmith.scoring.model import Model
from oddsmith.sql import Dialect, Query, SqlScore, case, names_in

_MOST_COLUMNS: dict[Dialect, int] = {"sqlite": 2000, "postgresql": 1664, "duckdb": 100_000}
_MOST_CHARACTERS = 50_000_000
# Without it, the planner would write each step into every place that uses it, over and over.
_KEEP_APART: dict[Dialect, str] = {"sqlite": " LIMIT 1 OFFSET 0", "postgresql": " OFFSET 0", "duckdb": ""}
_LEAST_LOG_ODDS = -745.14  # Below this the service's probability is exactly 0.


def as_sql(model: Model, reference: str, dialect: Dialect, table: list[str], prefix: str = "") -> str:
    """`reference` is `name@version`, which cannot end a comment. `table` is a name, after any schema's.

    `prefix` goes before the name of each column that is added."""
    query = Query(dialect)
    answers = _answers(model, query)
    source = f"{'.'.join(identifier(part, dialect) for part in table)} AS {ROW}"
    titles = {name: identifier(prefix + name, dialect) if prefix else name for name in answers}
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


def _answers(model: Model, query: Query) -> dict[str, str]:
    """An expression for each column to add. All are NULL for a row that the service would refuse."""
    if model.positive is None or model.threshold is None:
        raise InvalidError(
            "no_sql", f"SQL is for two classes, and this {model.classifier.type} has {len(model.classes)}."
        )
    values, faults = read_inputs(model.schema, query)
    score = _score(model, values, query)
    log_odds = query.define("log_odds", score.log_odds if model.positive else f"-({score.log_odds})")
    if model.recalibration:
        log_odds = _calibrated(log_odds, model.recalibration, query)
    probability = query.define("probability", case([(f"{faults} = 0", query.logistic(log_odds))]))

    def banded(*bands: tuple[float, str]) -> str:
        return case((f"{probability} <= {query.number(most)}", literal(name, query.dialect)) for most, name in bands)

    label = banded((model.threshold, model.classes[1 - model.positive]), (1, model.classes[model.positive]))
    answers = {"probability": probability, "label": label}
    if score.points:
        answers["points"] = case([(f"{faults} = 0", f"CAST({score.points} AS BIGINT)")])
    if model.grades:
        answers["grade"] = banded(*((grade.max_probability, grade.name) for grade in model.grades))
    return answers


def _score(model: Model, values: list[str], query: Query) -> SqlScore:
    columns = model.encoder.sql(values, query, bounded=not model.classifier.takes_features)
    if score := model.fitted.sql(columns, query):
        return score
    raise InvalidError(
        "no_sql",
        f"This {model.classifier.type} model measures each row against stored rows or clusters, which is not written "
        "as SQL. Use logistic, lda, qda, a linear kernel, additive, scorecard or boosted_trees.",
    )


def _calibrated(log_odds: str, recalibration: Recalibration, query: Query) -> str:
    """The recalibrated log-odds. As in the service, a probability that has rounded to 0 or 1 is first moved in."""
    probability, (at_zero, at_one) = query.define("uncalibrated", query.logistic(log_odds)), logit(np.array([0.0, 1.0]))
    branches = [
        (f"{log_odds} < {query.number(_LEAST_LOG_ODDS)}", query.number(at_zero)),
        (f"{log_odds} < 0", log_odds),
        (f"{probability} = 1", query.number(at_one)),
    ]
    intercept, slope = recalibration.line
    moved_in = case(branches, f"ln({probability} / (1 - {probability}))")
    return query.define("calibrated", query.linear(intercept, [slope], [moved_in]))


def _steps(query: Query, selected: str) -> str:
    """A step for each layer of the query's values. A wide model's steps pass on only those that are still needed."""
    most = _MOST_COLUMNS[query.dialect]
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
    return InvalidError("sql_too_large", f"As SQL, this model {finding}. Use fewer features, levels or trees.")
