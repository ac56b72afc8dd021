"""Add, read, correct, review and delete jobs, with an audit entry for each access."""

import json
import secrets
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from dataclasses import replace
from datetime import timedelta
from functools import partial
from itertools import batched
from typing import Any

import sqlalchemy as sa

from ...medical.heads import HEADS
from ...medical.holter.snapshot import encode_result_snapshot
from ...medical.sign_off import SignOff
from ...medical.urgency import UNREAD_RANK, URGENCIES, WorklistSummary
from ...shared.database import get_utc_now
from ...shared.database.cipher import Cipher
from ...shared.database.encryption import EncryptedRepository
from ...shared.results import to_plain
from ..audit import record_patient_event
from ..errors import CorruptJobError, JobStateError, TooManyRequestsError, UnknownJobError
from ..forms import AnalysisOptions, HeadName
from ..tables import job_chunks, jobs
from ..uploads import UploadDirectory
from . import records, snapshots
from .records import IS_UNFINISHED, IS_UPLOADED, SELECT_JOBS, DecryptedJob, Job

CHUNK_BYTES = 1 << 18
CHUNKS_PER_TRANSACTION = 16  # a concurrent login waits for at most one such write
UPLOAD_LEASE = timedelta(hours=1)  # an upload that is incomplete after this long is erased
MAX_UNFINISHED_JOBS = 1000
ERASE_TIMEOUT_S = 1  # for readers to release their snapshots


class JobRepository:
    """Safe to use from several threads and processes. `actor` names the caller in the audit log."""

    def __init__(self, repository: EncryptedRepository) -> None:
        self._repository = repository
        self._database = repository.database
        self._is_erasure_pending = False

    def add_job(
        self,
        head: HeadName,
        directory: UploadDirectory,
        options: AnalysisOptions,
        actor: str,
        on_insert: Callable[[DecryptedJob, UploadDirectory], None] | None = None,
    ) -> Job:
        """Store an upload. The job is queued only after all of its chunks are committed.

        `on_insert` is called before the first chunk is written.
        """
        options.build_head_arguments(head)  # rejects invalid options now, not when the job runs
        job_id = secrets.token_hex(8)
        inserted_job = self._insert_job(job_id, head, directory, options, actor)
        try:
            if on_insert:
                on_insert(inserted_job, directory)
            chunk_rows = _encrypt_files(directory, inserted_job.cipher, job_id)
            for rows in batched(chunk_rows, CHUNKS_PER_TRANSACTION, strict=False):
                with self._database.begin_write() as connection:
                    connection.execute(job_chunks.insert(), list(rows))
        except Exception:
            with self._database.begin_write() as connection:
                records.erase_jobs(connection, jobs.c.id == job_id)
            raise
        with self._repository.begin_write() as transaction:
            connection = transaction.connection
            records.update_job(connection, job_id, status="queued", held_until=get_utc_now())
            (job,) = records.read_jobs(transaction, SELECT_JOBS.where(jobs.c.id == job_id))
            record_patient_event(
                connection, "add_job", actor, job.patient_id, job=job_id, head=head
            )
        return job

    def get_job(self, job_id: str, actor: str, part: str) -> DecryptedJob:
        """Return a job, and log that `actor` read its `part`."""
        with self._access_job(job_id, "read_medical", actor, part=part) as (_, job):
            if not isinstance(job, DecryptedJob):
                raise CorruptJobError
            return job

    def get_summary(self, job_id: str, actor: str) -> Job:
        """Return a job like `get_job`, but one that cannot be decrypted as failed."""
        with self._access_job(job_id, "read_medical", actor, part="summary") as (_, job):
            return job

    def read_result_json(self, job: DecryptedJob) -> bytes:
        with self._database.begin_read() as connection:
            return _read_result_json(connection, job)

    def read_snapshot(self, job: DecryptedJob) -> bytes | None:
        """Return the job's snapshot, or None for a job of release 0.1.0."""
        with self._database.begin_read() as connection:
            return snapshots.read_snapshot(connection, job)

    def read_holter_snapshot(self, job: DecryptedJob) -> bytes:
        """Return a Holter's snapshot, or else the result that release 0.1.0 stored."""
        with self._database.begin_read() as connection:
            return snapshots.read_snapshot(connection, job) or _encode_result(connection, job)

    def decrypt_files(self, job: DecryptedJob) -> UploadDirectory:
        """Write the job's uploaded files to a new temporary directory."""
        directory = UploadDirectory()
        query = (
            sa.select(job_chunks.c.number, job_chunks.c.sealed)
            .where(job_chunks.c.job == job.id, job_chunks.c.file == sa.bindparam("file_index"))
            .order_by(job_chunks.c.number)
            .execution_options(yield_per=CHUNKS_PER_TRANSACTION)
        )
        with self._database.begin_read() as connection:
            for file_index, name in enumerate(job.file_names):
                with directory.allocate_path(name).open("xb") as file:
                    for row in connection.execute(query, {"file_index": file_index}):
                        owner = _format_chunk_owner(file_index, row.number)
                        file.write(
                            records.decrypt_bytes(job.cipher, row.sealed, job_chunks.name, owner)
                        )
        return directory

    def replace_result(self, job: DecryptedJob, result: Any, actor: str) -> None:
        """Store a corrected `result` and reset the review. Fail if `job.revision` is outdated."""
        columns = records.build_result_columns(job, result)
        with self._access_job(job.id, "correct_job", actor) as (connection, current):
            records.require_revision(current, job.revision)
            if not snapshots.has_snapshot(connection, job):
                snapshots.insert_snapshot(connection, job, _encode_result(connection, job))
            records.update_job(connection, job.id, reviewed_by=None, **columns)

    def set_reviewed(
        self,
        job_id: str,
        is_reviewed: bool,
        actor: str,
        conclusion: str | None = None,
        revision: int | None = None,
    ) -> None:
        """Sign the job off as `actor`, also in its result, or reopen it.

        Fail if `revision` is given, and is not the current one.
        """
        sign_off = SignOff()
        if is_reviewed:
            signed_at = get_utc_now().replace(microsecond=0)
            sign_off = SignOff(reader=actor, conclusion=conclusion, signed_at=signed_at)
        access = self._access_job(job_id, "review_job", actor, reviewed=is_reviewed)
        with access as (connection, job):
            records.require_revision(job, revision)
            if job.status not in ("done", "failed"):
                raise JobStateError(f"The job is {job.status}, so there is nothing to review.")
            columns = {"changed_at": get_utc_now()}
            if isinstance(job, DecryptedJob):
                result_data = None
                if job.status == "done" and HEADS[job.head].has_report:
                    result_data = json.loads(_read_result_json(connection, job))
                    result_data["sign_off"] = to_plain(sign_off)
                columns = records.build_revision_columns(
                    replace(job, sign_off=sign_off), result_data
                )
            records.update_job(connection, job_id, reviewed_by=sign_off.reader, **columns)

    def delete_job(self, job_id: str, actor: str, revision: int | None = None) -> None:
        with self._access_job(job_id, "delete_job", actor) as (connection, job):
            records.require_revision(job, revision)
            records.erase_jobs(connection, jobs.c.id == job_id)
        self.erase_deleted(ERASE_TIMEOUT_S)

    def erase_deleted(self, timeout_s: float = 0) -> None:
        """Remove the deleted jobs from the disk. After a timeout, `resume_erasure` retries."""
        self._is_erasure_pending = False
        if not self._database.truncate_wal(timeout_s):
            self._is_erasure_pending = True

    def resume_erasure(self) -> None:
        """Remove a deleted job from the disk, if a reader's snapshot prevented that earlier."""
        if self._is_erasure_pending:
            self.erase_deleted()

    def count_unfinished(self) -> int:
        with self._database.begin_read() as connection:
            return records.count_jobs(connection, IS_UNFINISHED)

    def find_deleted_ids(self, job_ids: Collection[str]) -> set[str]:
        """Return those of `job_ids` that are no longer in the store."""
        with self._database.begin_read() as connection:
            existing_ids = connection.scalars(sa.select(jobs.c.id).where(jobs.c.id.in_(job_ids)))
            return set(job_ids).difference(existing_ids)

    def find_outdated_holter(self, job_id: str) -> DecryptedJob | None:
        """Return the job if it is a Holter whose urgency predates `TRIAGE_VERSION`."""
        with self._repository.begin_read() as transaction:
            matches = records.read_jobs(transaction, SELECT_JOBS.where(jobs.c.id == job_id))
        match matches:
            case [DecryptedJob(has_outdated_triage=True) as job]:
                return job
        return None

    def update_triage(self, job: DecryptedJob, reanalysis: Any) -> None:
        """Raise the job's urgency to that of `reanalysis`; never lower it.

        The stored beats, episodes and corrections are kept. A concurrent correction wins.
        """
        current = HEADS[job.head].summarize(reanalysis)
        urgency = max(job.urgency or current.urgency, current.urgency, key=URGENCIES.index)
        revised = replace(job, triage_version=records.TRIAGE_VERSION)
        if urgency != job.urgency:
            lines = [*current.lines, f"Raised from '{job.urgency}' by updated triage rules."]
            retriage = WorklistSummary(urgency, tuple(lines))
            revised = replace(revised, urgency=urgency, summary=lines, retriage=retriage)
        result_data = json.loads(self.read_result_json(job)) | {"urgency": urgency}
        columns = records.build_revision_columns(revised, result_data)
        update = jobs.update().where(jobs.c.id == job.id, jobs.c.revision == job.revision)
        with self._database.begin_write() as connection:
            if connection.execute(update, columns).rowcount and urgency != job.urgency:
                record_patient_event(
                    connection, "retriage_job", "server", job.patient_id, job=job.id
                )

    def _insert_job(
        self,
        job_id: str,
        head: HeadName,
        directory: UploadDirectory,
        options: AnalysisOptions,
        actor: str,
    ) -> DecryptedJob:
        """Insert the job with status `uploading`, and a new data key."""
        input_name = directory.get_single_recording_name()
        with self._repository.begin_write() as transaction:
            if records.count_jobs(transaction.connection, IS_UNFINISHED) >= MAX_UNFINISHED_JOBS:
                raise TooManyRequestsError(f"{MAX_UNFINISHED_JOBS:,} jobs are queued; retry later.")
            key_id, cipher = transaction.create_data_key()
            request_column = records.encrypt_request(
                cipher,
                job_id,
                head=head,
                input_name=input_name,
                file_names=[path.name for path in directory.files],
                options=options,
            )
            row = {
                "id": job_id,
                "key_id": key_id,
                "status": "uploading",
                "rank": UNREAD_RANK,
                "created_at": get_utc_now(),
                "created_by": actor,
                "held_until": get_utc_now() + UPLOAD_LEASE,
                "progress": 0,
                "attempts": 0,
                "revision": 0,
            }
            transaction.connection.execute(jobs.insert(), row | request_column)
            (job,) = records.read_jobs(transaction, SELECT_JOBS.where(jobs.c.id == job_id))
        assert isinstance(job, DecryptedJob)
        return job

    @contextmanager
    def _access_job(
        self, job_id: str, action: str, actor: str, **details: Any
    ) -> Iterator[tuple[sa.Connection, Job]]:
        """Yield a job in a write transaction, and log `action` if the block succeeds."""
        query = SELECT_JOBS.where(jobs.c.id == job_id, IS_UPLOADED)
        with self._repository.begin_write() as transaction:
            if not (matches := records.read_jobs(transaction, query)):
                raise UnknownJobError
            (job,) = matches
            yield transaction.connection, job
            record_patient_event(
                transaction.connection, action, actor, job.patient_id, job=job_id, **details
            )


def _read_result_json(connection: sa.Connection, job: DecryptedJob) -> bytes:
    ciphertext = connection.scalar(sa.select(jobs.c.sealed_result).where(jobs.c.id == job.id))
    if ciphertext is None:
        raise JobStateError(f"The job is {job.status}, and has no result.")
    return records.decrypt_document(job.cipher, ciphertext, "result", job.id)


def _encode_result(connection: sa.Connection, job: DecryptedJob) -> bytes:
    return encode_result_snapshot(json.loads(_read_result_json(connection, job)))


def _encrypt_files(
    directory: UploadDirectory, cipher: Cipher, job_id: str
) -> Iterator[dict[str, Any]]:
    """Yield the `job_chunks` rows of the files in `directory`."""
    for file_index, path in enumerate(directory.files):
        with path.open("rb") as file:
            for chunk_index, plaintext in enumerate(iter(partial(file.read, CHUNK_BYTES), b"")):
                owner = _format_chunk_owner(file_index, chunk_index)
                yield {
                    "job": job_id,
                    "file": file_index,
                    "number": chunk_index,
                    "sealed": cipher.encrypt(plaintext, job_chunks.name, owner),
                }


def _format_chunk_owner(file_index: int, chunk_index: int) -> str:
    """Return the persisted AES-GCM context that binds a chunk to its position."""
    return f"{file_index}/{chunk_index}"
