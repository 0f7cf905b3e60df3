from typing import Annotated, Self

from pydantic import BaseModel, Field, model_validator

from app.schemas.common import DatasetId, ModelId, ModelReference, RequestBody, Resource
from app.schemas.models import Threshold
from oddsmith.errors import Notice
from oddsmith.evaluation.comparison import RankingMetric, Standing
from oddsmith.evaluation.curve_points import Point
from oddsmith.evaluation.estimates import Estimate
from oddsmith.evaluation.methods import AnyMethod, Random, Seed
from oddsmith.evaluation.preparation import RowUsage

MOST_COMPARED = 20
MOST_SEGMENTING_COLUMNS = 10
SegmentingColumns = Annotated[
    list[str],
    Field(
        max_length=MOST_SEGMENTING_COLUMNS,
        description="Columns to give the figures by. Dates take a period: `opened:month`, `:quarter` or `:year`. "
        "A number with many values is divided into quintiles. Protected columns are added unasked.",
        examples=[[]],
        exclude_if=lambda by: not by,  # A request that is retried across an upgrade must look the same.
    ),
]


class _JudgingRequest(RequestBody):
    method: AnyMethod = Field(description="Which rows are judged, and by which fit.")
    seed: Seed | None = Field(default=None, description="Another place to give the method's `seed`.")
    by: SegmentingColumns = Field(default=[])

    @model_validator(mode="after")
    def _pass_seed_to_method(self) -> Self:
        if self.seed is not None and isinstance(self.method, Random):
            if "seed" in self.method.model_fields_set and self.method.seed != self.seed:
                raise ValueError("`seed` and `method.seed` differ. Give one of them.")
            self.method.seed = self.seed
        return self


class EvaluationRequest(_JudgingRequest):
    """Which model to judge, and how."""

    model: ModelReference
    threshold: Threshold | None = Field(default=None, description="Label by this threshold in place of the model's.")


class ComparisonRequest(_JudgingRequest):
    """Models of one target to judge on the same rows."""

    models: list[ModelReference] = Field(
        min_length=2,
        max_length=MOST_COMPARED,
        description="The models. The first one's positive class is used for all.",
    )
    metric: RankingMetric | None = Field(
        default=None, description="What to rank by. By default `auc`, or `error` above two classes."
    )


class _OfModel(BaseModel):
    model: ModelId = Field(description="The version judged.")


class _OnRows(BaseModel):
    dataset: DatasetId = Field(description="Where the rows judged came from.")
    method: AnyMethod = Field(description="How they were chosen.")
    usage: RowUsage | None = Field(
        default=None, description="Which rows were used, and which left out. Null in a report from before it was kept."
    )


class EvaluationFindings(Estimate, _OnRows, _OfModel): ...


class Evaluation(EvaluationFindings, Resource):
    """How well a model did on some rows."""


class RankedModel(Standing, _OfModel):
    """One model's place in a comparison."""

    type: str | None = Field(default=None, description="Its classifier. Null in a report from before it was kept.")


class ComparisonFindings(_OnRows):
    metric: RankingMetric = Field(description="What the models are ranked by.")
    rows: int = Field(description="The distinct rows judged, the same for every model.")
    positive_class: str | None = Field(description="With two classes, the one that every model is judged on.")
    ranking: list[RankedModel] = Field(description="The models, best first.")
    warnings: list[Notice] = Field(description="What to know before trusting the ranking.")


class Comparison(ComparisonFindings, Resource):
    """Several models, judged on identical rows and folds."""


class Curve(BaseModel):
    """A curve, thinned to a few hundred exact points."""

    positive_class: str = Field(description="The class that is set against the rest.")
    points: list[Point] = Field(description="The points, in drawing order.")
