"""The releases' frozen stores, put on each kind of database and brought up to date."""

import asyncio
import shutil

import pytest
from alembic import command
from alembic.config import Config
from sqlalchemy import MetaData, event, insert, select, text

from app.schemas.common import Paging
from app.services.context import Context
from app.services.decisions import entries
from app.settings import Settings
from app.storage import database, decisions
from app.storage.backup import copy_store
from app.storage.database import Database
from app.storage.decision_erasures import digest_of, erased_among
from app.storage.store import FORMAT, Store, migrations_folder
from app.storage.tables import JobRow, ReportRow, VersionRow, now
from oddsmith.errors import ConflictError
from tests.decisions.support import decided
from tests.harness import ROOT


def contents(database, schema):
    with database.read() as session:
        return {
            table.name: [dict(row) for row in session.execute(select(table).order_by(*table.primary_key)).mappings()]
            for table in schema.sorted_tables
            if table.name != "alembic_version"
        }


def format_of(store):
    with store.read() as session:
        return session.scalar(text("SELECT version_num FROM alembic_version"))


@pytest.fixture
def released(request, tmp_path, fresh_backend):
    """The store, not yet opened; the tables of its format; and their rows."""
    revision = getattr(request, "param", "0001")
    frozen, schema = tmp_path / "frozen", MetaData()
    shutil.unpack_archive(ROOT / f"tests/promises/stores/{revision}/store.tar.gz", frozen, filter="data")
    original = Database(frozen, None)
    schema.reflect(original.engine)
    rows = contents(original, schema)
    folder = shutil.copytree(frozen, tmp_path / "store", ignore=shutil.ignore_patterns("*.db*"))
    store, schema = Store(folder, fresh_backend().get("database_url")), MetaData()
    with store.write() as session:
        config = Config(attributes={"connection": session.connection()})
        config.set_main_option("script_location", str(migrations_folder()))
        command.upgrade(config, revision)
        schema.reflect(session.connection())
        for name in filter(rows.get, rows):
            session.execute(insert(schema.tables[name]), rows[name])
    yield store, schema, rows
    store.engine.dispose()


def test_every_row_and_file_comes_through(released):
    store, schema, rows = released
    files = store.files.ids()
    store.prepare()
    store.sweep()
    found = contents(store, schema)
    # These are rewritten, and tests/promises holds what the service then says of them.
    for table, document in (("datasets", "profile"), ("versions", "document")):
        for row in (*found[table], *rows[table]):
            del row[document]
    assert (format_of(store), found, store.files.ids()) == (FORMAT, rows, files)
    with store.read() as session:
        versions = session.scalars(select(VersionRow)).all()
        assert {store.files.path(row).name for row in versions} == {row["id"] for row in rows["versions"]} != set()
        assert {tuple(models) for models in session.scalars(select(JobRow.models))} == {()}
        names = {row["name"] for row in rows["versions"] + rows["datasets"]}
        told_of = [*session.scalars(select(JobRow.names)), *session.scalars(select(ReportRow.names))]
        assert all(own and set(own) <= names for own in told_of)


def test_a_migration_that_is_cut_short_changes_nothing(released):
    store, schema, rows = released

    def lose_the_database(_connection, _cursor, statement, *_):
        if statement.startswith("UPDATE alembic_version"):
            raise ConnectionError

    event.listen(store.engine, "before_cursor_execute", lose_the_database)
    with pytest.raises(ConnectionError):
        store.prepare()
    assert (format_of(store), contents(store, schema)) == ("0001", rows)
    event.remove(store.engine, "before_cursor_execute", lose_the_database)
    store.prepare()
    assert format_of(store) == FORMAT


def test_opening_and_backing_up_leave_an_older_store_as_it_is(released, tmp_path, fresh_backend):
    store, schema, rows = released
    with pytest.raises(ConflictError, match=r"has format 0001.*oddsmith migrate"):
        store.open()
    backup, restored = Store(tmp_path / "backup"), Store(tmp_path / "restored", fresh_backend().get("database_url"))
    copy_store(store, backup)
    copy_store(backup, restored)
    for each in (store, restored):
        assert (format_of(each), contents(each, schema), each.files.ids()) == ("0001", rows, backup.files.ids())
    restored.prepare()
    assert (format_of(backup), format_of(restored)) == ("0001", FORMAT)


@pytest.mark.parametrize("way_out", ["stop it", "force"])
def test_a_store_is_not_migrated_beneath_an_older_service(released, monkeypatch, way_out):
    store, _, _ = released
    monkeypatch.setattr(database, "LEAVING_SECONDS", 0.3)
    older = Database(store.folder, None if store.is_sqlite else str(store.engine.url), application_name="")
    assert format_of(older) == "0001"
    with pytest.raises(ConflictError, match="another program is connected"):
        store.prepare()
    assert format_of(older) == "0001"
    if way_out == "stop it":
        older.engine.dispose()
    store.prepare(force=way_out == "force")
    assert format_of(store) == FORMAT


@pytest.mark.parametrize("released", ["0002"], indirect=True)
def test_an_older_log_reads_back_whole_takes_more_and_remembers_what_was_erased(released):
    store, schema, _ = released
    erasure = {"action": "log.erased", "subject": "logged", "details": {"id_sha256": digest_of("gone")}}
    with store.write() as session:
        recorded = {"position": 9999, "id": "erasure", "created_at": now(), "created_by": "boss"}
        session.execute(insert(schema.tables["audit"]), erasure | recorded)
    store.prepare()
    context = Context(Settings(store=store.folder, database_url=None if store.is_sqlite else str(store.engine.url)))
    asyncio.run(context.recorder.record(decided("new", name="logged", version=9), "desk"))
    with store.write() as session:
        row = decisions.find_log(session, "logged")
        assert (row.written, erased_among(session, row, ["gone", "1"])) == (4, {"gone"})
        assert decisions.erase(session, row, "0", [0]) == 1
    new, _, old = entries.recent(context, "logged", Paging()).items
    assert (new.id, new.caller, old.id, old.outcome) == ("new", "desk", "1", "Yes")
    assert (old.row, old.probability) == ({"student": "No", "balance": 1900, "income": 20000}, 0.45238232961102587)
    assert [old.caller, old.threshold, old.points, old.grade, old.decision, old.rules, old.reasons] == [None] * 7
