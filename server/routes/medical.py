"""The medical heads, synchronously or as jobs, and the review of jobs. Every call is audited."""

from contextlib import closing
from dataclasses import replace
from functools import partial
from http import HTTPStatus
from typing import Annotated, Literal

from fastapi import APIRouter, Body, File, Path, Query, Response
from pydantic import Field

from ...biometric.matching.pairs import match_recordings
from ...medical.custom.discovery import list_custom_heads
from ...medical.head_selection import select_head
from ...medical.heads import HEADS
from ...medical.twelve_lead import Diagnosis, compare_diagnoses
from ...shared.readers.limits import MAX_DURATION_S
from ...shared.report import render_html, render_pdf
from ..audit import record_patient_event
from ..auth.access import CallerDependency, GuardedRoute, ServiceDependency, configure_access
from ..errors import JobStateError
from ..forms import AnalysisOptions, HeadName, UploadForm
from ..jobs.cache import JobWorkspace
from ..jobs.overview import describe_recording
from ..jobs.records import DecryptedJob, Job
from ..jobs.reports import build_job_report, is_reproduced
from ..jobs.worklist import WorklistPage, WorklistQuery
from ..responses import build_response
from ..serialization import serialize_blocks
from ..service import Service
from ..uploads import UploadDirectory
from ..workloads import Workload

router = APIRouter(prefix="/api", tags=["medical"], route_class=GuardedRoute)

JobId = Annotated[str, Path(pattern="^[0-9a-f]{16}$")]
PreviousQuery = Annotated[
    str | None,
    Query(pattern="^[0-9a-f]{16}$", description="A `diagnose` job with an earlier ECG."),
]
RevisionQuery = Annotated[
    int | None,
    Query(ge=0, description="The `revision` that the caller has seen. If it is outdated: 409."),
]
SecondsQuery = Annotated[float, Query(ge=0, le=MAX_DURATION_S)]

NEW_ANALYSIS_WARNING = (
    "The comparison comes from a new analysis by the installed model, whose result differs from "
    "the stored one."
)


class AnalysisForm(UploadForm, AnalysisOptions):
    def to_analysis_options(self) -> AnalysisOptions:
        return AnalysisOptions(**self.model_dump(exclude={"file", "head"}))


class JobForm(AnalysisForm):
    head: HeadName | None = Field(None, description="The analysis. Default: chosen from the file.")


@router.post(
    "/medical/{head}",
    name="analyse_now",
    **configure_access("clinician", workload=Workload.ANALYSIS),
)
def analyse_upload(
    head: HeadName,
    form: Annotated[AnalysisForm, File()],
    service: ServiceDependency,
    caller: CallerDependency,
) -> Response:
    """Return what `ecgid medical HEAD --json` prints, for up to 1 h of waveform. Store nothing."""
    with closing(UploadDirectory(form.file)) as directory:
        recording = directory.read_single_short_recording(form.to_read_options())
        arguments = form.to_analysis_options().build_head_arguments(head)
        result = HEADS[head].analyse(recording, arguments)
    with service.database.begin_write() as connection:
        record_patient_event(connection, "read_medical", caller.name, form.patient_id, part=head)
    return build_response(result)


@router.get("/medical/models", **configure_access("clinician", response_model=list[str]))
def list_models() -> Response:
    """Return the names of the custom heads, which `predict` takes as `model`."""
    return build_response(list_custom_heads())


@router.post(
    "/jobs",
    status_code=HTTPStatus.ACCEPTED,
    **configure_access(
        "clinician", large_upload=True, workload=Workload.JOB_FILES, response_model=Job
    ),
)
def add_job(
    form: Annotated[JobForm, File()], service: ServiceDependency, caller: CallerDependency
) -> Response:
    """Store a recording of any duration and queue its analysis, which survives a restart."""
    options = form.to_read_options()  # rejects invalid options now, rather than when the job runs
    with closing(UploadDirectory(form.file)) as directory:
        head = form.head or select_head(
            directory.read_recording(directory.get_single_recording_name(), options)
        )
        job = service.jobs.add_job(
            head,
            directory,
            form.to_analysis_options(),
            caller.name,
            service.runner.start_early_analysis,
        )
    service.runner.wake()
    return build_response(job, HTTPStatus.ACCEPTED, {"Location": f"/api/jobs/{job.id}"})


@router.get("/jobs", name="worklist", **configure_access("clinician", response_model=WorklistPage))
def list_jobs(
    query: Annotated[WorklistQuery, Query()], service: ServiceDependency, caller: CallerDependency
) -> Response:
    """Return a page of the worklist: by default, unreviewed jobs first, by descending urgency."""
    return build_response(service.worklist.list_jobs(query, caller.name))


@router.get("/jobs/{id}", **configure_access("clinician", response_model=Job))
def show_job(id: JobId, service: ServiceDependency, caller: CallerDependency) -> Response:
    """Return a job's status and summary."""
    return build_response(service.jobs.get_summary(id, caller.name))


@router.delete("/jobs/{id}", status_code=HTTPStatus.NO_CONTENT, **configure_access("clinician"))
def delete_job(
    id: JobId, service: ServiceDependency, caller: CallerDependency, revision: RevisionQuery = None
) -> None:
    """Permanently erase a job, its recording and its result."""
    service.jobs.delete_job(id, caller.name, revision)
    service.workspaces.evict_job(id)


@router.get("/jobs/{id}/result", **configure_access("clinician"))
def show_result(id: JobId, service: ServiceDependency, caller: CallerDependency) -> Response:
    """Return what `ecgid medical HEAD --json` prints, with the job's corrections applied."""
    job = service.jobs.get_job(id, caller.name, "result")
    return Response(service.jobs.read_result_json(job), media_type="application/json")


@router.get("/jobs/{id}/recording", **configure_access("clinician", workload=Workload.JOB_FILES))
def show_recording(id: JobId, service: ServiceDependency, caller: CallerDependency) -> Response:
    """Return the recording's kind, time range, leads, clock and patient."""
    job = service.jobs.get_job(id, caller.name, "recording")
    recording = service.workspaces.open_workspace(job).get_recording()
    return build_response(describe_recording(recording, job.get_patient(recording)))


@router.get("/jobs/{id}/trace", **configure_access("clinician", workload=Workload.JOB_FILES))
def show_trace(
    id: JobId,
    service: ServiceDependency,
    caller: CallerDependency,
    start_s: SecondsQuery = 0,
    end_s: SecondsQuery = MAX_DURATION_S,
    points: Annotated[int, Query(ge=1, le=8000)] = 2000,
) -> Response:
    """Return each lead's minimum (`low`) and maximum (`high`) in up to `points` steps."""
    workspace = service.workspaces.open_workspace(service.jobs.get_job(id, caller.name, "trace"))
    return build_response(workspace.get_envelope_reader().read_envelope(start_s, end_s, points))


@router.get("/jobs/{id}/report", **configure_access("clinician", workload=Workload.REPORT))
def show_report(
    id: JobId,
    service: ServiceDependency,
    caller: CallerDependency,
    format: Literal["pdf", "html", "json"] = "pdf",
    previous: PreviousQuery = None,
) -> Response:
    """Return the job's report, with its sign-off. As JSON, it is a list of blocks."""
    job = service.jobs.get_job(id, caller.name, "report")
    workspace = open_finished_job(service, job, job.head)
    compared = _compare_jobs(service, job, previous, caller.name) if previous else None
    report = build_job_report(service.jobs, workspace, job, compared)
    if format == "json":
        return build_response(serialize_blocks(report.blocks))
    headers = {"Content-Disposition": f'attachment; filename="{job.head}-{id}.{format}"'}
    if format == "pdf":
        return Response(render_pdf(report), headers=headers, media_type="application/pdf")
    html = render_html(report).encode(errors="replace")
    return Response(html, headers=headers, media_type="text/html")


@router.get(
    "/jobs/{id}/comparison/{previous}", **configure_access("clinician", workload=Workload.REPORT)
)
def show_comparison(
    id: JobId, previous: JobId, service: ServiceDependency, caller: CallerDependency
) -> Response:
    """Return what has changed between two `diagnose` jobs, and whether their patients match."""
    job = service.jobs.get_job(id, caller.name, "comparison")
    return build_response(_compare_jobs(service, job, previous, caller.name).comparison)


@router.put(
    "/jobs/{id}/review",
    name="review",
    status_code=HTTPStatus.NO_CONTENT,
    **configure_access("clinician"),
)
def review_job(
    id: JobId,
    reviewed: Annotated[bool, Body(embed=True)],
    service: ServiceDependency,
    caller: CallerDependency,
    conclusion: Annotated[str | None, Body(embed=True, max_length=2000)] = None,
    revision: RevisionQuery = None,
) -> None:
    """Sign a job off as the caller, with an optional `conclusion`, or reopen it."""
    service.jobs.set_reviewed(id, reviewed, caller.name, conclusion, revision)


def open_finished_job(service: Service, job: DecryptedJob, head: str) -> JobWorkspace:
    if job.head != head or job.status != "done":
        raise JobStateError(
            f"This route needs a finished {head} job, but this {job.head} job is {job.status}."
        )
    return service.workspaces.open_workspace(job)


def _compare_jobs(service: Service, job: DecryptedJob, previous_id: str, actor: str) -> Diagnosis:
    jobs = job, service.jobs.get_job(previous_id, actor, "comparison")
    workspaces = [open_finished_job(service, item, "diagnose") for item in jobs]
    current, previous = (workspace.get_result() for workspace in workspaces)
    compared = compare_diagnoses(current, previous, match_recordings)
    if all(map(partial(is_reproduced, service.jobs), workspaces, jobs, strict=True)):
        return compared
    assert compared.comparison
    warnings = (*compared.comparison.warnings, NEW_ANALYSIS_WARNING)
    return replace(compared, comparison=replace(compared.comparison, warnings=warnings))
