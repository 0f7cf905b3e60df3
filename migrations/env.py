"""Migrates the connection that the store hands over or, under the `alembic` command, the configured store."""

from alembic import context
from sqlalchemy import Connection

from app.settings import Settings
from app.storage.store import Store
from app.storage.tables import Base


def migrate(connection: Connection) -> None:
    # Foreign keys stay on, so a batch operation that rebuilds `versions` on SQLite would delete their reports too.
    context.configure(connection=connection, target_metadata=Base.metadata, render_as_batch=True)
    context.run_migrations()


if handed_over := context.config.attributes.get("connection"):
    migrate(handed_over)
else:
    settings = Settings()
    with Store(settings.store, settings.database_url).write() as session:
        migrate(session.connection())
