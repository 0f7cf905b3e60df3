"""A scikit-learn pipeline behind FastAPI."""

import os

import joblib
import pandas as pd
from fastapi import FastAPI
from pydantic import BaseModel

app = FastAPI(telemetry={"tracing": False, "metrics": False, "logs": False, "auto_configure": False})
pipeline = joblib.load(os.environ["MODEL"])


class Account(BaseModel):
    student: str
    balance: float
    income: float


class Accounts(BaseModel):
    rows: list[Account]


@app.post("/predict")
async def predict(accounts: Accounts) -> list[float]:
    """Not in a thread, which is slower."""
    return list(pipeline.predict_proba(pd.DataFrame(map(vars, accounts.rows)))[:, 1].tolist())
