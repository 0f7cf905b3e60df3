from typing import Annotated

from fastapi import Body

from app.routers.infrastructure.common import StartJob, example_of, starts_job
from app.routers.infrastructure.route import new_router
from app.schemas.calibrations import CalibrationRequest
from app.schemas.models import ModelVersion
from app.services.jobs.submission import AnyJob
from app.services.registry import calibrations, example

router = new_router("Models", "/v1/calibrations")

_EXAMPLE = {"model": example.MODEL, "method": {"type": "base_rate", "rate": 0.02}}


@router.post("", **starts_job(ModelVersion))
async def calibrate_model(
    start: StartJob, body: Annotated[CalibrationRequest, Body(openapi_examples=example_of(_EXAMPLE))]
) -> AnyJob:
    """Makes a new version with the same fit and calibrated probabilities. Its labels and points do not change.

    It is listed, read and deleted like any other version."""
    return await start(calibrations.start, body)
