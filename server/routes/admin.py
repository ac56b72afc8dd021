"""The caller's token, the audit log and the metrics."""

from datetime import UTC, datetime
from typing import Annotated

from fastapi import APIRouter, Query, Request, Response
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from pydantic import AwareDatetime, Field

from ...shared.database import audit, validate_name
from ..auth.access import CallerDependency, GuardedRoute, ServiceDependency, configure_access
from ..auth.tokens import Token
from ..paging import Offset, SearchText, build_page_response
from ..responses import build_response

router = APIRouter(prefix="/api", tags=["admin"], route_class=GuardedRoute)

# The bounds keep the conversion to UTC from overflowing.
Timestamp = Annotated[
    AwareDatetime, Field(gt=datetime(2, 1, 1, tzinfo=UTC), lt=datetime(9999, 1, 1, tzinfo=UTC))
]


@router.get("/me", **configure_access("device", "operator", "clinician", response_model=Token))
def show_caller(caller: CallerDependency) -> Response:
    """Return the name and role of the caller's token."""
    return build_response(caller)


@router.get("/audit", **configure_access(response_model=list[audit.AuditEntry]))
def show_audit(
    service: ServiceDependency,
    person: str | None = None,
    action: Annotated[str | None, Query(pattern="^[a-z_]+$")] = None,
    search: SearchText = "",
    since: Timestamp | None = None,
    until: Timestamp | None = None,
    max_id: Annotated[
        int | None, Query(ge=0, lt=2**31, description="Ignore later entries, for stable pages.")
    ] = None,
    last: Annotated[int, Query(ge=1, le=10_000)] = 100,
    offset: Offset = 0,
) -> Response:
    """Return the `last` entries before the newest `offset`, oldest first.

    `search` finds words in an entry's person, action, outcome and token, or a pseudonymised
    person by the whole name. `X-Total-Count` has the number of matches.
    """
    entry_filter = audit.EntryFilter(
        person=None if person is None else validate_name(person),
        action=action,
        search=validate_name(search) if search.strip() else None,
        since=since,
        until=until,
        max_id=max_id,
    )
    page = audit.read_page(service.database, entry_filter, offset=offset, limit=last)
    return build_page_response(page.entries, page.total_count)


@router.get("/metrics", response_class=Response, **configure_access("operator"))
def show_metrics(request: Request) -> Response:
    """Return the Prometheus metrics of requests, jobs, streams and memory."""
    return Response(generate_latest(request.app.state.metrics), media_type=CONTENT_TYPE_LATEST)
