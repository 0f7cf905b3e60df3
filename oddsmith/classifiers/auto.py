"""The request that the classifier be chosen from the rows. Training does the choosing, so it has no fit of its own."""

from collections.abc import Mapping
from typing import Literal

from pydantic import Field

from oddsmith.classifiers.base import Fit, Guide
from oddsmith.classifiers.design import Design
from oddsmith.classifiers.whole_features import WholeFeatureClassifier
from oddsmith.errors import InvalidError

AUTO_RATIOS = 5  # unless `find_ratios` is given


class Auto(WholeFeatureClassifier, frozen=True):
    """Screens the columns, finds ratios, selects features, and takes the classifier that does best on held-out rows."""

    guide = Guide(
        title="Automatic",
        choose_when="You have no reason to prefer a method. It leaves out leaks, identifiers and sensitive columns, "
        "keeps the features that help, and says what it tried. Whatever it makes explains itself and exports as SQL.",
        cost="That of the types that it tries, on at most 40 features.",
    )
    forms = ()
    two_classes_only = False
    type: Literal["auto"] = Field(default="auto", description="Chosen from the rows.")
    form: Literal["scorecard", "readable", "any"] = Field(
        default="readable",
        description="What the result may be: a `scorecard` of at most 12 characteristics; a `readable` model, which is "
        "logistic, a card or additive with pairs; or `any` of those, boosted trees or a blend.",
    )

    def check(self, class_counts: Mapping[str, int], columns: int) -> None:
        super().check(class_counts, columns)
        if self.form == "scorecard" and len(class_counts) > 2:
            raise InvalidError(
                "needs_two_classes",
                f"A scorecard takes two classes, and the target has {len(class_counts)}. Merge them into two, or set "
                "`form` to `readable` or `any`.",
            )

    def _fit(self, design: Design) -> Fit:
        raise TypeError("`auto` stands for another classifier, which `oddsmith.training.fitting.fit` chooses.")
