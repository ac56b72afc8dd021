"""Enrolment, verification and identification."""

from contextlib import closing
from functools import partial
from http import HTTPStatus
from typing import Annotated, Any

from fastapi import APIRouter, File, Query, Response
from pydantic import BaseModel, Field

from ...biometric.people_search import search_people
from ...biometric.results import EnrolledPerson, EnrollmentResult
from ...shared.results import to_plain
from ..auth.access import CallerDependency, GuardedRoute, ServiceDependency, configure_access
from ..auth.tokens import Token
from ..errors import ForbiddenError
from ..forms import UploadForm
from ..paging import Offset, SearchText, build_page_response
from ..responses import build_response
from ..uploads import UploadDirectory
from ..workloads import Workload

router = APIRouter(prefix="/api", tags=["identity"], route_class=GuardedRoute)

# Scores are withheld, because they would enable a hill-climbing attack.
DEVICE_VISIBLE_KEYS = frozenset(
    {"person", "decision", "reason", "message", "locked_until", "kind", "time_s", "since_s"}
)


class EnrollForm(UploadForm):
    person: str = Field(description="The name to enrol.")
    add: bool = Field(False, description="Add to an existing enrolment.")
    replace: bool = Field(False, description="Replace an existing enrolment.")
    binary: bool = Field(False, description="Store a 512-bit template.")
    force: bool = Field(False, description="Accept mismatched recordings, or a similar name.")


class VerifyFields(BaseModel):
    person: str = Field(description="The claimed identity.")
    far: float | None = Field(None, description="Maximum false accept rate (FMR).")
    other_lr: float | None = Field(None, description="A second factor's likelihood ratio.")
    refresh: bool = Field(False, description="Update the template after a high-confidence match.")

    def to_policy(self, caller: Token, default_far: float) -> dict[str, Any]:
        """Return the keyword arguments of `Registry.verify`, none of which a device may set."""
        policy = self.model_dump(include={"far", "other_lr", "refresh"}, exclude_defaults=True)
        if policy and caller.role == "device":
            raise ForbiddenError(f"A device may not set {' or '.join(policy)}.")
        return {"far": default_far} | policy


class VerifyForm(VerifyFields, UploadForm):
    pass


class IdentifyForm(UploadForm):
    top: int = Field(5, ge=1, le=100, description="Number of candidates to list.")


def redact_result(result: Any, caller: Token) -> dict[str, Any]:
    """Serialise an identity result, with only `DEVICE_VISIBLE_KEYS` for a device."""
    data = to_plain(result)
    if caller.role == "device":
        return {key: value for key, value in data.items() if key in DEVICE_VISIBLE_KEYS}
    return data


@router.post(
    "/enroll",
    name="enroll",
    **configure_access("operator", response_model=EnrollmentResult, workload=Workload.ANALYSIS),
)
def enroll_person(
    form: Annotated[EnrollForm, File()], service: ServiceDependency, caller: CallerDependency
) -> Response:
    """Enrol a person from one or more recordings. `left_out` lists the unusable ones."""
    with closing(UploadDirectory(form.file)) as directory:
        options = form.to_read_options()
        readers = {
            name: partial(directory.read_short_recording, name, options)
            for name in directory.list_recordings()
        }
        flags = form.model_dump(include={"add", "replace", "binary", "force"})
        result = service.registry.enroll(form.person, readers, **flags, actor=caller.name)
    return build_response(result)


@router.post("/verify", name="verify", **configure_access("device", "operator"))
def verify_person(
    form: Annotated[VerifyForm, File()], service: ServiceDependency, caller: CallerDependency
) -> Response:
    """Verify a login, as `ecgid verify` does. A device gets no score, and sets no policy."""
    policy = form.to_policy(caller, service.settings.far)
    with closing(UploadDirectory(form.file)) as directory:
        recording = directory.read_single_short_recording(form.to_read_options())
        result = service.registry.verify(form.person, recording, **policy, actor=caller.name)
    return build_response(redact_result(result, caller))


@router.post("/identify", name="identify", **configure_access("device", "operator"))
def identify_person(
    form: Annotated[IdentifyForm, File()], service: ServiceDependency, caller: CallerDependency
) -> Response:
    """Identify a person, as `ecgid identify` does. For a device it is a login, without scores."""
    registry = service.registry
    with closing(UploadDirectory(form.file)) as directory:
        recording = directory.read_single_short_recording(form.to_read_options())
        if caller.role == "device":
            result = registry.identify_login(recording, far=service.settings.far, actor=caller.name)
        else:
            result = registry.identify(recording, form.top, actor=caller.name)
    return build_response(redact_result(result, caller))


@router.get("/people", **configure_access("operator", response_model=list[EnrolledPerson]))
def list_people(
    service: ServiceDependency,
    limit: Annotated[int, Query(ge=1, le=1000)] = 100,
    offset: Offset = 0,
    search: SearchText = "",
    person: Annotated[str | None, Query(description="The exact name.")] = None,
    locked: Annotated[bool, Query(description="List only the locked names.")] = False,
) -> Response:
    """Return the enrolled people, in order of enrolment. `X-Total-Count` has their number."""
    page = search_people(
        service.database, search, person=person, locked_only=locked, offset=offset, limit=limit
    )
    return build_page_response(page.entries, page.total_count)


@router.delete("/people", status_code=HTTPStatus.NO_CONTENT, **configure_access("operator"))
def delete_person(person: str, service: ServiceDependency, caller: CallerDependency) -> None:
    """Permanently erase a person's enrolment."""
    service.registry.delete(person, actor=caller.name)


@router.post("/people/unlock", status_code=HTTPStatus.NO_CONTENT, **configure_access("operator"))
def unlock_person(person: str, service: ServiceDependency, caller: CallerDependency) -> None:
    """End a lockout."""
    service.registry.unlock(person, actor=caller.name)
