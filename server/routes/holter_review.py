"""The review of a `holter` job: its beat groups, corrections and diary. Every call is audited."""

import hashlib
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from http import HTTPStatus
from typing import Annotated, Any

from fastapi import APIRouter, Body, Path, Query, Response
from pydantic import BaseModel, ConfigDict, Field

from ...medical.holter import Correction, DiaryEntry, HolterResult
from ...medical.holter.clock import build_clock_axis, parse_clock
from ...medical.holter.correction_log import append_corrections, remove_corrections
from ...medical.holter.corrections import CORRECTION_LABELS, EPISODE_LABELS, CorrectionAction
from ...medical.holter.diary import MAX_DIARY_ENTRIES, correlate_diary
from ...medical.holter.report_strips import build_group_strips
from ...medical.sign_off import SignOff
from ...shared.errors import EcgidError
from ...shared.readers.limits import MAX_DURATION_S
from ...shared.results import to_plain
from ..auth.access import CallerDependency, GuardedRoute, ServiceDependency, configure_access
from ..errors import JobStateError
from ..jobs.overview import build_holter_overview, select_beats
from ..jobs.records import DecryptedJob, require_revision
from ..responses import build_response
from ..serialization import serialize_blocks
from ..service import Service
from ..workloads import Workload
from .medical import JobId, RevisionQuery, SecondsQuery, open_finished_job

router = APIRouter(prefix="/api", tags=["medical"], route_class=GuardedRoute)

MAX_BATCH_CORRECTIONS = 20

CorrectionId = Annotated[str, Path(pattern="^[0-9a-f]{12}$")]
Seconds = Annotated[float, Field(ge=0, le=MAX_DURATION_S)]


class CorrectionRequest(BaseModel):
    model_config = ConfigDict(str_max_length=100)

    action: CorrectionAction = "relabel"
    label: str | None = Field(
        None,
        description=(
            f"For beats, one of {', '.join(CORRECTION_LABELS)} (not a beat); for `relabel`, null "
            f"removes the correction. For episodes, one of {', '.join(EPISODE_LABELS)}."
        ),
    )
    group: str | None = Field(None, description="The name of a beat group.")
    time_s: Seconds | None = Field(None, description="The time of a beat, or in an episode.")
    end_s: Seconds | None = Field(None, description="The end of the episode to `add`.")
    episode: str | None = Field(None, description="The kind to `delete` or `retype`.")


class DiaryEntryRequest(BaseModel):
    time: Seconds | Annotated[str, Field(max_length=100)] = Field(
        description="Seconds as a number, or a clock time as text."
    )
    symptom: str = Field(max_length=200)


@router.get("/jobs/{id}/overview", **configure_access("clinician", workload=Workload.REPORT))
def show_overview(id: JobId, service: ServiceDependency, caller: CallerDependency) -> Response:
    """Return a `holter` job's findings, episodes, corrections and trends, without its beats."""
    job, holter = _open_holter(service, id, caller.name, "overview")
    job_details = {
        "corrections": _serialize_corrections(holter.corrections),
        "newer_findings": job.retriage.lines if job.retriage else (),
    }
    return build_response(build_holter_overview(holter) | job_details)


@router.get("/jobs/{id}/beats", **configure_access("clinician", workload=Workload.JOB_FILES))
def show_beats(
    id: JobId,
    service: ServiceDependency,
    caller: CallerDependency,
    start_s: SecondsQuery = 0,
    end_s: SecondsQuery = MAX_DURATION_S,
    only: Annotated[str | None, Query(description="A label, or the name of a group.")] = None,
    limit: Annotated[int | None, Query(ge=1, le=10**9)] = None,
) -> Response:
    """Return the `times_s`, `labels` and `rr_ms` of a `holter` job's beats in a time range."""
    _, holter = _open_holter(service, id, caller.name, "beats")
    return build_response(select_beats(holter, start_s, end_s, only, limit))


@router.get("/jobs/{id}/groups", **configure_access("clinician", workload=Workload.REPORT))
def show_groups(id: JobId, service: ServiceDependency, caller: CallerDependency) -> Response:
    """Return a `holter` job's beat morphology groups, each with example beats as SVG."""
    _, holter = _open_holter(service, id, caller.name, "groups")
    groups = [
        to_plain(group) | {"first_label": automatic_group.label}
        for group, automatic_group in zip(holter.groups, holter.automatic.groups, strict=True)
    ]
    if holter.recording.kind == "waveform":
        axis = build_clock_axis(holter.recording)
        strips = build_group_strips(holter, lambda time_s: axis.format_time(time_s).split()[-1])
        for group, figure in zip(groups, serialize_blocks(strips), strict=True):
            group["svg"] = figure["svg"]
    return build_response(groups)


@router.get("/jobs/{id}/corrections", **configure_access("clinician"))
def list_corrections(id: JobId, service: ServiceDependency, caller: CallerDependency) -> Response:
    """Return a job's corrections, oldest first, each with the `id` that undoes it."""
    job = service.jobs.get_job(id, caller.name, "corrections")
    return build_response(_serialize_corrections(job.corrections))


@router.post(
    "/jobs/{id}/corrections",
    name="relabel",
    status_code=HTTPStatus.NO_CONTENT,
    **configure_access("clinician", workload=Workload.REPORT),
)
def add_correction(
    id: JobId,
    request: CorrectionRequest,
    service: ServiceDependency,
    caller: CallerDependency,
    revision: RevisionQuery = None,
) -> None:
    """Correct a group, a beat or an episode of a `holter` job, and recompute its result."""
    is_removal = request.action == "relabel" and request.label is None
    if is_removal and "label" not in request.model_fields_set:
        raise EcgidError("The field label is required; null removes a correction.")
    # A removal needs only the target, which `Correction` validates.
    label = "N" if is_removal else request.label
    requested = Correction(label, **request.model_dump(exclude={"label"}))
    job, holter = _open_correctable_holter(service, id, caller.name, revision)
    if is_removal:
        targets = [item.target for item in holter.corrections]
        indices = [index for index, target in enumerate(targets) if target == requested.target]
        holter = remove_corrections(holter, indices)
    else:
        holter = append_corrections(holter, [requested])
    service.jobs.replace_result(job, holter, caller.name)


@router.post(
    "/jobs/{id}/corrections/batch",
    status_code=HTTPStatus.NO_CONTENT,
    **configure_access("clinician", workload=Workload.REPORT),
)
def add_corrections(
    id: JobId,
    corrections: Annotated[
        list[CorrectionRequest], Body(embed=True, min_length=1, max_length=MAX_BATCH_CORRECTIONS)
    ],
    service: ServiceDependency,
    caller: CallerDependency,
    revision: RevisionQuery = None,
) -> None:
    """Apply several corrections in order: all of them, or none."""
    requested = [Correction(**item.model_dump()) for item in corrections]
    job, holter = _open_correctable_holter(service, id, caller.name, revision)
    service.jobs.replace_result(job, append_corrections(holter, requested), caller.name)


@router.delete(
    "/jobs/{id}/corrections/{correction}",
    status_code=HTTPStatus.NO_CONTENT,
    **configure_access("clinician", workload=Workload.REPORT),
)
def undo_correction(
    id: JobId,
    correction: CorrectionId,
    service: ServiceDependency,
    caller: CallerDependency,
    revision: RevisionQuery = None,
) -> None:
    """Undo one correction, and recompute the result."""
    job, holter = _open_correctable_holter(service, id, caller.name, revision)
    correction_ids = [item["id"] for item in _serialize_corrections(holter.corrections)]
    if correction not in correction_ids:
        raise JobStateError(f"The job has no correction {correction}.")
    holter = remove_corrections(holter, [correction_ids.index(correction)])
    service.jobs.replace_result(job, holter, caller.name)


@router.put(
    "/jobs/{id}/diary",
    status_code=HTTPStatus.NO_CONTENT,
    **configure_access("clinician", workload=Workload.REPORT),
)
def replace_diary(
    id: JobId,
    entries: Annotated[list[DiaryEntryRequest], Body(embed=True, max_length=MAX_DIARY_ENTRIES)],
    service: ServiceDependency,
    caller: CallerDependency,
    revision: RevisionQuery = None,
) -> None:
    """Replace a `holter` job's symptom diary. Its result then gives each entry's rhythm."""
    job, holter = _open_holter(service, id, caller.name, "diary", revision)
    diary = [
        DiaryEntry(
            parse_clock(item.time) if isinstance(item.time, str) else item.time, item.symptom
        )
        for item in entries
    ]
    holter = replace(holter, diary=correlate_diary(holter, diary), sign_off=SignOff())
    service.jobs.replace_result(job, holter, caller.name)


def _open_holter(
    service: Service, job_id: str, actor: str, part: str, revision: int | None = None
) -> tuple[DecryptedJob, HolterResult]:
    job = service.jobs.get_job(job_id, actor, part)
    require_revision(job, revision)
    return job, open_finished_job(service, job, "holter").restore_holter(job)


def _open_correctable_holter(
    service: Service, job_id: str, actor: str, revision: int | None
) -> tuple[DecryptedJob, HolterResult]:
    job, _ = _open_holter(service, job_id, actor, "corrections", revision)
    return job, service.workspaces.open_workspace(job).restore_correctable_holter(job)


def _serialize_corrections(corrections: Sequence[Correction]) -> list[dict[str, Any]]:
    """Derive each ID from the content, so that it stays valid when another correction is undone."""
    occurrence_counts: Counter[Correction] = Counter()
    items = []
    for correction in corrections:
        occurrence_counts[correction] += 1
        digest = hashlib.sha256(repr((correction, occurrence_counts[correction])).encode())
        items.append({"id": digest.hexdigest()[:12]} | to_plain(correction))
    return items
