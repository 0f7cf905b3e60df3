import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from alembic.script import ScriptDirectory
from sqlalchemy import func, select, text

from app.storage.store import FORMAT, SCHEMA, Store, migrations_folder
from app.storage.tables import IdentityRow, ModelRow
from oddsmith.errors import ConflictError
from tests.harness import ODDSMITH, environment, free_port


def url_of(store):
    return None if store.engine.dialect.name == "sqlite" else store.engine.url.render_as_string(hide_password=False)


def refusal(store, *command):
    settings = environment(store=store.folder, database_url=url_of(store) or "", port=free_port())
    done = subprocess.run([ODDSMITH, *command], env=settings, capture_output=True, text=True, timeout=120)
    assert done.returncode == 1
    assert "Traceback" not in done.stderr
    return done.stderr


def test_the_migrations_make_exactly_the_tables(store):
    assert ScriptDirectory(migrations_folder()).get_current_head() == FORMAT
    with store.read() as session:
        migrated = MigrationContext.configure(session.connection(), opts={"compare_server_default": True})
        assert compare_metadata(migrated, SCHEMA) == []


@pytest.mark.parametrize("command", ["serve", "worker"])
def test_a_newer_format_is_refused_by_name_and_left_alone(store, command):
    with store.write() as session:
        session.execute(text("UPDATE alembic_version SET version_num = '9000'"))
    unknown = store.folder / "models" / "of-the-newer-release"
    unknown.touch()
    assert f"{store.folder} has format 9000, which is newer than this release's {FORMAT}" in refusal(store, command)
    assert unknown.exists()


def test_a_damaged_database_is_named(tmp_path):
    (tmp_path / "oddsmith.db").write_bytes(b"not a database" * 100)
    assert "database is damaged" in refusal(Store(tmp_path), "keys", "list")


def test_many_can_create_one_store_at_once(tmp_path, fresh_backend):
    url = fresh_backend().get("database_url")
    stores = [Store(tmp_path, url) for _ in range(6)]
    with ThreadPoolExecutor(len(stores)) as pool:
        list(pool.map(Store.prepare, stores))
    with stores[0].read() as session:
        assert list(session.scalars(select(IdentityRow.id))) == (tmp_path / "store-id").read_text().split()


def test_a_creation_cut_short_after_its_commit_is_finished(store):
    (store.folder / "store-id").rename(store.folder / ".store-id")
    store.prepare()
    assert (store.folder / "store-id").exists()


def test_a_folder_is_refused_with_another_database(store, tmp_path, fresh_backend):
    copy = shutil.copytree(store.folder, tmp_path / "copy", ignore=shutil.ignore_patterns("*.db*"))
    with pytest.raises(ConflictError, match="different stores"):
        Store(copy, fresh_backend().get("database_url")).prepare()


def test_a_database_is_refused_without_its_folder(store):
    (store.folder / "store-id").unlink()
    with pytest.raises(ConflictError, match="different stores"):
        store.prepare()


def test_writers_exclude_each_other(store):
    def count_one(_):
        with store.write() as session:
            session.get(ModelRow, "counter").last_version += 1

    with store.write() as session:
        session.add(ModelRow(name="counter", last_version=0))
    with ThreadPoolExecutor(32) as pool:
        list(pool.map(count_one, range(64)))
    with store.read() as session:
        assert session.get(ModelRow, "counter").last_version == 64


def test_sqlite_syncs_each_commit_through_the_drives_cache(tmp_path):
    with Store(tmp_path).read() as session:
        assert [session.scalar(text(f"PRAGMA {name}")) for name in ("synchronous", "fullfsync")] == [2, 1]


def test_a_reader_keeps_its_snapshot(store):
    count = select(func.count()).select_from(ModelRow)
    with store.read() as reader:
        assert reader.scalar(count) == 0
        with store.write() as writer:
            writer.add(ModelRow(name="new", last_version=0))
        assert reader.scalar(count) == 0
