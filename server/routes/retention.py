"""The retention policy of jobs, for an administrator."""

from dataclasses import asdict
from typing import Annotated

from fastapi import APIRouter, Body, Response

from ..auth.access import CallerDependency, GuardedRoute, ServiceDependency, configure_access
from ..jobs.retention import RetentionPolicy
from ..responses import build_response

router = APIRouter(prefix="/api", tags=["admin"], route_class=GuardedRoute)

Days = Annotated[int | None, Body(ge=1, le=36_500, strict=True)]


@router.get("/retention", **configure_access(response_model=RetentionPolicy))
def show_retention(service: ServiceDependency) -> Response:
    """Return the days for which signed and unsigned jobs are kept. Null means forever."""
    return build_response(service.retention.read_policy())


@router.put("/retention", **configure_access())
def set_retention(
    service: ServiceDependency,
    caller: CallerDependency,
    signed_days: Days = None,
    unsigned_days: Days = None,
    dry_run: bool = False,
) -> Response:
    """Replace the policy, unless `dry_run`. `expired_jobs` counts the jobs that it deletes now."""
    policy = RetentionPolicy(signed_days=signed_days, unsigned_days=unsigned_days)
    expired_count = service.retention.count_expired(policy)
    if not dry_run:
        service.retention.write_policy(policy, caller.name)
    return build_response(asdict(policy) | {"expired_jobs": expired_count})
