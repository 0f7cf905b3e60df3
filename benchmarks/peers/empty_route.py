"""The most that a FastAPI application could serve: the body is not read, and nothing is computed."""

from fastapi import FastAPI

app = FastAPI(telemetry={"tracing": False, "metrics": False, "logs": False, "auto_configure": False})


@app.post("/predict")
async def predict() -> dict[str, float]:
    return {}
