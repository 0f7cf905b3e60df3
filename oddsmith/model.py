"""An exported model, scored in this process by the service's own code."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, overload

import numpy as np
from numpy.typing import NDArray

from oddsmith.errors import OddsmithError
from oddsmith.records import AnyFrame, Frame, Records, is_frame, plain_records
from oddsmith.scoring.answers import Answers
from oddsmith.scoring.model_file.manifest import load_plan


def load(path: str | os.PathLike[str]) -> "Model":
    """Opens a file from `oddsmith export`, `Client.export` or `Classifier.save`. No code in it is run.

    Example:
        model = oddsmith.load("risk.oddsmith")
        model.answers([{"student": "Yes", "balance": 1500, "income": 40000}])
    """
    return Model(Path(path).read_bytes())


class Model:
    """A fitted model, which gives the answers that the service gives.

    Rows are a pandas or polars DataFrame, or a list of dicts. Columns bind by name, others are ignored, and cells are
    read as the training file's were. A row that the service would refuse raises `OddsmithError`.

    Attributes:
        classes: The target's classes, in the order of `predict_proba`'s columns.
        features: The columns that a row must have: the version's `inputs`.
        positive_class: With two classes, the one that `probability` refers to.
        threshold: With two classes, a row is labelled positive when its probability is above this.
    """

    def __init__(self, file: bytes) -> None:
        with refusals():
            self._file, self._plan = file, load_plan(file)
        self.classes = list(self._plan.classes)
        self.features = list(self._plan.schema.names)
        self.positive_class = self._plan.positive_class
        self.threshold = self._plan.threshold

    def __repr__(self) -> str:
        return f"<oddsmith.Model: {self._plan.classifier.type} of {self._plan.target!r}>"

    def __reduce__(self) -> tuple[Any, ...]:
        return Model, (self._file,)

    def predict(self, rows: Frame | Records, threshold: float | None = None) -> NDArray[Any]:
        """(rows,) each row's label."""
        return np.array(self.classes, dtype=object)[self._answer(rows, threshold).predictions.labels]

    def predict_proba(self, rows: Frame | Records) -> NDArray[np.float64]:
        """(rows, classes) each class's probability."""
        return self._answer(rows, None).predictions.probabilities

    @overload
    def answers(self, rows: Records, threshold: float | None = None) -> list[dict[str, Any]]: ...
    @overload
    def answers(self, rows: AnyFrame, threshold: float | None = None) -> AnyFrame: ...
    def answers(self, rows: Any, threshold: float | None = None) -> Any:
        """What `Client.predict` gives, from labels to decisions and flags, as the same kind of table."""
        answers = self._answer(rows, threshold)
        if not is_frame(rows):
            return answers.records()
        from oddsmith import tables  # Only frames need polars.
        from oddsmith.export.frames import as_frame

        return tables.like(rows, as_frame(answers.columns()))

    def summary(self) -> dict[str, Any]:
        """What was fitted: coefficients, effects or a card, by type."""
        return self._plan.summary()

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes the file that `load` and `oddsmith import` take."""
        Path(path).write_bytes(self._file)

    def _answer(self, rows: Frame | Records, threshold: float | None) -> Answers:
        if threshold is not None and not 0 <= threshold <= 1:
            raise RefusedError("invalid_request", f"A threshold is from 0 to 1, not {threshold}.")
        schema = self._plan.schema
        with refusals():
            if is_frame(rows):
                from oddsmith import tables
                from oddsmith.tabular.readers.bodies import untyped_table

                frame = tables.to_polars(rows, only=self.features)
                read = schema.read_table(untyped_table(frame.get_columns(), frame.height))
            else:
                read = schema.read_records(plain_records(rows))
            return Answers.of(self._plan, read, threshold)


class RefusedError(OddsmithError, ValueError):
    """Also a ValueError, as scikit-learn expects of bad input."""


@contextmanager
def refusals() -> Iterator[None]:
    try:
        yield
    except OddsmithError as error:
        raise RefusedError(error.code, error.detail, error.faults) from None
