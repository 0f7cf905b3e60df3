"""Many rows' answers as JSON."""

from collections.abc import Mapping, Sequence
from functools import lru_cache

import orjson

from oddsmith.scoring.answers import Answers


def as_json(answers: Answers, more: Mapping[str, Sequence[object]]) -> bytes:
    """Writes `answers.records()`, with the further fields in `more`, which has a value for each row.

    The text is filled into a template for each label, as building an object for each row would take longer than all
    the rest of a request.
    """
    model, predictions = answers.model, answers.predictions
    if not len(answers):
        return b"[]"
    templates, order = _json_templates(model.classes, model.positive)
    shares = orjson.dumps(predictions.probabilities.ravel(), option=orjson.OPT_SERIALIZE_NUMPY)[1:-1].split(b",")
    width = len(order) + 1
    fields = [b""] * (len(answers) * width)
    for place, index in enumerate(order):
        fields[place::width] = shares[index :: len(model.classes)]
    others = answers.other_fields()
    for name, values in more.items():
        for row, value in enumerate(values):
            others.setdefault(row, {})[name] = value
    for row, own in others.items():
        fields[row * width + width - 1] = b"," + orjson.dumps(own)[1:-1]
    return b"[%b]" % (b",".join([templates[label] for label in predictions.labels.tolist()]) % tuple(fields))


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
