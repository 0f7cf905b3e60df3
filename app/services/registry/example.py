"""The running example: card accounts, and a model of who defaults."""

from pathlib import Path

from app.schemas.models import TrainingRequest
from app.services.access.callers import OPERATOR
from app.services.context import Context
from app.services.jobs import submission
from app.services.registry import datasets, models, training
from app.storage.files import checksum_of
from oddsmith.errors import NotFoundError, UnavailableError
from oddsmith.tabular.options import ReadOptions

DATA = Path(__file__).parents[2] / "example" / "Default.csv"
DATASET = "default"
MODEL = "default-risk"
ROW = {"student": "Yes", "balance": 1500, "income": 40000}
TRAINING = {
    "name": MODEL,
    "dataset": DATASET,
    "target": "default",
    "features": list(ROW),
    "classifier": {"type": "logistic"},
}
_PATIENCE_SECONDS = 120


async def ensure(context: Context) -> None:
    try:
        models.get(context, f"{MODEL}@{models.LATEST}")
    except NotFoundError:
        dataset = await datasets.create(
            context, OPERATOR, DATASET, datasets.Upload(DATA, checksum_of(DATA)), ReadOptions()
        )
        job = training.start(context, OPERATOR, TrainingRequest.model_validate(TRAINING | {"dataset": dataset.id}))
        job = await submission.wait_for(context, job, _PATIENCE_SECONDS)
        if job.result is None:
            cause = job.error.detail if job.error else "No worker took its job."
            raise UnavailableError("example_failed", f"The example model could not be trained. {cause}") from None
