from datetime import UTC, date, datetime, time
from typing import Annotated, Any, Self

from pydantic import BaseModel, BeforeValidator, Field, StrictBool, StringConstraints, model_validator

from app.schemas.common import DatasetId, DatasetReference, ModelId, ModelReference, Name, RequestBody, Resource
from oddsmith.monitoring.periods import Timeline
from oddsmith.scoring.decision import Decision
from oddsmith.scoring.explain.attribution import Explanation
from oddsmith.tabular.periods import Period

_ID_COLUMN = "The column of a prediction request that holds each row's id. A row without one is given an id."
_KEEP = "Columns to record besides the model's inputs, wherever a request sends them."
_RETENTION = "The days after which a decision or an outcome is removed. By default they are kept."
_EARLIEST, _LATEST = datetime.min.replace(tzinfo=UTC), datetime.max.replace(tzinfo=UTC)

ColumnName = Annotated[str, StringConstraints(pattern=r"^[^\x00-\x1f]+$", max_length=1000)]


class LogRequest(RequestBody):
    id_column: ColumnName = Field(description=_ID_COLUMN, examples=["application"])
    keep: list[ColumnName] = Field(default=[], max_length=1000, description=_KEEP)
    retention_days: float | None = Field(default=None, gt=0, le=36_500, strict=True, description=_RETENTION)
    confirm: StrictBool = Field(
        default=False, description="Set or shorten `retention_days` even if that deletes entries at once."
    )


class DecisionLog(BaseModel):
    """What is recorded for a model's name."""

    model: str = Field(description="The model's name. All its versions share the log.")
    recording: bool = Field(default=False, description="Whether answers are being recorded.")
    id_column: str | None = Field(default=None, description=_ID_COLUMN)
    keep: list[str] = Field(default=[], description=_KEEP)
    retention_days: float | None = Field(default=None, description=_RETENTION)
    rows: int = Field(default=0, description="The decisions that it holds. An id may have several.")
    outcomes: int = Field(default=0, description="The ids that have an outcome, with or without a decision.")
    made_up_ids: int = Field(default=0, description="The decisions ever recorded whose row came without an id.")


class LogEntry(Decision):
    """One row's answer, as it was given. What the reply did not have, or an older release did not record, is null."""

    id: str = Field(description="The row's id.")
    made_up_id: bool = Field(default=False, description="Whether the row came without one, and was given this.")
    predicted_at: datetime = Field(description="When it was recorded, just before the answer was sent.")
    model: ModelId = Field(description="The version that answered.")
    caller: str | None = Field(default=None, description="The name of the key that asked.")
    row: dict[str, Any] = Field(description="That version's inputs and any columns of `keep`, as they were sent.")
    probability: float = Field(description="Of the positive class or, above two classes, of the label.")
    probabilities: dict[str, float] = Field(description="Of each class.")
    threshold: float | None = Field(default=None, description="The threshold that was used.")
    label: str = Field(description="The class that was answered.")
    outcome: str | None = Field(description="The class last reported for this id, if any.")
    explanation: Explanation | None = Field(
        default=None, description="If asked for, of a version with no policy. It is worked out from the stored row."
    )


class DatasetHolding(DatasetId):
    """A dataset that holds an id."""

    column: str = Field(description="The column that holds it.")


class Holders(BaseModel):
    """Where else the store holds an id. Backups and downloaded files are beyond its sight."""

    datasets: list[DatasetHolding] = Field(description="Snapshots, files of outcomes and any others, newest first.")
    logs: list[str] = Field(description="The other models whose logs have a decision or an outcome for it.")


class Outcome(RequestBody):
    id: Any = Field(description="The decision's id.", json_schema_extra={"type": ["string", "integer"]})
    outcome: Any = Field(
        description="One of the model's classes.", json_schema_extra={"type": ["string", "number", "boolean"]}
    )


class OutcomesRequest(RequestBody):
    """What came of some decisions. Give one of the two fields."""

    outcomes: list[Outcome] | None = Field(default=None, description="Where an id repeats, the last one counts.")
    dataset: str | None = Field(
        default=None, description="A dataset with the log's id column and the model's target, by its id or name."
    )

    @model_validator(mode="after")
    def _has_one_source(self) -> Self:
        if (self.outcomes is None) == (self.dataset is None):
            raise ValueError("give either `outcomes` or `dataset`")
        return self


class OutcomesStored(BaseModel):
    matched: int = Field(description="The ids that have a decision.")
    unmatched: int = Field(description="The ids that have none yet. Their outcomes are kept too.")
    skipped: int = Field(description="The dataset's rows whose target is blank.")
    erased: int = Field(default=0, description="The ids that were erased. Their outcomes are not stored.")


def _day_or_moment(value: object) -> date | datetime:
    """Pydantic would take midnight for a day, and a number for seconds since 1970."""
    try:
        text = str(value)
        if len(text) <= len("2025-01-31"):
            return date.fromisoformat(text)
        moment = datetime.fromisoformat(text)
        return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)
    except (ValueError, OverflowError):
        raise ValueError("give a day such as 2025-01-31, or a moment such as 2025-01-31T14:00:00Z") from None


DayOrMoment = Annotated[date | datetime, BeforeValidator(_day_or_moment)]


class LogSelection(RequestBody, validate_by_name=True, serialize_by_alias=True):
    """Some of a log's decisions."""

    model: ModelReference = Field(
        description="A bare name takes the decisions of all its versions; `name@3` or `name@alias`, those of one."
    )
    from_: DayOrMoment | None = Field(
        default=None, alias="from", description="The first day or moment to include; UTC unless it says otherwise."
    )
    to: DayOrMoment | None = Field(default=None, description="The last day or moment to include.")

    @property
    def since(self) -> datetime:
        return _as_moment(self.from_ or _EARLIEST, time.min)

    @property
    def until(self) -> datetime:
        return _as_moment(self.to or _LATEST, time.max)


def _as_moment(when: date | datetime, time_of_day: time) -> datetime:
    return when if isinstance(when, datetime) else datetime.combine(when, time_of_day, UTC)


class SnapshotRequest(LogSelection):
    """Which decisions to make a dataset of."""

    name: Name = Field(description="The new dataset's name.")


class MonitoringRequest(LogSelection):
    """A model's log or, with `dataset`, a dated table for the model to score."""

    period: Period = Field(default="month", description="What to group the rows by.")
    dataset: DatasetReference | None = Field(
        default=None, description="In place of the log: rows with the features, a date and perhaps the target."
    )
    date_column: str | None = Field(default=None, description="The dataset's column of dates.")

    @model_validator(mode="after")
    def _fields_suit_the_source(self) -> Self:
        if (self.dataset is None) != (self.date_column is None):
            raise ValueError("give `dataset` and `date_column` together, or neither to report on the log")
        if self.dataset is not None and (self.from_ or self.to):
            raise ValueError("`from` and `to` choose among logged decisions, so leave them out with a `dataset`")
        return self


class MonitoringFindings(Timeline):
    model: ModelId = Field(description="The version that was named. A log's periods list those that answered.")
    period: Period = Field(description="What the rows are grouped by.")
    dataset: DatasetId | None = Field(description="The rows that were scored; null for the log.")
    date_column: str | None = Field(description="The dataset's column of dates.")


class MonitoringReport(MonitoringFindings, Resource):
    """A model's volume, stability and accuracy, period by period."""
