"""Which of a log's decisions a job is to read."""

from datetime import datetime
from typing import Self

from pydantic import BaseModel
from sqlalchemy.orm import Session

from app.schemas.decisions import LogSelection
from app.storage import decisions
from app.storage.decision_tables import LogRow
from app.storage.tables import VersionRow
from oddsmith.errors import InvalidError


class Selection(BaseModel):
    """Those made from `since` to `until`, both included, by one `version` or by any."""

    name: str
    version: int | None
    since: datetime
    until: datetime

    @classmethod
    def of(cls, session: Session, named: VersionRow, request: LogSelection) -> Self:
        """Refuses a choice that holds no decision."""
        version = named.version if "@" in request.model else None
        selection = cls(name=named.name, version=version, since=request.since, until=request.until)
        selection.find(session)
        return selection

    def find(self, session: Session) -> tuple[LogRow, list[int]]:
        """The log, and the versions that made the decisions."""
        if (log := decisions.find_log(session, self.name)) is None:
            raise InvalidError(
                "no_logged_rows", f"{self.name} has no decision log. Switch it on, or use a dataset.", topic="log"
            )
        answered = decisions.versions_that_answered(session, log, self.since, self.until)
        if not (versions := [version for version in answered if self.version in (None, version)]):
            raise self.nothing_logged()
        return log, versions

    def covers(self, moment: datetime) -> bool:
        return self.since <= moment <= self.until

    def nothing_logged(self) -> InvalidError:
        subject = self.name if self.version is None else f"{self.name}@{self.version}"
        remedies = [] if self.version is None else ["Give the bare name for the decisions of all its versions."]
        bounds = {"from": self.since, "to": self.until}
        period = [f"{word} {at:%Y-%m-%d %H:%M:%S} UTC" for word, at in bounds.items() if 1 < at.year < 9999]
        if period:
            remedies.append("Widen `from` and `to`.")
        found = " ".join([f"The log holds no rows that were answered by {subject}", *period])
        return InvalidError("no_logged_rows", " ".join([f"{found}.", *(remedies or ["Send it predictions first."])]))
