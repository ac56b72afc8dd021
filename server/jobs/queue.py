"""Lease queued jobs to the servers that share a store."""

from datetime import timedelta
from typing import Any

from ...shared.database import get_utc_now
from ...shared.database.encryption import EncryptedRepository
from ..errors import ErrorDetail, logger
from ..tables import jobs
from . import records, snapshots
from .records import IS_UNFINISHED, IS_UPLOADED, SELECT_JOBS, DecryptedJob

LEASE_DURATION = timedelta(seconds=20)  # after this long without renewal, any server may claim it
MAX_ATTEMPTS = 3
ATTEMPTS_EXHAUSTED = ErrorDetail(
    "unavailable", f"The server stopped {MAX_ATTEMPTS} times during this analysis."
)


class JobQueue:
    """Updates from a server that has lost its lease are ignored."""

    def __init__(self, repository: EncryptedRepository) -> None:
        self._repository = repository
        self._database = repository.database

    def claim_job(self) -> DecryptedJob | None:
        """Lease the oldest unleased job, and erase abandoned uploads."""
        is_unleased = jobs.c.held_until <= get_utc_now()
        with self._database.begin_read() as connection:  # an idle poll takes no write lock
            if not records.count_jobs(connection, is_unleased & (IS_UNFINISHED | ~IS_UPLOADED)):
                return None
        query = SELECT_JOBS.where(is_unleased, IS_UNFINISHED).order_by(jobs.c.created_at).limit(1)
        with self._repository.begin_write() as transaction:
            connection = transaction.connection
            records.erase_jobs(connection, is_unleased & ~IS_UPLOADED)
            while matches := records.read_jobs(transaction, query):
                (job,) = matches
                if not isinstance(job, DecryptedJob):
                    logger.error("Job %s cannot be decrypted, and is marked as failed.", job.id)
                    records.update_job(connection, job.id, status="failed")
                elif job.attempt_count >= MAX_ATTEMPTS:
                    columns = records.build_failure_columns(job, ATTEMPTS_EXHAUSTED)
                    records.update_job(connection, job.id, **columns)
                else:
                    records.update_job(
                        connection,
                        job.id,
                        status="running",
                        attempts=job.attempt_count + 1,
                        held_until=get_utc_now() + LEASE_DURATION,
                    )
                    return job
        return None

    def renew_lease(self, job: DecryptedJob, progress: float) -> None:
        self._update_if_leased(job, progress=progress, held_until=get_utc_now() + LEASE_DURATION)

    def release_job(self, job: DecryptedJob) -> None:
        """Return `job` to the queue, without counting the attempt."""
        self._update_if_leased(
            job, status="queued", attempts=job.attempt_count, held_until=get_utc_now()
        )

    def finish_job(self, job: DecryptedJob, outcome: Any, snapshot: bytes | None = None) -> None:
        """Store `outcome`: an `ErrorDetail`, or a head's result with its `snapshot`."""
        if isinstance(outcome, ErrorDetail):
            self._update_if_leased(job, **records.build_failure_columns(job, outcome))
        else:
            self._update_if_leased(job, snapshot, **records.build_result_columns(job, outcome))

    def _update_if_leased(
        self, job: DecryptedJob, snapshot: bytes | None = None, **values: Any
    ) -> None:
        # The attempt count is the fencing token: each claim increments it.
        is_leased = (jobs.c.attempts == job.attempt_count + 1) & (jobs.c.status == "running")
        with self._database.begin_write() as connection:
            update = jobs.update().where(jobs.c.id == job.id, is_leased)
            if connection.execute(update, values).rowcount and snapshot:
                snapshots.insert_snapshot(connection, job, snapshot)
