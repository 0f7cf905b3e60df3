from typing import Annotated

from fastapi import Body, Path, Query, Request

from app.routers.infrastructure.common import (
    ModelRef,
    StartJob,
    TheCaller,
    TheContext,
    ThePaging,
    example_of,
    starts_job,
)
from app.routers.infrastructure.route import Policy, new_router
from app.routers.infrastructure.uploads import file_body, received_file
from app.schemas.common import Name, Page
from app.schemas.models import AliasRequest, ModelBrief, ModelVersion, SupportVector, ThresholdRequest, TrainingRequest
from app.services.jobs.submission import AnyJob
from app.services.registry import aliases, example, models, support_vectors, training, versions
from oddsmith.classifiers import catalogue
from oddsmith.classifiers.catalogue import ClassifierInfo

router = new_router("Models", "/v1")
ModelName = Annotated[str, Path(description="The model's name.", openapi_examples=example_of(example.MODEL))]
Alias = Annotated[Name, Path(description="`live`, or a word of your own.", openapi_examples=example_of("live"))]


@router.get("/classifiers")
def list_classifiers() -> Page[ClassifierInfo]:
    """The types of classifier, with their settings, their cost, and when to choose each."""
    return Page(items=catalogue.describe(), next=None)


@router.post("/models", **starts_job(ModelVersion))
async def train_model(
    start: StartJob, body: Annotated[TrainingRequest, Body(openapi_examples=example_of(example.TRAINING))]
) -> AnyJob:
    """Fits a new version. A name's first version becomes `live`; a later one only by promotion."""
    return await start(training.start, body)


@router.get("/models")
def list_models(context: TheContext, paging: ThePaging) -> Page[ModelVersion]:
    """The newest version under each name."""
    return models.list_models(context, paging)


@router.get("/model-briefs")
def list_model_briefs(
    context: TheContext,
    paging: ThePaging,
    name: Annotated[str | None, Query(description="Every version under this name, not the newest of each.")] = None,
) -> Page[ModelBrief]:
    """Versions in brief, newest first: about a kilobyte each, however wide the model."""
    return models.list_briefs(context, paging, name)


@router.get("/models/{ref}")
def get_model(context: TheContext, ref: ModelRef) -> ModelVersion:
    """A version's recipe, warnings, fitted summary and training metrics."""
    return models.get(context, ref)


@router.get("/models/{ref}/versions")
def list_versions(context: TheContext, ref: ModelRef, paging: ThePaging) -> Page[ModelVersion]:
    """Every version under this name, newest first."""
    return models.list_versions(context, ref, paging)


@router.post("/models/{ref}/versions", status_code=201)
async def keep_threshold(context: TheContext, caller: TheCaller, ref: ModelRef, body: ThresholdRequest) -> ModelVersion:
    """Makes a new version with the same fit, and another threshold or other grades."""
    return await versions.derive(context, caller, ref, body)


@router.put("/models/{name}/aliases/{alias}")
def set_alias(
    context: TheContext, caller: TheCaller, name: ModelName, alias: Alias, body: AliasRequest
) -> ModelVersion:
    """Points an alias at a version. With `live`, which needs the admin role, this promotes or rolls back.

    The reply warns `contract_changed` if callers would meet other classes or need other columns."""
    return aliases.set_alias(context, caller, name, alias, body.version)


@router.get("/models/{ref}/support-vectors")
async def list_support_vectors(context: TheContext, ref: ModelRef, paging: ThePaging) -> Page[SupportVector]:
    """An SVM's support vectors with their alphas, in the dataset's order."""
    return await support_vectors.page(context, ref, paging)


@router.post("/model-imports", status_code=201, openapi_extra=file_body("A file from a model's `export` route."))
@Policy(body_limit="max_upload_bytes")
async def import_model(
    context: TheContext,
    caller: TheCaller,
    request: Request,
    name: Annotated[Name, Query(description="The name to add the version under.")],
    promote: Annotated[bool, Query(description="Point `live` at the new version.")] = False,
) -> ModelVersion:
    """Adds an exported version, which then answers as it did. The file is validated, and no code in it is run."""
    async with received_file(request) as upload:
        return await versions.import_file(context, caller, name, upload, promote=promote)


@router.delete("/models/{name}/aliases/{alias}", status_code=204)
def delete_alias(context: TheContext, caller: TheCaller, name: ModelName, alias: Alias) -> None:
    """Removes an alias other than `live`."""
    aliases.delete_alias(context, caller, name, alias)


@router.delete("/models/{ref}", status_code=204)
def delete_model(context: TheContext, caller: TheCaller, ref: ModelRef) -> None:
    """A bare name deletes every version; `name@3` deletes one that no alias needs. Their reports go with them."""
    models.delete_model(context, caller, ref)
