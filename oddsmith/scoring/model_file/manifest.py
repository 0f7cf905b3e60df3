"""The JSON half of a model's file, and the rules by which its parts must agree."""

from typing import Annotated, Any, Self, TypeVar

from pydantic import BaseModel, BeforeValidator, Field, SerializeAsAny, ValidationError, model_validator

from oddsmith.classifiers.base import Classifier
from oddsmith.classifiers.fitted import Arrays
from oddsmith.classifiers.plain import from_plain
from oddsmith.classifiers.stored_types import stored_classifier
from oddsmith.errors import InvalidError, quote
from oddsmith.scoring.decision_settings import DecisionSettings
from oddsmith.scoring.expressions.tree import Expression
from oddsmith.scoring.inputs.features import Feature
from oddsmith.scoring.inputs.reading import ModelReading
from oddsmith.scoring.model_file import container, format_1, format_2
from oddsmith.scoring.plan import Plan
from oddsmith.scoring.population import Population
from oddsmith.scoring.transforms.chain import Chain
from oddsmith.scoring.transforms.encoding import Encoder
from oddsmith.scoring.transforms.terms import Term, are_well_formed

FORMAT = 3
_UPGRADES = {1: format_1.upgraded, 2: format_2.upgraded}


class PlanManifest(BaseModel, allow_inf_nan=False):
    """The part of a file that scoring needs."""

    format: int = Field(ge=FORMAT, strict=True)
    classifier: Annotated[SerializeAsAny[Classifier], BeforeValidator(stored_classifier)]
    target: str
    seed: int = Field(ge=0, lt=2**32)
    classes: tuple[str, ...] = Field(min_length=2)
    positive: int | None
    reading: ModelReading
    inputs: tuple[Feature, ...] = Field(min_length=1)
    refuses_empty_rows: bool
    derived: dict[str, Expression]
    features: tuple[Feature, ...] = Field(min_length=1)
    chains: tuple[Chain, ...]
    terms: tuple[Annotated[Term, Field(max_length=20)], ...] = Field(min_length=1)
    population: Population
    decision_settings: DecisionSettings
    fitted: dict[str, Any]

    def encoder(self) -> Encoder:
        return Encoder(self.features, self.chains, self.terms)

    def plan_fields(self, arrays: Arrays) -> dict[str, Any]:
        forms = {form.form: form for form in self.classifier.forms}
        same = ("classifier", "target", "seed", "classes", "positive", "reading", "refuses_empty_rows", "derived")
        return {name: getattr(self, name) for name in (*same, "decision_settings")} | {
            "encoder": self.encoder(),
            "fitted": from_plain(forms, self.fitted, arrays, len(self.terms), len(self.classes)),
            "fit_inputs": self.inputs,
            "described": self.population,
        }

    @model_validator(mode="after")
    def _parts_agree(self) -> Self:
        names, two_classes = [feature.name for feature in self.features], len(self.classes) == 2
        suited = len(self.chains) == len(names) and all(map(Chain.suits, self.chains, self.features))
        rules = {
            "classes": len(set(self.classes)) == len(self.classes),
            "positive class": self.positive in ((0, 1) if two_classes else (None,)),
            "threshold, grades, calibration or policy": two_classes or self.decision_settings == DecisionSettings(),
            "features": len(set(names)) == len(names) and all(feature.can_be_fitted for feature in self.features),
            "steps": suited and are_well_formed(self.terms, self.encoder().shapes),
            "terms": not self.classifier.takes_features or self.terms == tuple(((j, 0),) for j in range(len(names))),
            "training summary": self.population.describes(len(names), len(self.terms), len(self.classes)),
        }
        require(rules)
        return self


AnyManifest = TypeVar("AnyManifest", bound=PlanManifest)


def load_plan(data: bytes) -> Plan:
    """Opens a model's file only to score with it, which is quicker than reading its recipe too."""
    document, arrays = container.unpack(data, None)
    return Plan(**read_manifest(PlanManifest, document).plan_fields(arrays))


def read_manifest(kind: type[AnyManifest], document: Any) -> AnyManifest:
    """Of any format up to this release's."""
    found = document.get("format") if isinstance(document, dict) else None
    if isinstance(found, int) and found > FORMAT:
        raise InvalidError(
            "newer_model", f"The model file has format {found}, newer than this release's {FORMAT}. Upgrade Oddsmith."
        )
    try:
        while type(found) is int and found in _UPGRADES:
            document, found = _UPGRADES[found](document), found + 1
        return kind.model_validate(document)
    except ValidationError as error:
        first = error.errors()[0]
        raise damaged(f"{quote('.'.join(map(str, first['loc'])) or 'its description')}: {first['msg']}") from None


def require(rules: dict[str, bool]) -> None:
    if broken := [part for part, holds in rules.items() if not holds]:
        raise damaged(f"{', '.join(broken)} at odds with the rest")


def damaged(cause: str) -> InvalidError:
    return InvalidError("invalid_model", f"The model file is damaged ({cause}). Export it again.")
