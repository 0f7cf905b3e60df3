"""What the training form offers for each method, as the recipe and the classifiers declare it."""

from collections.abc import Callable
from functools import cache

from app.schemas.models import TrainingRequest
from app.web.controls import Control, controls_of
from oddsmith.classifiers.auto import Auto
from oddsmith.classifiers.base import Classifier
from oddsmith.classifiers.catalogue import CLASSIFIERS
from oddsmith.classifiers.scorecard.scorecard import Scorecard
from oddsmith.scoring.transforms.settings import TRAITS

METHODS = {kind.model_fields["type"].default: kind for kind in CLASSIFIERS}
USUAL_METHOD = Auto().type

# Every other field of a training request is one box or list, made from its declaration.
WITH_OWN_CONTROLS = (
    *("name", "dataset", "target", "positive_class", "features", "exclude", "protected", "categorical"),
    *("weight_column", "classifier", "transforms", "expand", "tune", "grades", "validate", "refit", "derive", "select"),
)
# These are decided on a version's own pages. Training again carries them over, each with a box to untick.
CARRIED = ("calibrate", "policy")
# The validations after which the model that was judged can be kept, with what is preselected for `refit`.
MAY_SKIP_REFIT = {"holdout": "true", "out_of_time": "false"}
# A version goes live from its report, after its evidence has been read.
NOT_OFFERED = ("promote",)

_TAKEN_IF: dict[str, Callable[[type[Classifier]], bool]] = {
    "weight_column": lambda method: method.takes_weights,
    "degree": lambda method: not method.takes_features,
    "standardize": lambda method: not method.takes_features,
    "monotone": lambda method: method.takes_features,
    "groups": lambda method: method in (Scorecard, Auto),
} | {step: lambda method: not method.takes_features for step, traits in TRAITS.items() if traits.reshapes}


@cache
def takers(field: str) -> list[str]:
    """List the methods that take a field or a step. For the others it is neither shown nor sent."""
    return [kind for kind, method in METHODS.items() if field not in _TAKEN_IF or _TAKEN_IF[field](method)]


@cache
def settings_of(kind: str) -> list[Control]:
    return controls_of(METHODS[kind], f"{kind}.", skip=["type"]) if kind in METHODS else []


@cache
def plain_controls() -> list[Control]:
    return controls_of(TrainingRequest, skip=(*WITH_OWN_CONTROLS, *CARRIED, *NOT_OFFERED))
