"""Calls a service through MLServer's codecs. It runs in MLServer's own environment, which needs an older FastAPI."""

import json
import sys
from urllib.request import ProxyHandler, Request, build_opener

import pandas as pd
from mlserver.codecs import NumpyCodec, NumpyRequestCodec, PandasCodec, StringCodec
from mlserver.types import InferenceResponse, MetadataModelResponse


def encode(form, rows):
    frame = pd.DataFrame(rows)
    if form == "matrix":
        return NumpyRequestCodec.encode_request(frame.to_numpy())
    # The codec knows text only as objects, and sends a column of mixed objects as `pd_json`.
    frame = frame.astype(object if form == "mixed_frame" else {"student": object})
    return PandasCodec.encode_request(frame, use_bytes=False)


def call(url, form, model, rows):
    fetch = build_opener(ProxyHandler({})).open
    MetadataModelResponse.model_validate_json(fetch(f"{url}/v2/models/{model}").read())
    request = Request(f"{url}/v2/models/{model}/infer", encode(form, rows).model_dump_json().encode())
    labels, probabilities = InferenceResponse.model_validate_json(fetch(request).read()).outputs
    return StringCodec.decode_output(labels), NumpyCodec.decode_output(probabilities).tolist()


if __name__ == "__main__":
    json.dump([call(sys.argv[1], *asked) for asked in json.load(sys.stdin)], sys.stdout)
