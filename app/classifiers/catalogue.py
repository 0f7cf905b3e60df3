"""Every type of classifier. A new one is its own module, with its settings and its fitted form listed here."""

from typing import Annotated, Any, get_args

from pydantic import BaseModel, Field

from app.classifiers.base import Classifier, Fitted
from app.classifiers.generative.gaussian_mixture import FittedMixture, GaussianMixture
from app.classifiers.generative.kernel_density import FittedKernelDensity, KernelDensity
from app.classifiers.generative.lda import FittedLda, Lda
from app.classifiers.generative.qda import FittedQda, Qda
from app.classifiers.kernel.kernel_features import FittedKernelModel
from app.classifiers.kernel.kernel_lda import KernelLda
from app.classifiers.kernel.kernel_logistic import KernelLogistic
from app.classifiers.kernel.knn import FittedKnn, Knn
from app.classifiers.kernel.svm import Svm
from app.classifiers.kernel.svm_fitted import FittedOneVersusAll, FittedOneVersusOne, FittedSvm
from app.classifiers.linear.logistic import FittedLogistic, Logistic

AnyClassifier = Annotated[
    Logistic | Lda | Qda | KernelDensity | GaussianMixture | Knn | Svm | KernelLogistic | KernelLda,
    Field(discriminator="type"),
]
CLASSIFIERS: tuple[type[Classifier], ...] = get_args(get_args(AnyClassifier)[0])

# Stored models hold these names, so they never change.
FITTED_FORMS: dict[str, type[Fitted]] = {
    "logistic": FittedLogistic,
    "lda": FittedLda,
    "qda": FittedQda,
    "kernel_density": FittedKernelDensity,
    "gaussian_mixture": FittedMixture,
    "knn": FittedKnn,
    "svm": FittedSvm,
    "svm_ovo": FittedOneVersusOne,
    "svm_ova": FittedOneVersusAll,
    "kernel_model": FittedKernelModel,
}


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
        settings=settings,
        **defaults.guide._asdict(),
    )
