"""The Open Inference Protocol's shapes. Its clients add fields and parameters of their own, so those are ignored."""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, Field, StrictBool

from app.schemas.models import Threshold

Datatype = Literal[
    "BOOL", "UINT8", "UINT16", "UINT32", "UINT64", "INT8", "INT16", "INT32", "INT64",
    "FP16", "BF16", "FP32", "FP64", "BYTES",
]  # fmt: skip
OutputName = Literal["predict", "predict_proba", "points", "grade", "outside_range", "imputed", "unseen", "id"]
_Size = Annotated[int, Field(ge=0, lt=2**64, strict=True)]


class InputParameters(BaseModel, frozen=True):
    binary_data_size: _Size | None = Field(default=None, description="In place of `data`: its bytes after the JSON.")
    content_type: str | None = Field(default=None, description="With MLServer's `pd_json`, each element is JSON text.")


class InputTensor(BaseModel):
    """One feature; or, for a model of numbers only, all of them in the model's order."""

    name: str = Field(description="The feature's name. Tensors that the model does not use are ignored.")
    shape: list[_Size] = Field(min_length=1, max_length=8, description="`[N]` or `[N, 1]`; or `[N, features]`.")
    datatype: Datatype = Field(description="`BYTES` for text, which is UTF-8.")
    data: list[Any] | None = Field(
        default=None, description="The elements row by row, flat or nested. Null, or a binary NaN, is a missing value."
    )
    parameters: InputParameters | None = Field(default=None, description="How the elements are encoded.")


class OutputParameters(BaseModel):
    binary_data: StrictBool | None = Field(default=None, description="Overrides `binary_data_output`.")
    classification: Literal[0] = Field(default=0, description="Triton's classification extension is not offered.")


class RequestedOutput(BaseModel):
    name: OutputName = Field(
        description="`predict` is the labels, and `predict_proba` the probabilities. The rest are as in a CSV reply."
    )
    parameters: OutputParameters | None = Field(default=None, description="How to encode it.")


class InferenceParameters(BaseModel, frozen=True):
    threshold: Threshold | None = Field(default=None, description="Use this in place of the model's threshold.")
    binary_data_output: StrictBool = Field(default=False, description="Send the outputs as bytes after the JSON.")
    content_type: str | None = Field(default=None, description="With MLServer's `pd`, tensors bind by name only.")


_USUAL_PARAMETERS = InferenceParameters()


class InferenceRequest(BaseModel):
    id: str | None = Field(default=None, description="Any text of your own, which the reply repeats.")
    inputs: list[InputTensor] = Field(min_length=1, description="The rows, as one tensor per feature.")
    outputs: list[RequestedOutput] | None = Field(
        default=None, max_length=8, description="The outputs wanted. By default, those of the model's metadata."
    )
    parameters: InferenceParameters | None = Field(default=None, description="Settings for the whole request.")

    @property
    def settings(self) -> InferenceParameters:
        return self.parameters or _USUAL_PARAMETERS


class TensorMetadata(BaseModel):
    name: str = Field(description="A feature's name, or an output's.")
    datatype: Datatype = Field(description="`FP64` for numbers, and `BYTES` for levels and labels.")
    shape: list[int] = Field(description="Rows, then columns. -1 stands for any number of rows.")
    parameters: dict[str, str | int] = Field(
        description="MLServer's `content_type`; for `predict_proba`, its columns' `classes` as JSON text "
        "and any `positive_class`; "
        "and for a binary output, its `binary_data_size`."
    )


class OutputTensor(TensorMetadata):
    data: list[str | float] | None = Field(default=None, description="The elements row by row, unless sent as bytes.")


class InferenceReply(BaseModel):
    model_name: str = Field(description="The model's name.")
    model_version: str = Field(description="The number of the version that answered.")
    id: str | None = Field(default=None, description="The request's `id`, if it had one.")
    parameters: dict[str, float] = Field(description="With two classes, the `threshold` that was used.")
    outputs: list[OutputTensor] = Field(description="The outputs, in the order asked for.")


class ModelMetadata(BaseModel):
    name: str = Field(description="The model's name.")
    versions: list[str] = Field(description="The number of every version under this name.")
    platform: str = Field(description="`oddsmith_` and the classifier's type.")
    inputs: list[TensorMetadata] = Field(description="The features, in the model's order.")
    outputs: list[TensorMetadata] = Field(description="The labels, the probabilities, and any points and grades.")


class ServerMetadata(BaseModel):
    name: str = Field(description="Always `oddsmith`.")
    version: str = Field(description="The release.")
    extensions: list[str] = Field(description="The protocol's extensions that are offered.")


class ServerLive(BaseModel):
    live: bool = Field(description="Always true.")


class ServerReady(ServerLive):
    ready: bool = Field(description="Always true; trouble is a 503.")


class ModelReady(BaseModel):
    name: str = Field(description="The model's name.")
    ready: bool = Field(description="Always true; trouble is an error status.")


class InferenceError(BaseModel):
    """Why a request under `/v2` failed."""

    error: str = Field(description="The cause, and the way out.")
