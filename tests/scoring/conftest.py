"""Real databases to run exported SQL on."""

import sqlite3

import duckdb
import psycopg
import pytest


@pytest.fixture(
    params=["sqlite", "duckdb", pytest.param("postgresql", marks=[pytest.mark.cluster, pytest.mark.external])]
)
def database(request):
    if request.param == "postgresql":
        url = request.getfixturevalue("postgresql").fresh_url()
        connection = psycopg.connect(url, cursor_factory=psycopg.RawCursor)
    else:
        connection = {"sqlite": sqlite3, "duckdb": duckdb}[request.param].connect(":memory:")
    yield request.param, connection
    connection.close()
