from typing import Annotated

from fastapi import Query, Response
from fastapi.responses import PlainTextResponse
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4
from pydantic import BaseModel, Field

from app.routers.infrastructure import meters
from app.routers.infrastructure.common import TheCaller, TheContext, ThePaging
from app.routers.infrastructure.route import Policy, new_router
from app.schemas.access import AuditEntry, Role
from app.schemas.common import Page
from app.services import health
from app.services.access import audit

router = new_router("Operations")


class Health(BaseModel):
    status: str = Field(default="ok", description="Always `ok`; trouble is a 503.")


@router.get("/health/live")
@Policy(role=None)
async def check_liveness() -> Health:
    """Answers for as long as the process does."""
    return Health()


@router.get("/health", name="check_health")
@router.get("/health/ready")
@Policy(role=None)
def check_readiness(context: TheContext) -> Health:
    """200 while the database and the store folder can be reached and the service is not stopping."""
    health.check_ready(context)
    return Health()


@router.get("/health/recording")
@Policy(role=None)
async def check_recording(context: TheContext) -> Health:
    """200 while decisions can be recorded. It is for a balancer's route to logged models: the others do not need it."""
    await health.check_recording(context)
    return Health()


@router.get("/metrics", response_class=PlainTextResponse)
@Policy(Role.PREDICT)
def get_metrics(context: TheContext, caller: TheCaller) -> Response:
    """Requests, latency, predictions, decisions, jobs and the store's health, for Prometheus."""
    caller.require_unconfined("Reading the metrics")
    return Response(meters.exposition(context), media_type=CONTENT_TYPE_PLAIN_0_0_4)


@router.get("/v1/audit")
def list_audit_entries(
    context: TheContext,
    paging: ThePaging,
    subject: Annotated[str | None, Query(description="Only entries about this dataset, model or key.")] = None,
) -> Page[AuditEntry]:
    """Who uploaded, trained, promoted or deleted what, and when; newest first."""
    return audit.list_entries(context, paging, subject)
