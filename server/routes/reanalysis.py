"""Another analysis of a job's recording."""

from contextlib import closing
from http import HTTPStatus
from typing import Annotated

from fastapi import APIRouter, Body, Response

from ..auth.access import CallerDependency, GuardedRoute, ServiceDependency, configure_access
from ..forms import HeadName
from ..jobs.records import Job
from ..responses import build_response
from ..workloads import Workload
from .medical import JobId

router = APIRouter(prefix="/api", tags=["medical"], route_class=GuardedRoute)


@router.post(
    "/jobs/{id}/reanalysis",
    status_code=HTTPStatus.ACCEPTED,
    **configure_access("clinician", workload=Workload.JOB_FILES, response_model=Job),
)
def reanalyse_job(
    id: JobId,
    head: Annotated[HeadName, Body(embed=True)],
    service: ServiceDependency,
    caller: CallerDependency,
    model: Annotated[str | None, Body(embed=True, max_length=200)] = None,
) -> Response:
    """Queue a new job with `head`, and this job's recording and options. This job is unchanged.

    `model` names the custom head for `predict`.
    """
    source_job = service.jobs.get_job(id, caller.name, "reanalysis")
    options = source_job.options.model_copy(update={"model": model} if model else {})
    with closing(service.jobs.decrypt_files(source_job)) as directory:
        job = service.jobs.add_job(head, directory, options, caller.name)
    service.runner.wake()
    return build_response(job, HTTPStatus.ACCEPTED, {"Location": f"/api/jobs/{job.id}"})
