"""Answers as the Open Inference Protocol's output tensors."""

from typing import Any

import numpy as np
import orjson
from numpy.typing import NDArray

from app.schemas.inference import InferenceRequest
from app.services.registry.served import ServedModel
from app.services.serving.replies import Reply
from app.services.serving.tensors import pack_text
from oddsmith.errors import InvalidError, listing, quote
from oddsmith.scoring.answers import Answers, as_list
from oddsmith.scoring.inputs.rows import Rows
from oddsmith.scoring.inputs.schema import FLAGS
from oddsmith.scoring.model import Model

_Output = NDArray[Any] | list[str]


def describe(model: Model) -> list[dict[str, Any]]:
    """The outputs that a request gets unless it names its own."""
    inputs = np.array([[column.typical_code for column in model.inputs]])
    usual = _usual_outputs(Answers.of(model, Rows(model.typical_values[None], inputs, {}, {})))
    return [_output_metadata(model, name, output, -1) for name, output in usual.items()]


def reply(served: ServedModel, request: InferenceRequest, answers: Answers, ids: list[str] | None) -> Reply:
    parameters, rows = request.settings, len(answers.values)
    offered = _usual_outputs(answers) | ({} if ids is None else {"id": ids})
    wanted: list[tuple[str, bool | None]] = [
        (it.name, it.parameters.binary_data if it.parameters else None) for it in request.outputs or ()
    ]
    tensors, binary = [], []
    for name, own_choice in wanted or [(name, None) for name in offered]:
        output = offered[name] if name in offered else _flag(answers, name, list(offered))
        tensor = _output_metadata(served.model, name, output, rows)
        if parameters.binary_data_output if own_choice is None else own_choice:
            binary.append(_as_bytes(output))
            tensor["parameters"]["binary_data_size"] = len(binary[-1])
        else:
            tensor["data"] = output if isinstance(output, list) else np.ravel(output)
        tensors.append(tensor)
    document = {
        "model_name": served.name,
        "model_version": str(served.version),
        **({} if request.id is None else {"id": request.id}),
        "parameters": {} if answers.threshold is None else {"threshold": answers.threshold},
        "outputs": tensors,
    }
    head = orjson.dumps(document, option=orjson.OPT_SERIALIZE_NUMPY)
    return Reply(
        b"".join([head, *binary]), rows, decided=answers.decision_counts(), json_length=len(head) if binary else None
    )


def metadata(name: str, datatype: str, shape: list[int], **parameters: str) -> dict[str, Any]:
    parameters["content_type"] = "str" if datatype == "BYTES" else "np"
    return {"name": name, "datatype": datatype, "shape": shape, "parameters": parameters}


def _usual_outputs(answers: Answers) -> dict[str, _Output]:
    classes, predictions = answers.model.classes, answers.predictions
    outputs: dict[str, _Output] = {"predict": [classes[label] for label in predictions.labels.tolist()]}
    outputs["predict_proba"] = predictions.probabilities
    decided = answers.decision_columns()
    return outputs | {name: it if isinstance(it, np.ndarray) else as_list(it, blank="") for name, it in decided.items()}


def _flag(answers: Answers, name: str, offered: list[str]) -> list[str]:
    if name not in FLAGS:
        raise InvalidError(
            "unknown_output", f"This model has no output {quote(name)}. It has {listing([*offered, *FLAGS])}."
        )
    return as_list(answers.columns()[name], blank="")


def _as_bytes(output: _Output) -> bytes:
    if isinstance(output, list):
        packed = {text: pack_text(text) for text in set(output)}
        return b"".join([packed[text] for text in output])
    return output.astype(output.dtype.newbyteorder("<")).tobytes()


def _output_metadata(model: Model, name: str, output: _Output, rows: int) -> dict[str, Any]:
    if name != "predict_proba":
        datatype = "BYTES" if isinstance(output, list) else "FP64" if output.dtype.kind == "f" else "INT64"
        return metadata(name, datatype, [rows, 1])
    positive = {} if model.positive_class is None else {"positive_class": model.positive_class}
    # A parameter cannot be a list.
    return metadata(name, "FP64", [rows, len(model.classes)], classes=orjson.dumps(model.classes).decode(), **positive)
