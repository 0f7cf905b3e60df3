"""A scikit-learn pipeline behind BentoML, with adaptive batching."""

import os
from typing import Any

import bentoml
import joblib
import pandas as pd


@bentoml.service(workers=1, metrics={"enabled": False}, logging={"access": {"enabled": False}})
class Default:
    def __init__(self) -> None:
        self._pipeline = joblib.load(os.environ["MODEL"])

    @bentoml.api(batchable=True, max_batch_size=16, max_latency_ms=10_000)  # type: ignore[untyped-decorator]
    def predict(self, rows: list[dict[str, Any]]) -> list[float]:
        return list(self._pipeline.predict_proba(pd.DataFrame(rows))[:, 1].tolist())
