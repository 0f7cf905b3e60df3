"""HTTP only: parse, call one service function, shape the reply."""

from app.routers import datasets, jobs, models, operations, predictions

# In the order of the OpenAPI page, which reads from upload to prediction.
ROUTERS = [
    datasets.router,
    models.router,
    predictions.router,
    jobs.router,
    operations.router,
]
