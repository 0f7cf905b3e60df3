"""HTTP only: parse, call one service function, shape the reply."""

from app.routers.infrastructure import operations
from app.routers.v1 import (
    comparisons,
    datasets,
    drift_checks,
    evaluations,
    jobs,
    model_schema,
    models,
    plots,
    predictions,
    scorings,
)
from app.routers.v2 import inference

# In the order of the OpenAPI page, which reads from upload to prediction.
ROUTERS = [
    datasets.router,
    models.router,
    predictions.router,
    model_schema.router,
    evaluations.router,
    comparisons.router,
    plots.router,
    scorings.router,
    drift_checks.router,
    jobs.router,
    inference.router,
    operations.router,
]
