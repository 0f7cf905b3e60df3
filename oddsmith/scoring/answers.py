"""The one way out: a model's answers for some rows, as JSON or as columns. Every reply is one of the two."""

from collections.abc import Mapping, Sequence
from functools import lru_cache
from math import isfinite
from typing import Any, NamedTuple

import numpy as np
import orjson
from numpy.typing import NDArray

from oddsmith.arrays import Floats, Mask
from oddsmith.metrics.predictions import Predictions
from oddsmith.scoring.inputs.schema import FLAGS, InputSchema
from oddsmith.scoring.model import Model
from oddsmith.tabular.values import Labels

Column = NDArray[Any] | Labels

_NAME_SEPARATOR = "; "


class Answers(NamedTuple):
    model: Model
    values: Floats
    predictions: Predictions
    threshold: float | None

    @classmethod
    def of(cls, model: Model, values: Floats, threshold: float | None = None) -> "Answers":
        return cls(model, values, model.predict(values, threshold), model.threshold if threshold is None else threshold)

    def as_json(self, more: Mapping[str, Sequence[object]] | None = None) -> bytes:
        """An array with an object for each row. A flag is there only where it names a column.

        `more` has further fields, with a value for each row. The text is filled into a template for each label, as
        building an object for each row would take longer than all the rest of a request.
        """
        model, predictions = self.model, self.predictions
        if not (rows := len(self.values)):
            return b"[]"
        templates, order = _json_templates(model.classes, model.positive)
        shares = orjson.dumps(predictions.probabilities.ravel(), option=orjson.OPT_SERIALIZE_NUMPY)[1:-1].split(b",")
        width = len(order) + 1
        fields = [b""] * (rows * width)
        for place, index in enumerate(order):
            fields[place::width] = shares[index :: len(model.classes)]
        for row, others in self._other_fields(more).items():
            fields[row * width + width - 1] = b"," + orjson.dumps(others)[1:-1]
        return b"[%b]" % (b",".join([templates[label] for label in predictions.labels.tolist()]) % tuple(fields))

    def records(self) -> list[dict[str, Any]]:
        records: list[dict[str, Any]] = orjson.loads(self.as_json())
        return records

    def columns(self) -> dict[str, Column]:
        """Callers may read by position, so a new column goes last."""
        model, probabilities = self.model, self.predictions.probabilities
        columns: dict[str, Column] = {"label": Labels(self.predictions.labels.astype(np.int32), model.classes)}
        if model.positive is not None:
            columns["probability"] = probabilities[:, model.positive]
        columns |= {f"probability_{name}": probabilities[:, index] for index, name in enumerate(model.classes)}
        extras, flags = self.extras(), model.schema.flags(self.values)
        if "score" in extras:
            columns["score"] = extras["score"]
        return columns | {flag: self._named(flags.get(flag)) for flag in FLAGS} | extras

    def extras(self) -> dict[str, Column]:
        """What only some models give."""
        model, predictions = self.model, self.predictions
        extras: dict[str, Column] = {}
        if predictions.scores is not None:
            extras["score"] = predictions.scores
        if predictions.points is not None:
            extras["points"] = predictions.points
        if model.grades:
            codes = model.grade_codes(predictions.probabilities[:, model.positive]).astype(np.int32)
            extras["grade"] = Labels(codes, tuple(grade.name for grade in model.grades))
        return extras

    def _other_fields(self, more: Mapping[str, Sequence[object]] | None) -> dict[int, dict[str, Any]]:
        """By row, for those that have any."""
        others: dict[int, dict[str, Any]] = {}
        for name, column in self.extras().items():
            for row, cell in enumerate(as_list(column)):
                others.setdefault(row, {})[name] = cell
        for flag, cells in self.model.schema.flags(self.values).items():
            for row, feature in np.argwhere(cells).tolist():
                others.setdefault(row, {}).setdefault(flag, []).append(self.model.schema.names[feature])
        for name, values in more.items() if more else ():
            for row, value in enumerate(values):
                others.setdefault(row, {})[name] = value
        return others

    def _named(self, flagged: Mask | None) -> Labels:
        """For each row, the joined names of its flagged cells (n, features)."""
        codes = np.full(len(self.values), -1, dtype=np.int32)
        if flagged is None:
            return Labels(codes, ())
        rows = np.flatnonzero(flagged.any(axis=1))
        packed = np.ascontiguousarray(np.packbits(flagged[rows], axis=1))
        _, firsts, codes[rows] = np.unique(packed.view(f"V{packed.shape[1]}")[:, 0], True, True)
        names = np.array(self.model.schema.names, dtype=object)
        return Labels(codes, tuple(_NAME_SEPARATOR.join(names[flagged[row]]) for row in rows[firsts]))


class PlainAnswer(NamedTuple):
    """`Answers` for one row that gets only a label and two probabilities. Arrays would take most of its time."""

    classes: tuple[str, ...]
    positive: int
    threshold: float
    row: list[float]
    shares: list[float]

    @property
    def label(self) -> int:
        return self.positive if self.shares[self.positive] > self.threshold else 1 - self.positive

    @property
    def values(self) -> Floats:
        return np.array([self.row])

    @property
    def predictions(self) -> Predictions:
        return Predictions(np.array([self.label]), np.array([self.shares]), None)

    def as_json(self, more: Mapping[str, Sequence[object]]) -> bytes:
        classes, shares = self.classes, self.shares
        fields: dict[str, object] = {
            "label": classes[self.label],
            "probability": shares[self.positive],
            "probabilities": {classes[0]: shares[0], classes[1]: shares[1]},
        }
        for name, (value,) in more.items():
            fields[name] = value
        return orjson.dumps([fields])


def answer_records(
    model: Model, schema: InputSchema, records: Sequence[Any], threshold: float | None
) -> Answers | PlainAnswer:
    """For rows as JSON gives them. `schema` is the model's, as their sender has described them."""
    cut = model.threshold if threshold is None else threshold
    if len(records) == 1 and model.one_row_scorer and model.positive is not None and cut is not None:
        row = schema.read_sound_record(records[0])
        shares = model.one_row_scorer(model.encoder.encode_one(row)) if row and schema.is_ordinary(row) else None
        if row and shares and isfinite(shares[0]):
            return PlainAnswer(model.classes, model.positive, cut, row, shares)
    return Answers.of(model, schema.read_records(records).checked(), threshold)


def as_list(column: Column, blank: str | None = None) -> list[Any]:
    if isinstance(column, Labels):
        levels = [*column.levels, blank]
        return [levels[code] for code in column.codes.tolist()]
    cells: list[Any] = column.tolist()
    return cells


@lru_cache(maxsize=256)
def _json_templates(classes: tuple[str, ...], positive: int | None) -> tuple[list[bytes], list[int]]:
    """A row's object for each label, and the class of each gap in it. A last gap takes any other fields."""
    names = [orjson.dumps(name).replace(b"%", b"%%") for name in classes]
    own = b"" if positive is None else b'"probability":%b,'
    rest = own + b'"probabilities":{' + b",".join(name + b":%b" for name in names) + b"}%b}"
    return [b'{"label":' + name + b"," + rest for name in names], [
        *([] if positive is None else [positive]),
        *range(len(names)),
    ]
