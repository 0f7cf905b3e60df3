"""A table is exported from a database, a model is trained on the file, and its SQL scores the same table."""

import csv
import io

import numpy as np
import pytest

from oddsmith.export.sql.statement import as_sql
from tests.scoring.training import read, train


def fill(connection, kind, cells):
    """`loans` has each cell, written as SQL, 40 times. The later the cell, the more of its rows are bad."""
    rows = [
        f"({n}, {cells[n % len(cells)]}, {int(n // len(cells) % 10 < 2 + 2 * (n % len(cells)))})"
        for n in range(40 * len(cells))
    ]
    connection.execute(f"CREATE TABLE loans (n INTEGER, x {kind}, y INTEGER)")
    connection.execute(f"INSERT INTO loans VALUES {', '.join(rows)}")


def exported(database, folder):
    """The CSV that the database's own tools write."""
    (dialect, connection), select = database, "SELECT x, y FROM loans ORDER BY n"
    if dialect == "postgresql":
        with connection.cursor().copy(f"COPY ({select}) TO STDOUT (FORMAT csv, HEADER)") as copy:
            return b"".join(copy)
    if dialect == "duckdb":
        connection.sql(select).write_csv(str(folder / "loans.csv"))
        return (folder / "loans.csv").read_bytes()
    text = io.StringIO()
    csv.writer(text).writerows([("x", "y"), *connection.execute(select)])
    return text.getvalue().encode()


def scored(database, model):
    dialect, connection = database
    statement = f"SELECT probability FROM ({as_sql(model, 'risk@1', dialect, ['loans'])}) AS scored ORDER BY n"
    return [probability for (probability,) in connection.execute(statement).fetchall()]


def in_process(model, table):
    return model.predict(model.schema.read_table(table).checked()).probabilities[:, 1].tolist()


@pytest.mark.parametrize("classifier", ["logistic", "scorecard"])
@pytest.mark.parametrize(
    ("kind", "cells"),
    [
        ("BOOLEAN", ["FALSE", "TRUE"]),
        ("BOOLEAN", ["FALSE", "TRUE", "NULL"]),
        ("INTERVAL", ["'0 days'", "'1 day 12:00:00'", "'90 days'"]),
    ],
)
def test_a_table_scores_as_its_export_did(database, tmp_path, kind, cells, classifier):
    if (database[0], kind) == ("sqlite", "INTERVAL"):
        pytest.skip("SQLite has no intervals")
    fill(database[1], kind, cells)
    table = read(exported(database, tmp_path))
    model = train(table, classifier, missing="indicate").model
    found = scored(database, model)
    assert found == pytest.approx(in_process(model, table), abs=1e-9)
    assert found[0] < found[1] or found[0] < found[2]


@pytest.mark.parametrize("trained", ["f t", "No Yes", "N Y", "FALSE TRUE", "0 1"])
@pytest.mark.parametrize(
    ("kind", "cells"),
    [
        ("BOOLEAN", ["FALSE", "TRUE"]),
        ("INTEGER", ["0", "1"]),
        ("TEXT", ["'false'", "'True'"]),
        ("TEXT", ["'f'", "'t'"]),
        ("TEXT", ["'No'", "'1'"]),
    ],
)
def test_a_flag_matches_however_it_is_stored(database, trained, kind, cells):
    fill(database[1], kind, cells)
    rows = (f"{trained.split()[n % 2]},{int(n % 7 < 1 + 3 * (n % 2))}" for n in range(70))
    table = read("\n".join(["x,y", *rows]).encode())
    model = train(table, unseen="average").model
    sent = model.schema.read_records([{"x": cell.strip("'")} for cell in cells]).checked()
    expected = in_process(model, table)[:2]
    assert scored(database, model)[:2] == pytest.approx(expected, abs=1e-9)
    assert np.allclose(model.predict(sent).probabilities[:, 1], expected)
    assert expected[0] < expected[1]
