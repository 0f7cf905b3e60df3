"""HTTP only: parse, call one service function, shape the reply."""

from app.routers.infrastructure import operations
from app.routers.v1 import (
    calibrations,
    comparisons,
    datasets,
    decisions,
    drift_checks,
    evaluations,
    exports,
    jobs,
    model_schema,
    models,
    monitoring,
    plots,
    predictions,
    replays,
    scorings,
    screenings,
)
from app.routers.v2 import inference

# In the order of the OpenAPI page, which reads from upload to prediction.
ROUTERS = [
    datasets.router,
    models.router,
    predictions.router,
    model_schema.router,
    screenings.router,
    calibrations.router,
    exports.router,
    evaluations.router,
    comparisons.router,
    replays.router,
    plots.router,
    scorings.router,
    drift_checks.router,
    decisions.router,
    monitoring.router,
    jobs.router,
    inference.router,
    operations.router,
]
