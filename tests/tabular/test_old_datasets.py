"""Profiles stored by earlier releases are converted once."""

from datetime import UTC, datetime

import sqlalchemy as sa

from app.storage.tables import DatasetRow
from migrations import old_datasets
from oddsmith.tabular.profile import Profile
from tests.tabular.support import read


def test_old_profiles_gain_what_they_only_implied():
    profile = read("a,b,c%,d\n5%,5%,$5,Jan-99\n7%,$7,7 €,Jan-05\n").profile
    since_2 = {"keeps_spellings", "upload_year"}
    first = profile.model_dump(mode="json", exclude={"columns": {"__all__": {"percent", *since_2}}})
    second = profile.model_dump(mode="json", exclude={"columns": {"__all__": since_2}})
    profiles = {"first": first, "second": second, "subset": second | {"parent": {"id": "first"}}}
    with sa.create_engine("sqlite://").begin() as connection:
        connection.exec_driver_sql("CREATE TABLE datasets (position INTEGER PRIMARY KEY, id, created_at, profile)")
        table = sa.table(
            "datasets", sa.column("id"), sa.column("created_at", sa.DateTime), sa.column("profile", sa.JSON)
        )
        made = datetime(2025, 6, 1, tzinfo=UTC)
        connection.execute(
            sa.insert(table), [{"id": it, "created_at": made, "profile": profiles[it]} for it in profiles]
        )
        old_datasets.upgrade(connection)
        upgraded = [Profile(**it).columns for it in connection.scalars(sa.select(DatasetRow.profile))]
    assert [[column.percent for column in columns] for columns in upgraded] == [["sign", "sign", None, None]] * 3
    assert [(it[0].keeps_spellings, it[3].upload_year) for it in upgraded] == [
        (False, 2025),
        (True, 2025),
        (False, 2025),
    ]
