"""Migrates the connection that the store hands over or, under the `alembic` command, the configured store."""

from alembic import context
from sqlalchemy import Connection

from app.settings import Settings
from app.storage.store import SCHEMA, Store


def migrate(connection: Connection) -> None:
    # Foreign keys stay on, so a batch operation that rebuilds `versions` on SQLite would delete their reports too.
    context.configure(connection=connection, target_metadata=SCHEMA, render_as_batch=True)
    context.run_migrations()


if handed_over := context.config.attributes.get("connection"):
    migrate(handed_over)
else:
    with Store.of(Settings()).write() as session:
        migrate(session.connection())
