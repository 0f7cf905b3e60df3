"""The service's training, as a scikit-learn estimator."""

import json
import os
from collections.abc import Mapping
from typing import Any, Self

import numpy as np
import polars as pl
from numpy.typing import NDArray
from pydantic import ValidationError
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_consistent_length, check_is_fitted, validate_data

from oddsmith import tables
from oddsmith.errors import OddsmithError, warn
from oddsmith.limits import Limits
from oddsmith.model import Model, RefusedError, refusals
from oddsmith.scoring.model_file import archive
from oddsmith.scoring.recipe import Recipe
from oddsmith.tabular.ingest import from_frame
from oddsmith.tabular.options import ReadOptions
from oddsmith.tabular.table import Table
from oddsmith.training.training import train
from oddsmith.validation import invalid_fields
from oddsmith.wire import encode


class Classifier(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """Any of Oddsmith's classifiers with its whole recipe, fitted in this process.

    `X` is a pandas or polars DataFrame or a list of dicts, typed as an upload would be and bound by name; or an array
    of numbers, whose columns are named `x0`, `x1` and so on. So there is no need to encode, impute or scale it first.

    Args:
        type: Such as `logistic`, `additive`, `scorecard` or `boosted_trees`. `auto` chooses.
        **settings: Fields of a training request (`missing="indicate"`), settings of that type (`ridge=1.0`), and
            settings of an upload (`extra_missing_values=["-9"]`). Any of them can be searched by `GridSearchCV`.

    Attributes:
        classes_: The values of `y`, sorted, in the order of `predict_proba`'s columns.
        model_: The fitted `Model`, which has its summary, points, grades and decisions.

    Example:
        Classifier(form="scorecard", derive={"burden": "debt / income"}).fit(loans, outcomes).model_.summary()
    """

    def __init__(self, type: str = "auto", **settings: Any) -> None:
        self._settings = settings
        self.type = type

    def __getattr__(self, name: str) -> Any:
        try:
            return vars(self)["_settings"][name]
        except KeyError:
            raise AttributeError(f"'Classifier' object has no attribute {name!r}") from None

    def __setattr__(self, name: str, value: Any) -> None:
        if name.startswith("_") or name.endswith("_") or name == "type" or hasattr(type(self), name):
            super().__setattr__(name, value)
        else:
            self._settings = self._settings | {name: value}

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        try:
            recipe, _ = self._request("")
        except OddsmithError:
            return tags  # `fit` says what is wrong.
        tags.input_tags.allow_nan = recipe.imputes
        tags.classifier_tags.multi_class = not getattr(recipe.classifier, "two_classes_only", False)
        return tags

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """The type, and the settings that were given."""
        return {"type": self.type, **self._settings}

    def set_params(self, **params: Any) -> Self:
        """Changes or adds settings, which `fit` will check."""
        self.type = params.pop("type", self.type)
        self._settings = self._settings | params
        return self

    def fit(self, X: Any, y: Any) -> Self:  # noqa: N803
        """Trains as the service does, and issues its warnings as `OddsmithWarning`."""
        name = getattr(y, "name", None)
        y = validate_data(self, y=y)
        frame = self._features(X, reset=True)
        check_consistent_length(frame, y)
        check_classification_targets(y)
        target = self._settings.get("target") or (name if isinstance(name, str) and name else "target")
        if target in frame.columns:
            raise RefusedError("target_among_features", f"X has a column {target!r}, like y. Drop it, or set `target`.")
        classes, firsts, codes = np.unique(y, return_index=True, return_inverse=True)
        if len(classes) > 2 and not self.__sklearn_tags__().classifier_tags.multi_class:
            raise RefusedError(
                "needs_two_classes",
                f"Only binary classification is supported by {self.type}; y has {len(classes)} classes.",
            )
        recipe, reading = self._request(target, frame, is_array=not _is_named(X))
        with refusals():
            table, profile = from_frame(frame.with_columns(tables.as_levels(classes)[codes].alias(target)), reading)
            names = _class_names(table, target, classes, firsts)
            fitted = train(table, recipe, Limits()).model
        warn((notice.model_dump() for notice in (*profile.warnings, *fitted.warnings)), stacklevel=2)
        self.classes_, self.model_, self._names = classes, Model(archive.dump(fitted)), names
        return self

    def predict(self, X: Any) -> NDArray[Any]:  # noqa: N803
        """(rows,) each row's class. With two, it is the positive one above the threshold."""
        check_is_fitted(self, "model_")
        positions = {name: position for position, name in enumerate(self._names)}
        labels = self.model_.predict(self._features(X, reset=False))
        return self.classes_.take([positions[label] for label in labels])

    def predict_proba(self, X: Any) -> NDArray[np.float64]:  # noqa: N803
        """(rows, classes) each class's probability. It is 0 for a class whose every row was dropped."""
        check_is_fitted(self, "model_")
        shares = self.model_.predict_proba(self._features(X, reset=False))
        ordered = np.zeros((len(shares), len(self._names)))
        ordered[:, [self._names.index(name) for name in self.model_.classes]] = shares
        return ordered

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes the file that `oddsmith.load` and `oddsmith import` take."""
        check_is_fitted(self, "model_")
        self.model_.save(path)

    def _features(self, given: Any, *, reset: bool) -> Any:
        """A table with the columns of `fit`: by name if both have names, or else by position."""
        if _is_named(given) and reset:
            frame = tables.to_polars(given, with_index=False)
            self.feature_names_in_, self.n_features_in_ = np.array(frame.columns, dtype=object), frame.width
            return frame
        if _is_named(given) and hasattr(self, "feature_names_in_"):
            return given
        takes_blanks = "missing" in self._settings or self.__sklearn_tags__().input_tags.allow_nan
        array = validate_data(
            self,
            given,
            reset=reset,
            dtype=[np.float64, np.float32],
            ensure_all_finite="allow-nan" if takes_blanks else True,
            ensure_min_samples=2 if reset else 1,
        )
        names = getattr(self, "feature_names_in_", [f"x{index}" for index in range(array.shape[1])])
        return pl.DataFrame(array, schema=list(names), orient="row", nan_to_null=True)

    def _request(
        self, target: str, frame: pl.DataFrame | None = None, *, is_array: bool = False
    ) -> tuple[Recipe, ReadOptions]:
        """Each setting goes to the recipe, the upload or the classifier, by its name."""
        settings = json.loads(encode(self._settings))
        recipe, reading = (
            {name: settings.pop(name) for name in kind.model_fields if name in settings and name != "classifier"}
            for kind in (Recipe, ReadOptions)
        )
        if frame is not None:
            reading = tables.with_declared_types(frame, reading)
            if is_array:  # Or else a column that counts 1, 2, 3 would be left out, as an identifier.
                reading["types"] = [*(f"{name}:numeric" for name in frame.columns), *reading["types"]]
        recipe |= {"target": target, "classifier": settings | {"type": self.type}}
        with refusals():
            try:
                return Recipe.model_validate(recipe), ReadOptions.model_validate(reading)
            except ValidationError as error:
                raise invalid_fields(error.errors()) from None


def _is_named(given: Any) -> bool:
    return tables.is_frame(given) or (isinstance(given, list) and bool(given) and isinstance(given[0], Mapping))


def _class_names(table: Table, target: str, classes: NDArray[Any], firsts: NDArray[np.intp]) -> list[str]:
    """What the model calls each class. `firsts` has a row of each."""
    labels = table.labels(target)
    codes = labels.codes[firsts].tolist()
    if unread := [
        value for value, code in zip(classes.tolist(), codes, strict=True) if code < 0 or codes.count(code) > 1
    ]:
        raise RefusedError(
            "unclear_class",
            f"y holds {unread[:10]}, which would be read as missing, or as one class. Rename them, "
            "or set `missing_values`.",
        )
    return [labels.levels[code] for code in codes]
