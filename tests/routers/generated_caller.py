"""Calls a service through the client that openapi-python-client generated, in the generator's own environment."""

import json
import sys

from generated import Client, models
from generated.api.datasets import download_example
from generated.api.models import export_model
from generated.api.plots import plot_boundary
from generated.api.predictions import predict
from generated.api.scorings import download_scoring

url, model, scoring, row = sys.argv[1:]
client = Client(url, timeout=120, httpx_args={"trust_env": False})
files = [
    export_model.sync(model, client=client),
    plot_boundary.sync(model, models.PlotBoundaryExtension.PNG, client=client),
    download_scoring.sync(scoring, client=client, format_=models.DownloadScoringFormatType0.PARQUET),
]
reply = predict.sync(model, client=client, body=models.PredictionRequest.from_dict({"rows": [json.loads(row)]}))
seen = {
    "files": [file.payload.read(4).decode("latin-1") for file in files],
    "example": download_example.sync(client=client)[:7],
    "probability": reply.predictions[0].probability,
}
json.dump(seen, sys.stdout)
