"""Convert between jobs and their rows. Each job is encrypted with its own data key.

The keys of the encrypted JSON documents and the part names (`order`, `summary`, `result`) are
persisted: changing one needs a migration.
"""

import json
import zlib
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta
from typing import Any, Literal, Self

import sqlalchemy as sa

from ...medical.heads import HEADS
from ...medical.holter import Correction
from ...medical.sign_off import SignOff, parse_sign_off
from ...medical.urgency import UNREAD_RANK, URGENCIES, WorklistSummary
from ...shared.database import StoreError, get_utc_now
from ...shared.database.cipher import Cipher
from ...shared.database.encryption import EncryptedTransaction
from ...shared.database.tables import data_keys
from ...shared.patient import Patient
from ...shared.recording import Recording
from ...shared.results import INTERNAL, to_plain
from ..errors import CorruptJobError, ErrorDetail, JobStateError, build_error_detail
from ..forms import AnalysisOptions, HeadName
from ..serialization import serialize_result
from ..tables import jobs

JobStatus = Literal["uploading", "queued", "running", "done", "failed"]

TRIAGE_VERSION = 3  # increment when Holter triage rules change; summaries without one are version 1

SELECT_JOBS = sa.select(
    *(column for column in jobs.c if column.name != "sealed_result"), data_keys.c.sealed
).join_from(jobs, data_keys)
IS_UPLOADED = jobs.c.status != "uploading"
IS_UNFINISHED = jobs.c.status.in_(["queued", "running"])
IS_FINISHED = jobs.c.status.in_(["done", "failed"])
IS_REVIEWED = jobs.c.reviewed_by.is_not(None)


@dataclass(frozen=True, kw_only=True)
class Job:
    """A medical analysis in the store."""

    id: str
    head: HeadName | None  # None if the job cannot be decrypted
    input: str
    patient_id: str | None  # the form's, or else the file's once the job is finished
    recorded_at: datetime | None  # if the file or `clock` states it
    status: JobStatus
    progress: float  # the completed fraction of the current stage
    created_at: datetime
    created_by: str
    reviewed_by: str | None
    sign_off: SignOff | None
    revision: int  # increases with each result, correction and review
    urgency: str | None
    summary: list[str]
    error: ErrorDetail | None


@dataclass(frozen=True, kw_only=True)
class DecryptedJob(Job):
    """A job with the internal fields that are needed to run or update it."""

    head: HeadName
    options: AnalysisOptions = field(metadata=INTERNAL)
    file_names: list[str] = field(metadata=INTERNAL)
    corrections: list[Correction] = field(metadata=INTERNAL)
    attempt_count: int = field(metadata=INTERNAL)
    triage_version: int = field(metadata=INTERNAL)
    retriage: WorklistSummary | None = field(metadata=INTERNAL)  # if it raised the urgency
    cipher: Cipher = field(metadata=INTERNAL, repr=False)

    @property
    def has_outdated_triage(self) -> bool:
        is_triaged_holter = self.head == "holter" and self.status == "done"
        return is_triaged_holter and self.triage_version < TRIAGE_VERSION

    def get_patient(self, recording: Recording) -> Patient:
        """Return the patient of the job's `recording`, overridden by the form's fields."""
        fields = self.options.model_dump()
        return recording.patient.override(
            Patient(fields["age"], fields["sex"], fields["patient_id"])
        )

    def add_recording_details(self, recording: Recording) -> Self:
        """Return a copy with the patient ID and the start time that `recording` states."""
        start_time = recording.start_time
        return replace(
            self,
            patient_id=self.get_patient(recording).id,
            recorded_at=start_time and start_time + timedelta(seconds=recording.start_s),
        )


def read_jobs(transaction: EncryptedTransaction, query: sa.Select[Any]) -> list[Job]:
    """Run `query`, which refines `SELECT_JOBS`. A corrupt row gives a plain, failed `Job`.

    A missing store key raises `StoreError`, and never marks a job as corrupt.
    """
    rows = transaction.connection.execute(query).all()
    return [_parse_row(row, transaction.cipher) for row in rows]


def count_jobs(connection: sa.Connection, condition: sa.ColumnElement[bool]) -> int:
    query = sa.select(sa.func.count()).select_from(jobs).where(condition)
    return connection.execute(query).scalar_one()


def update_job(connection: sa.Connection, job_id: str, **values: Any) -> None:
    connection.execute(jobs.update().where(jobs.c.id == job_id), values)


def erase_jobs(connection: sa.Connection, condition: sa.ColumnElement[bool]) -> None:
    """Delete the jobs' data keys; the deletion cascades to the jobs and their chunks."""
    key_ids = sa.select(jobs.c.key_id).where(condition)
    connection.execute(data_keys.delete().where(data_keys.c.id.in_(key_ids)))


def encrypt_request(
    cipher: Cipher,
    job_id: str,
    *,
    head: HeadName,
    input_name: str,
    file_names: list[str],
    options: AnalysisOptions,
) -> dict[str, bytes]:
    """Return the column value that describes a new job."""
    request = {"head": head, "input": input_name, "files": file_names}
    return _encrypt_documents(cipher, job_id, order=request | {"asked": options.model_dump()})


def build_result_columns(job: DecryptedJob, result: Any) -> dict[str, Any]:
    """Return the column values of `job`, done with its head's `result`."""
    summary = HEADS[job.head].summarize(result)
    result_data = serialize_result(result)
    if job.retriage and URGENCIES.index(job.retriage.urgency) > URGENCIES.index(summary.urgency):
        summary = job.retriage  # the stored annotations lack its findings
        result_data["urgency"] = summary.urgency
    revised = replace(
        job,
        urgency=summary.urgency,
        summary=list(summary.lines),
        corrections=list(getattr(result, "corrections", ())),
        triage_version=job.triage_version if job.status == "done" else TRIAGE_VERSION,
        sign_off=None,
    )
    return {"status": "done", "progress": 1} | build_revision_columns(revised, result_data)


def build_revision_columns(job: DecryptedJob, result_data: Any = None) -> dict[str, Any]:
    """Return the column values of the next revision: `job`'s summary, and any serialised result."""
    summary = {
        "urgency": job.urgency,
        "lines": job.summary,
        "error": to_plain(job.error),
        "patient_id": job.patient_id,
        "recorded_at": to_plain(job.recorded_at),
        "corrections": list(map(vars, job.corrections)),  # unrounded, as they are matched again
        "triage_version": job.triage_version,
        "retriage": job.retriage and [job.retriage.urgency, job.retriage.lines],
        "sign_off": to_plain(job.sign_off),
    }
    documents = {"summary": summary} | ({} if result_data is None else {"result": result_data})
    columns = {
        "rank": URGENCIES.index(job.urgency) if job.urgency else UNREAD_RANK,
        "revision": job.revision + 1,
        "changed_at": get_utc_now(),
    }
    return columns | _encrypt_documents(job.cipher, job.id, **documents)


def build_failure_columns(job: DecryptedJob, error: ErrorDetail) -> dict[str, Any]:
    return {"status": "failed"} | build_revision_columns(replace(job, error=error))


def require_revision(job: Job, revision: int | None) -> None:
    """Raise `JobStateError` if `job` has changed since the caller read its `revision`."""
    if revision not in (None, job.revision):
        raise JobStateError("The job was changed concurrently; read it again, and then retry.")


def decrypt_bytes(cipher: Cipher, ciphertext: bytes, table: str, owner: str | int) -> bytes:
    try:
        return cipher.decrypt(ciphertext, table, owner)
    except StoreError as error:
        raise CorruptJobError from error


def decrypt_document(cipher: Cipher, ciphertext: bytes, part: str, job_id: str) -> bytes:
    """Return the JSON text of a job's `part`."""
    return zlib.decompress(decrypt_bytes(cipher, ciphertext, part, job_id))


def _encrypt_documents(cipher: Cipher, job_id: str, **documents: Any) -> dict[str, bytes]:
    return {
        f"sealed_{part}": cipher.encrypt(zlib.compress(json.dumps(data).encode(), 1), part, job_id)
        for part, data in documents.items()
    }


def _parse_row(row: sa.Row[Any], store_cipher: Cipher) -> Job:
    plaintext_fields = {
        name: getattr(row, name)
        for name in ("id", "progress", "created_at", "created_by", "reviewed_by", "revision")
    }
    try:
        return _decrypt_row(row, store_cipher, plaintext_fields)
    except CorruptJobError as error:
        return Job(
            **plaintext_fields,
            head=None,
            input=f"job {row.id}",
            patient_id=None,
            recorded_at=None,
            sign_off=None,
            status="failed",
            urgency=None,
            summary=[],
            error=build_error_detail(error),
        )


def _decrypt_row(
    row: sa.Row[Any], store_cipher: Cipher, plaintext_fields: dict[str, Any]
) -> DecryptedJob:
    cipher = Cipher(decrypt_bytes(store_cipher, row.sealed, data_keys.name, row.key_id).decode())

    def load_document(part: str, ciphertext: bytes | None) -> dict[str, Any]:
        return json.loads(decrypt_document(cipher, ciphertext, part, row.id)) if ciphertext else {}

    request = load_document("order", row.sealed_order)
    summary = load_document("summary", row.sealed_summary)
    options = AnalysisOptions(**request["asked"])
    recorded_at = summary.get("recorded_at")
    return DecryptedJob(
        **plaintext_fields,
        head=request["head"],
        input=request["input"],
        patient_id=options.patient_id or summary.get("patient_id"),
        recorded_at=recorded_at and datetime.fromisoformat(recorded_at),
        status=row.status,
        urgency=summary.get("urgency"),
        summary=summary.get("lines", []),
        error=ErrorDetail(**summary["error"]) if summary.get("error") else None,
        options=options,
        file_names=request["files"],
        corrections=[Correction(**fields) for fields in summary.get("corrections", ())],
        attempt_count=row.attempts,
        triage_version=summary.get("triage_version", 1),
        retriage=WorklistSummary(*summary["retriage"]) if summary.get("retriage") else None,
        sign_off=parse_sign_off(summary["sign_off"]) if summary.get("sign_off") else None,
        cipher=cipher,
    )
