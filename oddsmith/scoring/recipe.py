"""What a user asks to be fitted."""

import json
from collections.abc import Mapping
from itertools import product
from typing import Annotated, Any, Literal, Self

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    StrictBool,
    StrictInt,
    StrictStr,
    ValidationError,
    model_validator,
)

from oddsmith.classifiers.auto import AUTO_RATIOS, Auto
from oddsmith.classifiers.catalogue import AnyClassifier
from oddsmith.errors import Fault, InvalidError, quote
from oddsmith.scoring.grades import Grades
from oddsmith.scoring.inputs.features import Feature
from oddsmith.scoring.policy import Policy
from oddsmith.scoring.transforms.base import Options
from oddsmith.scoring.transforms.settings import NO_TRANSFORM, Transform

EXPANSION_DEGREE = "expand.degree"

Probability = Annotated[float, Field(strict=True, ge=0, le=1, allow_inf_nan=False)]
Number = Annotated[float, Field(strict=True, allow_inf_nan=False)]
GridValue = StrictBool | StrictInt | Number | StrictStr | dict[str, Number] | None
TuningMetric = Literal["auc", "average_precision", "log_loss", "brier", "error", "accuracy", "balanced_accuracy", "f1"]


def _spelled(label: object) -> object:
    """JSON `1` or `true` names the class of that spelling."""
    return json.dumps(label) if isinstance(label, int) else label


class _Request(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)


class Expand(_Request):
    """Polynomial expansion, which lets a linear method draw a curved boundary."""

    degree: StrictInt = Field(ge=1, le=20, description="Products of encoded columns up to this degree are added.")


class Tune(_Request):
    """A search for the best settings, by cross-validation within the training rows."""

    grid: dict[str, Annotated[list[GridValue], Field(min_length=1)]] = Field(
        min_length=1,
        description="Values to try for any of the classifier's settings, or for `expand.degree`. "
        "Every combination is tried.",
        examples=[{"ridge": [0.1, 1, 10]}],
    )
    folds: StrictInt = Field(default=5, ge=2, description="Folds of the cross-validation.")
    metric: TuningMetric | None = Field(
        default=None, description="What to optimise. By default `auc`, or `error` above two classes."
    )
    group_column: str | None = Field(
        default=None, description="Rows that share a value of this column, such as a customer's, stay in one fold."
    )

    def combinations(self) -> list[dict[str, GridValue]]:
        return [dict(zip(self.grid, values, strict=True)) for values in product(*self.grid.values())]


class Select(_Request):
    """Keeps the features that add most to each other, and stops when no other adds more than chance would."""

    max_features: StrictInt | None = Field(default=None, ge=1, description="The most features to keep.")
    keep: list[str] = Field(default=[], description="Features to keep in any case.", examples=[[]])


class Recipe(_Request):
    """Everything that turns rows into a fitted model: each feature's steps, then expanding, tuning and fitting."""

    target: str = Field(description="The column to predict.", examples=["default"])
    features: list[str] | None = Field(
        default=None,
        min_length=1,
        description="The columns to predict from. By default, every numeric and categorical column but the target.",
        examples=[["student", "balance", "income"]],
    )
    derive: dict[Annotated[str, Field(min_length=1, max_length=200)], str] = Field(
        default={},
        max_length=200,
        description="Further columns, each an expression of others, such as `debt / income`. Callers never send them.",
        examples=[{}],
    )
    exclude: list[str] = Field(default=[], description="Columns to leave out of the default features.", examples=[[]])
    protected: list[str] = Field(
        default=[],
        description="Columns that may never be features, such as sex. Evaluations are segmented by them.",
        examples=[[]],
    )
    weight_column: str | None = Field(
        default=None,
        description="A column of positive sampling weights, in any unit: 10 for a row kept one time in ten. "
        "For `logistic`, and the types that take features whole.",
    )
    categorical: list[str] = Field(
        default=[], description="Numeric columns whose values are to be treated as levels.", examples=[[]]
    )
    select: Select | None = Field(default=None, description="With two classes, keep only the features that help.")
    find_ratios: StrictInt = Field(
        default=0,
        ge=0,
        le=50,
        description="With two classes, add up to this many ratios of features, where they help. `auto` defaults to 5.",
    )
    classifier: AnyClassifier = Field(
        default=Auto(), description="The method and its settings. The catalogue of classifiers lists them."
    )
    positive_class: Annotated[str, BeforeValidator(_spelled)] | None = Field(
        default=None,
        description="With two classes, the one whose probability, sensitivity and score are reported. "
        "By default the bad outcome, where the words tell which that is, and otherwise the last.",
    )
    threshold: Probability | None = Field(
        default=None,
        description="With two classes, a row is labelled positive when its probability is above this. "
        "By default 0.5; for an SVM, the probability at score 0.",
    )
    grades: Grades | None = Field(default=None, description="With two classes, named bands of the probability.")
    policy: Policy | None = Field(default=None, description="With two classes, rules that approve, refer or decline.")
    missing: Literal["auto", "drop", "impute", "indicate", "error"] = Field(
        default="auto",
        description="`impute` the median or commonest level (also when predicting), `indicate` (impute, and also learn "
        "what a blank means), `drop` incomplete rows, or refuse them with an `error`. `auto` keeps every row: it "
        "indicates a feature's blanks if there are enough to learn from, imputes them if not, and refuses a blank in a "
        "feature that had none. Rows with no target are always dropped. The types that take features whole, such as "
        "`additive`, `boosted_trees` and `scorecard`, default to `indicate`.",
    )
    unseen: Literal["error", "average"] = Field(
        default="error",
        description="A level that training never had is an `error`, or is scored as the `average`: the pooled level "
        "`(other)` if there is one. The types that take features whole default to `average`.",
    )
    transforms: dict[str, Transform] = Field(default={}, description="Steps for some features, by name.", examples=[{}])
    standardize: StrictBool | None = Field(
        default=None,
        description="Centre numeric features and divide them by their standard deviation. "
        "By default true, except for `lda`, `qda` and unpenalised `logistic`.",
    )
    expand: Expand | None = Field(default=None, description="Add powers and products of the encoded columns.")
    tune: Tune | None = Field(default=None, description="Choose settings by cross-validation before the final fit.")
    seed: StrictInt = Field(default=0, ge=0, lt=2**32, description="The same seed gives the same model.")

    @model_validator(mode="after")
    def _apply_the_classifiers_defaults(self) -> Self:
        if self.classifier.takes_features:
            for name, default in (("missing", "indicate"), ("unseen", "average")):
                if name not in self.model_fields_set:
                    setattr(self, name, default)
        if self.is_automatic and "find_ratios" not in self.model_fields_set:
            self.find_ratios = AUTO_RATIOS
        return self

    @property
    def standardizes(self) -> bool:
        return self.classifier.standardizes if self.standardize is None else self.standardize

    @property
    def imputes(self) -> bool:
        """Whether a row with a blank is kept in training."""
        return self.missing in ("auto", "impute", "indicate")

    @property
    def is_automatic(self) -> bool:
        """Whether the classifier is chosen from the rows."""
        return str(self.classifier.type) == "auto"

    @property
    def searches(self) -> bool:
        """Whether features or the classifier are chosen from the rows."""
        return bool(self.select or self.find_ratios) or self.is_automatic

    @property
    def degree(self) -> int:
        return self.expand.degree if self.expand else 1

    @property
    def group_column(self) -> str | None:
        return self.tune.group_column if self.tune else None

    @property
    def columns(self) -> list[str]:
        """The columns, of the dataset or derived, that training reads, once `features` is resolved."""
        names = [self.target, *(self.features or []), self.group_column, self.weight_column]
        return [name for name in names if name is not None]

    def transform_of(self, feature: str) -> Transform:
        return self.transforms.get(feature, NO_TRANSFORM)

    def options_for(self, feature: Feature, missing: str) -> Options:
        """`missing` is what is done with this feature's blanks."""
        transform = self.transform_of(feature.name)
        return Options(
            transform=transform.model_copy(update={"special": feature.special}) if feature.special else transform,
            missing=missing,
            averages_unseen=self.unseen == "average",
            # Where the fit is indifferent to units, standardising changes only the conditioning of the powers.
            standardizes=self.standardizes or (self.degree > 1 and self.classifier.drops_redundant),
            takes_features=self.classifier.takes_features,
        )

    def with_settings(self, settings: Mapping[str, GridValue]) -> Self:
        """The recipe for one combination of its grid, with nothing left to tune."""
        chosen: dict[str, Any] = dict(settings)
        try:
            expand = Expand(degree=chosen.pop(EXPANSION_DEGREE)) if EXPANSION_DEGREE in chosen else self.expand
            given = self.classifier.model_dump(exclude_defaults=True) | {"type": self.classifier.type}
            classifier = type(self.classifier).model_validate(given | chosen)
        except ValidationError as error:
            faults = [
                Fault(column=".".join(["tune.grid", *map(str, problem["loc"][:1])]), message=problem["msg"])
                for problem in error.errors()
            ]
            raise InvalidError(
                "invalid_grid",
                f"The grid holds {quote(dict(settings), 200)}, which `{self.classifier.type}` cannot take: "
                f"{faults[0].message}.",
                faults,
            ) from None
        return self.model_copy(update={"classifier": classifier, "expand": expand, "tune": None})
