"""Every type of classifier. A new one is its own module, a member of `AnyClassifier`, and in `STORED_TYPES`."""

from typing import Annotated, Any, get_args

from pydantic import BaseModel, Field

from oddsmith.classifiers.additive.additive import Additive
from oddsmith.classifiers.auto import Auto
from oddsmith.classifiers.base import Classifier
from oddsmith.classifiers.blend import Blend
from oddsmith.classifiers.fitted import Fitted
from oddsmith.classifiers.generative.gaussian_mixture import GaussianMixture
from oddsmith.classifiers.generative.kernel_density import KernelDensity
from oddsmith.classifiers.generative.lda import Lda
from oddsmith.classifiers.generative.qda import Qda
from oddsmith.classifiers.kernel.kernel_lda import KernelLda
from oddsmith.classifiers.kernel.kernel_logistic import KernelLogistic
from oddsmith.classifiers.kernel.knn import Knn
from oddsmith.classifiers.kernel.svm import Svm
from oddsmith.classifiers.linear.logistic import Logistic
from oddsmith.classifiers.scorecard.scorecard import Scorecard
from oddsmith.classifiers.trees.boosted_trees import BoostedTrees

AnyClassifier = Annotated[
    Auto
    | Logistic
    | Lda
    | Qda
    | KernelDensity
    | GaussianMixture
    | Knn
    | Svm
    | KernelLogistic
    | KernelLda
    | Additive
    | Scorecard
    | BoostedTrees
    | Blend,
    Field(discriminator="type"),
]
CLASSIFIERS: tuple[type[Classifier], ...] = get_args(get_args(AnyClassifier)[0])
FITTED_FORMS: dict[str, type[Fitted]] = {form.form: form for kind in CLASSIFIERS for form in kind.forms}


class SettingInfo(BaseModel):
    """One setting of a classifier."""

    name: str = Field(description="Its key in a training request's `classifier`, and in a tuning grid.")
    description: str = Field(description="What it does.")
    default: Any = Field(description="Its value when left out; null where the description gives a rule instead.")
    allowed: dict[str, Any] = Field(description="The values it takes, as JSON Schema.")


class ClassifierInfo(BaseModel):
    """One type of classifier, and when to choose it."""

    type: str = Field(description="The `classifier.type` of a training request.")
    title: str = Field(description="Its usual name.")
    definition: str = Field(description="What it fits.")
    choose_when: str = Field(description="The data and needs that favour it.")
    cost: str = Field(description="How its work grows with the rows.")
    max_rows: int | None = Field(description="The most rows it trains on, if there is a limit.")
    standardizes: bool = Field(description="Whether, with its default settings, numeric features are standardised.")
    carries_training_rows: bool = Field(description="Whether a stored or exported model holds training rows.")
    takes_weights: bool = Field(description="Whether it can be trained with a `weight_column`.")
    settings: list[SettingInfo] = Field(description="Its settings.")


def describe() -> list[ClassifierInfo]:
    return [_describe(classifier.model_validate({})) for classifier in CLASSIFIERS]


def _describe(defaults: Classifier) -> ClassifierInfo:
    schema = defaults.model_json_schema()
    settings = [
        SettingInfo(
            name=name,
            description=field["description"],
            default=field["default"],
            allowed={key: value for key, value in field.items() if key not in ("title", "description", "default")},
        )
        for name, field in schema["properties"].items()
        if name != "type"
    ]
    return ClassifierInfo(
        type=defaults.type,
        definition=schema["description"],
        standardizes=defaults.standardizes,
        takes_weights=defaults.takes_weights,
        settings=settings,
        **defaults.guide._asdict(),
    )
