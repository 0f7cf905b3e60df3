"""Names for datasets and models whose forms leave the name blank."""

import re
from itertools import chain, count

from anyascii import anyascii

from app.schemas.datasets import Dataset
from app.schemas.models import ModelVersion
from app.services.context import Context
from app.services.registry import models
from oddsmith.errors import ForbiddenError, NotFoundError

_LONGEST = 90  # of the 100 characters that a name may have, which leaves room for a number


def as_name(text: str, otherwise: str) -> str:
    """Make the nearest thing to `text` that can be a name, spelling other scripts in Latin letters."""
    return re.sub(r"[^A-Za-z0-9._]+", "-", anyascii(text))[:_LONGEST].strip("-._").lower() or otherwise


def newest_version(context: Context, name: str) -> ModelVersion | None:
    try:
        return models.get(context, f"{name}@{models.LATEST}")
    except (NotFoundError, ForbiddenError):
        return None


def logged_model(context: Context, dataset: Dataset) -> ModelVersion | None:
    """Find the model of whose log a dataset is a snapshot."""
    return newest_version(context, dataset.log_of) if dataset.log_of else None


def model_name(context: Context, dataset: Dataset, target: str) -> str:
    """Name a model after its dataset and target, but never after a model that predicts something else.

    A challenger that is trained on a snapshot is a version of the model that was logged.
    """
    if (logged := logged_model(context, dataset)) and logged.target == target:
        return logged.name
    stem = as_name(f"{dataset.name[:60]}-{target}", "model")
    candidates = chain([stem], (f"{stem}-{number}" for number in count(2)))
    return next(name for name in candidates if not (it := newest_version(context, name)) or it.target == target)
