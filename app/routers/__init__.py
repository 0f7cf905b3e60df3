"""HTTP only: parse, call one service function, shape the reply."""

from app.routers import (
    comparisons,
    datasets,
    drift_checks,
    evaluations,
    inference,
    jobs,
    model_schema,
    models,
    operations,
    plots,
    predictions,
    scorings,
)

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
